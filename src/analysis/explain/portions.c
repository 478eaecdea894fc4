#include "analysis/explain/portions.h"

#include "profile/summary.h"

/* A few samples are not made to stand for all of a long time. */
enum { MOST_SCALE = 2 };

void wm_portions_free(struct wm_portions *portions)
{
	wm_vec_free(&portions->all);
	wm_table_free(&portions->typical);
	wm_table_free(&portions->groups);
}

static int add(struct wm_portions *portions, const struct wm_claim *claim,
	       struct wm_portion_key key, uint64_t begin, uint64_t duration,
	       const struct wm_stretch *wait)
{
	double slow = (double)duration * claim->open[WM_SLOW];
	double typical = (double)duration * claim->open[WM_TYPICAL];
	double others = wait ? wait->others : 0;

	key.group = claim->group;
	key.apart = claim->apart;
	key.is_slow = claim->open[WM_SLOW];
	if (key.is_slow)
		return wm_vec_push(&portions->all,
				   (struct wm_portion){ key,
							1,
							begin,
							{ slow, typical },
							0,
							slow * others,
							claim->owner,
							claim->path,
							wait ? wait->waker
							     : (struct wm_waker){ WM_NO_WAKER } })
			       ? 0
			       : -ENOMEM;

	struct wm_portion *sum = wm_table_put(&portions->typical, &key);

	if (!sum)
		return -ENOMEM;
	sum->count++;
	sum->time[WM_TYPICAL] += typical;
	sum->claimed += typical * others;
	sum->squares += wait ? typical * others * typical * others : typical * typical;
	return 0;
}

static struct wm_left_out *left_out_of(const struct wm_portions *portions,
				       struct wm_portion_key key)
{
	return &portions->groups.items[key.group]
			.sides[key.is_slow ? WM_SLOW : WM_TYPICAL]
			.left_out[key.kind];
}

int wm_portions_add_wait(struct wm_portions *portions, const struct wm_claim *claim, unsigned kind,
			 const struct wm_stretch *wait, uint64_t begin, uint64_t end)
{
	struct wm_portion_key key = { claim->group, wait->stack, (uint8_t)kind,
				      .left_out = wait->left_out, claim->open[WM_SLOW] };

	if (wait->left_out || wait->others)
		wm_left_out_add(left_out_of(portions, key), wait,
				(double)(end - begin) *
					(claim->open[WM_SLOW] ?: claim->open[WM_TYPICAL]));
	return add(portions, claim, key, begin, end - begin, wait);
}

void wm_portions_add_awake(struct wm_portions *portions, const struct wm_claim *claim, bool ran,
			   uint64_t duration)
{
	for (size_t side = 0; side < WM_SIDES; side++) {
		struct wm_balance *balance = &portions->groups.items[claim->group].sides[side];

		*(ran ? &balance->running : &balance->unknown) +=
			(double)duration * claim->open[side];
	}
}

static void count_sample(struct wm_portions *portions, const struct wm_claim *claim,
			 uint64_t duration, bool is_state_known)
{
	for (size_t side = 0; side < WM_SIDES; side++) {
		struct wm_balance *balance = &portions->groups.items[claim->group].sides[side];
		double time = (double)duration * claim->open[side];

		balance->sampled += time;
		balance->samples += time > 0;
		balance->sampled_while_unknown += is_state_known ? 0 : time;
	}
}

int wm_portions_add_samples(struct wm_portions *portions, const struct wm_claim *claim,
			    uint32_t thread, uint64_t begin, uint64_t end)
{
	const struct wm_timeline *timeline = portions->timeline;
	const struct wm_track *track = &timeline->tracks.items[thread];
	int rc = 0;

	for (size_t i = wm_vec_count_up_to(&track->samples, time, begin);
	     rc == 0 && i < track->samples.count && track->samples.items[i].time <= end; i++) {
		const struct wm_kept_sample *sample = &track->samples.items[i];
		uint64_t duration = wm_timeline_cpu_time(timeline, sample);

		if (!duration || (!portions->takes_gaps && wm_kept_is_gap(timeline, sample)))
			continue;
		portions->one_more_sample = (double)duration;
		count_sample(portions, claim, duration,
			     wm_timeline_stretch_at(timeline, thread, sample->time).shape);
		rc = add(portions, claim,
			 (struct wm_portion_key){ .node = sample->stack, WM_STATE_RUNNING },
			 sample->time, duration, NULL);
	}
	return rc;
}

