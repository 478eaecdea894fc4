#include "record/convert/converter.h"

#include "base/os/clock.h"
#include "perfdata/payload/unsampled.h"
#include "record/bpf/wait_stacks.h"
#include "record/convert/description.h"
#include "record/convert/locate.h"
#include "record/convert/prologue.h"
#include "record/signposts/signpost_source.h"
#include "record/target/host.h"

static int note(struct wm_converter *converter, const char *name, struct wm_build_id id,
		enum wm_cpu_mode mode)
{
	struct wm_file_note file = { name, id, mode };

	if (!id.size)
		return 0;
	wm_file_note_encode(&file, &converter->records);
	return wm_dsos_note(&converter->tracker.machine.dsos, &file);
}

static int describe_kernel(struct wm_converter *converter)
{
	struct wm_object *vdso;
	bool sees_kernel = false;
	int rc = wm_binaries_own_vdso(&converter->tracker.symbolizer.binaries, &vdso);

	if (rc == 0 && vdso)
		rc = note(converter, "[vdso]", *wm_object_build_id(vdso), WM_MODE_USER);
	wm_vec_each(event, &converter->context->events.events)
		sees_kernel |=
			event->attr.sample_period && !(event->attr.flags & WM_ATTR_EXCLUDE_KERNEL);
	if (rc < 0 || !sees_kernel)
		return rc;
	rc = note(converter, wm_machine_dso(&converter->tracker.machine, WM_KERNEL_DSO)->key.name,
		  wm_kernel_build_id(), WM_MODE_KERNEL);
	return rc < 0 ? rc : wm_host_kernel_mappings(wm_converter_sink(converter));
}

static int take_op(void *state, struct wm_pending_record *pending);
static int put_heap(void *state, struct wm_record *record);
static bool has_segments(const struct wm_converter *converter);

int wm_converter_begin(struct wm_converter *converter, const struct wm_record_context *context,
		       struct wm_waits *waits, struct wm_activity *activity)
{
	struct wm_origin origin = { &converter->header, .live = true,
				    .owner = context->target->user };
	int rc;

	*converter = (struct wm_converter){
		.context = context,
		.payload_event = wm_context_find(context, WM_ROLE_PAYLOADS),
		.waits = waits,
		.activity = activity,
		.mapped_files = { &converter->tracker, &converter->records },
		.records = WM_OUT_MEMORY,
		.sites = WM_OUT_MEMORY,
		.open_waits.payload = WM_OUT_MEMORY,
		.batch.payload = WM_OUT_MEMORY,
		.payload = WM_OUT_MEMORY,
	};
	converter->heap = (struct wm_heap_queue){ { put_heap, converter },
						  has_segments(converter),
						  WM_OUT_MEMORY };
	activity->machine = &converter->tracker.machine;
	activity->write = take_op;
	activity->context = converter;
	if ((rc = wm_describe_events(&converter->header, context)) < 0 ||
	    (rc = wm_host_describe(&converter->header, context->options->own_argv)) < 0 ||
	    (rc = wm_tracker_init(&converter->tracker, &origin, &context->options->lookup)) < 0)
		return rc;
	return describe_kernel(converter);
}

void wm_converter_free(struct wm_converter *converter)
{
	wm_unwind_pool_free(wm_take(converter->unwind_pool));
	wm_vms_free(&converter->vms);
	wm_tracker_free(&converter->tracker);
	wm_mapped_files_free(&converter->mapped_files);
	wm_header_free(&converter->header);
	wm_out_free(&converter->records);
	wm_out_free(&converter->sites);
	wm_open_waits_free(&converter->open_waits);
	wm_table_free(&converter->busy_watch.threads);
	wm_futex_names_free(&converter->futex_names);
	wm_switch_merge_free(&converter->switches);
	wm_heap_queue_free(&converter->heap);
	wm_out_free(&converter->batch.payload);
	wm_out_free(&converter->payload);
}

