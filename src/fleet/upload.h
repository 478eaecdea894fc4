/*
 * A recording, read once and made ready to be sent as often as that takes. Its samples wait in a
 * temporary file, so without spans, memory grows only with distinct stacks and with switches.
 *
 * Frames and stacks are known by hashes of their names, never of addresses, so they are the same on
 * every host and in every build, and the server can add them up.
 */
#pragma once

#include "fleet/span_origins.h"

enum { WM_SAMPLES_AT_ONCE = 1024 };

struct wm_upload_sample {
	uint64_t time;
	uint64_t period;
	uint32_t stack; /* the profile's */
	uint32_t context;
};

struct wm_upload {
	struct wm_profile *profile;
	uint64_t run;          /* the same for all files of one recorder */
	uint64_t id;           /* the same for equal samples and spans, however they are stored */
	uint64_t to_wall_time; /* added to the profile's times, modulo 2^64 */
	uint64_t first_time;   /* of samples and spans, on the wall clock */
	uint64_t last_time;
	uint64_t sample_count;
	uint64_t row_count;  /* the samples and the gaps (profile/threads/coverage.h) */
	uint64_t span_count; /* those with both ends */

	int spool;
	WM_TABLE(struct wm_upload_context {
		struct wm_upload_context_key {
			const char *comm;
			int32_t pid;
			int32_t tid;
			uint64_t event;
		} key;
	}) contexts;

	wm_word_vec event_names; /* by event; NULL for those without samples */

	struct wm_timeline timeline; /* has samples only if there are spans */
	struct wm_span_origins origins;

	wm_u64_vec frame_ids; /* by location */
	wm_u64_vec stack_ids; /* by stack */
	WM_TABLE(struct wm_upload_frame {
		uint64_t key;
		struct wm_bytes columns; /* those that follow the id */
	}) frames;
	WM_TABLE(struct wm_upload_stack {
		uint64_t key;
		uint32_t stack;
	}) stacks;
	struct wm_arena arena;
};

/* The kernel tells only the file's owner and root, and only of writers on this machine. */
bool wm_is_being_written(const char *path);

/*
 * -EBUSY for a recording that is still being written; -EIO if the temporary file fails. Free the
 * upload even on failure.
 */
int wm_upload_read(struct wm_upload *upload, const char *path,
		   const struct wm_profile_options *options, struct wm_error *err);
void wm_upload_free(struct wm_upload *upload);

/* The columns of an origin that follow its id. */
void wm_upload_write_origin(const struct wm_upload *upload, const struct wm_stored_origin *origin,
			    struct wm_out *row);
/* The same for both halves of a span. */
uint64_t wm_upload_half_id(const struct wm_upload *upload, const struct wm_half_span *half);

/* Copies up to count samples, from the one numbered first on. Returns how many. */
ptrdiff_t wm_upload_samples(const struct wm_upload *upload, uint64_t first,
			    struct wm_upload_sample *samples, size_t count, struct wm_error *err);
