#include "profile/origins/trace.h"

/* How long after a child's exit its parent may run, by what it waits in. Freeing memory takes time.
 */
#define LONGEST_EXIT (100 * WM_MS)
#define LONGEST_EXIT_BY_CHANCE (2 * WM_MS)

/* A thread that runs for less than this share of a wait, and then waits again, only looked up. */
enum { WAIT_FOR_A_GLANCE = 20 };
enum { SLEEPS_OF_A_POLLER = 3 };

const char *wm_origin_kind_name(unsigned kind)
{
	static const char *const names[] = { "unknown",  "cpu",       "blocked",
					     "runnable", "throttled", "pending" };

	return names[kind];
}

static const struct wm_thread_instance *instance_of(const struct wm_tracer *tracer, uint32_t thread)
{
	return &wm_profile_states(tracer->timeline->profile)->instances.items[thread];
}

static int by_parent_and_time(const void *left, const void *right)
{
	const struct wm_exit *a = left, *b = right;

	return WM_COMPARE(a->parent, b->parent) ?: WM_COMPARE(a->time, b->time);
}

int wm_tracer_init(struct wm_tracer *tracer, const struct wm_timeline *timeline)
{
	const struct wm_states *states = wm_profile_states(timeline->profile);

	tracer->timeline = timeline;
	tracer->kinds.profile = timeline->profile;
	wm_vec_each(instance, &states->instances)
		if (instance->ended && instance->parent != WM_NONE &&
		    !(states->detail & WM_DETAIL_WEIGHTS) &&
		    !wm_vec_push(&tracer->exits,
				 (struct wm_exit){ instance->parent, instance->ended,
						   wm_table_id(&states->instances, instance) }))
			return -ENOMEM;
	if (!wm_vec_extend_to(&tracer->habits, states->instances.count))
		return -ENOMEM;
	wm_vec_sort(&tracer->exits, by_parent_and_time);
	return wm_lock_index_build(&tracer->locks, timeline, &tracer->kinds);
}

void wm_tracer_free(struct wm_tracer *tracer)
{
	wm_wait_kinds_free(&tracer->kinds);
	wm_lock_index_free(&tracer->locks);
	wm_vec_free(&tracer->exits);
	wm_vec_free(&tracer->habits);
}

/* A child's exit wakes its parent after the child's perf events have gone, so that is deduced. */
static uint32_t child_that_exited(struct wm_tracer *tracer, uint32_t thread,
				  const struct wm_stretch_cursor *wait)
{
	size_t low = wm_vec_count_up_to(&tracer->exits, parent, (uint64_t)thread);
	struct {
		const struct wm_exit *items;
		size_t count;
	} own = { tracer->exits.items, low };

	low = thread ? wm_vec_count_up_to(&own, parent, (uint64_t)thread - 1) : 0;
	if (low == own.count)
		return WM_NO_WAKER;
	own.items += low;
	own.count -= low;

	size_t past = wm_vec_count_up_to(&own, time, wait->end);

	if (!past || own.items[past - 1].time < wait->begin)
		return WM_NO_WAKER;

	bool awaits_exit =
		wm_wait_site_of(&tracer->kinds, wait->shape->stack).kind == WM_WAITS_FOR_EXIT;

	return wait->end - own.items[past - 1].time <
			       (awaits_exit ? LONGEST_EXIT : LONGEST_EXIT_BY_CHANCE)
		       ? own.items[past - 1].thread
		       : WM_NO_WAKER;
}

static uint32_t waker_of(struct wm_tracer *tracer, uint32_t thread,
			 const struct wm_stretch_cursor *wait)
{
	return wait->shape->waker.thread == WM_NO_WAKER && tracer->exits.count
		       ? child_that_exited(tracer, thread, wait)
		       : wait->shape->waker.thread;
}

/* Waits that a timer or a signal broke off, and that the thread took up again. */
struct retries {
	uint64_t until; /* that the search for their end has reached */
	uint64_t limit; /* the traced time's end: a later wait is for something else */
	uint32_t waker; /* of the last of them */
};

static bool is_same_wait(struct wm_tracer *tracer, const struct wm_stretch *a,
			 const struct wm_stretch *b)
{
	if (!a->stack || !b->stack)
		return a->object && a->object == b->object;
	return a->object == b->object &&
	       wm_wait_site_of(&tracer->kinds, a->stack).user_stack ==
		       wm_wait_site_of(&tracer->kinds, b->stack).user_stack;
}

/* A timeout that changes nothing is no cause, so such a wait has the waker that ends its retries.
 */
