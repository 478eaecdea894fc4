#include "object/dwarf/split.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>

#include "base/strings.h"

struct wm_split {
	struct wm_info info;
	struct wm_elf *file; /* NULL for a part of the package */
};

static void close_split(struct wm_split **split)
{
	if (!*split)
		return;
	wm_info_close(&(*split)->info);
	wm_elf_close((*split)->file);
	free(*split);
}

static uint64_t id_of(const struct wm_cu *cu)
{
	return wm_die_number(&cu->root, DW_AT_GNU_dwo_id, cu->split_id);
}

/* Points unit at its other half, if info has it. */
static bool join(struct wm_unit *unit, struct wm_info *info)
{
	uint64_t offset;

	for (size_t i = 0; (offset = wm_info_offset(info, i)) != UINT64_MAX; i++) {
		struct wm_cu *half = wm_info_cu(info, offset);

		if (!half || id_of(half) != id_of(unit->cu) || !wm_cu_load(half))
			continue;
		/* In DWARF 5 the lists are the split unit's own, and follow their header. */
		if (half->encoding.version < 5)
			unit->ranges_base =
				wm_die_number(&unit->cu->root, DW_AT_GNU_ranges_base, 0);
		else
			unit->ranges_base = half->encoding.offset_size == 8 ? 20 : 12;
		unit->cu = half;
		return true;
	}
	return false;
}

/* Takes over *split if it holds the unit. */
static int try_split(struct wm_splits *splits, struct wm_split **split, struct wm_unit *unit)
{
	if (!wm_vec_reserve(&splits->opened, splits->opened.count + 1))
		return -ENOMEM;
	if (!join(unit, &(*split)->info))
		return (*split)->info.view.elf->out_of_memory ? -ENOMEM : -ENOENT;
	splits->opened.items[splits->opened.count++] = wm_take(*split);
	return 0;
}

static void narrow(struct wm_dwarf_view *view, enum wm_debug_section section, uint32_t offset,
		   uint32_t size)
{
	struct wm_debug_part *part = &view->parts[section];
	bool fits = (uint64_t)offset + size <= part->size;

	part->start += fits ? offset : 0;
	part->size = fits ? size : 0;
}

/* The package's index has a row for each unit, which says what part of each section is its own. */
static bool narrow_to_unit(struct wm_dwarf_view *view, uint64_t id)
{
	struct wm_cursor cur = wm_elf_cursor(view->elf, wm_elf_named(view->elf, ".debug_cu_index"));
	bool is_gnu = wm_cursor_u32(&cur) == 2;
	uint64_t row_size = UINT64_C(4) * wm_cursor_u32(&cur);
	uint32_t row_count = wm_cursor_u32(&cur), slot_count = wm_cursor_u32(&cur), row = 0;
	struct wm_cursor ids = wm_cursor_part(&cur, UINT64_C(8) * slot_count);
	struct wm_cursor rows = wm_cursor_part(&cur, UINT64_C(4) * slot_count);
	struct wm_cursor columns = wm_cursor_part(&cur, row_size), offsets = cur, sizes = cur;

	while (rows.left && !row) {
		row = wm_cursor_u32(&rows);
		if (wm_cursor_u64(&ids) != id)
			row = 0;
	}
	if (!row)
		return false;
	wm_cursor_take_array(&offsets, row - 1, row_size);
	wm_cursor_take_array(&sizes, (uint64_t)row_count + row - 1, row_size);
	while (columns.left) {
		uint32_t column = wm_cursor_u32(&columns);
		uint32_t offset = wm_cursor_u32(&offsets), size = wm_cursor_u32(&sizes);

		if (column == DW_SECT_INFO)
			narrow(view, WM_DEBUG_INFO, offset, size);
		else if (column == DW_SECT_ABBREV)
			narrow(view, WM_DEBUG_ABBREV, offset, size);
		else if (column == DW_SECT_STR_OFFSETS)
			narrow(view, WM_DEBUG_STR_OFFSETS, offset, size);
		else if (column == DW_SECT_RNGLISTS && !is_gnu)
			narrow(view, WM_DEBUG_RNGLISTS, offset, size);
	}
	return !sizes.overrun;
}

