#include "record/waits/open_waits.h"

#include <errno.h>

/* As readers will see it (profile/threads/states.h). */
struct wm_sleeper {
	int32_t key; /* tid */
	enum { UNKNOWN, AWAKE, BLOCKED } state;

	/* Of its wait, or of the one that it is about to begin. */
	uint16_t misc;
	uint64_t ip;
	wm_u64_vec chain;
};

static void forget(struct wm_ongoing *ongoing, struct wm_sleeper *thread)
{
	wm_vec_free(&thread->chain);
	wm_table_remove(&ongoing->threads, thread);
}

static void forget_all(struct wm_ongoing *ongoing)
{
	while (ongoing->threads.count)
		forget(ongoing, wm_vec_last(&ongoing->threads));
}

void wm_ongoing_free(struct wm_ongoing *ongoing)
{
	forget_all(ongoing);
	wm_table_free(&ongoing->threads);
	wm_out_free(&ongoing->payload);
}

static void take_detail(struct wm_ongoing *ongoing, uint64_t detail)
{
	ongoing->detail = detail;
	if (!ongoing->first_detail)
		ongoing->first_detail = detail;
	if (!(detail & WM_DETAIL_SWITCHES))
		forget_all(ongoing);
}

static int take_stack(struct wm_ongoing *ongoing, const struct wm_record *record, bool is_blocked)
{
	struct wm_sleeper *thread = wm_table_put(&ongoing->threads, &record->sample.tid);
	struct wm_words chain = record->sample.callchain;

	if (!thread)
		return -ENOMEM;
	if (is_blocked && (thread->state == AWAKE || thread->chain.count))
		return 0;
	thread->state = is_blocked ? BLOCKED : AWAKE;
	thread->misc = record->header.misc;
	thread->ip = record->sample.ip;
	thread->chain.count = 0;
	return wm_vec_append(&thread->chain, chain.items, chain.count) ? 0 : -ENOMEM;
}

int wm_ongoing_note(struct wm_ongoing *ongoing, const struct wm_record *record,
		    struct wm_wait_note note)
{
	if (note.kind == WM_WAIT_DETAIL) {
		take_detail(ongoing, note.value);
		return 0;
	}
	if (!(ongoing->detail & WM_DETAIL_SWITCHES) || note.kind == WM_WAIT_CPU_CLOCK)
		return 0;
	if (note.kind == WM_WAIT_STACK_AT_SWITCH || note.kind == WM_WAIT_STACK_WHILE_BLOCKED)
		return take_stack(ongoing, record, note.kind == WM_WAIT_STACK_WHILE_BLOCKED);

	struct wm_sleeper *woken =
		wm_table_get(&ongoing->threads, &(int32_t){ (int32_t)note.value });

	if (woken)
		woken->state = AWAKE;
	return 0;
}

int wm_ongoing_follow(struct wm_ongoing *ongoing, const struct wm_record *record)
{
	bool leaves = record->header.misc & WM_MISC_SWITCH_OUT;

	if (record->header.type == WM_RECORD_LOST)
		forget_all(ongoing);
	if (!wm_is_switch(record->header) || record->sample.tid <= 0 ||
	    !(ongoing->detail & WM_DETAIL_SWITCHES))
		return 0;

	struct wm_sleeper *thread = wm_table_put(&ongoing->threads, &record->sample.tid);

	if (!thread)
		return -ENOMEM;
	thread->state =
		leaves && !(record->header.misc & WM_MISC_SWITCH_OUT_PREEMPT) ? BLOCKED : AWAKE;
	if (!leaves)
		thread->chain.count = thread->ip = 0;
	return 0;
}

static int tell(struct wm_ongoing *ongoing, struct wm_record *record, struct wm_wait_note note,
		struct wm_record_taker taker)
{
	record->sample.raw = wm_wait_note_encode(note, &ongoing->payload);
	return ongoing->payload.error ?: taker.take(taker.context, record);
}

static int tell_detail(struct wm_ongoing *ongoing, uint64_t detail, uint64_t time,
		       struct wm_record_taker taker)
{
	struct wm_record record = wm_made_up(WM_RECORD_SAMPLE, WM_MODE_USER, -1, -1, time);

	return ongoing->first_detail ? tell(ongoing, &record,
					    (struct wm_wait_note){ WM_WAIT_DETAIL, detail }, taker)
				     : 0;
}

static int tell_blocked(struct wm_ongoing *ongoing, const struct wm_sleeper *thread, int32_t pid,
			uint64_t time, struct wm_record_taker taker)
{
	struct wm_record record =
		wm_made_up(WM_RECORD_SAMPLE, thread->misc, pid, thread->key, time);

	record.sample.ip = thread->ip;
	record.sample.callchain = (struct wm_words){ thread->chain.items, thread->chain.count };
	return tell(ongoing, &record, (struct wm_wait_note){ WM_WAIT_STACK_WHILE_BLOCKED }, taker);
}

int wm_ongoing_begin(struct wm_ongoing *ongoing, const struct wm_machine *machine, uint64_t time,
		     struct wm_record_taker taker)
{
	int rc = tell_detail(ongoing, ongoing->first_detail, time, taker)
			 ?: tell_detail(ongoing, ongoing->detail, time, taker);

	for (size_t i = ongoing->threads.count; rc == 0 && i-- > 0;) {
		struct wm_sleeper *thread = &ongoing->threads.items[i];
		const struct wm_thread *known = wm_table_get(&machine->threads, &thread->key);

		if (!known || known->exited)
			forget(ongoing, thread);
		else if (thread->state == BLOCKED)
			rc = tell_blocked(ongoing, thread, known->pid, time, taker);
	}
	return rc;
}

int wm_ongoing_end(struct wm_ongoing *ongoing, uint64_t time, struct wm_record_taker taker)
{
	return tell_detail(ongoing, ongoing->detail, time, taker);
}
