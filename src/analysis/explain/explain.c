#include "analysis/explain/explain.h"

#include <math.h>

#include "analysis/explain/activity.h"
#include "analysis/explain/choice.h"
#include "analysis/explain/divergence.h"
#include "analysis/explain/segments.h"
#include "profile/summary.h"
#include "profile/threads/left_out.h"

/* Fewer samples than this may fall into short spans by chance. */
enum { SAMPLES_BEYOND_CHANCE = 8 };

/* A sample, or the part of a wait that lies in one segment. */
struct portion {
	const struct wm_segment *segment;
	uint64_t duration;
	uint32_t node;         /* at first, a stack of the profile */
	struct wm_waker waker; /* its stack likewise becomes a node */
	uint8_t state;
	uint32_t cause;
	const struct wm_stretch *wait; /* NULL for a sample */
};

/* The time of one side that is not known to be a wait. */
struct balance {
	double running;
	double unknown;
	double sampled;
	double sampled_while_unknown;
	uint64_t samples;
};

struct explainer {
	struct wm_explanation *explanation;
	wm_segment_vec segments;
	WM_VEC(struct portion) portions;
	struct balance balances[WM_SIDES];
	uint32_t no_stack; /* the node */
};

static void explainer_free(struct explainer *explainer)
{
	wm_vec_free(&explainer->segments);
	wm_vec_free(&explainer->portions);
}

void wm_explanation_free(struct wm_explanation *explanation)
{
	wm_call_tree_free(&explanation->tree);
	wm_table_free(&explanation->causes);
	wm_table_free(&explanation->findings);
	wm_table_free(&explanation->activity);
}

static bool gather_stretches(struct explainer *explainer, const struct wm_track *track,
			     const struct wm_segment *segment)
{
	uint64_t running = 0, unknown = segment->end - segment->begin;

	for (size_t i = wm_vec_count_up_to(&track->stretches, end, segment->begin);
	     i < track->stretches.count && track->stretches.items[i].begin < segment->end; i++) {
		const struct wm_stretch *stretch = &track->stretches.items[i];
		uint64_t duration =
			WM_MIN(stretch->end, segment->end) - WM_MAX(stretch->begin, segment->begin);

		unknown -= duration;
		if (!wm_stretch_is_wait(stretch))
			running += duration;
		else if (!wm_vec_push(&explainer->portions,
				      (struct portion){ segment, duration, stretch->stack,
							stretch->waker, stretch->state,
							.wait = stretch }))
			return false;
	}
	for (size_t side = 0; side < WM_SIDES; side++) {
		explainer->balances[side].running += (double)running * segment->open[side];
		explainer->balances[side].unknown += (double)unknown * segment->open[side];
	}
	return true;
}

static bool gather_samples(struct explainer *explainer, const struct wm_track *track,
			   const struct wm_segment *segment)
{
	for (size_t i = wm_vec_count_up_to(&track->samples, time, segment->begin);
	     i < track->samples.count && track->samples.items[i].time <= segment->end; i++) {
		const struct wm_kept_sample *sample = &track->samples.items[i];
		uint64_t duration = wm_timeline_cpu_time(explainer->explanation->timeline, sample);

		if (!duration || wm_kept_is_gap(explainer->explanation->timeline, sample))
			continue;
		for (size_t side = 0; side < WM_SIDES; side++) {
			struct balance *balance = &explainer->balances[side];
			double time = (double)duration * segment->open[side];

			balance->sampled += time;
			balance->samples += time > 0;
			if (time > 0 && !wm_track_stretch_at(track, sample->time))
				balance->sampled_while_unknown += time;
		}
		if (!wm_vec_push(&explainer->portions, (struct portion){ segment,
									 duration,
									 sample->stack,
									 { WM_NO_WAKER },
									 WM_STATE_RUNNING }))
			return false;
	}
	return true;
}

