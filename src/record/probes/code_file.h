/* A program or library that may be probed, and its functions. Addresses are link-time addresses. */
#pragma once

#include "base/out.h"
#include "object/elf/functions.h"
#include "unwind/isa.h"

/* Probes know two kinds of machine code. */
enum { WM_PROBES_X86 = WM_ARCH_HOST != WM_ARCH_ARM64 };

struct wm_function_symbol {
	uint64_t address;
	const char *symbol;
	bool is_chooser; /* an IFUNC, which only picks the code that will run */
};

/* It must not move. */
struct wm_code_file {
	struct wm_elf *elf;
	struct wm_access access; /* for the files that it names */
	struct wm_search search;

	/* The rest is there after wm_code_file_load. */
	struct wm_object *object;
	struct wm_elf *debug;
	struct wm_functions bounds;
	struct wm_go *go;
	struct wm_text text;
	WM_VEC(struct wm_function_symbol) functions; /* by address, with each alias */
};

struct wm_range {
	uint64_t start;
	uint64_t end;
};

/* Takes over fd and the access's root, even on failure. -ENOEXEC for another machine's file. */
int wm_code_file_open(int fd, const char *path, struct wm_access access,
		      const struct wm_search *search, struct wm_code_file **opened);
void wm_code_file_close(struct wm_code_file *file);
/* Reads its symbols, unless that has been done. */
int wm_code_file_load(struct wm_code_file *file);

static inline const char *wm_code_file_name(const struct wm_code_file *file)
{
	return wm_base_name(file->elf->path);
}

/* False unless a segment with these flags has the address in the file. */
bool wm_code_file_offset(const struct wm_code_file *file, uint64_t address, uint32_t flags,
			 uint64_t *offset);
/* Whether it needs from another file a symbol that is among names, which end with NULL. */
bool wm_code_file_imports(struct wm_code_file *file, const char *const *names);
/* False unless exactly one variable has the name. */
bool wm_code_file_variable(struct wm_code_file *file, const char *name, uint64_t *address);

/* The name as reports show it, until the next write to scratch. */
const char *wm_function_name(const struct wm_function_symbol *function, struct wm_out *scratch);
/* Whether it is a piece that only its own function enters, such as NAME.cold. */
bool wm_function_is_part(const struct wm_function_symbol *function);

typedef WM_VEC(const struct wm_function_symbol *) wm_function_refs;

/* Appends the functions with a name as the linker or a report writes it, one for each address. */
int wm_code_file_find(struct wm_code_file *file, const char *name, wm_function_refs *found);
/* One that begins exactly there, or NULL. */
const struct wm_function_symbol *wm_code_file_function_at(const struct wm_code_file *file,
							  uint64_t address);
/* Of the function, or the piece of one, around an address. */
bool wm_code_file_bounds(struct wm_code_file *file, uint64_t address, struct wm_range *bounds);
bool wm_code_file_is_go(const struct wm_code_file *file, uint64_t address);

/* Its length is 0 if there is none. Its target is an address. */
struct wm_instruction wm_code_file_decode(struct wm_code_file *file, uint64_t address);
/* As wm_text_at. */
struct wm_bytes wm_code_file_bytes(struct wm_code_file *file, uint64_t address, size_t size);

static inline const struct wm_isa *wm_host_isa(void)
{
	return WM_PROBES_X86 ? &wm_isa_x86_64 : &wm_isa_arm64;
}
