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

static void forget(struct wm_open_waits *waits, struct wm_sleeper *thread)
{
	wm_vec_free(&thread->chain);
	wm_table_remove(&waits->threads, thread);
}

static void forget_all(struct wm_open_waits *waits)
{
	while (waits->threads.count)
		forget(waits, wm_vec_last(&waits->threads));
}

void wm_open_waits_free(struct wm_open_waits *waits)
{
	forget_all(waits);
	wm_table_free(&waits->threads);
	wm_out_free(&waits->payload);
}

static void take_detail(struct wm_open_waits *waits, uint64_t detail)
{
	waits->detail = detail;
	if (!waits->first_detail)
		waits->first_detail = detail;
	if (!(detail & WM_DETAIL_SWITCHES))
		forget_all(waits);
}

static int take_stack(struct wm_open_waits *waits, const struct wm_record *record, bool is_blocked)
{
	struct wm_sleeper *thread = wm_table_put(&waits->threads, &record->sample.tid);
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

int wm_open_waits_note(struct wm_open_waits *waits, const struct wm_record *record,
		       struct wm_wait_note note)
{
	if (note.kind == WM_WAIT_DETAIL) {
		take_detail(waits, note.value);
		return 0;
	}
	if (!(waits->detail & WM_DETAIL_SWITCHES))
		return 0;
	if (note.kind == WM_WAIT_STACK_AT_SWITCH || note.kind == WM_WAIT_STACK_WHILE_BLOCKED)
		return take_stack(waits, record, note.kind == WM_WAIT_STACK_WHILE_BLOCKED);

	struct wm_sleeper *woken = wm_table_get(&waits->threads, &(int32_t){ (int32_t)note.value });

	if (woken && wm_wait_note_is_wake(&note))
		woken->state = AWAKE;
	return 0;
}

int wm_open_waits_follow(struct wm_open_waits *waits, const struct wm_record *record)
{
	bool leaves = record->header.misc & WM_MISC_SWITCH_OUT;

	if (record->header.type == WM_RECORD_LOST)
		forget_all(waits);
	if (!wm_is_switch(record->header) || record->sample.tid <= 0 ||
	    !(waits->detail & WM_DETAIL_SWITCHES))
		return 0;

	struct wm_sleeper *thread = wm_table_put(&waits->threads, &record->sample.tid);

	if (!thread)
		return -ENOMEM;
	thread->state =
		leaves && !(record->header.misc & WM_MISC_SWITCH_OUT_PREEMPT) ? BLOCKED : AWAKE;
	if (!leaves)
		thread->chain.count = thread->ip = 0;
	return 0;
}

static int tell(struct wm_open_waits *waits, struct wm_record *record, struct wm_wait_note note,
		struct wm_record_sink sink)
{
	record->sample.raw = wm_wait_note_encode(note, &waits->payload);
	return waits->payload.error ?: sink.take(sink.context, record);
}

static int tell_detail(struct wm_open_waits *waits, uint64_t detail, uint64_t time,
		       struct wm_record_sink sink)
{
	struct wm_record record = wm_synthesize(WM_RECORD_SAMPLE, WM_MODE_USER, -1, -1, time);

	return waits->first_detail
		       ? tell(waits, &record, (struct wm_wait_note){ WM_WAIT_DETAIL, detail }, sink)
		       : 0;
}

static int tell_blocked(struct wm_open_waits *waits, const struct wm_sleeper *thread, int32_t pid,
			uint64_t time, struct wm_record_sink sink)
{
	struct wm_record record =
		wm_synthesize(WM_RECORD_SAMPLE, thread->misc, pid, thread->key, time);

	record.sample.ip = thread->ip;
	record.sample.callchain = (struct wm_words){ thread->chain.items, thread->chain.count };
	return tell(waits, &record, (struct wm_wait_note){ WM_WAIT_STACK_WHILE_BLOCKED }, sink);
}

int wm_open_waits_begin(struct wm_open_waits *waits, const struct wm_machine *machine,
			uint64_t time, struct wm_record_sink sink)
{
	int rc = tell_detail(waits, waits->first_detail, time, sink)
			 ?: tell_detail(waits, waits->detail, time, sink);

	for (size_t i = waits->threads.count; rc == 0 && i-- > 0;) {
		struct wm_sleeper *thread = &waits->threads.items[i];
		const struct wm_thread *known = wm_table_get(&machine->threads, &thread->key);

		if (!known || known->exited)
			forget(waits, thread);
		else if (thread->state == BLOCKED)
			rc = tell_blocked(waits, thread, known->pid, time, sink);
	}
	return rc;
}

int wm_open_waits_end(struct wm_open_waits *waits, uint64_t time, struct wm_record_sink sink)
{
	return tell_detail(waits, waits->detail, time, sink);
}
