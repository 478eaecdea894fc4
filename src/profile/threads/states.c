#include "profile/threads/states.h"

#include <errno.h>
#include <stdio.h>

#include "base/text/escape.h"

/* A wake-up can overtake the switch of a thread that is falling asleep, by about this much. */
#define EARLY_WAKE (50 * WM_US)

void wm_states_free(struct wm_states *states)
{
	wm_vec_free(&states->instances);
	wm_table_free(&states->latest);
	wm_table_free(&states->objects);
	wm_table_free(&states->outsiders);
	wm_strings_free(&states->strings);
}

const char *wm_state_name(enum wm_state state)
{
	static const char *const names[] = { "unknown", "running", "blocked", "runnable" };

	return names[state];
}

const char *wm_foreign_waker_name(const struct wm_states *states, uint32_t waker)
{
	static const char *const interrupts[] = { "[interrupt]", "[timer]", "[disk]", "[network]" };

	if (wm_waker_is_interrupt(waker))
		return interrupts[waker - WM_INTERRUPT];
	return wm_waker_is_thread(waker) || waker == WM_NO_WAKER
		       ? NULL
		       : states->outsiders.items[waker - WM_OUTSIDER].key.name;
}

void wm_write_foreign_waker(const struct wm_states *states, uint32_t waker, struct wm_out *out)
{
	static const char *const interrupts[] = { "an interrupt", "a timer", "the disk",
						  "the network" };

	if (wm_waker_is_interrupt(waker)) {
		wm_out_text(out, interrupts[waker - WM_INTERRUPT]);
		return;
	}

	const struct wm_outsider_key *outsider = &states->outsiders.items[waker - WM_OUTSIDER].key;

	wm_out_plain(out, outsider->name);
	if (outsider->pid)
		wm_out_printf(out, " (pid %d)", outsider->pid);
	wm_out_text(out, ", which was not recorded");
}

WM_INLINE struct wm_thread_instance *find_instance(struct wm_states *states, int32_t tid)
{
	uint32_t *likely = &states->likely[(uint32_t)tid % WM_COUNT(states->likely)];
	const struct wm_latest_instance *latest =
		*likely < states->latest.count && states->latest.items[*likely].key == tid
			? &states->latest.items[*likely]
			: wm_table_get(&states->latest, &tid);

	if (!latest)
		return NULL;
	*likely = wm_table_id(&states->latest, latest);
	return &states->instances.items[latest->instance];
}

static struct wm_thread_instance *add_instance(struct wm_states *states,
					       const struct wm_thread *thread, uint64_t born)
{
	const struct wm_thread_instance *earlier = find_instance(states, thread->key);
	struct wm_thread_instance instance = {
		thread->pid,  thread->key,
		thread->name, thread->cgroup,
		born,         earlier ? wm_table_id(&states->instances, earlier) : WM_NONE,
		-1,           WM_NONE
	};
	struct wm_latest_instance *latest = wm_vec_push(&states->instances, instance)
						    ? wm_table_put(&states->latest, &thread->key)
						    : NULL;

	if (!latest)
		return NULL;
	latest->instance = (uint32_t)states->instances.count - 1;
	return wm_vec_last(&states->instances);
}

static struct wm_thread_instance *instance_of(struct wm_states *states,
					      const struct wm_thread *thread)
{
	struct wm_thread_instance *instance = find_instance(states, thread->key);

	if (!instance)
		return add_instance(states, thread, 0);
	instance->name = thread->name;
	instance->cgroup = thread->cgroup;
	return instance;
}

uint32_t wm_states_instance(struct wm_states *states, const struct wm_thread *thread)
{
	const struct wm_thread_instance *instance = instance_of(states, thread);

	return instance ? wm_table_id(&states->instances, instance) : WM_NONE;
}

uint32_t wm_states_instance_at(const struct wm_states *states, int32_t tid, uint64_t time)
{
	const struct wm_latest_instance *latest = wm_table_get(&states->latest, &tid);
	const struct wm_thread_instance *lives = states->instances.items;
	uint32_t instance = latest ? latest->instance : WM_NONE;

	while (instance != WM_NONE && lives[instance].born > time &&
	       lives[instance].earlier != WM_NONE)
		instance = lives[instance].earlier;
	return instance;
}

/* What the thread is doing, unless lost records may have changed that. */
static enum wm_state state_of(const struct wm_states *states,
			      const struct wm_thread_instance *instance)
{
	return instance->losses == states->losses ? instance->now.state : WM_STATE_UNKNOWN;
}

