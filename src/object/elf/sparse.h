/*
 * A large section, of which a profile needs little. All of it has addresses, but it reads as zeros,
 * and takes no memory, until a part is filled in. One that is compressed is unpacked only as far as
 * the last part that is wanted. A small section is simply read whole.
 */
#pragma once

#include "object/elf/elf_reader.h"

/* Zero-initialised is empty. */
struct wm_sparse {
	struct wm_bytes bytes; /* followed by a NUL */
	uint64_t ready;        /* all before this is filled in */

	struct wm_elf *elf;
	const struct wm_elf_section_entry *section;
	struct wm_stored_section stored;
	bool *has_block; /* NULL if it was read whole */
	bool has_failed;
	struct wm_unpacker *unpacker;
	uint64_t frontier;      /* nothing from here on has been unpacked */
	uint8_t *skimmed;       /* a ring of the bytes before that; NULL unless it skims */
	uint64_t skimmed_start; /* of the oldest in the ring */
};

/* section may be NULL. If it is, or cannot be read, sparse is empty. */
void wm_sparse_open(struct wm_sparse *sparse, struct wm_elf *elf,
		    struct wm_elf_section_entry *section);
void wm_sparse_close(struct wm_sparse *sparse);

bool wm_sparse_fill_blocks(struct wm_sparse *sparse, uint64_t start, uint64_t end);

/* Fills in a part that lies within the section. False, with a warning, if it cannot. */
WM_INLINE bool wm_sparse_fill(struct wm_sparse *sparse, uint64_t start, uint64_t end)
{
	return end <= sparse->ready || wm_sparse_fill_blocks(sparse, start, end);
}

/* Fills in the string at offset. NULL if there is none. */
const char *wm_sparse_string(struct wm_sparse *sparse, uint64_t offset);

/*
 * Says that parts will mostly be asked for in order, so what is unpacked on the way to one need not
 * be kept. To go back to it costs a second unpacking, of up to 2 MiB.
 */
void wm_sparse_skim(struct wm_sparse *sparse);