static uint32_t final_waker(struct wm_tracer *tracer, uint32_t thread,
			    const struct wm_stretch_cursor *wait, struct retries *retries)
{
	if (wait->shape->waker.thread != WM_INTERRUPT + WM_BY_TIMER)
		return waker_of(tracer, thread, wait);
	if (wait->begin < retries->until)
		return retries->waker;

	struct wm_stretch_cursor at = *wait;
	int64_t allowance = 0;

	for (; at.shape && at.begin < retries->limit && allowance >= 0;
	     wm_stretch_cursor_next(&at)) {
		if (at.shape->state == WM_STATE_RUNNING)
			allowance -= (int64_t)(at.end - at.begin);
		if (at.shape->state != WM_STATE_BLOCKED)
			continue;
		if (at.begin > wait->begin && !is_same_wait(tracer, wait->shape, at.shape))
			break;
		allowance = (int64_t)((at.end - at.begin) / WAIT_FOR_A_GLANCE);
		retries->until = at.end;
		retries->waker = at.shape->waker.thread;
		if (retries->waker != wait->shape->waker.thread)
			break;
	}
	return retries->waker;
}

static int visit(struct wm_tracer *tracer, struct wm_piece piece)
{
	piece.path = tracer->path;
	return piece.begin < piece.end ? tracer->visit(tracer->context, &piece) : 0;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than WM_MOST_HOPS */
static int trace(struct wm_tracer *tracer, uint32_t thread, uint64_t begin, uint64_t end,
		 size_t depth, size_t births);

/* Of a waker, nothing may be known for a time. That time stays with the wait for it. */
static int trace_gap(struct wm_tracer *tracer, struct wm_piece gap, size_t births)
{
	const struct wm_thread_instance *instance = instance_of(tracer, gap.thread);
	int rc = 0;

	if (gap.begin >= gap.end)
		return 0;
	if (gap.begin < instance->born && instance->parent != WM_NONE && births < WM_MOST_HOPS) {
		uint64_t born = WM_MIN(instance->born, gap.end);

		/* If the creator is the one that waits, its wait has no other end. */
		if (!gap.depth || tracer->path[gap.depth - 1].thread != instance->parent) {
			rc = trace(tracer, instance->parent, gap.begin, born, gap.depth,
				   births + 1);
			gap.begin = born;
		}
	}
	if (instance->ended && gap.begin >= instance->ended) {
		gap.kind = WM_STATE_RUNNING;
	} else if (gap.depth) {
		struct wm_hop hop = tracer->path[--gap.depth];

		gap = (struct wm_piece){ gap.begin,        gap.end,  hop.thread,
					 WM_STATE_BLOCKED, hop.wait, .depth = gap.depth };
	}
	return rc ?: visit(tracer, gap);
}

/*
 * Takes from the piece what lies before the lock's last release within the wait. A filter may have
 * cut the wait short, so one that a release ended goes on to the next release in any case.
 */
static int trace_holders(struct wm_tracer *tracer, struct wm_piece *piece,
			 const struct wm_stretch_cursor *at, size_t births)
{
	const struct wm_lock *lock = wm_lock_of(&tracer->locks, at);
	bool goes_on = lock && (lock->is_gil || wm_is_release(lock, at->shape));
	int rc = 0;

	for (size_t i = lock ? wm_vec_count_up_to(&lock->releases, time, piece->begin) : 0;
	     rc == 0 && lock && i < lock->releases.count &&
	     (lock->releases.items[i].time < at->end || goes_on) && piece->begin < piece->end;
	     i++) {
		uint64_t end = WM_MIN(lock->releases.items[i].time, piece->end);

		tracer->path[piece->depth] = (struct wm_hop){ piece->thread, at->shape };
		rc = trace(tracer, lock->releases.items[i].thread, piece->begin, end,
			   piece->depth + 1, births);
		piece->begin = end;
	}
	return rc;
}

static int trace_stretch(struct wm_tracer *tracer, struct wm_piece piece,
			 const struct wm_stretch_cursor *at, struct retries *retries, size_t births)
{
	piece.kind = at->shape->throttled ? WM_THROTTLED : at->shape->state;
	piece.shape = wm_stretch_is_wait(at->shape) ? at->shape : NULL;
	if (piece.kind != WM_STATE_BLOCKED || piece.depth == WM_MOST_HOPS)
		return visit(tracer, piece);

	int rc = trace_holders(tracer, &piece, at, births);

	if (rc < 0 || piece.begin >= piece.end)
		return rc;

	uint32_t waker = final_waker(tracer, piece.thread, at, retries);

	if (!wm_waker_is_thread(waker) || waker == piece.thread)
		return visit(tracer, piece);
	/* A holder that was seen from outside may later wait for this thread in turn. */
	for (size_t i = 0; at->shape->waker_is_holder && i < piece.depth; i++)
		if (tracer->path[i].thread == waker)
			return visit(tracer, piece);
	tracer->path[piece.depth] = (struct wm_hop){ piece.thread, at->shape };
	return trace(tracer, waker, piece.begin, piece.end, piece.depth + 1, births);
}

static int trace_stretches(struct wm_tracer *tracer, uint32_t thread, uint64_t begin, uint64_t end,
			   size_t depth, size_t births)
{
	const struct wm_timeline *timeline = tracer->timeline;
	struct wm_piece piece = { begin, begin, thread, WM_STATE_UNKNOWN, .depth = depth };
	struct retries retries = { .limit = end };
	int rc = 0;

	wm_each_stretch(at, &timeline->shapes, &timeline->tracks.items[thread].stretches, begin,
			end) {
		piece.end = WM_MAX(at.begin, begin);
		if (piece.begin < piece.end && (rc = trace_gap(tracer, piece, births)) < 0)
			return rc;
		piece.begin = piece.end;
		piece.end = WM_MIN(at.end, end);
		if ((rc = trace_stretch(tracer, piece, &at, &retries, births)) < 0)
			return rc;
		piece.begin = piece.end;
	}
	piece.end = end;
	return trace_gap(tracer, piece, births);
}

struct life {
	uint64_t begin;
	uint64_t end;
	uint32_t child;
	const struct wm_stretch *wait;
};

typedef WM_VEC(struct life) life_vec;

static bool mostly_sleeps(struct wm_tracer *tracer, uint32_t thread)
{
	uint64_t sleeps = 0, slept = 0, worked = 0;

	wm_each_stretch(at, &tracer->timeline->shapes,
			&tracer->timeline->tracks.items[thread].stretches, 0, UINT64_MAX) {
		bool is_sleep = at.shape->state == WM_STATE_BLOCKED &&
				(at.shape->waker.thread == WM_INTERRUPT + WM_BY_TIMER ||
				 wm_wait_site_of(&tracer->kinds, at.shape->stack).kind ==
					 WM_WAITS_FOR_TIME);

		sleeps += is_sleep;
		if (at.shape->state != WM_STATE_RUNNABLE)
			*(is_sleep ? &slept : &worked) += at.end - at.begin;
	}
	return sleeps >= SLEEPS_OF_A_POLLER && slept > worked;
}

/*
 * Such a thread goes on until it is told to stop, so its life is as long as others make it. The
 * telling is a store to memory, which leaves no record.
 */
static bool polls(struct wm_tracer *tracer, uint32_t thread)
{
	const struct wm_thread_instance *instance = instance_of(tracer, thread);
	enum wm_habit *habit = &tracer->habits.items[thread];

	if (!*habit)
		*habit = instance->pid != instance->tid && mostly_sleeps(tracer, thread) ? WM_POLLS
											 : WM_WORKS;
	return *habit == WM_POLLS;
}

static bool find_lives(struct wm_tracer *tracer, uint32_t thread, uint64_t begin, uint64_t end,
		       life_vec *lives)
{
	wm_each_stretch(at, &tracer->timeline->shapes,
			&tracer->timeline->tracks.items[thread].stretches, begin, end) {
		uint32_t waker = at.shape->state == WM_STATE_BLOCKED ? waker_of(tracer, thread, &at)
								     : WM_NO_WAKER;
		const struct wm_thread_instance *child =
			wm_waker_is_thread(waker) ? instance_of(tracer, waker) : NULL;

		if (child && child->parent == thread && child->ended &&
		    child->ended < at.end + LONGEST_EXIT && child->born < at.begin &&
		    !polls(tracer, waker) &&
		    !wm_vec_push(lives, (struct life){ WM_MAX(child->born, begin),
						       WM_MIN(at.end, end), waker, at.shape }))
			return false;
	}
	/* From the end backwards, each takes the place of those that ended during it. */
	for (size_t i = lives->count; i-- > 0;)
		if (lives->items[i].end <= end)
			end = lives->items[i].begin;
		else
			lives->items[i].wait = NULL;
	wm_vec_keep(life, lives, life->wait);
	return true;
}

static int trace(struct wm_tracer *tracer, uint32_t thread, uint64_t begin, uint64_t end,
		 size_t depth, size_t births)
{
	WM_AUTO_VEC life_vec lives = {};
	int rc = !tracer->follows_lives || depth == WM_MOST_HOPS ||
				 find_lives(tracer, thread, begin, end, &lives)
			 ? 0
			 : -ENOMEM;

	for (size_t i = 0; rc == 0 && i < lives.count; i++) {
		const struct life *life = &lives.items[i];

		rc = trace_stretches(tracer, thread, begin, life->begin, depth, births);
		tracer->path[depth] = (struct wm_hop){ thread, life->wait };
		rc = rc ?: trace(tracer, life->child, life->begin, life->end, depth + 1, births);
		begin = life->end;
	}
	return rc ?: trace_stretches(tracer, thread, begin, end, depth, births);
}
/* NOLINTEND(misc-no-recursion) */

int wm_trace(struct wm_tracer *tracer, uint32_t thread, uint64_t begin, uint64_t end)
{
	return trace(tracer, thread, begin, end, 0, 0) ?: tracer->kinds.failed ? -ENOMEM : 0;
}
