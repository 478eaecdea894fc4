/* For each sample, the names of the spans that its thread was inside, by the rule of --span. */
#pragma once

#include "formats/thread_samples.h"

enum { WM_NO_SPANS };

/* Zero-initialised is empty. */
struct wm_span_sets {
	/* A set is its innermost name, and the set of the others. */
	WM_TABLE(struct wm_span_set {
		struct wm_span_set_key {
			const char *name;
			uint64_t outer;
		} key;
	}) all;

	WM_VEC(struct wm_span_sweep {
		WM_VEC(const struct wm_paired_span *) spans; /* the earliest first */
		size_t begun;
	}) by_strand;
	WM_VEC(struct wm_open_span {
		const char *name;
		uint64_t end;
	}) open;
	size_t strand;
	const struct wm_signposts *signposts;
};

/* Free the sets even on failure. */
int wm_span_sets_init(struct wm_span_sets *sets, const struct wm_weave *weave);
void wm_span_sets_free(struct wm_span_sets *sets);

/* Ask strand by strand, in the order of time. WM_NONE when memory runs out. */
uint32_t wm_span_set_at(struct wm_span_sets *sets, size_t strand, uint64_t time);
