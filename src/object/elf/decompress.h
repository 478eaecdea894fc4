/* The three kinds of compression found in ELF files. */
#pragma once

#include "base/out.h"

/* Both fill to with exactly size bytes, or fail. */
int wm_decompress_zlib(struct wm_bytes packed, void *to, size_t size);
int wm_decompress_zstd(struct wm_bytes packed, void *to, size_t size);

/* Appends to a memory output, since xz states no size in advance. -EFBIG beyond limit bytes. */
int wm_decompress_xz(struct wm_bytes packed, size_t limit, struct wm_out *out);
