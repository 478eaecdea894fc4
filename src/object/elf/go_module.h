/*
 * Finds what Go's runtime knows of a program, once the symbols that lead there are stripped: its
 * table of functions, and the moduledata that says what the table's offsets count from.
 */
#pragma once

#include "object/elf/elf_reader.h"

#define WM_GO_MAGIC_1_18 UINT32_C(0xfffffff0)
#define WM_GO_MAGIC_1_20 UINT32_C(0xfffffff1)

/* The table, to the end of its section, and its address. Size 0 if there is none. */
struct wm_bytes wm_go_find_table(struct wm_elf *elf, uint64_t *address);

enum { WM_GO_MODULE_WORDS = 52 };

/* Reads the moduledata that starts with these two addresses. Returns 1 if there is one. */
int wm_go_find_module(struct wm_elf *elf, uint64_t table, uint64_t names,
		      uint64_t words[WM_GO_MODULE_WORDS]);
