/* Files of other formats, from recognising them to a call tree. What imports must read cleanly. */
#include "formats/import.h"
#include "profile/measures.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct wm_profile_options options = {
		.reader = { .memory = { data, size }, .find_importer = wm_find_importer },
		.signposts = WM_SIGNPOSTS_KEEP,
	};
	struct wm_call_tree tree = {};
	struct wm_error err = {};
	struct wm_profile *profile;

	if (!size || data[0] == 'P' || data[0] == '2' || /* the two magics of perf.data */
	    wm_profile_open("input", &options, &profile, &err) < 0)
		return 0;
	if (wm_profile_summarise(profile, WM_BY(COMM) | WM_BY(SYMBOL), &tree, &err) < 0 ||
	    !wm_reader_totals(profile->reader)->complete ||
	    wm_reader_totals(profile->reader)->unreadable)
		abort();
	wm_call_tree_free(&tree);
	wm_profile_close(profile);
	return 0;
}
