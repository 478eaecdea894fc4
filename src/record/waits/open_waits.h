/*
 * The waits that are under way, and the detail with which waits are recorded. A file that begins in
 * the middle of a recording needs both, or a thread that sleeps right through it would be missing.
 */
#pragma once

#include "machine/machine.h"
#include "perfdata/payload/waits.h"
#include "record/synthesize.h"

/* Zero-initialised knows of none. */
struct wm_open_waits {
	uint64_t first_detail; /* all that could be had; 0 if waits are not recorded */
	uint64_t detail;
	WM_TABLE(struct wm_sleeper) threads;
	struct wm_out payload;
};

void wm_open_waits_free(struct wm_open_waits *waits);

/* These take the records as they are written: the payload event's notes, and all but samples. */
int wm_open_waits_note(struct wm_open_waits *waits, const struct wm_record *record,
		       struct wm_wait_note note);
int wm_open_waits_follow(struct wm_open_waits *waits, const struct wm_record *record);

/* Makes the payload event's samples that begin a file at this time. */
int wm_open_waits_begin(struct wm_open_waits *waits, const struct wm_machine *machine,
			uint64_t time, struct wm_record_sink sink);
/* Makes the one that ends a file. Nothing else need say how long the waits have lasted. */
int wm_open_waits_end(struct wm_open_waits *waits, uint64_t time, struct wm_record_sink sink);