static size_t kind_of_wait(const struct portion *portion)
{
	return 2 * (portion->segment->open[WM_SLOW] > 0) + (portion->state == WM_STATE_BLOCKED);
}

/* Moves the time of the waits that were left out to the stacks that stand for them, on each side.
 */
static void weigh_waits(struct explainer *explainer)
{
	struct wm_left_out sums[2 * WM_SIDES] = {};

	wm_vec_each(portion, &explainer->portions)
		if (portion->wait)
			wm_left_out_add(&sums[kind_of_wait(portion)], portion->wait,
					(double)portion->duration);
	wm_vec_each(portion, &explainer->portions)
		if (portion->wait)
			portion->duration =
				(uint64_t)((double)portion->duration *
					   wm_left_out_factor(&sums[kind_of_wait(portion)],
							      portion->wait));
	wm_vec_keep(portion, &explainer->portions, portion->duration);
}

static int gather_portions(struct explainer *explainer)
{
	const struct wm_track *tracks = explainer->explanation->timeline->tracks.items;

	wm_vec_each(segment, &explainer->segments)
		if (!gather_stretches(explainer, &tracks[segment->thread], segment) ||
		    !gather_samples(explainer, &tracks[segment->thread], segment))
			return -ENOMEM;
	weigh_waits(explainer);
	return 0;
}

/* Stacks that differ only in their addresses become one node. */
static int name_stacks(struct explainer *explainer)
{
	struct wm_explanation *explanation = explainer->explanation;
	uint32_t context = wm_call_tree_context_of(&explanation->tree, (struct wm_context_key){});
	WM_AUTO_VEC WM_VEC(struct wm_placement) places = {};
	const struct wm_placement *next;

	if (context == WM_NONE || !wm_vec_push(&places, (struct wm_placement){ context }))
		return -ENOMEM;
	wm_vec_each(portion, &explainer->portions)
		if (!wm_vec_push(&places, (struct wm_placement){ context, portion->node }) ||
		    !wm_vec_push(&places, (struct wm_placement){ context, portion->waker.stack }))
			return -ENOMEM;
	if (wm_call_tree_locate(&explanation->tree, explanation->timeline->profile, places.items,
				places.count) < 0)
		return -ENOMEM;
	next = places.items;
	explainer->no_stack = next++->node;
	wm_vec_each(portion, &explainer->portions) {
		portion->node = next++->node;
		portion->waker.stack = next++->node;
	}
	return 0;
}

/*
 * What a nanosecond adds to a side's mean. A sample stands for a whole period, which short spans
 * may not have had: samples never count for more time than there was.
 */
static double weight_of(const struct explainer *explainer, enum wm_side side, enum wm_state state)
{
	const struct balance *balance = &explainer->balances[side];
	double weight = 1 / (double)(explainer->explanation->pools[side].count ?: 1);
	double possible = balance->running + balance->unknown;

	return state == WM_STATE_RUNNING && balance->sampled > possible
		       ? weight * possible / balance->sampled
		       : weight;
}

/* What is added up for a cause, beside it. */
struct sums {
	double means[WM_SIDES];
	double variance;
	double one_more; /* what one more sample in a slow span would add */
	uint32_t last_owner;
	uint64_t in_last_owner;
	uint64_t in_example;
};

/* The slowest span that has a cause would be a poor example: it may be slow for another. */
static void add_to_owner(const struct portion *portion, struct wm_cause *cause, struct sums *sums)
{
	uint32_t owner = portion->segment->owner;

	if (!cause->spans || owner != sums->last_owner) {
		cause->spans++;
		sums->last_owner = owner;
		sums->in_last_owner = 0;
	}
	sums->in_last_owner += portion->duration;
	if (sums->in_last_owner > sums->in_example || cause->spans == 1) {
		sums->in_example = sums->in_last_owner;
		cause->example = owner;
	}
}

