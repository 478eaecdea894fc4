/*
 * Turns hits into the two ends of spans. A call is known by its frame and its caller, so recursion
 * and coroutines need no care, and a call that is left in a way that we do not see cannot take
 * another's end: its span never ends. Points pair by their id, or else nest within their thread.
 */
#pragma once

#include "base/strings.h"
#include "perfdata/payload/signposts.h"
#include "record/probes/plan.h"

/* Its site is the number of its probe. */
struct wm_made_signpost {
	int32_t pid;
	int32_t tid;
	size_t order;
	struct wm_signpost signpost;
	const char *label; /* or NULL */
};

/* Zero-initialised, with its plan, is empty. */
struct wm_pairing {
	const struct wm_plan *plan;
	WM_TABLE(struct wm_open_spans {
		struct wm_pairing_key {
			int32_t pid;
			uint32_t probe;
			uint64_t owner; /* a goroutine, a thread or an id; 0 for a native call */
			uint64_t frame;
			uint64_t caller;
		} key;
		uint64_t span;
		uint64_t begin;
		int32_t unwinder; /* the thread whose exception or longjmp may end it, or 0 */
		uint32_t namesakes_ahead; /* of the last function that it entered */
		wm_u64_vec outer;         /* the spans that it is nested in */
	}) open;
	uint64_t last_span;
	struct wm_probe_tally {
		uint64_t begun;
		uint64_t ended;
		uint64_t strays; /* second points that found no span open */
		bool nests; /* so an end says nothing of whose it is, once a beginning is missed */
	} tallies[WM_PROBE_SLOTS];

	/* For the caller to take and empty. */
	WM_VEC(struct wm_made_signpost) made;
	struct wm_arena labels;
};

void wm_pairing_free(struct wm_pairing *pairing);

/*
 * Hits must come in the order of their times. may_return_unseen is for a call's entry: such a call
 * may be long over when an exception passes its frame.
 */
int wm_pairing_take(struct wm_pairing *pairing, const struct wm_bpf_hit *hit,
		    bool may_return_unseen);
/* Whether a span of the probe is open that began after a time. */
bool wm_pairing_is_open(const struct wm_pairing *pairing, uint32_t probe, uint64_t after);
/* Lets the open spans of a probe never end. WM_NONE stands for all. */
void wm_pairing_abandon(struct wm_pairing *pairing, uint32_t probe);
