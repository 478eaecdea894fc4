#include "machine/space.h"

#include <errno.h>
#include <search.h>

/* Overlapping ranges compare equal, so a search for a range finds a mapping in it. */
static int compare_ranges(const void *left, const void *right)
{
	const struct wm_mapping *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct wm_mapping *find_overlap(const struct wm_space *space, uint64_t start, uint64_t end)
{
	struct wm_mapping range = { .start = start, .end = end };
	struct wm_mapping **found =
		start < end ? tfind(&range, &space->tree, compare_ranges) : NULL;

	return found ? *found : NULL;
}

static int insert_copy(struct wm_mapping *mapping, void *space)
{
	struct wm_mapping *copy = malloc(sizeof(*copy));

	if (copy) {
		*copy = *mapping;
		if (tsearch(copy, &((struct wm_space *)space)->tree, compare_ranges))
			return 0;
	}
	free(copy);
	return -ENOMEM;
}

struct wm_space *wm_space_create(uint64_t version)
{
	struct wm_space *space = malloc(sizeof(*space));

	if (space)
		*space = (struct wm_space){ .version = version, .references = 1 };
	return space;
}

struct wm_space *wm_space_copy(const struct wm_space *space, uint64_t version)
{
	struct wm_space *copy = wm_space_create(version);

	if (copy && wm_space_visit(space, insert_copy, copy) < 0)
		wm_space_release(wm_take(copy));
	return copy;
}

void wm_space_release(struct wm_space *space)
{
	if (space && --space->references == 0) {
		tdestroy(space->tree, free);
		free(space);
	}
}

int wm_space_unmap(struct wm_space *space, uint64_t start, uint64_t end)
{
	for (struct wm_mapping *old; (old = find_overlap(space, start, end));) {
		struct wm_mapping above = *old;

		above.offset += end - old->start;
		above.start = end;
		if (old->start < start) {
			old->end = start;
		} else {
			tdelete(old, &space->tree, compare_ranges);
			free(old);
		}
		if (above.start < above.end && insert_copy(&above, space) < 0)
			return -ENOMEM;
	}
	return 0;
}

int wm_space_map(struct wm_space *space, const struct wm_mapping *mapping)
{
	struct wm_mapping copy = *mapping;

	if (mapping->start >= mapping->end)
		return 0;

	int rc = wm_space_unmap(space, mapping->start, mapping->end);

	return rc < 0 ? rc : insert_copy(&copy, space);
}

const struct wm_mapping *wm_space_find(const struct wm_space *space, uint64_t address)
{
	return find_overlap(space, address, address + 1);
}

struct walk {
	int (*visit)(struct wm_mapping *mapping, void *context);
	void *context;
	int result;
};

static void step(const void *node, VISIT when, void *closure)
{
	struct walk *walk = closure;

	if (!walk->result && (when == postorder || when == leaf))
		walk->result = walk->visit(*(struct wm_mapping *const *)node, walk->context);
}

int wm_space_visit(const struct wm_space *space,
		   int (*visit)(struct wm_mapping *mapping, void *context), void *context)
{
	struct walk walk = { visit, context, 0 };

	twalk_r(space->tree, step, &walk);
	return walk.result;
}