int wm_converter_refresh(struct wm_converter *converter)
{
	int rc = wm_runtimes_refresh(&converter->tracker.symbolizer.runtimes, wm_record_time());

	if (rc > 0)
		converter->tracker.locations.next_replacement = 0;
	return rc < 0 ? rc : wm_vms_refresh(&converter->vms, converter->latest);
}

static int encode(const struct wm_converter *converter, uint32_t index, struct wm_record *record,
		  struct wm_out *out)
{
	const struct wm_event *event = &converter->header.events.items[index];

	if (record->header.type != WM_RECORD_SAMPLE || !wm_keeps_ids(&event->attr))
		record->sample.id = event->ids.items[0];
	return wm_record_encode(&event->layout, record, out);
}

static int put_loss(struct wm_converter *converter, struct wm_record *record)
{
	converter->counts.lost += record->lost.count;
	record->lost.id = converter->header.events.items[0].ids.items[0];
	return encode(converter, 0, record, &converter->records);
}

static int show(struct wm_converter *converter, uint32_t event, const struct wm_record *record)
{
	const struct wm_observer *observer = &converter->context->options->observer;

	return observer->record
		       ? observer->record(observer->context, &converter->tracker,
					  &converter->header.events.items[event].attr, record)
		       : 0;
}

/* One that is too long is lost only to readers. The activity, which may be our caller, saw it. */
static int put(struct wm_converter *converter, uint32_t event, struct wm_record *record)
{
	int rc = encode(converter, event, record, &converter->records);

	if (rc == 0) {
		wm_header_cover(&converter->header, event, record);
		rc = show(converter, event, record);
	}
	if (rc != -E2BIG)
		return rc;

	struct wm_record loss = wm_synthesize(WM_RECORD_LOST, 0, -1, -1, converter->latest);

	loss.lost.count = 1;
	return put_loss(converter, &loss);
}

static const struct wm_attr *attr_of(const struct wm_converter *converter,
				     const struct wm_pending_record *pending)
{
	return &converter->context->events.events.items[pending->event].attr;
}

static int unwind(struct wm_converter *converter, const struct wm_view *view,
		  struct wm_pending_record *pending)
{
	const struct wm_attr *attr = attr_of(converter, pending);
	const struct wm_sample *sample = &pending->record.sample;
	struct wm_unwound *user = &pending->user;
	int rc = 0;

	if (!wm_has_stack_copies(attr))
		*user = (struct wm_unwound){};
	else if (!pending->unwound)
		rc = wm_vms_unwind(&converter->vms, view, attr, &pending->record, user);
	/* Only the kernel's own copies have a size in their attr. */
	if (rc == 0 && user->copy_short && attr->sample_stack_user)
		wm_stack_pages_fill(&converter->stack_pages, sample->tid,
				    user->sp + sample->stack_used,
				    user->sp + attr->sample_stack_user);
	return rc;
}

static int follow_stack(struct wm_converter *converter, struct wm_pending_record *pending)
{
	struct wm_tracker *tracker = &converter->tracker;
	const struct wm_attr *attr = attr_of(converter, pending);
	const struct wm_sample *sample = &pending->record.sample;
	const struct wm_thread *thread =
		wm_machine_thread(&tracker->machine, sample->pid, sample->tid);

	if (!thread)
		return -ENOMEM;

	struct wm_view view = wm_locations_view(&tracker->locations, thread->process, sample->time);
	int rc = unwind(converter, &view, pending);

	if (rc == 0 && pending->event == converter->payload_event)
		wm_signpost_trim_chain(&pending->record);
	/* Such a stack is located if an operation or an allocation uses it. */
	if (wm_context_role(converter->context, pending->event) == WM_ROLE_STACKS_OF_FACTS ||
	    (pending->event == converter->payload_event &&
	     wm_is_readable_heap(wm_payload_of(sample->raw))))
		return rc;
	return rc ?: wm_locate_sample(tracker, &view, attr, &pending->record);
}

