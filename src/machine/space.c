/*
 * The mappings form a treap whose nodes are counted, so that spaces share all that they have in
 * common. A change copies only the paths to its two ends: a server with thousands of mappings may
 * fork thousands of children that each add one.
 */
#include "machine/space.h"

#include <errno.h>
#include <stdlib.h>

#include "base/random.h"

struct wm_space_node {
	struct wm_space_node *below;
	struct wm_space_node *above;
	struct wm_mapping mapping;
	uint32_t priority; /* no child's is higher */
	uint32_t references;
};

static struct wm_space_node *create_node(const struct wm_mapping *mapping)
{
	struct wm_space_node *node = malloc(sizeof(*node));
	/* A file cannot know where the node is, and so cannot arrange for a deep tree. */
	uint64_t seed = (uintptr_t)node ^ mapping->start;

	if (node)
		*node = (struct wm_space_node){ .mapping = *mapping,
						.priority = (uint32_t)wm_random(&seed),
						.references = 1 };
	return node;
}

static struct wm_space_node *share(struct wm_space_node *node)
{
	if (node)
		node->references++;
	return node;
}

static void release_tree(struct wm_space_node *node)
{
	/* Nodes whose upper halves are still to be released, linked through below. */
	struct wm_space_node *pending = NULL;

	while (node || pending) {
		if (!node) {
			struct wm_space_node *done = pending;

			pending = done->below;
			node = done->above;
			free(done);
		} else if (--node->references) {
			node = NULL;
		} else {
			struct wm_space_node *below = node->below;

			node->below = pending;
			pending = node;
			node = below;
		}
	}
}

/* Copies the shared nodes among those that a split at address passes. */
static bool own_path(struct wm_space_node **link, uint64_t address)
{
	while (*link) {
		struct wm_space_node *node = *link;

		if (node->references > 1) {
			struct wm_space_node *copy = malloc(sizeof(*copy));

			if (!copy)
				return false;
			*copy = (struct wm_space_node){ share(node->below), share(node->above),
							node->mapping, node->priority, 1 };
			node->references--;
			node = *link = copy;
		}
		link = node->mapping.start < address ? &node->above : &node->below;
	}
	return true;
}

/* Parts the mappings that start below address from the rest, and ends them there at the latest. */
static void split(struct wm_space_node *node, uint64_t address, struct wm_space_node **lower,
		  struct wm_space_node **upper)
{
	while (node) {
		if (node->mapping.start < address) {
			node->mapping.end = WM_MIN(node->mapping.end, address);
			*lower = node;
			lower = &node->above;
			node = node->above;
		} else {
			*upper = node;
			upper = &node->below;
			node = node->below;
		}
	}
	*lower = *upper = NULL;
}

/* Changes only the edges that face each other, which after a split are not shared. */
static struct wm_space_node *join(struct wm_space_node *lower, struct wm_space_node *upper)
{
	struct wm_space_node *root = NULL, **link = &root;

	while (lower && upper) {
		if (lower->priority > upper->priority) {
			*link = lower;
			link = &lower->above;
			lower = lower->above;
		} else {
			*link = upper;
			link = &upper->below;
			upper = upper->below;
		}
	}
	*link = lower ? lower : upper;
	return root;
}

/* The lowest mapping that ends above address. */
static const struct wm_mapping *first_beyond(const struct wm_space *space, uint64_t address)
{
	const struct wm_mapping *found = NULL;

	for (const struct wm_space_node *node = space->root; node;) {
		if (node->mapping.end <= address) {
			node = node->above;
			continue;
		}
		found = &node->mapping;
		node = found->start <= address ? NULL : node->below;
	}
	return found;
}

const struct wm_mapping *wm_space_find(const struct wm_space *space, uint64_t address)
{
	const struct wm_mapping *mapping = first_beyond(space, address);

	return mapping && mapping->start <= address ? mapping : NULL;
}

const struct wm_mapping *wm_space_at_or_below(const struct wm_space *space, uint64_t address)
{
	const struct wm_mapping *found = NULL;

	for (const struct wm_space_node *node = space->root; node;) {
		bool fits = node->mapping.start <= address;

		found = fits ? &node->mapping : found;
		node = fits ? node->above : node->below;
	}
	return found;
}

/* Puts node, which may be NULL, in the place of a range. A failure changes nothing. */
static int replace(struct wm_space *space, uint64_t start, uint64_t end, struct wm_space_node *node)
{
	const struct wm_mapping *last = wm_space_find(space, end);
	struct wm_space_node *remnant = NULL, *lower, *inside, *upper;
	bool is_cut = last && last->start < end;

	if (is_cut) {
		struct wm_mapping rest = *last;

		rest.offset += end - rest.start;
		rest.start = end;
		remnant = create_node(&rest);
	}
	if ((is_cut && !remnant) || !own_path(&space->root, start) ||
	    !own_path(&space->root, end)) {
		free(remnant);
		free(node);
		return -ENOMEM;
	}
	split(space->root, start, &lower, &upper);
	split(upper, end, &inside, &upper);
	release_tree(inside);
	space->root = join(join(lower, node), join(remnant, upper));
	return 0;
}

int wm_space_unmap(struct wm_space *space, uint64_t start, uint64_t end)
{
	return start < end ? replace(space, start, end, NULL) : 0;
}

int wm_space_map(struct wm_space *space, const struct wm_mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return 0;

	struct wm_space_node *node = create_node(mapping);

	return node ? replace(space, mapping->start, mapping->end, node) : -ENOMEM;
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

	if (copy)
		copy->root = share(space->root);
	return copy;
}

void wm_space_release(struct wm_space *space)
{
	if (space && --space->references == 0) {
		release_tree(space->root);
		free(space);
	}
}

int wm_space_visit(const struct wm_space *space,
		   int (*visit)(const struct wm_mapping *mapping, void *context), void *context)
{
	int rc = 0;

	for (const struct wm_mapping *mapping = first_beyond(space, 0); mapping && rc == 0;
	     mapping = first_beyond(space, mapping->end))
		rc = visit(mapping, context);
	return rc;
}
