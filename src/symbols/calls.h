/*
 * The path from a frame to the next one in, from the trailer or from the binaries. It is a fact
 * about a pair of locations, so the recorder notes the pairs that occur, and finds their paths at
 * its end.
 */
#pragma once

#include "symbols/symbolizer.h"

/* Zero-initialised is empty. */
struct wm_calls {
	WM_TABLE(struct wm_known_call {
		struct wm_call_key key;
		union {
			uint64_t last_seen; /* while recording */
			struct {
				uint32_t first; /* while reading: a run of the locations below */
				uint32_t count;
			};
		};
	}) all;
	wm_u32_vec locations;
	WM_VEC(struct wm_call_source {
		bool sought;
		bool tells;               /* its binary may give other than plain calls */
		struct wm_object *object; /* NULL if the trailer is to be asked */
		uint32_t embedded;        /* its index there, or WM_NONE */
	}) sources;                       /* by dso */
};

void wm_calls_free(struct wm_calls *calls);

/* Returns 0 if the call is plain, and 1 if it may not be. This is quick. */
int wm_calls_may_differ(struct wm_calls *calls, struct wm_symbolizer *symbolizer,
			const struct wm_call_key *key);
/* For a call that may differ. Jumps that are not wanted may be left out. */
int wm_calls_path(const struct wm_calls *calls, const struct wm_symbolizer *symbolizer,
		  const struct wm_call_key *key, bool wants_jumps, struct wm_call_path *path);
