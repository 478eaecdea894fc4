/*
 * Buffered output, to a descriptor or to growing memory. A failure is kept in error and later
 * writes are discarded: write everything, then check once.
 */
#pragma once

#include <string.h>

#include "base/macros.h"

struct wm_out {
	char *data;
	size_t size; /* bytes in data */
	size_t capacity;
	int fd;    /* -1 for memory */
	int error; /* 0, or the first failure */
};

#define WM_OUT_MEMORY ((struct wm_out){ .fd = -1 })
#define WM_OUT_FD(descriptor) ((struct wm_out){ .fd = (descriptor) })
#define WM_AUTO_OUT WM_CLEANUP(wm_out_free)

int wm_write_all(int fd, const void *data, size_t size);

/* Flushes or grows, so that size more bytes fit. */
bool wm_out_make_room(struct wm_out *out, size_t size);
/* Writes what is buffered to the descriptor, if there is one. Returns error. */
int wm_out_flush(struct wm_out *out);
/* Neither flushes nor closes. */
void wm_out_free(struct wm_out *out);

/* Appends size bytes for the caller to fill in, or returns NULL. */
WM_INLINE void *wm_out_claim(struct wm_out *out, size_t size)
{
	if (wm_unlikely(size >= out->capacity - out->size) && !wm_out_make_room(out, size))
		return NULL;
	out->size += size;
	return out->data + out->size - size;
}

WM_INLINE void wm_out_bytes(struct wm_out *out, const void *data, size_t size)
{
	void *to = wm_out_claim(out, size);

	if (to && size)
		memcpy(to, data, size);
}

WM_INLINE void wm_out_char(struct wm_out *out, char c)
{
	wm_out_bytes(out, &c, 1);
}

/* For our own text. Users' text goes through base/text/escape.h. */
WM_INLINE void wm_out_text(struct wm_out *out, const char *text)
{
	wm_out_bytes(out, text, strlen(text));
}

/* Binary numbers, in this machine's byte order. */
WM_INLINE void wm_out_u32(struct wm_out *out, uint32_t value)
{
	wm_out_bytes(out, &value, sizeof(value));
}

WM_INLINE void wm_out_u64(struct wm_out *out, uint64_t value)
{
	wm_out_bytes(out, &value, sizeof(value));
}

enum { WM_VARINT_MAX = 10 };

/* An unsigned LEB128 number, in room that has been claimed. Returns where it ends. */
WM_INLINE char *wm_put_varint(char *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (char)(value | 0x80);
	*to = (char)value;
	return to + 1;
}

void wm_out_varint(struct wm_out *out, uint64_t value);
void wm_out_repeat(struct wm_out *out, char c, size_t count);
/* Digits, filled on the left to width: several times quicker than printf. */
void wm_out_decimal(struct wm_out *out, uint64_t value, size_t width, char fill);
void wm_out_hex(struct wm_out *out, uint64_t value, size_t width, char fill);
WM_PRINTF(2, 3) void wm_out_printf(struct wm_out *out, const char *format, ...);

/* What a memory output holds, as a string that lasts until the next write; "" after a failure. */
const char *wm_out_string(struct wm_out *out);

/* The same as bytes. */
static inline struct wm_bytes wm_out_contents(const struct wm_out *out)
{
	return (struct wm_bytes){ (const uint8_t *)out->data, out->size };
}
