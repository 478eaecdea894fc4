/*
 * Each span's time by origin, as a fleet stores it. At a fleet's low rates most spans have no
 * sample, so samples are kept as they are, and are set against the measured time only once they are
 * summed.
 */
#pragma once

#include "analysis/explain/paths.h"

struct wm_origin_time {
	uint32_t origin;
	uint32_t count; /* of samples or waits */
	uint64_t time;
};

/* Zero-initialised is empty. */
struct wm_span_origins {
	WM_TABLE(struct wm_stored_origin {
		struct wm_stored_origin_key {
			const char *comm;
			uint32_t stack;
			uint32_t path;
			uint32_t waker; /* unless it is a thread; else WM_NO_WAKER */
			uint16_t kind;
			uint16_t basis;
		} key;
		size_t last_time; /* its index in times, plus 1 */
		uint64_t id;      /* for the owner */
	}) origins;
	wm_hop_table hops;
	WM_VEC(struct wm_origin_time) times;
	WM_VEC(size_t)
	starts; /* in times: for the profile's spans, then its halves, then the end */
};

/* Free them even on failure. */
int wm_span_origins_find(struct wm_span_origins *origins, const struct wm_timeline *timeline);
void wm_span_origins_free(struct wm_span_origins *origins);

/* From a half's one end to the other edge of what the recording has of its thread. */
struct wm_paired_span wm_half_extent(const struct wm_timeline *timeline,
				     const struct wm_half_span *half);
