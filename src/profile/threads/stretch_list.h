/*
 * A thread's stretches, in a few bytes each. Most differ only in their times, so the rest of each,
 * its shape, is kept once for all threads.
 *
 *	wm_each_stretch(at, shapes, list, begin, end)
 *		draw(at.begin, at.end, at.shape->state);
 */
#pragma once

#include "profile/threads/states.h"

/* Stretches without their times. */
typedef WM_TABLE(struct wm_shape { struct wm_stretch key; }) wm_shape_table;

/* Zero-initialised is empty. Stretches never overlap; in a gap, the state is not known. */
struct wm_stretch_list {
	WM_VEC(uint8_t) bytes;
	WM_VEC(struct wm_stretch_mark {
		uint64_t time; /* when the stretch before ended */
		size_t offset;
	}) marks;           /* for seeking */
	uint32_t likely[4]; /* by state: the shape that it last had */
	size_t count;
	uint64_t end;
};

void wm_stretch_list_free(struct wm_stretch_list *list);
int wm_stretch_list_add(struct wm_stretch_list *list, wm_shape_table *shapes,
			const struct wm_stretch *stretch);

struct wm_stretch_cursor {
	uint64_t begin; /* of the whole stretch */
	uint64_t end;
	const struct wm_stretch *shape; /* NULL past the last */

	const struct wm_shape *shapes;
	const uint8_t *at;
	const uint8_t *limit;
};

/* At the first stretch that ends after a time. */
struct wm_stretch_cursor wm_stretch_list_seek(const struct wm_stretch_list *list,
					      const wm_shape_table *shapes, uint64_t time);

WM_INLINE uint64_t wm_stretch_cursor_number(struct wm_stretch_cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0;; shift += 7) {
		value |= (uint64_t)(*cursor->at & 0x7f) << shift;
		if (!(*cursor->at++ & 0x80))
			return value;
	}
}

WM_INLINE void wm_stretch_cursor_next(struct wm_stretch_cursor *cursor)
{
	if (cursor->at == cursor->limit) {
		cursor->shape = NULL;
		return;
	}

	uint64_t head = wm_stretch_cursor_number(cursor);

	cursor->shape = &cursor->shapes[head >> 1].key;
	cursor->begin = cursor->end + (head & 1 ? wm_stretch_cursor_number(cursor) : 0);
	cursor->end = cursor->begin + wm_stretch_cursor_number(cursor);
}

/* Visits the stretches that overlap the time from one to another. */
#define wm_each_stretch(cursor, shapes, list, from, to)                                  \
	for (struct wm_stretch_cursor cursor = wm_stretch_list_seek(list, shapes, from); \
	     (cursor).shape && (cursor).begin < (to); wm_stretch_cursor_next(&(cursor)))
