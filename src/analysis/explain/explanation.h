/* What explain finds: the slow and the typical spans, and the causes of their difference. */
#pragma once

#include "analysis/explain/pools.h"
#include "profile/call_tree.h"
#include "profile/origins/trace.h"

enum wm_subject {
	WM_OF_SPANS,
	WM_OF_BUSY, /* see profile/origins/made_spans.h for these two */
	WM_OF_ELAPSED,
	WM_OF_SUMS, /* a fleet's spans, of which only the origins are known */
};

/* With neither slower_than nor has_id, the slow spans are the slowest hundredth. */
struct wm_question {
	const char *span; /* may be NULL if all spans have one name */
	uint64_t slower_than;
	bool has_id;
	uint64_t id; /* the argument of the slow spans */
	enum wm_subject subject;
	bool was_chosen; /* the subject, since there are no spans */
	bool only_causes;
	const char *label; /* of the slow spans, or a part of it; or NULL */
};

enum wm_side { WM_SLOW, WM_TYPICAL, WM_SIDES };

/* Stacks are nodes of the explanation's tree. Times are nanoseconds for each span. */
struct wm_cause {
	struct wm_cause_key {
		uint32_t node;
		uint16_t kind; /* see wm_origin_kind_name */
		/* For an origin, it is on another thread. For a cause, other spans were open, so it
		 * may be theirs. */
		uint16_t apart;
	} key;
	uint32_t frame;  /* where slow and typical part ways: the node itself, or a caller */
	uint32_t thread; /* these two only for an origin: one of the threads that have it, */
	uint32_t path;   /* and the usual way there; see paths.h */

	int64_t mean[WM_SIDES];
	int64_t extra;
	int64_t margin; /* two standard errors of sampling; 0 for waits that all have their stacks
			 */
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

struct wm_ranking {
	wm_cause_table causes;   /* one for each distinct stack */
	wm_cause_table findings; /* the causes that have one frame, summed; for people */
};

/* See paths.h. */
typedef WM_TABLE(struct wm_path_hop {
	struct wm_path_hop_key {
		const char *comm;
		uint32_t before; /* the path up to here */
		uint32_t stack;
		int64_t pid; /* if processes are told apart */
	} key;
	uint32_t node;
	uint32_t thread;
	bool lacks_stacks; /* here, or before */
}) wm_hop_table;

#define WM_ORIGIN_KEYS (WM_BY(COMM) | WM_BY(PID) | WM_BY(DSO) | WM_BY(SYMBOL))

enum { WM_LEAST_STEP_PERCENT = 2 };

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

	struct wm_call_tree tree;  /* only for its nodes' parents and labels */
	struct wm_ranking own;     /* what the spans' own threads did */
	struct wm_ranking origins; /* where that time began; they add up to the difference */
	wm_hop_table hops;
	struct wm_thread_pools threads;
	WM_VEC(struct wm_step {
		uint64_t offset;
		uint64_t duration;
		struct wm_cause finding;
	}) story; /* of the first span that has the id that was asked for */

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

static inline int64_t wm_explanation_difference(const struct wm_explanation *explanation)
{
	const struct wm_pool *pools = explanation->pools;

	return pools[WM_SLOW].count ? pools[WM_SLOW].mean - pools[WM_TYPICAL].mean : 0;
}
