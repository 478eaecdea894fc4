/* Watches for a thread that stays busy too long: from its waking until it sleeps, other than for
 * the disk. */
#pragma once

#include "abi/record.h"
#include "base/table.h"
#include "perfdata/payload/waits.h"

/* Zero-initialised watches for nothing. */
struct wm_busy_watch {
	uint64_t longest; /* that passes, plus 1 */
	uint64_t fired; /* when the first that was longer ended; for the owner to take and clear */
	WM_TABLE(struct wm_busy_thread {
		int32_t key; /* tid */
		bool waits_for_disk;
		uint64_t since;
	}) threads;
};

/* These take the records in time order: the payload event's notes, and all but samples. */
int wm_busy_watch_note(struct wm_busy_watch *watch, const struct wm_record *record,
		       struct wm_wait_note note);
int wm_busy_watch_follow(struct wm_busy_watch *watch, const struct wm_record *record);
