/*
 * Numbered files: NAME.1, NAME.2, and on from the highest that is there. Each is NAME.N.part until
 * it is complete. Completing one takes up to seconds, so a forked copy of the recorder does it,
 * with everything as it was at that moment, while the recording goes on. Several recorders may
 * share a name: each takes the next free number, and removes only its own files.
 */
#pragma once

#include "record/drain/record_queue.h"
#include "record/options.h"
#include "record/output/output_file.h"

struct wm_rotation {
	const struct wm_output_options *options;
	struct wm_owner owner;
	struct wm_warnings *warnings;
	uint64_t max_files; /* of this recording; 0 for any number */
	struct wm_output_path place;
	wm_u64_vec kept; /* the numbers of our complete files, if there is a cap */
	uint64_t number; /* of the latest that was created */
	WM_VEC(struct wm_finisher {
		pid_t pid;
		uint64_t number;
		char reason[128];
	}) finishers;
	uint64_t finished;
};

/* Of the files NAME.N that exist, finished or not; 0 without any. */
uint64_t wm_rotation_highest_number(int directory, const char *name);

/* Fails if no file could be created. Free it even so. */
int wm_rotation_init(struct wm_rotation *rotation, const struct wm_output_options *options,
		     struct wm_owner owner, struct wm_warnings *warnings, struct wm_error *err);
/* Accepts a rotation that is zeroed. Files that are being completed are left to their finishers. */
void wm_rotation_free(struct wm_rotation *rotation);

/* Returns a descriptor of the next file. */
int wm_rotation_create(struct wm_rotation *rotation, struct wm_error *err);
/* Removes the latest file, which has not been finished. */
void wm_rotation_discard(struct wm_rotation *rotation);

struct wm_finish {
	int (*run)(void *context);
	void *context;
	const char *reason;
	struct wm_record_queue
		*beside; /* what goes on meanwhile; NULL to finish before returning */
};

/* Completes the latest file and gives it its name. */
int wm_rotation_finish(struct wm_rotation *rotation, struct wm_finish finish, struct wm_error *err);
/* Announces the files that have been completed, and removes those beyond the cap. */
int wm_rotation_reap(struct wm_rotation *rotation, bool wait, struct wm_error *err);
