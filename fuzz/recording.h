/* What the targets share whose input is a whole recording. */
#pragma once

#include "perfdata/read/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Compressed records may rightly expand to a million, which would only slow the search. */
static inline bool is_short_recording(struct wm_bytes file)
{
	enum { MOST_RECORDS = 5000 };
	struct wm_reader_options options = { .memory = file, .file_order = true };
	struct wm_reader *reader = NULL;
	struct wm_error err = {};
	struct wm_entry entry;
	size_t count = 0;

	if (!file.size || wm_reader_open("input", &options, &reader, &err) < 0)
		return false;
	while (count < MOST_RECORDS && wm_reader_next(reader, &entry, &err) > 0)
		count += 1 + entry.bytes.size / 1024;
	wm_reader_close(reader);
	return count < MOST_RECORDS;
}
