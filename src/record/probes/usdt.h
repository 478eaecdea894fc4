/* The USDT probes that a file's .note.stapsdt describes. One name may have many sites. */
#pragma once

#include "base/out.h"
#include "object/elf/elf_reader.h"

/* Its strings last as long as the file, and its addresses are link-time addresses. */
struct wm_usdt {
	const char *provider;
	const char *name;
	const char *arguments;
	uint64_t address;
	uint64_t semaphore; /* 0 without one. The program skips the probe while this holds 0 */
};

typedef WM_VEC(struct wm_usdt) wm_usdt_vec;

/* Appends. A damaged note is left out. */
int wm_usdt_list(struct wm_elf *elf, wm_usdt_vec *sites);
/* DTrace writes query-start for query__start. */
bool wm_usdt_has_name(const struct wm_usdt *site, const char *provider, const char *name);

/* The text of an argument, counted from 1, for operand.h. Size 0 if it has none such. */
struct wm_bytes wm_usdt_argument(const struct wm_usdt *site, unsigned number);
unsigned wm_usdt_count_arguments(const struct wm_usdt *site);

/*
 * If the two are named like the ends of a span, as query__start and query__done are: the length of
 * what comes before the word that differs, plus 1. Else 0.
 */
size_t wm_usdt_pairing(const char *begin, const char *end);
