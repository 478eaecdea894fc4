/*
 * What changed from one profile to another, in absolute weight and with the error of sampling, so
 * that a function does not seem to shrink because another grew. Arrays of two are before and after.
 */
#pragma once

#include "analysis/margin.h"
#include "profile/summary.h"

enum { WM_BEFORE, WM_AFTER, WM_DIFF_SIDES };

struct wm_change {
	double values[WM_DIFF_SIDES];
	double margin; /* that chance keeps their difference within; may be infinite */
};

static inline double wm_change_amount(const struct wm_change *change)
{
	return change->values[WM_AFTER] - change->values[WM_BEFORE];
}

static inline bool wm_change_is_real(const struct wm_change *change)
{
	return __builtin_fabs(wm_change_amount(change)) > change->margin;
}

struct wm_function_change {
	const char *name;
	uint32_t label;     /* in the diff's tree */
	const char *object; /* a base name */
	const char *caller; /* of a call that waits or allocates: the one whose part changed most */
	uint64_t change_in_caller;
	struct wm_weight self[WM_DIFF_SIDES];
	struct wm_weight total[WM_DIFF_SIDES];
};

struct wm_span_change {
	const char *name;
	struct wm_moments durations[WM_DIFF_SIDES];
	struct wm_moments batches[WM_DIFF_SIDES]; /* of the means of neighbours in time */
	uint64_t p50[WM_DIFF_SIDES];
	uint64_t p99[WM_DIFF_SIDES];
	struct wm_change mean;
};

struct wm_diff_side {
	struct wm_profile *profile;
	const struct wm_event *event; /* NULL without samples */
	struct wm_weight total;
	uint64_t cut_samples;
	uint64_t runnable; /* nanoseconds that its threads waited for a CPU */
	uint64_t elapsed;  /* 0 if it is not known */
	/* By label: the sum of a function's calls whose own changes are within their error. */
	WM_VEC(struct wm_path_weight {
		struct wm_weight self;
		struct wm_weight total;
	}) pools;
};

/* Set the profiles and by_total, and zero the rest. */
struct wm_diff {
	struct wm_diff_side sides[WM_DIFF_SIDES];
	bool by_total; /* functions are judged and ordered with their callees */

	const char *event_name; /* NULL if neither side has samples */
	enum wm_unit unit;
	double periods[WM_DIFF_SIDES]; /* the weight of a typical sample */
	double deviations;             /* that a margin is */
	/* Real changes first, and in each part the largest. */
	WM_VEC(struct wm_function_change) functions;
	WM_VEC(struct wm_span_change) spans;
	wm_word_vec objects; /* by label: the base name of its file */

	/* The calls of both sides, in one context, with the weights of after. */
	struct wm_call_tree tree;
	WM_VEC(struct wm_weight) totals_before; /* by node */
	struct wm_strings strings;
};

/*
 * Reads both profiles, which were opened with WM_SIGNPOSTS_KEEP and must outlive the diff. They
 * have no stacks afterwards.
 */
int wm_diff_build(struct wm_diff *diff, struct wm_error *err);
void wm_diff_free(struct wm_diff *diff);

static inline enum wm_measure wm_diff_measure(const struct wm_diff *diff)
{
	return wm_profile_measure(diff->sides[WM_AFTER].profile);
}

/* What a node of the diff's tree weighs on one side: with its children, and without. */
static inline struct wm_weight wm_diff_node_total(const struct wm_diff *diff, int side,
						  uint32_t node)
{
	return side == WM_BEFORE ? diff->totals_before.items[node]
				 : diff->tree.nodes.items[node].total;
}

struct wm_weight wm_diff_node_self(const struct wm_diff *diff, int side, uint32_t node);

struct wm_change wm_diff_weigh(const struct wm_diff *diff, struct wm_weight before,
			       struct wm_weight after);
struct wm_change wm_diff_total(const struct wm_diff *diff);
/* Of its self weight, or with by_total its total. */
struct wm_change wm_diff_function(const struct wm_diff *diff,
				  const struct wm_function_change *function);

/* What a call's change is judged by. */
enum wm_evidence { WM_BY_CALL, WM_BY_POOLED_TOTAL, WM_BY_POOLED_SELF };

struct wm_call_change {
	struct wm_change change;
	enum wm_evidence evidence;
};

/*
 * A function that is called from many places may grow by less than the error in each. So where a
 * node's own change is not real, this is that of all such calls of its function, if that one is.
 */
struct wm_call_change wm_diff_call(const struct wm_diff *diff, uint32_t node);

/* For wm_diff_build. */
int wm_diff_pool_calls(struct wm_diff *diff);
int wm_diff_gather_spans(struct wm_diff *diff);

/* One side's calls. Few of them have a weight of their own, so the tree is kept without weights. */
struct wm_diff_input {
	struct wm_call_tree tree;
	uint32_t event;
	wm_leaf_vec leaves;
};

/* Lists the leaves of its finished tree, and frees that tree's weights. */
int wm_diff_input_shrink(struct wm_diff_input *input);
void wm_diff_input_free(struct wm_diff_input *input);
/* Uses up the inputs' nodes. */
int wm_diff_merge(struct wm_diff *diff, struct wm_diff_input inputs[WM_DIFF_SIDES]);
