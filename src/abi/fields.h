/*
 * The vocabulary in which codec.c describes records. Each word moves one field in the codec's
 * direction. All are inlined, so each direction compiles to straight code of its own.
 */
#pragma once

#include "abi/record.h"
#include "base/out.h"

enum direction {
	DECODE,
	ENCODE,
	SWAP, /* decode from the other byte order, and write the result back in place */
};

struct codec {
	enum direction direction;
	struct wm_cursor cur;
	struct wm_out *out;
	size_t start; /* of the record in out */
};

#define NUMBER_FIELD(bits)                                                 \
	WM_INLINE void u##bits(struct codec *codec, uint##bits##_t *value) \
	{                                                                  \
		void *place = (void *)codec->cur.at;                       \
                                                                           \
		if (codec->direction == ENCODE) {                          \
			wm_out_bytes(codec->out, value, sizeof(*value));   \
			return;                                            \
		}                                                          \
		*value = wm_cursor_u##bits(&codec->cur);                   \
		if (codec->direction == SWAP && !codec->cur.overrun)       \
			memcpy(place, value, sizeof(*value));              \
	}

NUMBER_FIELD(16)
NUMBER_FIELD(32)
NUMBER_FIELD(64)

WM_INLINE void s32(struct codec *codec, int32_t *value)
{
	u32(codec, (uint32_t *)value);
}

WM_INLINE void padding(struct codec *codec, size_t size)
{
	if (codec->direction == ENCODE)
		wm_out_repeat(codec->out, 0, size);
	else
		wm_cursor_take(&codec->cur, size);
}

/* Pads what ends a body to whole words. A decoder finds the trailer from the record's end. */
WM_INLINE void final_padding(struct codec *codec)
{
	if (codec->direction == ENCODE)
		padding(codec, -(codec->out->size - codec->start) % sizeof(uint64_t));
}

WM_INLINE void bytes(struct codec *codec, struct wm_bytes *value, uint64_t size)
{
	if (codec->direction == ENCODE) {
		wm_out_bytes(codec->out, value->data, size);
		return;
	}
	value->data = wm_cursor_take(&codec->cur, size);
	value->size = codec->cur.overrun ? 0 : size;
}

/* count rows of width words. */
WM_INLINE void words(struct codec *codec, struct wm_words *value, uint64_t count, size_t width)
{
	if (codec->direction == ENCODE) {
		wm_out_bytes(codec->out, value->items, count * width * sizeof(wm_word));
		return;
	}
	value->items = wm_cursor_take_array(&codec->cur, count, width * sizeof(wm_word));
	value->count = codec->cur.overrun ? 0 : count * width;
	for (size_t i = 0; codec->direction == SWAP && i < value->count; i++)
		((wm_word *)value->items)[i] = __builtin_bswap64(value->items[i]);
}

WM_INLINE void counted_words(struct codec *codec, struct wm_words *value)
{
	u64(codec, &value->count);
	words(codec, value, value->count, 1);
}

WM_INLINE void counted_bytes(struct codec *codec, struct wm_bytes *value)
{
	uint64_t size = value->size;

	u64(codec, &size);
	bytes(codec, value, size);
}

WM_INLINE void final_string(struct codec *codec, const char **value)
{
	if (codec->direction == ENCODE)
		wm_out_bytes(codec->out, *value, strlen(*value) + 1);
	else
		*value = wm_cursor_string(&codec->cur);
	final_padding(codec);
}
