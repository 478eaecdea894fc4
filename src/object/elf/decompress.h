/* The three kinds of compression found in ELF files. */
#pragma once

#include "base/out.h"

/* How a section lies in its file. */
struct wm_stored_section {
	int (*read)(void *file, uint64_t offset, void *to, size_t size);
	void *file;
	uint64_t offset;
	uint64_t size;
	uint64_t unpacked_size;
	enum { WM_STORED_PLAIN, WM_STORED_ZLIB, WM_STORED_ZSTD } method;
};

/* Unpacks a section from its start, as far as it is asked to. */
struct wm_unpacker;

/* NULL when memory runs out. */
struct wm_unpacker *wm_unpacker_open(const struct wm_stored_section *stored);
void wm_unpacker_close(struct wm_unpacker *unpacker);

/* Gives exactly the next size bytes, or fails. With the last of them the checksum is checked. */
int wm_unpacker_next(struct wm_unpacker *unpacker, uint8_t *to, size_t size);
uint64_t wm_unpacker_position(const struct wm_unpacker *unpacker);

/* For zlib only: notes the position, so that it can be gone back to. That takes 85 KiB. */
int wm_unpacker_mark(struct wm_unpacker *unpacker);
/*
 * Moves to the last mark at or before offset, unless it is on the way from there already. It marks
 * the position that it leaves, so that nothing on the way there is unpacked once more.
 */
int wm_unpacker_approach(struct wm_unpacker *unpacker, uint64_t offset);

/* Appends to a memory output, since xz states no size in advance. -EFBIG beyond limit bytes. */
int wm_decompress_xz(struct wm_bytes packed, size_t limit, struct wm_out *out);
