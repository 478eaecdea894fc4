#include "profile/payloads.h"

#include "profile/selection.h"

/* A program may claim any tid, so we create no thread on its word. */
static int take_posted(struct wm_profile *profile, const struct wm_attr *attr, struct wm_item *item)
{
	const struct wm_sample *sample = &item->entry.record.sample;
	struct wm_payload payload = wm_payload_of(sample->raw);
	struct wm_machine *machine = &profile->tracker.machine;
	int rc = 0;

	item->thread = wm_table_get(&machine->threads, &sample->tid);
	if (!item->thread || item->thread->pid != sample->pid)
		item->thread = wm_machine_thread(machine, sample->pid, sample->pid);
	if (!item->thread)
		return -ENOMEM;

	struct wm_emitter_key emitter = { sample->pid, sample->tid, item->thread->name };

	item->stack = WM_EMPTY_STACK;
	if (sample->callchain.count)
		rc = wm_profile_find_stack(profile, attr, item);
	if (rc < 0)
		return rc;
	return payload.kind == WM_PAYLOAD_HEAP
		       ? wm_heap_add(&profile->heap, payload, emitter, item->stack)
		       : wm_signposts_add(&profile->signposts, payload, emitter, item->stack);
}

static int take_arguments(struct wm_profile *profile, const struct wm_sample *sample,
			  struct wm_payload payload)
{
	const char *arguments = wm_cursor_string(&payload.body);

	if (!profile->states.sink || payload.version != WM_ARGUMENTS_VERSION ||
	    payload.body.overrun)
		return 0;

	const struct wm_thread *thread =
		wm_machine_thread(&profile->tracker.machine, sample->pid, sample->pid);

	return thread ? wm_states_take_arguments(&profile->states, thread, arguments) : -ENOMEM;
}

static int take_payload(struct wm_profile *profile, const struct wm_attr *attr,
			struct wm_item *item)
{
	const struct wm_sample *sample = &item->entry.record.sample;
	struct wm_payload payload = wm_payload_of(sample->raw);
	struct wm_wait_note note;

	if (payload.kind == WM_PAYLOAD_HEAP)
		return profile->options.heap ? take_posted(profile, attr, item) : 0;
	if (payload.kind == WM_PAYLOAD_ARGUMENTS)
		return take_arguments(profile, sample, payload);
	if (payload.kind != WM_PAYLOAD_WAIT)
		return profile->signposts.wanted ? take_posted(profile, attr, item) : 0;
	if (!wm_wait_note_decode(payload, &note))
		return 0;
	if (profile->coverage.period &&
	    wm_coverage_note(&profile->coverage, &profile->tracker.machine, sample, note) < 0)
		return -ENOMEM;
	if (!profile->states.sink)
		return 0;
	item->thread = wm_machine_thread(&profile->tracker.machine, sample->pid, sample->tid);
	item->stack = WM_EMPTY_STACK;
	if (!item->thread ||
	    (sample->callchain.count && wm_profile_find_stack(profile, attr, item) < 0))
		return -ENOMEM;
	return wm_states_note(&profile->states, item->thread, sample->time, note, item->stack);
}

static int give_payload_event(struct wm_profile *profile, const struct wm_attr *attr,
			      struct wm_item *item)
{
	const struct wm_sample *sample = &item->entry.record.sample;
	bool tid_is_trusted = wm_payload_of(sample->raw).kind == WM_PAYLOAD_WAIT;

	item->is_sample = item->cut = false;
	item->event = item->entry.event;
	item->stack = WM_EMPTY_STACK;
	item->thread = wm_machine_thread(&profile->tracker.machine, sample->pid,
					 tid_is_trusted ? sample->tid : sample->pid);
	if (!item->thread ||
	    (sample->callchain.count && wm_profile_find_stack(profile, attr, item) < 0))
		return -ENOMEM;
	/* Each item of such a batch has its own time, by which the caller chooses. */
	if (wm_payload_of(sample->raw).kind == WM_PAYLOAD_HEAP)
		return wm_heap_note_stack(&profile->heap, wm_payload_of(sample->raw), item->stack)
			       ?: 1;
	return profile->options.unfiltered_records || wm_profile_takes_record(profile, item);
}

int wm_profile_take_payload(struct wm_profile *profile, const struct wm_attr *attr,
			    struct wm_item *item)
{
	int rc = take_payload(profile, attr, item);

	return rc == 0 && profile->options.payloads ? give_payload_event(profile, attr, item) : rc;
}

static int take_switch(struct wm_profile *profile, const struct wm_switch *item,
		       const struct wm_record *record)
{
	struct wm_machine *machine = &profile->tracker.machine;
	bool is_note = item->kind == WM_SWITCH_NOTE;
	int rc = !profile->coverage.period ? 0
		 : is_note ? wm_coverage_note(&profile->coverage, machine, &record->sample,
					      item->note)
			   : wm_coverage_record(&profile->coverage, machine, record);

	if (rc < 0 || !profile->states.sink)
		return rc;

	const struct wm_thread *thread = wm_machine_thread(machine, item->pid, item->tid);

	if (!thread)
		return -ENOMEM;
	return is_note ? wm_states_note(&profile->states, thread, item->time, item->note,
					WM_EMPTY_STACK)
		       : wm_states_switch(&profile->states, thread, record);
}

int wm_profile_take_switches(struct wm_profile *profile)
{
	struct wm_record record = {};
	const struct wm_switch *item;
	int rc = 0;

	while (rc == 0 && !wm_coverage_has_gap(&profile->coverage) &&
	       (item = wm_reader_next_switch(profile->reader))) {
		wm_switch_fill(item, &record);
		rc = take_switch(profile, item, &record);
	}
	return rc;
}
