/*
 * Each reader of text, even on what it would not recognise. What imports must read cleanly, and
 * each frame must have its name in the result, so that no file of this machine is consulted.
 */
#include "formats/import.h"
#include "profile/measures.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static wm_importer *chosen;

static wm_importer *find_chosen(struct wm_bytes preview)
{
	(void)preview;
	return chosen;
}

static void check_names(struct wm_profile *profile)
{
	const struct wm_symbolizer *symbolizer = wm_profile_symbolizer(profile);

	wm_vec_each(location, &wm_profile_locations(profile)->all) {
		const struct wm_dso *dso = wm_machine_dso(symbolizer->machine, location->key.dso);
		const struct wm_embedded_dso *names =
			wm_table_get(&symbolizer->embedded.dsos, &dso->key);

		if (dso->kind != WM_DSO_OPAQUE && dso->kind != WM_DSO_UNSAMPLED &&
		    !(names && wm_embedded_find(names, location->key.offset, 0, &(uint64_t){ 0 })))
			abort();
	}
}

static void import(struct wm_bytes text)
{
	struct wm_profile_options options = {
		.reader = { .memory = text, .find_importer = find_chosen },
		.names = { .inlines = true, .lines = true },
	};
	struct wm_call_tree tree = {};
	struct wm_error err = {};
	struct wm_profile *profile;

	if (wm_profile_open("input", &options, &profile, &err) < 0)
		return;
	if (wm_profile_summarise(profile, WM_BY(COMM) | WM_FRAME_KEYS, &tree, &err) < 0 ||
	    !wm_reader_totals(profile->reader)->complete ||
	    wm_reader_totals(profile->reader)->unreadable)
		abort();
	check_names(profile);
	wm_call_tree_free(&tree);
	wm_profile_close(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static wm_importer *const importers[] = { wm_import_script, wm_import_bpftrace,
						  wm_import_folded, wm_refuse_unreadable };

	/* These begin the two magics of perf.data. */
	if (!size || data[0] == 'P' || data[0] == '2')
		return 0;
	for (size_t i = 0; i < WM_COUNT(importers); i++) {
		chosen = importers[i];
		import((struct wm_bytes){ data, size });
	}
	return 0;
}
