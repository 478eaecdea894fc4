/* The model that is built from a recording, through script. It shares the seeds of fuzz_reader. */
#include "analysis/script.h"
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* All but tracepoints' fields, which are another process's work. */
	struct wm_script_options script = { .fields = { ~WM_FIELD(TRACE), WM_FIELD(TRACE) },
					    .show.all = true };
	struct wm_profile_options options = { .reader.memory = { data, size } };
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_profile *profile = NULL;
	struct wm_error err = {};

	wm_script_prepare(&script, &options);
	if (is_short_recording(options.reader.memory) &&
	    wm_profile_open("input", &options, &profile, &err) == 0)
		wm_script_write(profile, &script, &out, &err);
	wm_profile_close(profile);
	return 0;
}
