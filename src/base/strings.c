#include "base/strings.h"

uint32_t wm_strings_id(struct wm_strings *strings, const char *text, size_t length)
{
	uint32_t hash = wm_hash(text, length), id;

	for (size_t probe = 0;
	     (id = wm_index_next(&strings->all.index, hash, &probe)) != WM_NONE;) {
		const char *known = strings->all.items[id];

		if (strncmp(known, text, length) == 0 && known[length] == '\0')
			return id;
	}

	const char *copy = wm_arena_copy(&strings->arena, text, length);

	if (!copy || !wm_vec_reserve(&strings->all, strings->all.count + 1) ||
	    !wm_index_add(&strings->all.index, hash, strings->all.count))
		return WM_NONE;
	strings->all.items[strings->all.count] = copy;
	return (uint32_t)strings->all.count++;
}

const char *wm_strings_intern(struct wm_strings *strings, const char *text)
{
	uint32_t id = wm_strings_id(strings, text, strlen(text));

	return id == WM_NONE ? NULL : strings->all.items[id];
}

void wm_strings_free(struct wm_strings *strings)
{
	wm_table_free(&strings->all);
	wm_arena_free(&strings->arena);
}