/* Opens the path that the three parts make, unless root is NULL. An empty root is the target's. */
static int open_file(struct wm_splits *splits, const char *root, const char *directory,
		     const char *name, struct wm_elf **file)
{
	char path[PATH_MAX];
	int rc = -ENOENT;

	if (root &&
	    (size_t)snprintf(path, sizeof(path), "%s%s%s", root, directory, name) < PATH_MAX)
		rc = wm_elf_open_path(root[0] ? NULL : splits->search->target, path,
				      splits->search->warnings, file);
	if (rc == 0)
		wm_elf_park(*file);
	return rc < 0 && rc != -ENOMEM ? -ENOENT : rc;
}

static int try_package(struct wm_splits *splits, struct wm_unit *unit)
{
	if (!splits->sought_package) {
		const char *path = splits->binary_path;
		int rc = open_file(splits, splits->search->symfs, path, ".dwp",
				   &splits->package.elf);

		splits->sought_package = splits->package.is_split = true;
		if (rc == -ENOENT)
			rc = open_file(splits, "", path, ".dwp", &splits->package.elf);
		if (rc < 0)
			return rc;
	}
	if (!splits->package.elf)
		return -ENOENT;

	WM_CLEANUP(close_split) struct wm_split *split = calloc(1, sizeof(*split));

	if (!split)
		return -ENOMEM;

	struct wm_dwarf_view *view = &split->info.view;

	view->elf = splits->package.elf;
	for (enum wm_debug_section section = 0; section < WM_DEBUG_SECTIONS; section++)
		view->parts[section] = *wm_dwarf_part(&splits->package, section);
	return narrow_to_unit(view, id_of(unit->cu)) ? try_split(splits, &split, unit) : -ENOENT;
}

static int try_file(struct wm_splits *splits, struct wm_unit *unit, const char *root,
		    const char *directory, const char *name)
{
	WM_CLEANUP(close_split) struct wm_split *split = calloc(1, sizeof(*split));
	int rc = split ? open_file(splits, root, directory, name, &split->file) : -ENOMEM;

	if (rc < 0)
		return rc;
	split->info.view.elf = split->file;
	split->info.view.is_split = true;
	rc = try_split(splits, &split, unit);
	if (rc == -ENOENT)
		wm_warn(splits->search->warnings, "%s is not used for %s: it is from another build",
			split->file->path, splits->binary_path);
	return rc;
}

/* Where the compiler wrote the file, and beside the binary. */
static int try_files(struct wm_splits *splits, struct wm_unit *unit, const char *name)
{
	const char *binary = splits->binary_path;
	char written[PATH_MAX] = "", beside[PATH_MAX];

	if (name[0] != '/' && unit->directory)
		snprintf(written, sizeof(written), "%s/", unit->directory);
	snprintf(beside, sizeof(beside), "%.*s", (int)(wm_base_name(binary) - binary), binary);

	const struct {
		const char *root, *directory, *name;
	} places[] = {
		{ splits->search->symfs, written, name },
		{ "", written, name },
		{ splits->search->symfs, beside, wm_base_name(name) },
		{ "", beside, wm_base_name(name) },
	};
	int rc = -ENOENT;

	for (size_t i = 0; i < WM_COUNT(places) && rc == -ENOENT; i++)
		rc = try_file(splits, unit, places[i].root, places[i].directory, places[i].name);
	return rc;
}

int wm_splits_resolve(struct wm_splits *splits, struct wm_unit *unit)
{
	const char *name = wm_die_string(&unit->cu->root, DW_AT_dwo_name)
				   ?: wm_die_string(&unit->cu->root, DW_AT_GNU_dwo_name);

	if (!name)
		return 0;

	int rc = try_package(splits, unit);

	if (rc == -ENOENT)
		rc = try_files(splits, unit, name);
	if (rc != -ENOENT)
		return rc;
	if (!splits->warned)
		wm_warn(splits->search->warnings, "%s: inlined functions may be missing without %s",
			splits->binary_path, name);
	splits->warned = true;
	return 0;
}

void wm_splits_free(struct wm_splits *splits)
{
	wm_vec_each(split, &splits->opened)
		close_split(split);
	wm_vec_free(&splits->opened);
	wm_dwarf_view_close(&splits->package);
	wm_elf_close(wm_take(splits->package.elf));
}