static void add_portion(const struct explainer *explainer, const struct portion *portion,
			struct wm_cause *cause, struct sums *sums)
{
	const struct wm_segment *segment = portion->segment;
	double each[WM_SIDES];

	for (size_t side = 0; side < WM_SIDES; side++) {
		each[side] = (double)portion->duration * weight_of(explainer, side, portion->state);
		sums->means[side] += each[side] * segment->open[side];
	}
	if (portion->state == WM_STATE_RUNNING) {
		double extra = each[WM_SLOW] * segment->open[WM_SLOW] -
			       each[WM_TYPICAL] * segment->open[WM_TYPICAL];

		sums->variance += extra * extra;
		sums->one_more = each[WM_SLOW];
	}
	cause->seen_in_typical += segment->open[WM_TYPICAL] > 0;
	if (!segment->open[WM_SLOW])
		return;
	cause->seen++;
	if (segment->owner != WM_NONE)
		add_to_owner(portion, cause, sums);
}

static void settle(struct wm_cause *cause, const struct sums *sums)
{
	/* Having no sample in the slow spans is an estimate too. */
	double variance = sums->variance + (cause->seen ? 0 : sums->one_more * sums->one_more);

	for (size_t side = 0; side < WM_SIDES; side++)
		cause->mean[side] = wm_whole_ns(sums->means[side]);
	cause->extra = cause->mean[WM_SLOW] - cause->mean[WM_TYPICAL];
	cause->margin = wm_whole_ns(2 * sqrt(variance));
	if (!cause->spans)
		cause->example = WM_NONE;
}

/* Wakers are told apart by their stacks, since the threads of a pool do the same things. */
static int choose_wakers(const struct explainer *explainer, wm_cause_table *causes)
{
	const struct wm_track *tracks = explainer->explanation->timeline->tracks.items;
	const struct wm_states *states =
		wm_profile_states(explainer->explanation->timeline->profile);
	double weight = weight_of(explainer, WM_SLOW, WM_STATE_BLOCKED);
	WM_TABLE(struct waking {
		struct waking_key {
			uint32_t cause;
			uint32_t node;
		} key;
		double mean;
	}) wakings = {};
	int rc = 0;

	wm_vec_each(portion, &explainer->portions) {
		struct wm_cause *cause = &causes->items[portion->cause];
		struct wm_waker waker = portion->waker;
		const char *foreign = wm_foreign_waker_name(states, waker.thread);
		struct waking_key key = { portion->cause, foreign ? waker.thread : waker.stack };

		if (waker.thread == WM_NO_WAKER || !portion->segment->open[WM_SLOW])
			continue;

		struct waking *waking = wm_table_put(&wakings, &key);

		if (!waking) {
			rc = -ENOMEM;
			break;
		}
		waking->mean +=
			(double)portion->duration * portion->segment->open[WM_SLOW] * weight;

		double share = WM_MIN(waking->mean / (double)(cause->mean[WM_SLOW] ?: 1), 1);

		if (share > cause->waker.share)
			cause->waker =
				(struct wm_chief_waker){ wm_waker_is_interrupt(waker.thread) ? WM_INTERRUPT_NAME : foreign ?: tracks[waker.thread].name, waker.stack, share, waker.thread };
	}
	wm_table_free(&wakings);
	return rc;
}

/* Sums the portions by their nodes. */
static int pool(struct explainer *explainer, wm_cause_table *causes)
{
	WM_AUTO_VEC WM_VEC(struct sums) sums = {};

	wm_vec_each(portion, &explainer->portions) {
		struct wm_cause_key key = { portion->node, portion->state,
					    portion->segment->owner == WM_NONE };
		struct wm_cause *cause = wm_table_put(causes, &key);

		if (!cause || !wm_vec_extend_to(&sums, causes->count))
			return -ENOMEM;
		cause->frame = key.node;
		portion->cause = wm_table_id(causes, cause);
		add_portion(explainer, portion, cause, &sums.items[portion->cause]);
	}
	for (size_t i = 0; i < sums.count; i++)
		settle(&causes->items[i], &sums.items[i]);
	return choose_wakers(explainer, causes);
}