/* stack is that of the wait as the thread came back from it, or 0. */
static int release(struct wm_states *states, struct wm_thread_instance *instance, uint32_t stack,
		   uint64_t weight)
{
	struct wm_stretch *held = instance->held;
	size_t count = instance->held_count;
	bool is_short = count && instance->now.state == WM_STATE_RUNNING &&
			held[count - 1].end - held[0].begin < WM_LONG_WAIT;
	int rc = 0;

	instance->held_count = 0;
	for (struct wm_stretch *part = held; part < held + count && rc == 0; part++) {
		part->stack = stack ?: part->stack;
		part->others = (uint16_t)(weight ? weight - 1 : 0);
		part->left_out = !part->stack && is_short;
		rc = states->sink(states->context, wm_table_id(&states->instances, instance), part);
	}
	return rc;
}

/* Hands on the thread's stretch and begins the next. expected: its end agrees with its state. */
WM_INLINE int change(struct wm_states *states, struct wm_thread_instance *instance, bool expected,
		     struct wm_stretch next)
{
	struct wm_stretch ended = instance->now;

	if (!expected || state_of(states, instance) == WM_STATE_UNKNOWN)
		ended = (struct wm_stretch){ ended.begin, .waker.thread = WM_NO_WAKER };
	ended.end = next.begin = WM_MAX(next.begin, ended.begin);
	next.waker.thread = WM_NO_WAKER;

	bool holds = states->detail & WM_DETAIL_WEIGHTS && wm_stretch_is_wait(&ended) &&
		     next.state && !instance->newborn &&
		     instance->held_count < WM_COUNT(instance->held);
	int rc = holds || !instance->held_count ? 0 : release(states, instance, 0, 0);

	instance->now = next;
	instance->losses = states->losses;
	instance->newborn = false;
	if (rc < 0 || !ended.begin || ended.end == ended.begin)
		return rc;
	if (holds) {
		instance->held[instance->held_count++] = ended;
		return 0;
	}
	return states->sink(states->context, wm_table_id(&states->instances, instance), &ended);
}

/* Whether switches will tell what becomes of the thread. Idle threads all share tid 0. */
static bool is_followed(const struct wm_states *states, const struct wm_thread_instance *instance)
{
	return states->has_switches && !states->paused && !instance->exited && instance->tid > 0;
}

static int see_running(struct wm_states *states, struct wm_thread_instance *instance, uint64_t time)
{
	if (!is_followed(states, instance) ||
	    (state_of(states, instance) != WM_STATE_UNKNOWN && !instance->newborn))
		return 0;
	return change(states, instance, false,
		      (struct wm_stretch){ time, .state = WM_STATE_RUNNING });
}

int wm_states_sampled(struct wm_states *states, const struct wm_thread *thread, uint64_t time)
{
	struct wm_thread_instance *instance = instance_of(states, thread);

	states->last_time = WM_MAX(states->last_time, time);
	return instance ? see_running(states, instance, time) : -ENOMEM;
}

static int take_switch(struct wm_states *states, struct wm_thread_instance *instance,
		       const struct wm_record *record)
{
	struct wm_stretch next = { record->sample.time, .state = WM_STATE_RUNNING };
	bool leaves = record->header.misc & WM_MISC_SWITCH_OUT;

	states->has_switches = true;
	if (!is_followed(states, instance))
		return 0;
	if (leaves) {
		next.preempted = record->header.misc & WM_MISC_SWITCH_OUT_PREEMPT;
		next.state = next.preempted ? WM_STATE_RUNNABLE : WM_STATE_BLOCKED;
		next.object = instance->next_object;
		instance->next_object = 0;
		next.stack = instance->losses == states->losses ? instance->next_stack : 0;
	} else {
		/* No wake-up has come since it left, so the one just before was for this wait. */
		if (instance->now.state == WM_STATE_BLOCKED && instance->woken_early &&
		    instance->now.begin - instance->woken_early < EARLY_WAKE)
			instance->now.state = WM_STATE_RUNNABLE;
		instance->next_stack = 0;
		instance->woken_early = 0;
	}

	int rc = change(states, instance, leaves != wm_stretch_is_wait(&instance->now), next);

	instance->cpu = record->sample.cpu;
	return rc;
}

int wm_states_switch(struct wm_states *states, const struct wm_thread *thread,
		     const struct wm_record *record)
{
	struct wm_thread_instance *instance = instance_of(states, thread);

	states->last_time = WM_MAX(states->last_time, record->sample.time);
	return instance ? take_switch(states, instance, record) : -ENOMEM;
}

