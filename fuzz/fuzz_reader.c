/* The file reader, in both of its orders. An input is a whole recording. */
#include "analysis/info/info.h"
#include "analysis/script/record_text.h"
#include "recording.h"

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

static void read_in_time_order(struct wm_bytes file, struct wm_out *out)
{
	struct wm_reader_options options = { .memory = file };
	struct wm_reader *reader = NULL;
	struct wm_error err = {};
	struct wm_entry entry;

	if (wm_reader_open("input", &options, &reader, &err) < 0)
		return;
	for (; wm_reader_next(reader, &entry, &err) > 0; out->size = 0)
		wm_write_record(wm_reader_header(reader), &entry, out);
	wm_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_bytes file = { data, size };

	if (is_short_recording(file)) {
		describe(file, &out);
		read_in_time_order(file, &out);
	}
	return 0;
}