static uint64_t cpu_time_of(const struct wm_attr *attr, const struct wm_sample *sample)
{
	bool by_frequency = attr->flags & WM_ATTR_FREQ;

	if (wm_attr_is_clock(attr))
		return by_frequency ? sample->period : attr->sample_period;
	return by_frequency && wm_attr_is_cycles(attr) ? WM_SECOND / attr->sample_freq : 0;
}

static int take_sample(struct wm_converter *converter, struct wm_pending_record *pending)
{
	struct wm_record_counts *counts = &converter->counts;
	const struct wm_event_plan *plans = converter->context->plans.items;
	const struct wm_unwound *user = &pending->user;
	int rc = follow_stack(converter, pending);

	if (rc < 0)
		return rc;
	counts->samples += !wm_ip_is_unsampled(pending->record.sample.ip);
	if (plans[pending->event].spec.whole == plans[0].spec.whole &&
	    (pending->event == 0 || wm_event_is_half(&plans[0].spec)))
		counts->covered +=
			cpu_time_of(attr_of(converter, pending), &pending->record.sample);
	counts->user_stacks += user->count > 0;
	counts->whole_stacks += user->count && user->end == WM_UNWIND_ROOT;
	counts->long_stacks += (user->copy_short ? pending->record.sample.stack_used
						 : user->depth) >= WM_SHORT_COPY;
	counts->deep_stacks += user->count && user->end == WM_UNWIND_STACK_ENDED;
	counts->switched_stacks += user->count && user->end == WM_UNWIND_OTHER_STACK;
	return put(converter, pending->event, &pending->record);
}

static int take_op(void *state, struct wm_pending_record *pending)
{
	return follow_stack(state, pending) ?: put(state, pending->event, &pending->record);
}

static bool has_segments(const struct wm_converter *converter)
{
	return converter->context->options->output.flight ||
	       converter->context->options->output.rotate;
}

static int follow_wait(struct wm_converter *converter, const struct wm_record *record)
{
	struct wm_wait_note note;

	return has_segments(converter) &&
			       wm_wait_note_decode(wm_payload_of(record->sample.raw), &note)
		       ? wm_busy_watch_note(&converter->busy_watch, record, note)
				 ?: wm_open_waits_note(&converter->open_waits, record, note)
		       : 0;
}

static int follow_threads(struct wm_converter *converter, const struct wm_record *record)
{
	return wm_open_waits_follow(&converter->open_waits, record)
		       ?: wm_busy_watch_follow(&converter->busy_watch, record);
}

static int put_batch(struct wm_converter *converter)
{
	struct wm_record record;

	if (!wm_switch_writer_end(&converter->batch, &record))
		return 0;
	return converter->batch.payload.error ?: put(converter, converter->payload_event, &record);
}

/* Adds to the batch the name of the futex that an item's wait is on, if that is new. */
static int name_futex(struct wm_converter *converter, const struct wm_switch *wait)
{
	struct wm_switch item = *wait;
	int rc = wm_futex_names_take(&converter->futex_names, &converter->vms, wait->pid,
				     &wait->note, &item.note);

	if (rc > 0)
		wm_switch_writer_add(&converter->batch, &item);
	return WM_MIN(rc, 0);
}

static int take_note(struct wm_converter *converter, const struct wm_record *record)
{
	const struct wm_sample *sample = &record->sample;
	struct wm_switch item = { WM_SWITCH_NOTE, sample->pid, sample->tid, 0, sample->time };

	if (!wm_wait_note_decode(wm_payload_of(sample->raw), &item.note))
		return 0;
	return follow_wait(converter, record) ?: name_futex(converter, &item) ?: put_batch(converter);
}

