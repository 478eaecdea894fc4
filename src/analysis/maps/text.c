/* Mappings for people. */
#include <inttypes.h>

#include "analysis/maps/maps.h"
#include "base/text/escape.h"
#include "base/text/units.h"

enum { PIDS_NAMED = 3, SHORT_BUILD_ID = 12 };

static void add_identity(struct wm_grid *grid, const struct wm_inode *inode,
			 const struct wm_build_id *id)
{
	char text[WM_BUILD_ID_TEXT];

	if (wm_inode_is_known(inode))
		wm_grid_printf(grid, "%u:%u %" PRIu64, inode->major, inode->minor, inode->number);
	else
		wm_grid_printf(grid, "%.*s", SHORT_BUILD_ID, wm_build_id_text(id, text));
}

static void write_process(const struct wm_maps *maps, const struct wm_maps_process *process,
			  size_t width, struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};

	wm_out_printf(out, "Process %d, ", process->pid);
	wm_out_plain(out, process->comm);
	wm_out_text(out, process->exit_time == UINT64_MAX ? "\n" : ", when it exited\n");
	wm_grid_column(&grid, "Start", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Size", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Mode", WM_COLUMN_WORD);
	wm_grid_column(&grid, "Offset", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Identity", WM_COLUMN_WORD);
	wm_grid_column(&grid, "File", WM_COLUMN_NAME);
	wm_vec_each(mapping, &process->shown) {
		struct wm_mapping_facts facts = wm_maps_facts(maps, mapping);

		wm_grid_printf(&grid, "%" PRIx64, mapping->start);
		wm_grid_copy(&grid, wm_size_text(mapping->end - mapping->start).text);
		wm_grid_copy(&grid, facts.permissions);
		wm_grid_printf(&grid, "%" PRIx64, facts.offset);
		add_identity(&grid, &facts.inode, &facts.build_id);
		wm_grid_text(&grid, facts.name);
	}
	wm_grid_print(&grid, width, out);
}

void wm_maps_write_text(const struct wm_maps *maps, size_t width, struct wm_out *out)
{
	bool any = false;

	wm_vec_each(process, &maps->processes) {
		if (!process->shown.count)
			continue;
		write_process(maps, process, width, out);
		wm_out_char(out, '\n');
		any = true;
	}
	if (any)
		wm_out_text(
			out,
			"A mapping is listed until another covers it: munmap leaves no record.\n");
	else if (wm_profile_window_end(maps->profile) != UINT64_MAX)
		wm_out_text(out, "No process had such mappings then. Without --time, each is shown "
				 "as it ended.\n");
	else
		wm_out_text(out, "No process has such mappings.\n");
}

static void add_processes(const struct wm_maps *maps, const struct wm_sharing *sharing,
			  struct wm_grid *grid)
{
	WM_AUTO_OUT struct wm_out pids = WM_OUT_MEMORY;

	for (size_t i = 0; i < WM_MIN(sharing->count, (size_t)PIDS_NAMED); i++)
		wm_out_printf(&pids, "%s%d", i ? "," : "",
			      maps->processes.items[sharing->uses[i].key.process].pid);
	grid->failed |= pids.error != 0;
	wm_grid_copy(grid, wm_count_text(sharing->count).text);
	wm_grid_printf(grid, "%s%s", wm_out_string(&pids),
		       sharing->count > PIDS_NAMED ? ",..." : "");
}

static void add_path(const struct wm_maps *maps, const struct wm_sharing *sharing,
		     struct wm_grid *grid)
{
	const char *path = maps->files.items[sharing->uses->key.file].path;
	bool other_paths = false;

	for (size_t i = 0; i < sharing->count; i++)
		other_paths |= sharing->uses[i].path != path;
	wm_grid_printf(grid, "%s%s", path, other_paths ? " (and other paths)" : "");
}

static void write_files(const struct wm_maps *maps, size_t width, struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};

	wm_grid_column(&grid, "Processes", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "PIDs", WM_COLUMN_NAME);
	wm_grid_column(&grid, "In common", WM_COLUMN_NUMBER);
	if (maps->has_addresses)
		wm_grid_column(&grid, "Pages", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Identity", WM_COLUMN_WORD);
	wm_grid_column(&grid, "File", WM_COLUMN_NAME);
	wm_vec_each(sharing, &maps->shared_files) {
		const struct wm_maps_file *file = &maps->files.items[sharing->uses->key.file];

		add_processes(maps, sharing, &grid);
		wm_grid_copy(&grid, wm_size_text(sharing->bytes).text);
		if (maps->has_addresses)
			wm_grid_copy(&grid, wm_count_text(sharing->pages).text);
		add_identity(&grid, &file->key.inode, &file->key.build_id);
		add_path(maps, sharing, &grid);
	}
	wm_out_text(out, "Files that several processes map\n");
	wm_grid_print(&grid, width, out);
}

static void write_pages(const struct wm_maps *maps, size_t width, size_t shown, struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};
	bool any_copy = false;

	wm_grid_column(&grid, "Processes", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "PIDs", WM_COLUMN_NAME);
	wm_grid_column(&grid, "Samples", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Offset", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "File", WM_COLUMN_NAME);
	for (size_t row = 0; row < shown; row++) {
		const struct wm_sharing *sharing = &maps->shared_pages.items[row];
		bool may_be_copy = false;

		for (size_t i = 0; i < sharing->count; i++)
			may_be_copy |= sharing->uses[i].may_be_copy;
		any_copy |= may_be_copy;
		add_processes(maps, sharing, &grid);
		wm_grid_copy(&grid, wm_count_text(sharing->samples).text);
		wm_grid_printf(&grid, "%" PRIx64 "%c", sharing->uses->key.offset,
			       may_be_copy ? '*' : ' ');
		add_path(maps, sharing, &grid);
	}
	wm_out_text(out, "\nPages that several processes touch\n");
	wm_grid_print(&grid, width, out);
	if (shown < maps->shared_pages.count)
		wm_out_printf(out, "... and %s more pages; --limit 0 shows all\n",
			      wm_count_text(maps->shared_pages.count - shown).text);
	if (any_copy)
		wm_out_text(out,
			    "* Mapped privately: a process that writes to it gets its own copy.\n");
}

void wm_shared_write_text(const struct wm_maps *maps, size_t width, size_t page_limit,
			  struct wm_out *out)
{
	size_t pages = maps->shared_pages.count;

	if (!maps->shared_files.count) {
		wm_out_text(out, "No file is mapped by more than one process.\n");
		return;
	}
	write_files(maps, width, out);
	if (pages)
		write_pages(maps, width, page_limit ? WM_MIN(pages, page_limit) : pages, out);
	else if (maps->has_addresses)
		wm_out_text(out, "\nNo page was seen to be touched by more than one process.\n");
	else
		wm_out_text(out, "\nData files, and the pages that are touched, need `waymark "
				 "record -d`.\n");
	if (maps->has_gaps)
		wm_out_text(out, "Only some accesses were sampled; `waymark record -d -c 1` takes "
				 "every page fault.\n");
}
