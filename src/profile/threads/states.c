#include "profile/threads/states.h"

#include <errno.h>

/* A wake-up can overtake the switch of a thread that is falling asleep, by about this much. */
#define EARLY_WAKE (50 * WM_US)

void wm_states_free(struct wm_states *states)
{
	wm_vec_free(&states->lives);
	wm_table_free(&states->latest);
}

const char *wm_state_name(enum wm_state state)
{
	static const char *const names[] = { "unknown", "running", "blocked", "runnable" };

	return names[state];
}

static struct wm_life *find_life(struct wm_states *states, int32_t tid)
{
	const struct wm_latest_life *latest = wm_table_get(&states->latest, &tid);

	return latest ? &states->lives.items[latest->life] : NULL;
}

static struct wm_life *add_life(struct wm_states *states, const struct wm_thread *thread,
				uint64_t born)
{
	const struct wm_life *earlier = find_life(states, thread->key);
	struct wm_life life = { thread->pid,
				thread->key,
				thread->name,
				thread->cgroup,
				born,
				earlier ? wm_table_id(&states->lives, earlier) : WM_NONE,
				-1 };
	struct wm_latest_life *latest = wm_vec_push(&states->lives, life)
						? wm_table_put(&states->latest, &thread->key)
						: NULL;

	if (!latest)
		return NULL;
	latest->life = (uint32_t)states->lives.count - 1;
	return wm_vec_last(&states->lives);
}

static struct wm_life *life_of(struct wm_states *states, const struct wm_thread *thread)
{
	struct wm_life *life = find_life(states, thread->key);

	if (!life)
		return add_life(states, thread, 0);
	life->name = thread->name;
	life->cgroup = thread->cgroup;
	return life;
}

uint32_t wm_states_life(struct wm_states *states, const struct wm_thread *thread)
{
	const struct wm_life *life = life_of(states, thread);

	return life ? wm_table_id(&states->lives, life) : WM_NONE;
}

uint32_t wm_states_life_at(const struct wm_states *states, int32_t tid, uint64_t time)
{
	const struct wm_latest_life *latest = wm_table_get(&states->latest, &tid);
	const struct wm_life *lives = states->lives.items;
	uint32_t life = latest ? latest->life : WM_NONE;

	while (life != WM_NONE && lives[life].born > time && lives[life].earlier != WM_NONE)
		life = lives[life].earlier;
	return life;
}

/* What the thread is doing, unless lost records may have changed that. */
static enum wm_state state_of(const struct wm_states *states, const struct wm_life *life)
{
	return life->losses == states->losses ? life->now.state : WM_STATE_UNKNOWN;
}

/* Hands on the thread's stretch and begins the next. expected: its end agrees with its state. */
static int change(struct wm_states *states, struct wm_life *life, bool expected,
		  struct wm_stretch next)
{
	struct wm_stretch ended = life->now;

	if (!expected || state_of(states, life) == WM_STATE_UNKNOWN)
		ended = (struct wm_stretch){ ended.begin, .waker.thread = WM_NO_WAKER };
	ended.end = next.begin = WM_MAX(next.begin, ended.begin);
	next.waker.thread = WM_NO_WAKER;
	life->now = next;
	life->losses = states->losses;
	life->newborn = false;
	if (!ended.begin || ended.end == ended.begin)
		return 0;
	return states->sink(states->context, wm_table_id(&states->lives, life), &ended);
}

/* Whether switches will tell what becomes of the thread. Idle threads all share tid 0. */
static bool is_followed(const struct wm_states *states, const struct wm_life *life)
{
	return states->has_switches && !states->paused && !life->exited && life->tid > 0;
}

static int see_running(struct wm_states *states, struct wm_life *life, uint64_t time)
{
	if (!is_followed(states, life) ||
	    (state_of(states, life) != WM_STATE_UNKNOWN && !life->newborn))
		return 0;
	return change(states, life, false, (struct wm_stretch){ time, .state = WM_STATE_RUNNING });
}

int wm_states_sampled(struct wm_states *states, const struct wm_thread *thread, uint64_t time)
{
	struct wm_life *life = life_of(states, thread);

	states->last_time = WM_MAX(states->last_time, time);
	return life ? see_running(states, life, time) : -ENOMEM;
}

static int take_switch(struct wm_states *states, struct wm_life *life,
		       const struct wm_record *record)
{
	struct wm_stretch next = { record->sample.time, .state = WM_STATE_RUNNING };
	bool leaves = record->header.misc & WM_MISC_SWITCH_OUT;

	states->has_switches = true;
	if (!is_followed(states, life))
		return 0;
	if (leaves) {
		bool woken = life->woken_early && next.begin - life->woken_early < EARLY_WAKE;

		next.preempted = record->header.misc & WM_MISC_SWITCH_OUT_PREEMPT;
		next.state = next.preempted || woken ? WM_STATE_RUNNABLE : WM_STATE_BLOCKED;
		next.stack = life->losses == states->losses ? life->next_stack : 0;
	} else {
		life->next_stack = 0;
		life->woken_early = 0;
	}

	int rc = change(states, life, leaves != wm_stretch_is_wait(&life->now), next);

	life->cpu = record->sample.cpu;
	return rc;
}

static int end_life(struct wm_states *states, struct wm_life *life, uint64_t time, bool expected)
{
	int rc = change(states, life, expected, (struct wm_stretch){ time });

	life->now.begin = 0;
	life->exited = true;
	return rc;
}

