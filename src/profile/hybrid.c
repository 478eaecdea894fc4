#include "profile/hybrid.h"

#include <stdio.h>

#define SIDES (WM_ATTR_EXCLUDE_USER | WM_ATTR_EXCLUDE_KERNEL)

/* What the halves of one event have in common. */
struct whole_key {
	char name[128];
	uint64_t sides;
};

struct whole {
	struct whole_key key;
	uint32_t first_half;
	uint32_t event; /* 0 until there is a second half */
};

typedef WM_TABLE(struct whole) whole_table;

/* Generic events have their PMU's type in the upper half of config. */
static bool names_pmu_in_config(const struct wm_attr *attr)
{
	return (attr->type == WM_TYPE_HARDWARE || attr->type == WM_TYPE_HW_CACHE) &&
	       attr->config >> 32;
}

static bool names_core_pmu(const char *name)
{
	static const char *const prefixes[] = { "cpu_", "armv7_", "armv8_", "armv9_", "apple_" };

	for (size_t i = 0; i < WM_COUNT(prefixes); i++)
		if (wm_starts_with(name, prefixes[i]))
			return strchr(name, '/') != strrchr(name, '/');
	return false;
}

/* cpu_core/cycles/P is a half of cycles:P. False for an event that is no half. */
static bool find_key(const struct wm_event *event, struct whole_key *key)
{
	*key = (struct whole_key){ .sides = event->attr.flags & SIDES };
	if (!names_core_pmu(event->name)) {
		strncat(key->name, event->name, sizeof(key->name) - 1);
		return names_pmu_in_config(&event->attr);
	}

	const char *terms = strchr(event->name, '/') + 1, *end = strrchr(event->name, '/');

	return snprintf(key->name, sizeof(key->name), "%.*s%s%s", (int)(end - terms), terms,
			end[1] ? ":" : "", end + 1) < (int)sizeof(key->name);
}

static bool is_on_other_cores(const struct wm_event *a, const struct wm_event *b)
{
	size_t pmu = strcspn(a->name, "/") + 1;

	return names_core_pmu(a->name) ? strncmp(a->name, b->name, pmu) != 0
				       : a->attr.config >> 32 != b->attr.config >> 32;
}

static int join(struct wm_reader *reader, whole_table *found, uint32_t half, wm_u32_vec *wholes)
{
	const struct wm_event *events = wm_reader_header(reader)->events.items;
	struct whole_key key;
	size_t known = found->count;

	if (!find_key(&events[half], &key))
		return 0;

	struct whole *whole = wm_table_put(found, &key);

	if (!whole)
		return -ENOMEM;
	if (found->count > known)
		whole->first_half = half;
	if (!is_on_other_cores(&events[whole->first_half], &events[half]))
		return 0;
	if (!whole->event) {
		struct wm_attr attr = events[whole->first_half].attr;
		int rc = wm_reader_add_event(reader, &attr, key.name);

		if (rc < 0 || !wm_vec_push(wholes, (uint32_t)rc))
			return rc < 0 ? rc : -ENOMEM;
		whole->event = (uint32_t)rc;
	}
	wholes->items[half] = wholes->items[whole->first_half] = whole->event;
	return 0;
}

int wm_join_halves(struct wm_reader *reader, const struct wm_filter *filter, wm_u32_vec *wholes)
{
	const struct wm_header *header = wm_reader_header(reader);
	uint32_t first = (uint32_t)wholes->count, count = (uint32_t)header->events.count;
	whole_table found = {};
	int rc = 0;

	for (uint32_t event = first; event < count; event++)
		if (!wm_vec_push(wholes, event))
			return -ENOMEM;
	for (uint32_t event = first; rc == 0 && event < count; event++)
		if (wm_filter_takes_event(filter, header->events.items[event].name))
			rc = join(reader, &found, event, wholes);
	wm_table_free(&found);
	return rc;
}