static int end_instance(struct wm_states *states, struct wm_thread_instance *instance,
			uint64_t time, bool expected)
{
	int rc = change(states, instance, expected, (struct wm_stretch){ time });

	instance->now.begin = 0;
	instance->exited = true;
	instance->ended = instance->ended ?: time;
	return rc;
}

static int take_fork(struct wm_states *states, const struct wm_thread *child, int32_t parent_tid,
		     uint64_t time)
{
	uint32_t parent = wm_states_instance_at(states, parent_tid, time);
	struct wm_thread_instance *instance = find_instance(states, child->key);
	int rc = instance ? end_instance(states, instance, time, false) : 0;

	instance = rc == 0 ? add_instance(states, child, time) : NULL;
	if (!instance)
		return rc ?: -ENOMEM;
	instance->parent = parent;
	if (parent != WM_NONE && instance->tid == instance->pid)
		instance->arguments = wm_states_arguments(states, parent);
	if (!is_followed(states, instance))
		return 0;
	rc = change(states, instance, true,
		    (struct wm_stretch){ time, .state = WM_STATE_RUNNABLE });
	instance->newborn = true;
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
		return record->header.misc & WM_MISC_FORK_EXEC
			       ? 0
			       : take_fork(states, thread, record->task.ptid, time);

	struct wm_thread_instance *instance = instance_of(states, thread);

	if (!instance)
		return -ENOMEM;
	if (record->header.type == WM_RECORD_EXIT)
		return end_instance(states, instance, time,
				    instance->now.state == WM_STATE_RUNNING);
	if (record->header.type != WM_RECORD_COMM)
		return take_switch(states, instance, record);
	if (!(record->header.misc & WM_MISC_COMM_EXEC))
		return 0;
	/* A thread that execs takes over the tid of its leader, which has exited. */
	instance->exited = false;
	instance->ended = 0;
	instance->arguments = NULL;
	if (!states->command_began && !instance->born && !instance->now.begin) {
		states->command = wm_table_id(&states->instances, instance);
		states->command_began = time;
	}
	return see_running(states, instance, time);
}

static int wake(struct wm_states *states, uint64_t tid, uint64_t time, struct wm_waker waker,
		uint64_t weight)
{
	struct wm_thread_instance *instance = find_instance(states, (int32_t)tid);

	states->has_wakers = true;
	if (!instance || !is_followed(states, instance))
		return 0;
	if (instance->now.state == WM_STATE_RUNNING &&
	    waker.thread != wm_table_id(&states->instances, instance))
		instance->woken_early = time;
	if (state_of(states, instance) != WM_STATE_BLOCKED)
		return 0;
	instance->now.waker = waker;
	instance->now.waker_is_holder = false;
	instance->now.waker_others = (uint16_t)(weight ? weight - 1 : 0);
	return change(states, instance, true,
		      (struct wm_stretch){ time, .stack = instance->now.stack,
					   .state = WM_STATE_RUNNABLE });
}

uint32_t wm_states_outsider(struct wm_states *states, int32_t pid, const char *name)
{
	struct wm_outsider_key key = { pid };

	snprintf(key.name, sizeof(key.name), "%s", name);

	const struct wm_outsider *outsider = wm_table_put(&states->outsiders, &key);

	return outsider ? WM_OUTSIDER + wm_table_id(&states->outsiders, outsider) : WM_NO_WAKER;
}

static int wake_from_outside(struct wm_states *states, uint64_t time, struct wm_wait_note note)
{
	struct wm_waker waker = { wm_states_outsider(states, (int32_t)note.extra, note.name) };

	return waker.thread == WM_NO_WAKER ? -ENOMEM : wake(states, note.value, time, waker, 0);
}

/* A look from outside finds a thread that is blocked already. */
static int take_object(struct wm_states *states, struct wm_thread_instance *instance,
		       struct wm_wait_note note)
{
	struct wm_wait_object_key key = { note.value, instance->pid, (uint32_t)note.extra };
	const struct wm_wait_object *object = wm_table_put(&states->objects, &key);

	if (!object)
		return -ENOMEM;
	*(instance->now.state == WM_STATE_BLOCKED ? &instance->now.object
						  : &instance->next_object) =
		wm_table_id(&states->objects, object) + 1;
	return 0;
}

