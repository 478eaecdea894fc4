/* What the reader's two halves share: reader.c opens and decodes, intake.c takes records in. */
#pragma once

#include "perfdata/payload/switches.h"
#include "perfdata/read/deferred.h"
#include "perfdata/read/input.h"
#include "perfdata/read/reader.h"
#include "perfdata/read/stream.h"

/* One file's records. Each round may hold times back to the latest of the round before last. */
struct wm_source {
	struct wm_stream stream;
	uint64_t latest;
	uint64_t latest_of_last_round;
	uint64_t settled; /* nothing earlier is still to come; UINT64_MAX at the end */
	bool roundless;   /* a directory's data file: a few rings, drained in turn */
	/* Where the last rounds began, the oldest first; what lies before them is done with. */
	const uint8_t *round_starts[3];
};

struct wm_reader {
	struct wm_reader_options options;
	char *name;
	struct wm_input input;
	struct wm_header header;
	struct wm_out trailer;

	WM_VEC(struct wm_source) sources;
	size_t sources_done;
	struct wm_order order;
	struct wm_deferred deferred;
	struct wm_switch_reader switches; /* of a batch, which are given one at a time */
	uint32_t batch_event;
	struct wm_out note;
	bool finished;
	bool events_named; /* a pipe's, from what came before its first sample */

	struct wm_reader_totals totals;
	uint64_t samples; /* counted apart from the table of records, for speed */
	uint64_t batched_switches;
	uint64_t lost_in_rings;
	uint64_t lost_at_close;
	uint64_t too_new; /* records that only a later waymark can read whole */
	const char *defect;
	struct wm_error damage; /* the first that ended a source early */
};

/* Takes in more records and releases those that are due. Returns 0 once all have been released. */
int wm_intake_ordered(struct wm_reader *reader, struct wm_error *err);
/* Takes in and releases just the next stored record, and gives its offset. 0 at the end. */
int wm_intake_one(struct wm_reader *reader, uint64_t *offset, struct wm_error *err);
