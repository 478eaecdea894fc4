/* The linker's fingerprint of an ELF file. */
#pragma once

#include <string.h>

#include "base/macros.h"

/* perf.data and the kernel carry at most 20 bytes; a longer id is cut to that. */
enum { WM_BUILD_ID_MAX = 20, WM_BUILD_ID_TEXT = 2 * WM_BUILD_ID_MAX + 1 };

struct wm_build_id {
	uint8_t bytes[WM_BUILD_ID_MAX]; /* zeros after size */
	uint32_t size;                  /* 0: there is none */
};

static inline struct wm_build_id wm_build_id_from(const void *bytes, size_t size)
{
	struct wm_build_id id = { .size = (uint32_t)WM_MIN(size, (size_t)WM_BUILD_ID_MAX) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

/* Sizes are not compared, since older writers pad short ids with zeros and give no size. */
static inline bool wm_build_id_equal(const struct wm_build_id *a, const struct wm_build_id *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

/* Writes lower-case hex to text, and returns it. */
static inline char *wm_build_id_text(const struct wm_build_id *id, char text[WM_BUILD_ID_TEXT])
{
	for (uint32_t i = 0; i < 2 * id->size; i++)
		text[i] = "0123456789abcdef"[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
	text[2 * id->size] = '\0';
	return text;
}
