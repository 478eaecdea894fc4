/*
 * The file reader, and what first uses its records. An input is a whole recording. Seeds come from
 * tests/cli/specimens.py.
 */
#include "analysis/info.h"
#include "analysis/script.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The linker sends the library's calls here, so that no path in an input is ever opened. */
int refuse_path(const char *path) __asm__("__wrap_wm_open_regular");
int refuse_path_too(const char *path) __asm__("__wrap_wm_read_file")
	__attribute__((alias("__wrap_wm_open_regular")));

int refuse_path(const char *path)
{
	(void)path;
	return -ENOENT;
}

/* Compressed records may rightly expand to a million, which would only slow the search. */
enum { MOST_RECORDS = 5000 };

static bool is_short(struct wm_bytes file)
{
	struct wm_reader_options options = { .memory = file, .file_order = true };
	struct wm_reader *reader = NULL;
	struct wm_error err = {};
	struct wm_entry entry;
	size_t count = 0;

	if (wm_reader_open("input", &options, &reader, &err) < 0)
		return false;
	while (count < MOST_RECORDS && wm_reader_next(reader, &entry, &err) > 0)
		count += 1 + entry.bytes.size / 1024;
	wm_reader_close(reader);
	return count < MOST_RECORDS;
}

static void describe(struct wm_bytes file, struct wm_out *out)
{
	struct wm_reader_options options = { .memory = file, .file_order = true };
	WM_CLEANUP(wm_info_free) struct wm_info info = {};
	struct wm_reader *reader = NULL;
	struct wm_error err = {};

	if (wm_reader_open("input", &options, &reader, &err) == 0 &&
	    wm_info_gather(reader, &info, &err) == 0) {
		wm_info_write_text(&info, out);
		wm_info_write_data(&info, WM_FORMAT_JSON, out);
	}
	wm_reader_close(reader);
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_bytes file = { data, size };

	if (size && is_short(file)) {
		describe(file, &out);
		print(file, &out);
	}
	return 0;
}
