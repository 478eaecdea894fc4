/*
 * A large .debug_info, of which a profile needs few units. All of it has addresses, but at first
 * only the head of each unit is there, with its header and root. The rest reads as zeros, and takes
 * no memory, until it is filled in.
 */
#pragma once

#include "object/elf/elf_reader.h"

/* NULL if the section, which may be NULL, is better read whole. Else contents last until close. */
struct wm_sparse_info *wm_sparse_info_open(struct wm_elf *elf,
					   const struct wm_elf_section_entry *section,
					   struct wm_bytes *contents);
void wm_sparse_info_close(struct wm_sparse_info *info);

/* Reads the unit that holds a byte of the contents. False if it cannot. info may be NULL. */
bool wm_sparse_info_fill(struct wm_sparse_info *info, const uint8_t *byte);
