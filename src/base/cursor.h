/*
 * The bounded cursor through which untrusted bytes are parsed. Reading past the end yields zeros
 * and sets overrun, which stays set: read all the fields, then check once before using them.
 */
#pragma once

#include <string.h>

#include "base/macros.h"

struct wm_cursor {
	const uint8_t *at;
	size_t left;
	bool swap; /* the writer had the other byte order */
	bool overrun;
};

WM_INLINE struct wm_cursor wm_cursor_over(const void *data, size_t size, bool swap)
{
	return (struct wm_cursor){ .at = data, .left = size, .swap = swap };
}

WM_INLINE void wm_cursor_fail(struct wm_cursor *cur)
{
	cur->overrun = true;
	cur->left = 0;
}

/* Steps over size bytes and returns where they are, or NULL. */
WM_INLINE const void *wm_cursor_take(struct wm_cursor *cur, uint64_t size)
{
	const uint8_t *start = cur->at;

	wm_invariant(start || !cur->left);
	if (wm_unlikely(size > cur->left)) {
		wm_cursor_fail(cur);
		return NULL;
	}
	if (size)
		cur->at += size;
	cur->left -= size;
	return start;
}

/* The same for count items, where the product may overflow. */
WM_INLINE const void *wm_cursor_take_array(struct wm_cursor *cur, uint64_t count, size_t item_size)
{
	uint64_t size;

	return wm_cursor_take(cur,
			      __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* A cursor over the next size bytes, which cur steps over. */
WM_INLINE struct wm_cursor wm_cursor_part(struct wm_cursor *cur, uint64_t size)
{
	const void *start = wm_cursor_take(cur, size);
	struct wm_cursor part = wm_cursor_over(start, cur->overrun ? 0 : size, cur->swap);

	part.overrun = cur->overrun;
	return part;
}

WM_INLINE void wm_cursor_copy(struct wm_cursor *cur, void *to, size_t size)
{
	const void *from = wm_cursor_take(cur, size);

	if (wm_likely(from))
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

WM_INLINE uint8_t wm_cursor_u8(struct wm_cursor *cur)
{
	uint8_t value;

	wm_cursor_copy(cur, &value, sizeof(value));
	return value;
}

#define WM_CURSOR_READER(bits)                                                        \
	WM_INLINE uint##bits##_t wm_cursor_u##bits(struct wm_cursor *cur)             \
	{                                                                             \
		uint##bits##_t value;                                                 \
                                                                                      \
		wm_cursor_copy(cur, &value, sizeof(value));                           \
		return wm_unlikely(cur->swap) ? __builtin_bswap##bits(value) : value; \
	}

WM_CURSOR_READER(16) /* wm_cursor_u16 */
WM_CURSOR_READER(32) /* wm_cursor_u32 */
WM_CURSOR_READER(64) /* wm_cursor_u64 */

/* An unsigned LEB128 number. */
static inline uint64_t wm_cursor_varint(struct wm_cursor *cur)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = wm_cursor_u8(cur);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	wm_cursor_fail(cur);
	return 0;
}

/* A NUL-terminated string, in place; "" on overrun. */
static inline const char *wm_cursor_string(struct wm_cursor *cur)
{
	const uint8_t *nul = cur->left ? memchr(cur->at, 0, cur->left) : NULL;

	if (nul)
		return wm_cursor_take(cur, (size_t)(nul - cur->at) + 1);
	wm_cursor_fail(cur);
	return "";
}