int wm_portions_add_thread(struct wm_portions *portions, const struct wm_claim *claim,
			   uint32_t thread, uint64_t begin, uint64_t end)
{
	const struct wm_timeline *timeline = portions->timeline;
	uint64_t running = 0, unknown = end - begin;
	int rc = 0;

	wm_each_stretch(at, &timeline->shapes, &timeline->tracks.items[thread].stretches, begin,
			end) {
		uint64_t from = WM_MAX(at.begin, begin), to = WM_MIN(at.end, end);

		unknown -= to - from;
		if (wm_stretch_is_wait(at.shape))
			rc = rc
				     ?: wm_portions_add_wait(portions, claim, at.shape->state,
							     at.shape, from, to);
		else
			running += to - from;
	}
	wm_portions_add_awake(portions, claim, true, running);
	wm_portions_add_awake(portions, claim, false, unknown);
	return rc ?: wm_portions_add_samples(portions, claim, thread, begin, end);
}

const char *wm_basis_name(unsigned basis)
{
	static const char *const names[WM_BASES] = { "measured", "left-out", "sampled",
						     "weighted" };

	return names[basis];
}

int wm_portions_add_sum(struct wm_portions *portions, uint32_t group,
			const struct wm_origin_sum *sum, enum wm_side side)
{
	struct wm_balance *balance = &portions->groups.items[group].sides[side];
	double time = sum->time[side];
	struct wm_portion portion = { { group, sum->stack, sum->kind, sum->path != 0,
					sum->basis == WM_LEFT_OUT, side == WM_SLOW },
				      WM_MAX(sum->count[side], (uint64_t)1),
				      .owner = WM_NONE,
				      sum->path,
				      { sum->waker } };

	if (!(time >= 1))
		return 0;
	portion.squares = sum->basis >= WM_SAMPLED ? time * time / (double)portion.count : 0;
	*(sum->basis == WM_WEIGHTED ? &portion.claimed : &portion.time[side]) = time;
	if (sum->basis == WM_SAMPLED) {
		portion.key.kind = WM_STATE_RUNNING;
		balance->sampled += time;
		balance->sampled_while_unknown += sum->kind == WM_STATE_UNKNOWN ? time : 0;
	} else if (sum->kind == WM_STATE_RUNNING || sum->kind == WM_STATE_UNKNOWN) {
		*(sum->kind == WM_STATE_RUNNING ? &balance->running : &balance->unknown) += time;
		return 0;
	} else {
		balance->left_out[sum->kind].time += portion.key.left_out ? time : 0;
		balance->left_out[sum->kind].claimed += portion.claimed;
	}
	return wm_vec_push(&portions->all, portion) ? 0 : -ENOMEM;
}

/* The time that the samples could stand for. */
static double time_to_share(const struct wm_balance *balance)
{
	return balance->running + WM_MIN(balance->unknown, balance->sampled_while_unknown);
}

static double sample_scale(const struct wm_portions *portions, const struct wm_balance *balance)
{
	if (!balance->sampled)
		return 1;
	if (portions->takes_gaps)
		return WM_MIN(time_to_share(balance) / balance->sampled, (double)MOST_SCALE);
	return WM_MIN((balance->running + balance->unknown) / balance->sampled, 1.0);
}

static void weigh_sample(const struct wm_portions *portions, struct wm_portion *portion,
			 const double spans[WM_SIDES])
{
	double weights[WM_SIDES];

	for (size_t side = 0; side < WM_SIDES; side++) {
		weights[side] =
			sample_scale(portions,
				     &portions->groups.items[portion->key.group].sides[side]) /
			spans[side];
		portion->time[side] *= weights[side];
	}

	double extra = portion->time[WM_SLOW] - portion->time[WM_TYPICAL];

	portion->squares = portion->key.is_slow
				   ? extra * extra / (double)portion->count
				   : portion->squares * weights[WM_TYPICAL] * weights[WM_TYPICAL];
}

