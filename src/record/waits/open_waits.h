/*
 * The waits that are under way, and the detail with which waits are recorded. A file that begins in
 * the middle of a recording needs both, or a thread that sleeps right through it would be missing.
 */
#pragma once

#include "machine/machine.h"
#include "perfdata/payload/waits.h"
#include "record/synthesize.h"

/* Zero-initialised knows of none. */
struct wm_ongoing {
	uint64_t first_detail; /* all that could be had; 0 if waits are not recorded */
	uint64_t detail;
	WM_TABLE(struct wm_sleeper) threads;
	struct wm_out payload;
};

void wm_ongoing_free(struct wm_ongoing *ongoing);

/* These take the records as they are written: the carrier's notes, and all but samples. */
int wm_ongoing_note(struct wm_ongoing *ongoing, const struct wm_record *record,
		    struct wm_wait_note note);
int wm_ongoing_follow(struct wm_ongoing *ongoing, const struct wm_record *record);

/* Makes the carrier's samples that begin a file at this time. */
int wm_ongoing_begin(struct wm_ongoing *ongoing, const struct wm_machine *machine, uint64_t time,
		     struct wm_record_taker taker);
/* Makes the one that ends a file. Nothing else need say how long the waits have lasted. */
int wm_ongoing_end(struct wm_ongoing *ongoing, uint64_t time, struct wm_record_taker taker);
