/* Values as ClickHouse takes and gives them: in its RowBinary format, and as literals in SQL. */
#pragma once

#include <endian.h>

#include "base/cursor.h"
#include "base/out.h"
#include "base/strings.h"

WM_INLINE void wm_wire_u16(struct wm_out *out, uint16_t value)
{
	value = htole16(value);
	wm_out_bytes(out, &value, sizeof(value));
}

WM_INLINE void wm_wire_i32(struct wm_out *out, int32_t value)
{
	wm_out_u32(out, htole32((uint32_t)value));
}

WM_INLINE void wm_wire_u64(struct wm_out *out, uint64_t value)
{
	wm_out_u64(out, htole64(value));
}

WM_INLINE void wm_wire_string(struct wm_out *out, const char *text)
{
	size_t length = strlen(text);

	wm_out_varint(out, length);
	wm_out_bytes(out, text, length);
}

WM_INLINE struct wm_cursor wm_wire_cursor(const void *data, size_t size)
{
	return wm_cursor_over(data, size, BYTE_ORDER == BIG_ENDIAN);
}

static inline double wm_wire_take_double(struct wm_cursor *cur)
{
	uint64_t bits = wm_cursor_u64(cur);
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

/* A copy in strings, up to any NUL. NULL when memory runs out. */
static inline const char *wm_wire_take_string(struct wm_cursor *cur, struct wm_strings *strings)
{
	struct wm_cursor bytes = wm_cursor_part(cur, wm_cursor_varint(cur));
	const char *text = bytes.left ? (const char *)bytes.at : "";
	uint32_t id = wm_strings_id(strings, text, strnlen(text, bytes.left));

	return id == WM_NONE ? NULL : strings->all.items[id];
}

/* A string in SQL. Whatever could mean anything else there is written as its code. */
static inline void wm_wire_literal(struct wm_out *sql, const char *text)
{
	wm_out_char(sql, '\'');
	for (; *text; text++)
		if (*text >= ' ' && *text <= '~' && *text != '\'' && *text != '\\')
			wm_out_char(sql, *text);
		else
			wm_out_printf(sql, "\\x%02x", (unsigned char)*text);
	wm_out_char(sql, '\'');
}
