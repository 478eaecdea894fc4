/*
 * Where a scribe's records go: one file or pipe, a new file every so often, or a flight recorder's
 * window that becomes a file when asked. Times are those of the records.
 */
#pragma once

#include "record/convert/converter.h"
#include "record/output/flight_window.h"
#include "record/output/rotation.h"

/* WM_NO_PIPELINE has a closed one. */
struct wm_archive {
	const struct wm_output_options *options;
	struct wm_scribe *scribe;
	struct wm_inflow *inflow;
	struct wm_output output; /* the one file */
	struct wm_series series; /* or the numbered ones, */
	int numbered_fd;         /* and the one that is being written */
	struct wm_writer writer;
	struct wm_flight_window window;

	bool published;
	uint64_t stretch_end; /* when the next file, or the window's next stretch, begins */
	uint64_t flushed_at;
	uint64_t added; /* bytes of records in this stretch */
};

/* archive must not move afterwards. Close it even on failure. */
int wm_archive_open(struct wm_archive *archive, struct wm_scribe *scribe, struct wm_inflow *inflow,
		    struct wm_owner owner, struct wm_error *err);
/* The recording has really started, at this time: the last one may give way. */
void wm_archive_publish(struct wm_archive *archive, uint64_t time);
/* Removes a file that was not published. */
void wm_archive_close(struct wm_archive *archive);

/* Takes the scribe's records. Call it at least a few times a second. */
int wm_archive_store(struct wm_archive *archive, struct wm_error *err);
/* Whether a record of this time should begin a new stretch. */
bool wm_archive_stretch_is_over(const struct wm_archive *archive, uint64_t time);
/* Begins one. A flight recorder then forgets what is from before keep_since. */
int wm_archive_next_stretch(struct wm_archive *archive, uint64_t time, uint64_t keep_since,
			    const char *reason, struct wm_error *err);

/* Whether as many files are being completed as should be. */
bool wm_archive_is_busy(const struct wm_archive *archive);
/* Writes the flight recorder's window from a time on, in the background. */
int wm_archive_snapshot(struct wm_archive *archive, uint64_t since, const char *reason,
			struct wm_error *err);

/* Completes the last file, and waits for all others. cpu_time may be zeros. */
int wm_archive_finish(struct wm_archive *archive, struct wm_cpu_time cpu_time, const char *reason,
		      struct wm_error *err);
