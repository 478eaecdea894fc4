/*
 * Where a converter's records go: one file or pipe, a new file every so often, or a flight
 * recorder's window that becomes a file when asked. Times are those of the records.
 */
#pragma once

#include "object/elf/section_cache.h"
#include "record/convert/converter.h"
#include "record/output/flight_window.h"
#include "record/output/rotation.h"

/* WM_NO_PIPELINE has a closed one. */
struct wm_output {
	const struct wm_output_options *options;
	struct wm_converter *converter;
	struct wm_record_queue *record_queue;
	struct wm_output_file file;  /* the one file */
	struct wm_rotation rotation; /* or the numbered ones, */
	int numbered_fd;             /* and the one that is being written */
	struct wm_writer writer;
	struct wm_flight_window window;
	struct wm_section_cache section_cache; /* for those who complete numbered files */
	uint64_t cache_used_at;

	bool published;
	uint64_t segment_end; /* when the next file, or the window's next segment, begins */
	uint64_t flushed_at;
	uint64_t added; /* bytes of records in this segment */
};

/* output must not move afterwards. Close it even on failure. */
int wm_output_open(struct wm_output *output, struct wm_converter *converter,
		   struct wm_record_queue *record_queue, struct wm_owner owner,
		   struct wm_error *err);
/* The recording has really started, at this time: the last one may give way. */
void wm_output_publish(struct wm_output *output, uint64_t time);
/* Removes a file that was not published. */
void wm_output_close(struct wm_output *output);

/* Takes the converter's records. Call it at least a few times a second. */
int wm_output_store(struct wm_output *output, struct wm_error *err);
/* Whether a record of this time should begin a new segment. */
bool wm_output_segment_is_over(const struct wm_output *output, uint64_t time);
/* Begins one. A flight recorder then forgets what is from before keep_since. */
int wm_output_next_segment(struct wm_output *output, uint64_t time, uint64_t keep_since,
			   const char *reason, struct wm_error *err);

/* Whether as many files are being completed as should be. */
bool wm_output_is_busy(const struct wm_output *output);
/* Writes the flight recorder's window from a time on, in the background. */
int wm_output_snapshot(struct wm_output *output, uint64_t since, const char *reason,
		       struct wm_error *err);

/* Completes the last file, and waits for all others. cpu_time may be zeros. */
int wm_output_finish(struct wm_output *output, struct wm_cpu_time cpu_time, const char *reason,
		     struct wm_error *err);