static int name_object(struct wm_states *states, const struct wm_thread_instance *instance,
		       struct wm_wait_note note)
{
	struct wm_wait_object *object = wm_table_put(
		&states->objects,
		&(struct wm_wait_object_key){ note.value, instance->pid, WM_ON_FUTEX });

	if (!object || !(object->name = wm_strings_intern(&states->strings, note.name)))
		return -ENOMEM;
	object->offset = note.extra;
	return 0;
}

/* It stands in for the waker, unless a wake-up comes. */
static void take_holder(struct wm_states *states, struct wm_thread_instance *instance, uint64_t tid)
{
	const struct wm_thread_instance *holder = find_instance(states, (int32_t)tid);

	if (instance->now.state != WM_STATE_BLOCKED || !holder || holder == instance ||
	    holder->pid != instance->pid)
		return;
	instance->now.waker = (struct wm_waker){ wm_table_id(&states->instances, holder) };
	instance->now.waker_is_holder = true;
}

static int see_blocked(struct wm_states *states, struct wm_thread_instance *instance, uint64_t time,
		       uint32_t stack)
{
	if (!is_followed(states, instance))
		return 0;
	if (state_of(states, instance) == WM_STATE_UNKNOWN)
		return change(
			states, instance, false,
			(struct wm_stretch){ time, .stack = stack, .state = WM_STATE_BLOCKED });
	if (instance->now.state == WM_STATE_BLOCKED && !instance->now.stack)
		instance->now.stack = stack;
	return 0;
}

static int stop_following(struct wm_states *states, uint64_t time)
{
	int rc = 0;

	wm_vec_each(instance, &states->instances) {
		instance->now.unfinished = true;
		instance->next_stack = 0;
		if (rc == 0 && instance->now.begin)
			rc = change(states, instance, !instance->newborn,
				    (struct wm_stretch){ time });
	}
	return rc;
}

static int take_detail(struct wm_states *states, uint64_t time, unsigned detail)
{
	bool pauses = !states->paused && !(detail & WM_DETAIL_SWITCHES);

	states->had_clock_of_cpus |= (detail & WM_DETAIL_CLOCK_OF_CPUS) != 0;
	detail &= ~(unsigned)WM_DETAIL_CLOCK_OF_CPUS;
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
	if (note.kind == WM_WAIT_RING_FULL)
		return 0;
	if (note.kind == WM_WAIT_WOKEN_BY_INTERRUPT)
		return wake(states, note.value, time,
			    (struct wm_waker){ WM_INTERRUPT + (note.extra < WM_INTERRUPTS
								       ? (uint32_t)note.extra
								       : 0) },
			    0);
	if (note.kind == WM_WAIT_WOKEN_BY_OUTSIDER)
		return wake_from_outside(states, time, note);

	struct wm_thread_instance *instance = instance_of(states, thread);

	if (!instance)
		return -ENOMEM;
	switch (note.kind) {
	case WM_WAIT_STACK_AT_SWITCH:
		instance->next_stack = stack;
		return see_running(states, instance, time);
	case WM_WAIT_STACK_WHILE_BLOCKED:
		return see_blocked(states, instance, time, stack);
	case WM_WAIT_WOKEN_BY_THREAD:
		return wake(states, note.value, time,
			    (struct wm_waker){ wm_table_id(&states->instances, instance), stack },
			    note.extra);
	case WM_WAIT_STACK_AT_RETURN:
		return release(states, instance, stack, note.extra);
	case WM_WAIT_ON:
		return take_object(states, instance, note);
	case WM_WAIT_NAMES_FUTEX:
		return name_object(states, instance, note);
	case WM_WAIT_HELD_BY:
		take_holder(states, instance, note.value);
		return 0;
	case WM_WAIT_THROTTLED:
		instance->now.throttled = true;
		return 0;
	default:
		return 0;
	}
}

int wm_states_take_arguments(struct wm_states *states, const struct wm_thread *thread,
			     const char *arguments)
{
	struct wm_thread_instance *instance = instance_of(states, thread);

	return instance && (instance->arguments = wm_strings_intern(&states->strings, arguments))
		       ? 0
		       : -ENOMEM;
}

const char *wm_states_arguments(const struct wm_states *states, uint32_t thread)
{
	const struct wm_thread_instance *instance = &states->instances.items[thread];
	uint32_t first = instance->tid == instance->pid
				 ? thread
				 : wm_states_instance_at(states, instance->pid, instance->born);

	return first == WM_NONE ? NULL : states->instances.items[first].arguments;
}

int wm_states_finish(struct wm_states *states)
{
	return stop_following(states, states->last_time);
}
