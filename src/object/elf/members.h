/*
 * The ELF files that are mapped from inside another file, as Android's libraries are from a zip. To
 * be mapped, each must be stored as it is and begin with a page, so the archive's format does not
 * matter.
 */
#pragma once

#include "base/table.h"
#include "object/elf/elf_reader.h"

/* Zero-initialised is empty. */
struct wm_member_search {
	WM_TABLE(struct wm_searched_page {
		uint64_t key;
		uint64_t start;
	}) pages;
};

/* Gives the offset of the nearest ELF header at or before offset; 0 if there is none after that. */
int wm_member_start(struct wm_member_search *search, struct wm_elf *archive, uint64_t offset,
		    uint64_t *start);
/* Reads the member into memory. -ENOEXEC if it is of no use. */
int wm_member_open(struct wm_elf *archive, uint64_t start, struct wm_elf **member);
