/*
 * Why some spans were slow. The spans of one name are split into slow and typical ones, and what
 * their threads did is pooled for each side. The difference between the two means is then the sum
 * of the causes' extra times and what is unexplained; and equally of the findings' and the same.
 *
 *	rc = wm_explain(&timeline, &(struct wm_question){ "request" }, &explanation, err);
 *	wm_vec_each(finding, &explanation.findings)
 *		show(wm_cause_kind(finding), wm_cause_name(&explanation, finding), finding->extra);
 */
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
	uint32_t example; /* the one with most of it, in profile->signposts.spans; or WM_NONE */

	/* Who ended most of it in slow spans. */
	struct wm_chief_waker {
		const char *comm; /* NULL if none is known */
		uint32_t node;
		double share; /* of mean[WM_SLOW], from 0 to 1 */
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
	WM_TABLE(struct wm_act_difference {
		struct wm_topic key;
		double count[WM_SIDES];
		double time[WM_SIDES];
	}) activity;

	int64_t unexplained;
	int64_t unrecorded;      /* its part in which threads' states are not known; the rest ran */
	bool slowed_by_sampling; /* the slow spans are mostly those that a sample interrupted */
};

/*
 * The timeline must not be filtered by span or dso. Free the explanation even on failure. Having no
 * slow span is no failure, but gives no causes.
 */
int wm_explain(const struct wm_timeline *timeline, const struct wm_question *question,
	       struct wm_explanation *explanation, struct wm_error *err);
void wm_explanation_free(struct wm_explanation *explanation);

/* "cpu", "blocked" or "runnable". */
const char *wm_cause_kind(const struct wm_cause *cause);
/* The function of its frame. All runnable time is one finding, whose name is NULL. */
const char *wm_cause_name(const struct wm_explanation *explanation, const struct wm_cause *cause);
bool wm_finding_has(const struct wm_cause *finding, const struct wm_cause *cause);
/*
 * "from a > b": as many callers as tell a finding from others of its kind and name among the first
 * shown. Nothing if it has no namesake. The names are not escaped.
 */
void wm_finding_write_origin(const struct wm_explanation *explanation,
			     const struct wm_cause *finding, size_t shown, struct wm_out *out);

/* Replaces path with a node's frames, root first: none if the stack is not known. */
bool wm_explanation_path(const struct wm_explanation *explanation, uint32_t node, wm_u32_vec *path);
/* The part of a path that a program's author cares for: none of the kernel's or libc's insides. */
struct wm_path_parts {
	size_t first;  /* after the frames that start a thread */
	size_t end;    /* after the last call into libc */
	size_t kernel; /* the first frame there, or the path's length */
};

struct wm_path_parts wm_explanation_divide(const struct wm_explanation *explanation,
					   const wm_u32_vec *path);

static inline int64_t wm_explanation_difference(const struct wm_explanation *explanation)
{
	const struct wm_pool *pools = explanation->pools;

	return pools[WM_SLOW].count ? pools[WM_SLOW].mean - pools[WM_TYPICAL].mean : 0;
}

/* A time's share of the difference, or of the slow spans' time if they were in fact no slower. */
double wm_explanation_percent(const struct wm_explanation *explanation, int64_t time);
/* How many of the findings to show: at most limit, or for 0 those that matter. */
size_t wm_findings_shown(const struct wm_explanation *explanation, size_t limit);

/* width is the terminal's, or 0. limit is as above. */
void wm_explanation_write_text(const struct wm_explanation *explanation, size_t limit, size_t width,
			       struct wm_out *out);
/* Only the remarks that end the text: what is not known, and why. There must be a slow span. */
void wm_explanation_write_notes(const struct wm_explanation *explanation, size_t shown,
				struct wm_out *out);
void wm_explanation_write_json(const struct wm_explanation *explanation, struct wm_out *out);
void wm_explanation_write_csv(const struct wm_explanation *explanation, struct wm_out *out);
