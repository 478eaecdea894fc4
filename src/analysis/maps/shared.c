/* Which files and pages several processes use. */
#include <sys/mman.h>

#include "analysis/maps/maps.h"

/* Where a process's mapping of a file begins or ends. */
struct edge {
	uint32_t file;
	uint32_t process;
	uint64_t offset;
	int step;
};

typedef WM_VEC(struct edge) edge_vec;

static const struct wm_dso *dso_of(const struct wm_maps *maps, const struct wm_mapping *mapping)
{
	return wm_machine_dso(wm_profile_machine(maps->profile), mapping->dso);
}

/* Shared anonymous memory has an inode of its own; a private mapping of /dev/zero has not. */
static bool identify(const struct wm_maps *maps, const struct wm_mapping *mapping,
		     struct wm_file_identity *identity)
{
	const struct wm_dso *dso = dso_of(maps, mapping);

	*identity = (struct wm_file_identity){ .inode = dso->key.inode };
	if (dso->kind != WM_DSO_FILE && !(mapping->flags & MAP_SHARED))
		return false;
	if (wm_inode_is_known(&identity->inode))
		return true;
	identity->build_id = dso->key.build_id;
	if (!identity->build_id.size && dso->kind == WM_DSO_FILE)
		wm_warn(wm_profile_warnings(maps->profile),
			"files that the recording knows only by their paths are left out");
	return identity->build_id.size;
}

/* NULL when memory runs out. */
static struct wm_use *use_of(struct wm_maps *maps, const struct wm_file_identity *identity,
			     struct wm_use wanted)
{
	struct wm_maps_file *file = wm_table_put(&maps->files, identity);

	if (!file)
		return NULL;
	if (!file->path)
		file->path = wanted.path;
	wanted.key.file = wm_table_id(&maps->files, file);

	struct wm_use *use = wm_table_put(&maps->uses, &wanted.key);

	if (use && !use->path)
		*use = wanted;
	return use;
}

int wm_maps_touch(struct wm_maps *maps, uint32_t process, const struct wm_mapping *mapping,
		  uint64_t address)
{
	uint64_t page = address - address % WM_MAPS_PAGE;
	const char *path = dso_of(maps, mapping)->key.name;
	const struct wm_use touched[] = {
		{ { 0, process, WM_WHOLE_FILE }, path, mapping->start },
		{ { 0, process, page - mapping->start + mapping->offset }, path, page },
	};
	struct wm_file_identity identity;

	if (!identify(maps, mapping, &identity))
		return 0;
	for (size_t i = 0; i < WM_COUNT(touched); i++) {
		struct wm_use *use = use_of(maps, &identity, touched[i]);

		if (!use)
			return -ENOMEM;
		use->samples++;
		use->may_be_copy |= mapping->prot & PROT_WRITE && !(mapping->flags & MAP_SHARED);
	}
	return 0;
}

static int add_mapping(struct wm_maps *maps, uint32_t process, const struct wm_mapping *mapping,
		       edge_vec *edges)
{
	struct wm_use wanted = { { 0, process, WM_WHOLE_FILE },
				 dso_of(maps, mapping)->key.name,
				 mapping->start };
	uint64_t length = WM_MIN(mapping->end - mapping->start, UINT64_MAX - mapping->offset);
	struct wm_file_identity identity;

	if (!identify(maps, mapping, &identity))
		return 0;

	const struct wm_use *use = use_of(maps, &identity, wanted);

	if (!use)
		return -ENOMEM;

	struct edge both[] = { { use->key.file, process, mapping->offset, 1 },
			       { use->key.file, process, mapping->offset + length, -1 } };

	return wm_vec_append(edges, both, WM_COUNT(both)) ? 0 : -ENOMEM;
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return a->file != b->file ? WM_COMPARE(a->file, b->file) : WM_COMPARE(a->offset, b->offset);
}

/* Sweeps over each file, and adds to bytes[file] what more than one process has mapped. */
static int measure_overlaps(struct wm_maps *maps, edge_vec *edges, uint64_t *bytes)
{
	WM_AUTO_FREE int *open = calloc(maps->processes.count + 1, sizeof(*open));
	size_t processes = 0;
	uint64_t from = 0;

	if (!open)
		return -ENOMEM;
	wm_vec_sort(edges, compare_edges);
	wm_vec_each(edge, edges) {
		if (processes > 1)
			bytes[edge->file] += edge->offset - from;
		from = edge->offset;
		processes -= open[edge->process] != 0;
		open[edge->process] += edge->step;
		processes += open[edge->process] != 0;
	}
	return 0;
}

/* A file's pages come before its whole. */
static int compare_uses(const void *left, const void *right)
{
	const struct wm_use_key *a = left, *b = right;

	if (a->file != b->file)
		return WM_COMPARE(a->file, b->file);
	return a->offset != b->offset ? WM_COMPARE(a->offset, b->offset)
				      : WM_COMPARE(a->process, b->process);
}

static int most_shared_first(const void *left, const void *right)
{
	const struct wm_sharing *a = left, *b = right;

	if (a->count != b->count)
		return WM_COMPARE(b->count, a->count);
	return a->samples != b->samples ? WM_COMPARE(b->samples, a->samples)
					: WM_COMPARE(a->uses, b->uses);
}

static struct wm_sharing group_at(const struct wm_use *first, const struct wm_use *end)
{
	struct wm_sharing group = { first };

	for (const struct wm_use *use = first;
	     use < end && use->key.file == first->key.file && use->key.offset == first->key.offset;
	     use++) {
		group.count++;
		group.samples += use->samples;
	}
	return group;
}

/* Sorts the uses, so their table can no longer be searched. */
static int group_uses(struct wm_maps *maps, const uint64_t *bytes)
{
	size_t earlier_pages = 0;
	struct wm_sharing group;

	wm_vec_sort(&maps->uses, compare_uses);
	for (size_t i = 0; i < maps->uses.count; i += group.count) {
		group = group_at(maps->uses.items + i, maps->uses.items + maps->uses.count);

		bool is_file = group.uses->key.offset == WM_WHOLE_FILE;

		if (is_file) {
			group.bytes = bytes[group.uses->key.file];
			group.pages = maps->shared_pages.count - earlier_pages;
			earlier_pages = maps->shared_pages.count;
		}
		if (group.count > 1 &&
		    !wm_vec_push(is_file ? &maps->shared_files : &maps->shared_pages, group))
			return -ENOMEM;
	}
	wm_vec_sort(&maps->shared_files, most_shared_first);
	wm_vec_sort(&maps->shared_pages, most_shared_first);
	return 0;
}

int wm_maps_find_shared(struct wm_maps *maps)
{
	WM_AUTO_VEC edge_vec edges = {};

	for (uint32_t i = 0; i < maps->processes.count; i++)
		wm_vec_each(mapping, &maps->processes.items[i].shown)
			if (add_mapping(maps, i, mapping, &edges) < 0)
				return -ENOMEM;

	WM_AUTO_FREE uint64_t *bytes = calloc(maps->files.count + 1, sizeof(*bytes));

	if (!bytes || measure_overlaps(maps, &edges, bytes) < 0)
		return -ENOMEM;
	return group_uses(maps, bytes);
}