/* Signposts and notes of detail, which count as no samples. */
static int take_payload(struct wm_converter *converter, struct wm_pending_record *pending)
{
	struct wm_record *record = &pending->record;
	enum wm_payload_kind kind = wm_payload_of(record->sample.raw).kind;
	bool has_stack = record->sample.regs_user.abi != WM_REGS_NONE &&
			 wm_machine_process(&converter->tracker.machine, record->sample.pid);
	int rc = 0;

	if (kind == WM_PAYLOAD_WAIT)
		rc = take_note(converter, record);
	else if (kind == WM_PAYLOAD_SITES)
		rc = encode(converter, converter->payload_event, record, &converter->sites);
	else if (has_stack)
		rc = follow_stack(converter, pending);
	if (rc == 0 && kind == WM_PAYLOAD_HEAP)
		return wm_heap_queue_take(&converter->heap, record);
	return rc < 0 ? rc : put(converter, converter->payload_event, record);
}

/*
 * The payload event's chains have no depth limit, so one that met the kernel's must say that it is
 * cut.
 */
static int mark_if_cut(wm_u64_vec *chain, struct wm_record *record)
{
	struct wm_words *words = &record->sample.callchain;
	struct wm_chain parsed;

	wm_chain_parse(*words, wm_record_mode(record), 0, &parsed);
	if (!parsed.cut)
		return 0;
	chain->count = 0;
	if (!wm_vec_append(chain, words->items, words->count) || !wm_vec_push(chain, 0))
		return -ENOMEM;
	*words = (struct wm_words){ chain->items, chain->count };
	return 0;
}

static int take_wait(struct wm_converter *converter, struct wm_pending_record *pending)
{
	enum wm_role role = wm_context_role(converter->context, pending->event);
	struct wm_record *record = &pending->record;
	struct wm_wait_note note;
	int kept = wm_waits_note_of(converter->waits, role, &record->sample,
				    &converter->tracker.machine, &note);
	bool is_stackless = role == WM_ROLE_STACKS_WHILE_BLOCKED &&
			    record->sample.regs_user.abi == WM_REGS_NONE;
	int rc = 0;

	if (kept <= 0)
		return kept;
	if (converter->context->bpf && role == WM_ROLE_STACKS_AT_SWITCH &&
	    (rc = wm_wait_stack_trim(&converter->tracker.symbolizer, &record->sample)) < 0)
		return rc;
	if (note.kind == WM_WAIT_WOKEN_BY_INTERRUPT || is_stackless)
		record->sample.callchain.count = record->sample.ip = 0;
	else if ((rc = follow_stack(converter, pending)) == 0 &&
		 !wm_has_stack_copies(attr_of(converter, pending)))
		rc = mark_if_cut(&converter->tracker.maker.chain, record);
	record->sample.raw = wm_wait_note_encode(note, &converter->payload);
	return rc ?: follow_wait(converter, record) ?: put(converter, converter->payload_event, record);
}

static int take_stack_of_facts(struct wm_converter *converter, struct wm_pending_record *pending)
{
	int rc = follow_stack(converter, pending);

	if (rc == 0 && !wm_has_stack_copies(attr_of(converter, pending)))
		rc = mark_if_cut(&converter->tracker.maker.chain, &pending->record);
	return rc ?: wm_activity_take(converter->activity, pending);
}

/* A decoder needs to know which event these are from. */
static bool is_about_trace(uint32_t type)
{
	return type == WM_RECORD_AUX || type == WM_RECORD_ITRACE_START ||
	       type == WM_RECORD_AUX_OUTPUT_HW_ID;
}

