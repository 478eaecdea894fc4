#include "profile/threads/stretch_list.h"

#include <errno.h>

enum { STRETCHES_FOR_A_MARK = 16, LONGEST_ENTRY = 30 };

void wm_stretch_list_free(struct wm_stretch_list *list)
{
	wm_vec_free(&list->bytes);
	wm_vec_free(&list->marks);
}

static void put_number(struct wm_stretch_list *list, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		list->bytes.items[list->bytes.count++] = (uint8_t)(value | 0x80);
	list->bytes.items[list->bytes.count++] = (uint8_t)value;
}

int wm_stretch_list_add(struct wm_stretch_list *list, wm_shape_table *shapes,
			const struct wm_stretch *stretch)
{
	/* A damaged recording may break the order that seeking relies on. */
	uint64_t begin = WM_MAX(stretch->begin, list->end), gap = begin - list->end;
	struct wm_stretch key = *stretch;

	if (begin >= stretch->end)
		return 0;
	key.begin = key.end = 0;

	uint32_t *likely = &list->likely[key.state];
	const struct wm_shape *shape =
		*likely < shapes->count &&
				memcmp(&shapes->items[*likely].key.waker, &stretch->waker,
				       sizeof(key) - offsetof(struct wm_stretch, waker)) == 0
			? &shapes->items[*likely]
			: wm_table_put(shapes, &key);

	if (!shape || !wm_vec_reserve(&list->bytes, list->bytes.count + LONGEST_ENTRY) ||
	    (list->count % STRETCHES_FOR_A_MARK == 0 &&
	     !wm_vec_push(&list->marks, (struct wm_stretch_mark){ list->end, list->bytes.count })))
		return -ENOMEM;
	*likely = wm_table_id(shapes, shape);
	put_number(list, (uint64_t)*likely << 1 | (gap > 0));
	if (gap)
		put_number(list, gap);
	put_number(list, stretch->end - begin);
	list->count++;
	list->end = stretch->end;
	return 0;
}

struct wm_stretch_cursor wm_stretch_list_seek(const struct wm_stretch_list *list,
					      const wm_shape_table *shapes, uint64_t time)
{
	if (time >= list->end)
		return (struct wm_stretch_cursor){};

	struct wm_stretch_mark mark =
		list->marks.items[wm_vec_count_up_to(&list->marks, time, time) - 1];
	struct wm_stretch_cursor cursor = { .end = mark.time,
					    .shapes = shapes->items,
					    .at = list->bytes.items + mark.offset,
					    .limit = list->bytes.items + list->bytes.count };

	do
		wm_stretch_cursor_next(&cursor);
	while (cursor.end <= time);
	return cursor;
}
