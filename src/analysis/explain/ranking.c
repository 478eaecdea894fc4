#include "analysis/explain/ranking.h"

#include <math.h>

#include "analysis/explain/choice.h"
#include "analysis/explain/names.h"
#include "profile/summary.h"

/* What is added up for a cause, beside it. */
struct sums {
	double means[WM_SIDES];
	double variance;
	uint32_t last_owner;
	double in_last_owner;
	double in_example;
};

/* The slowest span that has a cause would be a poor example: it may be slow for another. */
static void add_to_owner(const struct wm_portion *portion, struct wm_cause *cause,
			 struct sums *sums)
{
	if (!cause->spans || portion->owner != sums->last_owner) {
		cause->spans++;
		sums->last_owner = portion->owner;
		sums->in_last_owner = 0;
	}
	sums->in_last_owner += portion->time[WM_SLOW];
	if (sums->in_last_owner > sums->in_example || cause->spans == 1) {
		sums->in_example = sums->in_last_owner;
		cause->example = portion->owner;
	}
}

static void add_portion(const struct wm_portion *portion, struct wm_cause *cause, struct sums *sums)
{
	for (size_t side = 0; side < WM_SIDES; side++)
		sums->means[side] += portion->time[side];
	sums->variance += portion->squares;
	cause->seen_in_typical += portion->time[WM_TYPICAL] > 0 ? portion->count : 0;
	cause->seen += portion->key.is_slow ? portion->count : 0;
	if (portion->owner != WM_NONE)
		add_to_owner(portion, cause, sums);
}

/* Having no sample in the slow spans is an estimate too: one more would add so much. */
static void settle(struct wm_cause *cause, const struct sums *sums, double one_more)
{
	bool is_unseen = !cause->seen && cause->key.kind == WM_STATE_RUNNING;

	for (size_t side = 0; side < WM_SIDES; side++)
		cause->mean[side] = wm_whole_ns(sums->means[side]);
	cause->extra = cause->mean[WM_SLOW] - cause->mean[WM_TYPICAL];
	cause->margin =
		wm_whole_ns(2 * sqrt(sums->variance + (is_unseen ? one_more * one_more : 0)));
	if (!cause->spans)
		cause->example = WM_NONE;
}

static struct wm_chief_waker chief_of(const struct wm_timeline *timeline, struct wm_waker waker,
				      double share)
{
	const char *foreign =
		wm_foreign_waker_name(wm_profile_states(timeline->profile), waker.thread);

	return (struct wm_chief_waker){ wm_waker_is_interrupt(waker.thread)
						? WM_INTERRUPT_NAME
						: foreign ?: timeline->tracks.items[waker.thread].name,
					waker.stack, share, waker.thread };
}

/* Wakers are told apart by their stacks, since the threads of a pool do the same things. */
static int choose_wakers(const struct wm_portions *portions, wm_cause_table *causes)
{
	WM_TABLE(struct waking {
		struct waking_key {
			uint32_t cause;
			uint32_t node;
		} key;
		double mean;
	}) wakings = {};
	int rc = 0;

	wm_vec_each(portion, &portions->all) {
		struct wm_cause *cause = &causes->items[portion->cause];
		struct wm_waker waker = portion->waker;
		struct waking_key key = { portion->cause, wm_waker_is_thread(waker.thread)
								  ? waker.stack
								  : waker.thread };

		if (waker.thread == WM_NO_WAKER)
			continue;

		struct waking *waking = wm_table_put(&wakings, &key);

		if (!waking) {
			rc = -ENOMEM;
			break;
		}
		waking->mean += portion->time[WM_SLOW];

		double share = WM_MIN(waking->mean / (double)(cause->mean[WM_SLOW] ?: 1), 1);

		if (share > cause->waker.share)
			cause->waker = chief_of(portions->timeline, waker, share);
	}
	wm_table_free(&wakings);
	return rc;
}

/* Sums the portions by their nodes. */
static int pool(struct wm_portions *portions, wm_cause_table *causes)
{
	WM_AUTO_VEC WM_VEC(struct sums) sums = {};

	wm_vec_each(portion, &portions->all) {
		struct wm_cause_key key = { portion->key.node, portion->key.kind,
					    portion->key.apart };
		struct wm_cause *cause = wm_table_put(causes, &key);

		if (!cause || !wm_vec_extend_to(&sums, causes->count))
			return -ENOMEM;
		cause->frame = key.node;
		cause->thread = portions->groups.items[portion->key.group].thread;
		portion->cause = wm_table_id(causes, cause);
		add_portion(portion, cause, &sums.items[portion->cause]);
	}
	for (size_t i = 0; i < sums.count; i++)
		settle(&causes->items[i], &sums.items[i], portions->one_more_sample);
	return choose_wakers(portions, causes);
}

int wm_rank_causes(struct wm_ranking *ranking, struct wm_portions *portions)
{
	return pool(portions, &ranking->causes);
}

int wm_rank_findings(struct wm_ranking *ranking, struct wm_portions *portions,
		     struct wm_call_tree *tree)
{
	uint32_t nowhere = wm_call_tree_child(
		tree, WM_TREE_ROOT, wm_call_tree_context_of(tree, (struct wm_context_key){}));

	if (nowhere == WM_NONE)
		return -ENOMEM;
	wm_vec_each(portion, &portions->all) {
		portion->key.node = ranking->causes.items[portion->cause].frame;
		if (wm_kind_has_place(portion->key.kind))
			continue;
		portion->key.node = nowhere;
		portion->key.apart &= !portions->takes_gaps;
	}
	return pool(portions, &ranking->findings);
}

static int most_extra_first(const void *left, const void *right)
{
	const struct wm_cause *a = left, *b = right;

	return WM_COMPARE(b->extra, a->extra) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

void wm_ranking_sort(struct wm_ranking *ranking)
{
	wm_vec_sort(&ranking->causes, most_extra_first);
	wm_vec_sort(&ranking->findings, most_extra_first);
}
