/* What a recording holds: its header, its events, and how many records of each type. */
#pragma once

#include "base/text/grid.h"
#include "perfdata/read/reader.h"

struct wm_info {
	const struct wm_reader *reader;
	wm_u64_vec samples;                     /* by event */
	WM_VEC(struct wm_record_count) records; /* by type, of the types that have a name */
	uint64_t start_time; /* as found, which a header need not say; 0 without times */
	uint64_t end_time;
	uint64_t unknown_records;
	uint64_t unknown_features;
};

/* Reads the rest of the recording. Free info even on failure. */
int wm_info_gather(struct wm_reader *reader, struct wm_info *info, struct wm_error *err);
void wm_info_free(struct wm_info *info);

/* Reads the rest of a recording that was opened in file order: each record, with its bytes. */
int wm_info_dump(struct wm_reader *reader, struct wm_out *out, struct wm_error *err);

/* Lines that begin with #, under the names that perf's --header gives them. */
void wm_info_write_comments(const struct wm_header *header, struct wm_out *out);
void wm_info_write_text(const struct wm_info *info, struct wm_out *out);
/* CSV has the values of the JSON, each beside its path, as in events.0.name. */
void wm_info_write_data(const struct wm_info *info, enum wm_table_format format,
			struct wm_out *out);

/* "bpf" or "perf_event", with the reason for the latter; NULL for what is not known. */
const char *wm_info_source(const struct wm_info *info, const char **reason);
/* "file", "pipe", "directory" or "imported". */
const char *wm_info_container(const struct wm_reader_totals *totals);
/* As in "CLOCK_MONOTONIC"; NULL if the samples' times come from the kernel's own perf clock. */
const char *wm_info_clock_name(const struct wm_header *header);
