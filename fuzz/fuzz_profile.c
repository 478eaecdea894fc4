/* The model that is built from a recording, through its views. It shares the seeds of fuzz_reader.
 */
#include "analysis/explain/explain.h"
#include "analysis/script/script.h"
#include "profile/measures.h"
#include "recording.h"

/* The linker sends the library's calls here, so that no path in an input is ever opened. */
int refuse_path(const char *path) __asm__("__wrap_wm_open_regular");
int refuse_path_too(const char *path) __asm__("__wrap_wm_read_file")
	__attribute__((alias("__wrap_wm_open_regular")));

int refuse_path(const char *path)
{
	(void)path;
	return -ENOENT;
}

/* All but tracepoints' fields, which are another process's work. */
static void print(struct wm_bytes file, struct wm_out *out)
{
	struct wm_script_options script = { .fields = { ~WM_FIELD(TRACE), WM_FIELD(TRACE) },
					    .show.all = true };
	struct wm_profile_options options = { .reader.memory = file };
	struct wm_profile *profile = NULL;
	struct wm_error err = {};

	wm_script_prepare(&script, &options);
	if (wm_profile_open("input", &options, &profile, &err) == 0)
		wm_script_write(profile, &script, out, &err);
	wm_profile_close(profile);
}

static void explain_spans(const struct wm_timeline *timeline, struct wm_out *out)
{
	const struct wm_signposts *signposts = &timeline->profile->signposts;
	struct wm_question question = {
		wm_signposts_site(signposts, signposts->spans.items->site)->name
	};
	WM_CLEANUP(wm_explanation_free) struct wm_explanation explanation = {};
	struct wm_error err = {};

	if (wm_explain(timeline, &question, &explanation, &err) == 0) {
		wm_explanation_write_text(&explanation, 0, 80, out);
		wm_explanation_write_json(&explanation, out);
		wm_explanation_write_csv(&explanation, out);
	}
}

static void explain(struct wm_bytes file, struct wm_out *out)
{
	struct wm_profile_options options = { .reader.memory = file };
	struct wm_profile *profile = NULL;
	struct wm_timeline timeline = {};
	struct wm_error err = {};

	if (wm_profile_open("input", &options, &profile, &err) == 0 &&
	    wm_timeline_read(profile, &timeline, &err) == 0 && profile->signposts.spans.count)
		explain_spans(&timeline, out);
	wm_timeline_free(&timeline);
	wm_profile_close(profile);
}

static void sum(struct wm_bytes file, enum wm_measure measure, uint64_t slower_than)
{
	struct wm_profile_options options = { .reader.memory = file,
					      .filter.slower_than = slower_than,
					      .measure = measure };
	struct wm_profile *profile = NULL;
	struct wm_call_tree tree = {};
	struct wm_error err = {};

	if (wm_profile_open("input", &options, &profile, &err) == 0)
		wm_profile_summarise(profile, WM_BY(TID) | WM_BY(SYMBOL), &tree, &err);
	wm_call_tree_free(&tree);
	wm_profile_close(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_bytes file = { data, size };

	if (is_short_recording(file)) {
		print(file, &out);
		explain(file, &out);
		sum(file, WM_MEASURE_CPU, 0);
		sum(file, WM_MEASURE_WALL, 1);
		sum(file, WM_MEASURE_PEAK, 0);
	}
	return 0;
}
