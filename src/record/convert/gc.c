#include "record/convert/gc.h"

static int need_mapped(const struct wm_mapping *mapping, void *needed)
{
	((bool *)needed)[mapping->dso] = true;
	return 0;
}

static void find_needed(const struct wm_tracker *tracker, bool *needed)
{
	const struct wm_machine *machine = &tracker->machine;

	wm_vec_each(location, &tracker->locations.all)
		needed[location->key.dso] = true;
	wm_vec_each(entry, &machine->processes)
		if (entry->process->live_threads)
			wm_space_visit(entry->process->space, need_mapped, needed);
	/* A child's generated code may be its parent's, whose dso is older. */
	for (size_t id = machine->dsos.all.count; id-- > 0;) {
		const struct wm_dso *dso = wm_machine_dso(machine, (uint32_t)id);

		if (needed[id] && wm_dso_is_generated(dso) && dso->parent != WM_NONE)
			needed[dso->parent] = true;
	}
}

int wm_forget_before(struct wm_converter *converter, uint64_t time)
{
	struct wm_tracker *tracker = &converter->tracker;
	WM_AUTO_FREE bool *needed = calloc(tracker->machine.dsos.all.count, sizeof(*needed));

	if (!needed)
		return -ENOMEM;
	wm_locations_forget(&tracker->locations, time);
	find_needed(tracker, needed);
	wm_runtimes_release(&tracker->symbolizer.runtimes, needed);
	if (wm_binaries_release(&tracker->symbolizer.binaries, needed)) {
		wm_mapped_files_release(&converter->mapped_files);
		wm_chain_maker_free(&tracker->maker);
		wm_unwind_pool_forget(converter->unwind_pool);
	}
	return 0;
}
