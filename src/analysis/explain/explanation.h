/* What explain finds: the slow and the typical spans, and the causes of their difference. */
#pragma once

#include "profile/call_tree.h"
#include "profile/threads/timeline.h"

/* With neither slower_than nor has_id, the slow spans are the slowest hundredth. */
struct wm_question {
	const char *span; /* may be NULL if all spans have one name */
	uint64_t slower_than;
	bool has_id;
	uint64_t id; /* the argument of the slow spans */
};

enum wm_side { WM_SLOW, WM_TYPICAL, WM_SIDES };

/* Stacks are nodes of the explanation's tree. Times are nanoseconds for each span. */
struct wm_cause {
	struct wm_cause_key {
		uint32_t node;
		uint16_t state;  /* enum wm_state */
		uint16_t shared; /* other spans were open on the thread, so it may be theirs */
	} key;
	uint32_t frame; /* where slow and typical part ways: the node itself, or a caller */

	int64_t mean[WM_SIDES];
	int64_t extra;
	int64_t margin; /* two standard errors of sampling; 0 for waits, which are measured */
	uint64_t seen;  /* samples or waits, in slow spans */
	uint64_t seen_in_typical;
	uint64_t spans;   /* slow ones that have it; not counted if it is shared */
	uint32_t example; /* the one with most of it, in wm_profile_signposts(profile)->spans; or
			     WM_NONE */

	/* Who ended most of it in slow spans. */
	struct wm_chief_waker {
		const char *comm; /* NULL if none is known */
		uint32_t node;
		double share;    /* of mean[WM_SLOW], from 0 to 1 */
		uint32_t thread; /* as in a wm_waker */
	} waker;
};

/* Sorted, the most extra time first, so walk it but look nothing up in it. */
typedef WM_TABLE(struct wm_cause) wm_cause_table;

#define WM_INTERRUPT_NAME "[interrupt]"

/* Zero-initialised is empty. It borrows from the timeline's profile. */
struct wm_explanation {
	const struct wm_timeline *timeline;
	struct wm_question question; /* with its span and, unless it has an id, slower_than */

	struct wm_pool {
		uint64_t count;
		int64_t mean;
		uint64_t handed_over; /* spans that ended on another thread */
	} pools[WM_SIDES];

	struct wm_call_tree tree; /* only for its nodes' parents and labels */
	wm_cause_table causes;    /* one for each distinct stack */
	wm_cause_table findings;  /* the causes that have one frame, summed; for people */

	/* Means for each span. Sorted like the causes; see activity.h. */
	WM_TABLE(struct wm_op_difference {
		struct wm_topic key;
		double count[WM_SIDES];
		double time[WM_SIDES];
	}) activity;

	int64_t unexplained;
	int64_t unrecorded;      /* its part in which threads' states are not known; the rest ran */
	bool slowed_by_sampling; /* the slow spans are mostly those that a sample interrupted */
};

/* The part of a path that a program's author cares for: none of the kernel's or libc's insides. */
struct wm_path_parts {
	size_t first;  /* after the frames that start a thread */
	size_t end;    /* after the last call into libc */
	size_t kernel; /* the first frame there, or the path's length */
};

static inline int64_t wm_explanation_difference(const struct wm_explanation *explanation)
{
	const struct wm_pool *pools = explanation->pools;

	return pools[WM_SLOW].count ? pools[WM_SLOW].mean - pools[WM_TYPICAL].mean : 0;
}