/* Waits are measured, so only the time that their weights add is an estimate. */
static void weigh_wait(const struct wm_portions *portions, struct wm_portion *portion,
		       const double spans[WM_SIDES])
{
	const struct wm_left_out *sums = left_out_of(portions, portion->key);
	size_t main_side = portion->key.is_slow ? WM_SLOW : WM_TYPICAL;
	double scale = wm_left_out_scale(sums);
	double squares = portion->key.is_slow
				 ? portion->claimed * portion->claimed / (double)portion->count
				 : portion->squares;
	double own = portion->time[main_side];
	double whole = portion->key.left_out ? own * wm_left_out_rest(sums) / sums->time
					     : own + scale * portion->claimed;

	portion->squares = squares * scale * scale / spans[main_side] / spans[main_side];
	portion->time[!main_side] *= own ? whole / own / spans[!main_side] : 0;
	portion->time[main_side] = whole / spans[main_side];
}

static int add_rest(struct wm_portions *portions, uint32_t group, size_t side,
		    struct wm_portion_key key, double time)
{
	struct wm_portion rest = { key, .owner = WM_NONE, .waker.thread = WM_NO_WAKER };

	rest.key.group = group;
	rest.key.apart = portions->groups.items[group].key.part;
	rest.path = portions->groups.items[group].path;
	rest.time[side] = time;
	return time < 0.5 || wm_vec_push(&portions->all, rest) ? 0 : -ENOMEM;
}

static int add_rests(struct wm_portions *portions, const double spans[WM_SIDES])
{
	uint32_t not_sampled =
		wm_profile_unsampled_stack(portions->timeline->profile, WM_UNSAMPLED_RUNNING);
	int rc = not_sampled == WM_NONE ? -ENOMEM : 0;

	for (uint32_t group = 0; group < portions->groups.count; group++)
		for (size_t side = 0; side < WM_SIDES && rc == 0; side++) {
			const struct wm_balance *balance =
				&portions->groups.items[group].sides[side];
			double shared = time_to_share(balance);

			rc = add_rest(
				     portions, group, side,
				     (struct wm_portion_key){ .node = not_sampled,
							      WM_STATE_RUNNING },
				     (shared - balance->sampled * sample_scale(portions, balance)) /
					     spans[side])
				     ?: add_rest(
						portions, group, side,
						(struct wm_portion_key){ .kind = WM_STATE_UNKNOWN },
						(balance->running + balance->unknown - shared) /
							spans[side]);
		}
	return rc;
}

int wm_portions_weigh(struct wm_portions *portions, const double spans[WM_SIDES])
{
	portions->one_more_sample /= spans[WM_SLOW];
	wm_vec_each(sum, &portions->typical) {
		sum->owner = WM_NONE;
		sum->waker.thread = WM_NO_WAKER;
	}
	if (!wm_vec_append(&portions->all, portions->typical.items, portions->typical.count))
		return -ENOMEM;
	wm_vec_each(portion, &portions->all)
		(portion->key.kind == WM_STATE_RUNNING ? weigh_sample : weigh_wait)(portions,
										    portion, spans);
	wm_vec_keep(portion, &portions->all,
		    !portion->key.left_out ||
			    portion->time[WM_SLOW] + portion->time[WM_TYPICAL] >= 0.5);
	return portions->takes_gaps ? add_rests(portions, spans) : 0;
}

int wm_portions_name(struct wm_portions *portions, struct wm_call_tree *tree)
{
	WM_AUTO_VEC WM_VEC(struct wm_placement) places = {};

	wm_vec_each(portion, &portions->all) {
		const struct wm_group_key *group = &portions->groups.items[portion->key.group].key;
		uint32_t context = wm_call_tree_context_of(
			tree, (struct wm_context_key){ group->comm, .pid = group->pid });

		if (context == WM_NONE ||
		    !wm_vec_push(&places, (struct wm_placement){ context, portion->key.node }) ||
		    !wm_vec_push(&places, (struct wm_placement){ context, portion->waker.stack }))
			return -ENOMEM;
	}
	if (wm_call_tree_locate(tree, portions->timeline->profile, places.items, places.count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < places.count / 2; i++) {
		portions->all.items[i].key.node = places.items[2 * i].node;
		portions->all.items[i].waker.stack = places.items[2 * i + 1].node;
	}
	return 0;
}