static int take_other(struct wm_converter *converter, uint32_t event, struct wm_record *record)
{
	uint32_t type = record->header.type;
	int rc = wm_activity_follow(converter->activity, record)
			 ?: follow_threads(converter, record);

	if (rc == 0)
		rc = type == WM_RECORD_MMAP2
			     ? wm_mapped_files_mapping(&converter->mapped_files, record)
			     : wm_machine_apply(&converter->tracker.machine, record);
	if (rc == 0)
		rc = wm_vms_follow(&converter->vms, record);

	if (type == WM_RECORD_LOST || type == WM_RECORD_LOST_SAMPLES)
		return rc ?: put_loss(converter, record);
	if (type == WM_RECORD_MMAP2)
		converter->latest_mapping = record->sample.time;
	converter->counts.throttled += type == WM_RECORD_THROTTLE;
	converter->counts.exits += type == WM_RECORD_EXIT;
	converter->counts.tasks +=
		type == WM_RECORD_FORK && !(record->header.misc & WM_MISC_FORK_EXEC);
	return rc < 0 ? rc : put(converter, is_about_trace(type) ? event : 0, record);
}

/* A record that came too late to be ordered is moved up, so that readers see what we saw. */
static void keep_in_order(struct wm_converter *converter, struct wm_record *record)
{
	converter->latest = record->sample.time = WM_MAX(converter->latest, record->sample.time);
}

/* Whether a stack comes so late that it would get the names of the next program or plugin. */
static bool is_outdated(const struct wm_converter *converter, const struct wm_sample *sample)
{
	const struct wm_machine *machine = &converter->tracker.machine;
	const struct wm_process *process = wm_machine_process(machine, sample->pid);

	return process &&
	       (process->born > sample->time ||
		(converter->latest_mapping > sample->time &&
		 wm_machine_has_remapped(machine, process, sample->callchain, sample->time)));
}

static int put_heap(void *state, struct wm_record *record)
{
	struct wm_converter *converter = state;

	if (is_outdated(converter, &record->sample))
		record->sample.callchain.count = record->sample.ip = 0;
	keep_in_order(converter, record);
	return wm_locate_sample_again(&converter->tracker, record)
		       ?: put(converter, converter->payload_event, record);
}

static int take_facts(struct wm_converter *converter, struct wm_pending_record *pending)
{
	return wm_activity_take(converter->activity, pending);
}

/* For those who follow the records one by one. */
static int follow_switch(struct wm_converter *converter, const struct wm_switch *item)
{
	struct wm_record record;

	wm_switch_expand(item, &record, &converter->payload);
	if (item->kind == WM_SWITCH_NOTE)
		return follow_wait(converter, &record)
			       ?: show(converter, converter->payload_event, &record);
	return follow_threads(converter, &record) ?: show(converter, 0, &record);
}

static int put_switches(struct wm_converter *converter, uint64_t time)
{
	bool is_followed = has_segments(converter) || converter->context->options->observer.record;
	const struct wm_switch *next;
	int rc = 0;

	while (rc == 0 && (next = wm_switch_merge_next(&converter->switches, time))) {
		struct wm_switch item = *next;

		converter->latest = item.time = WM_MAX(converter->latest, item.time);
		converter->counts.waits += item.kind == WM_SWITCH_ENTERS;
		wm_switch_writer_add(&converter->batch, &item);
		if (item.kind == WM_SWITCH_NOTE)
			rc = name_futex(converter, &item);
		if (is_followed && rc == 0)
			rc = follow_switch(converter, &item);
		if (rc == 0 && converter->batch.payload.size >= WM_FULL_SWITCH_BATCH)
			rc = put_batch(converter);
	}
	return rc ?: put_batch(converter);
}

int wm_converter_reach(struct wm_converter *converter, uint64_t time)
{
	return put_switches(converter, time) ?: wm_heap_queue_release(&converter->heap, time);
}

/* What becomes of a sample, by the role of its event. Events of other roles take no samples. */
static int (*const sample_takers[WM_ROLES])(struct wm_converter *, struct wm_pending_record *) = {
	[WM_ROLE_SAMPLES] = take_sample,
	[WM_ROLE_PAYLOADS] = take_payload,
	[WM_ROLE_FACTS] = take_facts,
	[WM_ROLE_STACKS_OF_FACTS] = take_stack_of_facts,
	[WM_ROLE_STACKS_AT_SWITCH] = take_wait,
	[WM_ROLE_WAKERS] = take_wait,
	[WM_ROLE_STACKS_WHILE_BLOCKED] = take_wait,
};

