/* Machine code, read a window at a time: from a file by offset, or from a process by address. */
#pragma once

#include "unwind/snapshot.h"

struct wm_text {
	struct wm_object *object; /* NULL: read through map */
	const struct wm_code_map *map;
	uint64_t start;
	size_t size;
	uint8_t window[512];
};

/* Up to size bytes, which last until the next call; fewer at the end of what can be read. */
struct wm_bytes wm_text_at(struct wm_text *text, uint64_t at, size_t size);

/* Whether the bytes of a string literal are at a place. */
#define wm_text_is(text, at, literal) wm_text_equals(text, at, literal, sizeof(literal) - 1)
bool wm_text_equals(struct wm_text *text, uint64_t at, const char *bytes, size_t size);
