#include "unwind/text.h"

#include "object/elf/elf_file.h"

enum { PAGE = 4096, LOOK_BEHIND = 32 };

static bool fill(struct wm_text *text, uint64_t start, size_t size)
{
	const struct wm_code_map *map = text->map;
	bool done = text->object ? wm_object_read(text->object, start, text->window, size) == 0
				 : map->read && map->read(map->context, start, text->window, size);

	text->start = start;
	text->size = done ? size : 0;
	return done;
}

static bool holds(const struct wm_text *text, uint64_t at, size_t size)
{
	return at - text->start < text->size && size <= text->size - (at - text->start);
}

struct wm_bytes wm_text_at(struct wm_text *text, uint64_t at, size_t size)
{
	size_t before = WM_MIN(at % PAGE, (uint64_t)LOOK_BEHIND);

	/* Near the end of a file or mapping, a whole window cannot be had. */
	if (!holds(text, at, size) && !fill(text, at - before, sizeof(text->window)) &&
	    !fill(text, at, size) && !fill(text, at, WM_MIN(size, PAGE - at % PAGE)))
		return (struct wm_bytes){};
	size_t skip = at - text->start;

	return (struct wm_bytes){ text->window + skip, WM_MIN(size, text->size - skip) };
}

bool wm_text_equals(struct wm_text *text, uint64_t at, const char *bytes, size_t size)
{
	struct wm_bytes there = wm_text_at(text, at, size);

	return there.data && there.size == size && memcmp(there.data, bytes, size) == 0;
}