int wm_converter_take(struct wm_converter *converter, struct wm_pending_record *pending)
{
	enum wm_role role = wm_context_role(converter->context, pending->event);

	/* A batch takes its place item by item. */
	if (role == WM_ROLE_SWITCHES && pending->record.header.type == WM_RECORD_SAMPLE)
		return wm_switch_merge_add(&converter->switches, &pending->record.sample);

	int rc = converter->switches.heap.count
			 ? put_switches(converter, pending->record.sample.time)
			 : 0;

	if (rc == 0 && wm_heap_queue_is_due(&converter->heap, &pending->record))
		rc = wm_heap_queue_release(&converter->heap, pending->record.sample.time);
	if (rc < 0)
		return rc;
	keep_in_order(converter, &pending->record);
	if (pending->record.header.type != WM_RECORD_SAMPLE)
		return take_other(converter, pending->event, &pending->record);
	return sample_takers[role] ? sample_takers[role](converter, pending) : 0;
}

static int take_synthesized(void *converter, struct wm_record *record)
{
	keep_in_order(converter, record);
	return take_other(converter, 0, record);
}

struct wm_record_sink wm_converter_sink(struct wm_converter *converter)
{
	return (struct wm_record_sink){ take_synthesized, converter };
}

int wm_converter_take_lost(struct wm_converter *converter, uint64_t count)
{
	struct wm_record record = wm_synthesize(WM_RECORD_LOST, 0, -1, -1, 0);

	record.lost.count = count;
	return count ? take_synthesized(converter, &record) : 0;
}

static int put_note(void *state, struct wm_record *record)
{
	struct wm_converter *converter = state;

	return put(converter, converter->payload_event, record);
}

int wm_converter_end_segment(struct wm_converter *converter, uint64_t time)
{
	int rc = wm_converter_reach(converter, time);

	converter->latest = WM_MAX(converter->latest, time);
	return rc
		       ?: wm_open_waits_end(&converter->open_waits, converter->latest,
					    (struct wm_record_sink){ put_note, converter });
}

struct retelling {
	struct wm_converter *converter;
	struct wm_out *out;
};

static int retell(void *state, struct wm_record *record)
{
	struct retelling *retelling = state;

	return encode(retelling->converter, 0, record, retelling->out);
}

static int retell_note(void *state, struct wm_record *record)
{
	struct retelling *retelling = state;
	int rc = wm_locate_sample_again(&retelling->converter->tracker, record);

	wm_header_cover(&retelling->converter->header, retelling->converter->payload_event, record);
	return rc
		       ?: encode(retelling->converter, retelling->converter->payload_event, record,
				 retelling->out);
}

int wm_converter_begin_segment(struct wm_converter *converter, struct wm_out *prologue)
{
	WM_AUTO_OUT struct wm_out records = WM_OUT_MEMORY;
	struct retelling retelling = { converter, &records };
	int rc = wm_describe_machine(&converter->tracker.machine, prologue,
				     (struct wm_record_sink){ retell, &retelling });

	converter->header.start_time = 0;
	wm_futex_names_free(&converter->futex_names);
	wm_out_bytes(&records, converter->sites.data, converter->sites.size);
	if (rc == 0)
		rc = wm_open_waits_begin(&converter->open_waits, &converter->tracker.machine,
					 converter->latest,
					 (struct wm_record_sink){ retell_note, &retelling });
	wm_out_bytes(prologue, records.data, records.size);
	converter->mapped_files.segment++;
	converter->heap.past_segments++;
	return rc ?: records.error ?: prologue->error;
}
