/* The kernel's symbols, from /proc/kallsyms or a copy of it. */
#pragma once

#include "base/build_id.h"
#include "base/error.h"

struct wm_kallsyms;

struct wm_kernel_symbol {
	const char *name;
	const char *module; /* as in "ext4" or "bpf"; NULL for the kernel itself */
	uint64_t address;
};

/* -EPERM if the addresses are hidden from this user. */
int wm_kallsyms_load(const char *path, struct wm_kallsyms **kallsyms);
/* The same from some of its lines, which are changed. There may be no symbol among them. */
int wm_kallsyms_parse(char *lines, struct wm_kallsyms **kallsyms);
void wm_kallsyms_free(struct wm_kallsyms *kallsyms);

/* The function that holds address. Its strings last as long as kallsyms. */
bool wm_kallsyms_find(const struct wm_kallsyms *kallsyms, uint64_t address,
		      struct wm_kernel_symbol *symbol);
/* The address of a marker such as "_text", which shows where the kernel was loaded; or 0. */
uint64_t wm_kallsyms_address_of(const struct wm_kallsyms *kallsyms, const char *name);

/* The same without loading the table: reads only the start of the file. */
uint64_t wm_kallsyms_peek(const char *path, const char *name);
/* The running kernel's build id; size 0 if it cannot be read. */
struct wm_build_id wm_kernel_build_id(void);
struct wm_build_id wm_module_build_id(const char *name);