static int pool_findings(struct explainer *explainer)
{
	const struct wm_cause *causes = explainer->explanation->causes.items;

	wm_vec_each(portion, &explainer->portions)
		portion->node = portion->state == WM_STATE_RUNNABLE ? explainer->no_stack
								    : causes[portion->cause].frame;
	return pool(explainer, &explainer->explanation->findings);
}

static void account_for_the_rest(struct explainer *explainer)
{
	struct wm_explanation *explanation = explainer->explanation;
	const struct balance *slow = &explainer->balances[WM_SLOW];
	double unrecorded[WM_SIDES];

	explanation->unexplained = wm_explanation_difference(explanation);
	wm_vec_each(cause, &explanation->causes)
		explanation->unexplained -= cause->extra;
	for (size_t side = 0; side < WM_SIDES; side++) {
		const struct balance *balance = &explainer->balances[side];

		unrecorded[side] = balance->unknown * weight_of(explainer, side, WM_STATE_UNKNOWN) -
				   balance->sampled_while_unknown *
					   weight_of(explainer, side, WM_STATE_RUNNING);
	}
	explanation->unrecorded = wm_whole_ns(unrecorded[WM_SLOW] - unrecorded[WM_TYPICAL]);
	explanation->slowed_by_sampling = slow->samples >= SAMPLES_BEYOND_CHANCE &&
					  slow->sampled > 3 * (slow->running + slow->unknown) &&
					  2 * slow->samples >= explanation->pools[WM_SLOW].count;
}

static int most_extra_first(const void *left, const void *right)
{
	const struct wm_cause *a = left, *b = right;

	return WM_COMPARE(b->extra, a->extra) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

static const char *home_of(const struct wm_signposts *signposts, const uint8_t *roles)
{
	const uint8_t *slow = memchr(roles, WM_SLOW, signposts->spans.count);

	return wm_signposts_site(signposts, signposts->spans.items[slow - roles].site)->function;
}

static int find_causes(struct wm_explanation *explanation, const uint8_t *roles)
{
	const struct wm_timeline *timeline = explanation->timeline;
	WM_CLEANUP(explainer_free) struct explainer explainer = { explanation };

	if (wm_segments_find(timeline, roles, &explainer.segments) < 0 ||
	    gather_portions(&explainer) < 0 || name_stacks(&explainer) < 0 ||
	    pool(&explainer, &explanation->causes) < 0 ||
	    wm_find_partings(explanation, home_of(wm_profile_signposts(timeline->profile), roles)) <
		    0 ||
	    pool_findings(&explainer) < 0 ||
	    wm_compare_activity(explanation, &explainer.segments) < 0)
		return -ENOMEM;
	account_for_the_rest(&explainer);
	wm_vec_sort(&explanation->causes, most_extra_first);
	wm_vec_sort(&explanation->findings, most_extra_first);
	return 0;
}

int wm_explain(const struct wm_timeline *timeline, const struct wm_question *question,
	       struct wm_explanation *explanation, struct wm_error *err)
{
	WM_AUTO_FREE uint8_t *roles =
		malloc(wm_profile_signposts(timeline->profile)->spans.count + 1);

	*explanation = (struct wm_explanation){ timeline, *question,
						.tree.keys = WM_BY(DSO) | WM_BY(SYMBOL) };

	int rc = roles ? wm_choose_spans(explanation, roles, err) : -ENOMEM;

	if (rc == 0 && explanation->pools[WM_SLOW].count)
		rc = find_causes(explanation, roles);
	return rc < 0 ? wm_error_prefix(err, rc, "%s",
					wm_reader_name(wm_profile_reader(timeline->profile)))
		      : 0;
}