static int take_fork(struct wm_states *states, const struct wm_thread *child, uint64_t time)
{
	struct wm_life *life = find_life(states, child->key);
	int rc = life ? end_life(states, life, time, false) : 0;

	life = rc == 0 ? add_life(states, child, time) : NULL;
	if (!life)
		return rc ?: -ENOMEM;
	if (!is_followed(states, life))
		return 0;
	rc = change(states, life, true, (struct wm_stretch){ time, .state = WM_STATE_RUNNABLE });
	life->newborn = true;
	return rc;
}

/* The thread whose state a record may change, or -1 for its tid. */
static struct wm_comm subject_of(const struct wm_record *record)
{
	switch (record->header.type) {
	case WM_RECORD_FORK:
	case WM_RECORD_EXIT:
		return (struct wm_comm){ record->task.pid, record->task.tid };
	case WM_RECORD_COMM:
		return record->comm;
	case WM_RECORD_SWITCH:
	case WM_RECORD_SWITCH_CPU_WIDE:
		return (struct wm_comm){ record->sample.pid, record->sample.tid };
	default:
		return (struct wm_comm){ -1, -1 };
	}
}

int wm_states_apply(struct wm_states *states, struct wm_machine *machine,
		    const struct wm_record *record)
{
	struct wm_comm subject = subject_of(record);
	uint64_t time = record->sample.time;

	states->losses += record->header.type == WM_RECORD_LOST;
	/* Records that a tool made up for threads that were already there have no time. */
	if (subject.tid == -1 || !time)
		return 0;
	states->last_time = WM_MAX(states->last_time, time);

	const struct wm_thread *thread = wm_machine_thread(machine, subject.pid, subject.tid);

	if (!thread)
		return -ENOMEM;
	if (record->header.type == WM_RECORD_FORK)
		return record->header.misc & WM_MISC_FORK_EXEC ? 0
							       : take_fork(states, thread, time);

	struct wm_life *life = life_of(states, thread);

	if (!life)
		return -ENOMEM;
	if (record->header.type == WM_RECORD_EXIT)
		return end_life(states, life, time, life->now.state == WM_STATE_RUNNING);
	if (record->header.type != WM_RECORD_COMM)
		return take_switch(states, life, record);
	if (!(record->header.misc & WM_MISC_COMM_EXEC))
		return 0;
	/* A thread that execs takes over the tid of its leader, which has exited. */
	life->exited = false;
	return see_running(states, life, time);
}

static int wake(struct wm_states *states, uint64_t tid, uint64_t time, struct wm_waker waker)
{
	struct wm_life *life = find_life(states, (int32_t)tid);

	states->has_wakers = true;
	if (!life || !is_followed(states, life))
		return 0;
	if (life->now.state == WM_STATE_RUNNING &&
	    waker.thread != wm_table_id(&states->lives, life))
		life->woken_early = time;
	if (state_of(states, life) != WM_STATE_BLOCKED)
		return 0;
	life->now.waker = waker;
	return change(
		states, life, true,
		(struct wm_stretch){ time, .stack = life->now.stack, .state = WM_STATE_RUNNABLE });
}

static int see_blocked(struct wm_states *states, struct wm_life *life, uint64_t time,
		       uint32_t stack)
{
	if (!is_followed(states, life))
		return 0;
	if (state_of(states, life) == WM_STATE_UNKNOWN)
		return change(
			states, life, false,
			(struct wm_stretch){ time, .stack = stack, .state = WM_STATE_BLOCKED });
	if (life->now.state == WM_STATE_BLOCKED && !life->now.stack)
		life->now.stack = stack;
	return 0;
}

static int stop_following(struct wm_states *states, uint64_t time)
{
	int rc = 0;

	wm_vec_each(life, &states->lives) {
		life->now.unfinished = true;
		life->next_stack = 0;
		if (rc == 0 && life->now.begin)
			rc = change(states, life, !life->newborn, (struct wm_stretch){ time });
	}
	return rc;
}

static int take_detail(struct wm_states *states, uint64_t time, unsigned detail)
{
	bool pauses = !states->paused && !(detail & WM_DETAIL_SWITCHES);

	states->detail_dropped |= (states->detail & ~detail) != 0;
	states->detail = detail;
	states->has_wakers |= (detail & WM_DETAIL_WAKERS) != 0;
	states->paused = !(detail & WM_DETAIL_SWITCHES);
	states->has_switches |= !states->paused;
	return pauses ? stop_following(states, time) : 0;
}

int wm_states_note(struct wm_states *states, const struct wm_thread *thread, uint64_t time,
		   struct wm_wait_note note, uint32_t stack)
{
	states->last_time = WM_MAX(states->last_time, time);
	if (note.kind == WM_WAIT_DETAIL)
		return take_detail(states, time, (unsigned)note.value);
	if (note.kind == WM_WAIT_WOKEN_BY_INTERRUPT)
		return wake(states, note.value, time, (struct wm_waker){ WM_INTERRUPT });

	struct wm_life *life = life_of(states, thread);

	if (!life)
		return -ENOMEM;
	switch (note.kind) {
	case WM_WAIT_STACK_AT_SWITCH:
		life->next_stack = stack;
		return see_running(states, life, time);
	case WM_WAIT_STACK_WHILE_BLOCKED:
		return see_blocked(states, life, time, stack);
	case WM_WAIT_WOKEN_BY_THREAD:
		return wake(states, note.value, time,
			    (struct wm_waker){ wm_table_id(&states->lives, life), stack });
	default:
		return 0;
	}
}

int wm_states_finish(struct wm_states *states)
{
	return stop_following(states, states->last_time);
}
