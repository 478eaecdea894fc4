#include "record/pipeline.h"

#include "base/os/clock.h"
#include "record/target/running.h"
#include "record/waits/cpu_clocks.h"

/* A snapshot goes on for a tenth of the window after its trigger, within these bounds. */
#define SHORTEST_AFTERMATH (100 * WM_MS)
#define LONGEST_AFTERMATH (2 * WM_SECOND)
#define SHORTEST_SNAPSHOT_GAP (1 * WM_SECOND)
/* Of the records that wait for samples which are still in the kernel's rings. */
#define MAX_HELD WM_MIB(32)

/* Lost stacks of waits are counted apart: they take nothing from any total. */
#define COUNTED_LOSSES                                                                           \
	(WM_BIT(WM_ROLE_SAMPLES) | WM_BIT(WM_ROLE_TASKS) | WM_BIT(WM_ROLE_FACTS) |               \
	 WM_BIT(WM_ROLE_SWITCHES) | WM_BIT(WM_ROLE_FAULT_ENTRIES) | WM_BIT(WM_ROLE_FAULT_ENDS) | \
	 WM_BIT(WM_ROLE_CLOCK_OF_THREADS) | WM_BIT(WM_ROLE_SHORT_COPIES) |                       \
	 WM_BIT(WM_ROLE_FAST_CLOCK))

enum { UNWIND_POOL_BATCH = 512 };

int wm_pipeline_open(struct wm_pipeline *pipeline, const struct wm_record_context *context,
		     struct wm_waits *waits, struct wm_activity *activity, struct wm_owner owner,
		     struct wm_error *err)
{
	struct wm_converter *converter = &pipeline->converter;
	size_t threads = wm_threads_wanted(context);
	int rc = wm_converter_begin(converter, context, waits, activity);

	pipeline->context = context;
	pipeline->waits = waits;
	pipeline->triggers.rules = &context->options->output.triggers;
	if (rc == 0 && threads > 1 && wm_call_graph_of(context->options) == WM_CALL_GRAPH_DWARF)
		rc = wm_unwind_pool_start(&converter->tracker, &context->events, threads,
					  &converter->unwind_pool);
	return rc < 0 ? rc
		      : wm_output_open(&pipeline->output, converter, &pipeline->record_queue, owner,
				       err);
}

void wm_pipeline_close(struct wm_pipeline *pipeline)
{
	wm_record_queue_close(&pipeline->record_queue);
	wm_output_close(&pipeline->output);
	wm_converter_free(&pipeline->converter);
	wm_fault_time_free(&pipeline->fault_time);
	wm_fast_clock_free(&pipeline->fast_clock);
	wm_stack_copies_free(&pipeline->stack_copies);
	wm_vec_free(&pipeline->own_work.cpus);
	wm_dedup_free(&pipeline->dedup);
	wm_triggers_free(&pipeline->triggers);
	wm_vec_free(&pipeline->pending_records);
}

static const struct wm_record_options *options_of(const struct wm_pipeline *pipeline)
{
	return pipeline->context->options;
}

static const struct wm_event *event_of(const struct wm_pipeline *pipeline, uint32_t event)
{
	return &pipeline->context->events.events.items[event];
}

static int add_note(struct wm_pipeline *pipeline, int32_t pid, int32_t tid, uint64_t time,
		    struct wm_wait_note note)
{
	WM_AUTO_OUT struct wm_out bytes = WM_OUT_MEMORY;
	int rc = wm_context_encode_note(pipeline->converter.context, pid, tid, time, note, &bytes);

	return rc < 0 ? rc : wm_record_queue_add(&pipeline->record_queue, wm_out_contents(&bytes));
}

static int note_detail(struct wm_pipeline *pipeline, uint64_t detail, uint64_t time)
{
	return add_note(pipeline, -1, -1, time, (struct wm_wait_note){ WM_WAIT_DETAIL, detail });
}

static int note_cpu_clocks(struct wm_pipeline *pipeline, uint64_t time)
{
	const struct wm_machine *machine = &pipeline->converter.tracker.machine;
	struct wm_wait_note note;
	int rc = 0;

	pipeline->cpu_clocks_due = time + wm_cpu_clocks_interval(machine);
	if (pipeline->converter.payload_event == WM_NONE ||
	    (options_of(pipeline)->delay && !pipeline->converter.counts.samples) ||
	    !wm_needs_cpu_clocks(options_of(pipeline), &event_of(pipeline, 0)->attr))
		return 0;
	wm_vec_each(thread, &machine->threads)
		if (rc == 0 && wm_read_cpu_clock(thread, &note))
			rc = add_note(pipeline, thread->pid, thread->key, time, note);
	return rc;
}

int wm_pipeline_note_delay(struct wm_pipeline *pipeline, uint64_t time)
{
	return pipeline->waits->possible ? note_detail(pipeline, 0, time) : 0;
}

int wm_pipeline_note_detail(struct wm_pipeline *pipeline, uint64_t time)
{
	struct wm_waits *waits = pipeline->waits;
	int rc = 0;

	if (!waits->possible)
		return 0;

	bool ticks_on_cpus = (pipeline->context->bpf && pipeline->context->target->cpu_wide) ||
			     wm_other_clock_leaves_cpus_ticking(&pipeline->other_clock);

	/* To readers, a loss is a moment without that detail. */
	if (waits->loss_unnoted)
		rc = note_detail(pipeline, waits->detail & ~(uint64_t)WM_KERNEL_STACKS, time);
	waits->loss_unnoted = false;
	return rc
		       ?: note_detail(pipeline,
				      waits->detail | (ticks_on_cpus ? WM_DETAIL_CLOCK_OF_CPUS : 0),
				      time);
}

void wm_pipeline_request(struct wm_pipeline *pipeline, const char *reason)
{
	struct wm_request *request = &pipeline->request;
	uint64_t now = wm_record_time();

	if (!request->reason)
		*request = (struct wm_request){ reason, now };
	request->due = WM_MAX(now, pipeline->dumped);
}

/* One that comes too soon after the last snapshot is put off, and the window waits for it. */
static void trigger(struct wm_pipeline *pipeline, const struct wm_trigger_rule *rule, uint64_t time)
{
	uint64_t window = options_of(pipeline)->output.flight;
	uint64_t aftermath = WM_MIN(WM_MAX(window / 10, SHORTEST_AFTERMATH), LONGEST_AFTERMATH);
	uint64_t allowed = pipeline->last_served
				   ? pipeline->last_served + WM_MAX(window, SHORTEST_SNAPSHOT_GAP)
				   : 0;

	if (!pipeline->request.reason)
		pipeline->request =
			(struct wm_request){ rule->text, time,
					     WM_MAX(wm_record_time() + aftermath, allowed) };
}

/* As they arrive, since records may then be held back for long. */
static int watch_for_triggers(struct wm_pipeline *pipeline, size_t first)
{
	const wm_queued_vec *queue = &pipeline->record_queue.order.queue;
	struct wm_record record;
	struct wm_firing firing = {};
	int rc = 0;

	if (!pipeline->triggers.rules->count || first == queue->count)
		return 0;
	for (const struct wm_queued *queued = queue->items + first;
	     queued < queue->items + queue->count && rc == 0; queued++)
		if (queued->event == pipeline->converter.payload_event &&
		    wm_record_decode(&event_of(pipeline, queued->event)->layout, queued->data,
				     &record))
			rc = wm_triggers_take(&pipeline->triggers, &record);
	rc = rc ?: wm_triggers_check(&pipeline->triggers, &firing);
	if (firing.rule)
		trigger(pipeline, firing.rule, firing.time);
	return rc;
}

/* Switches of several CPUs must be in order first, so these come later than signposts do. */
static void watch_for_busy_threads(struct wm_pipeline *pipeline)
{
	const struct wm_trigger_rule *rule = wm_triggers_busy_rule(&pipeline->triggers);
	struct wm_busy_watch *watch = &pipeline->converter.busy_watch;

	if (rule && watch->fired)
		trigger(pipeline, rule, watch->fired);
	watch->longest = rule ? rule->longer_than + 1 : 0;
	watch->fired = 0;
}

static int take_waiting(struct wm_pipeline *pipeline)
{
	size_t count = pipeline->pending_records.count;
	int rc = count ? wm_unwind_pool_unwind(pipeline->converter.unwind_pool,
					       pipeline->pending_records.items, count)
		       : 0;

	pipeline->pending_records.count = 0;
	for (size_t i = 0; i < count && rc == 0; i++)
		rc = wm_converter_take(&pipeline->converter, &pipeline->pending_records.items[i]);
	return rc;
}

/* The unwind pool may work ahead only as far as the next record that changes the machine. */
static int hand_on(struct wm_pipeline *pipeline, struct wm_pending_record *pending)
{
	if (pipeline->converter.unwind_pool && (pending->record.header.type == WM_RECORD_SAMPLE ||
						wm_is_switch(pending->record.header))) {
		if (!wm_vec_push(&pipeline->pending_records, *pending))
			return -ENOMEM;
		return pipeline->pending_records.count < UNWIND_POOL_BATCH ? 0
									   : take_waiting(pipeline);
	}

	int rc = take_waiting(pipeline);

	return rc < 0 ? rc : wm_converter_take(&pipeline->converter, pending);
}

/* A process may be moved into a cgroup at any time, and no record says so. */
static int meet_stranger(struct wm_pipeline *pipeline, const struct wm_record *record)
{
	struct wm_machine *machine = &pipeline->converter.tracker.machine;
	int32_t pid = record->sample.pid;

	if (pid <= 0 || record->header.type == WM_RECORD_EXIT || wm_machine_process(machine, pid))
		return 0;

	int rc = take_waiting(pipeline);

	if (rc == 0)
		rc = wm_describe_running(pid, wm_wants_data_mappings(options_of(pipeline)),
					 wm_converter_sink(&pipeline->converter));
	return rc < 0 || wm_machine_thread(machine, pid, record->sample.tid) ? rc : -ENOMEM;
}

/* Counts a record against the bounds on waits. Returns 1 if it belongs in the recording. */
static int admit(struct wm_pipeline *pipeline, const struct wm_pending_record *pending)
{
	const struct wm_record *record = &pending->record;
	enum wm_role role = wm_context_role(pipeline->context, pending->event);
	bool is_loss = record->header.type == WM_RECORD_LOST;

	if (!pipeline->context->plans.items[pending->event].spec.no_stack)
		wm_waits_count(pipeline->waits, role, is_loss ? record->lost.count : 1,
			       record->sample.time);
	if (is_loss) {
		wm_waits_count_lost(pipeline->waits, role, record->lost.count);
		pipeline->lost_reported += COUNTED_LOSSES & WM_BIT(role) ? record->lost.count : 0;
		return (COUNTED_LOSSES & WM_BIT(role)) != 0;
	}

	int rc = pipeline->context->may_repeat && role != WM_ROLE_CLOCK_OF_THREADS
			 ? wm_is_duplicate(&pipeline->dedup, pending->event, &record->sample)
			 : 0;

	if (rc == 0 && pipeline->context->target->cpu_wide && role != WM_ROLE_PAYLOADS)
		rc = meet_stranger(pipeline, record);
	return rc < 0 ? rc : !rc;
}

/* Returns 1 unless it is a sample that another stands for. A supplement's becomes the clock's. */
static int choose_among_supplements(struct wm_pipeline *pipeline, struct wm_pending_record *pending)
{
	enum wm_role role = wm_context_role(pipeline->context, pending->event);
	int rc = wm_other_clock_admits(&pipeline->other_clock, role, &pending->record);

	if (rc > 0)
		rc = wm_fast_clock_admit(&pipeline->fast_clock,
					 role == WM_ROLE_SHORT_COPIES ? WM_ROLE_SAMPLES : role,
					 &pending->record);
	if (rc > 0)
		rc = wm_fault_time_admit(&pipeline->fault_time, role, &pending->record);
	if (wm_is_supplement(role))
		pending->event = 0;
	return rc;
}

static int join_stack_copy(struct wm_pipeline *pipeline, uint32_t event, struct wm_record *record)
{
	const struct wm_attr *attr = &event_of(pipeline, event)->attr;
	struct wm_sample *sample = &record->sample;
	const struct wm_bpf_copy *copy =
		wm_stack_copies_join(&pipeline->stack_copies, attr, sample);

	if (!copy)
		return 0;
	/* Each hole costs the target a page fault in every copy. */
	if (copy->resident < sample->stack_used)
		wm_stack_pages_fill(&pipeline->converter.stack_pages, sample->tid,
				    copy->sp + copy->resident, copy->sp + copy->copied);
	return wm_own_work_take(&pipeline->own_work, &pipeline->converter.tracker.symbolizer, attr,
				copy, record);
}

static bool has_bpf_stacks(const struct wm_record_context *context, uint32_t event)
{
	return context->plans.items[event].uses_bpf ||
	       (context->bpf && wm_context_role(context, event) == WM_ROLE_STACKS_AT_SWITCH);
}

static int pass_record(struct wm_pipeline *pipeline, const struct wm_queued *queued)
{
	struct wm_pending_record pending;

	if (queued->event == WM_NO_EVENT)
		return 0;
	if (wm_context_role(pipeline->context, queued->event) == WM_ROLE_STACK_COPIES)
		return wm_stack_copies_add(&pipeline->stack_copies, queued);
	if (wm_header_at(queued->data).type == WM_RECORD_AUXTRACE) {
		wm_out_bytes(&pipeline->converter.records, queued->data, queued->size);
		return pipeline->converter.records.error;
	}
	/*
	 * We never ask for build ids. Since Linux 5.12 the bit can be left over from another
	 * profiler's event, on a record that holds an inode all the same.
	 */
	if (wm_header_at(queued->data).type == WM_RECORD_MMAP2)
		((struct wm_record_header *)queued->data)->misc &= ~WM_MISC_MMAP_BUILD_ID;
	pending.event = queued->event;
	pending.unwound = false;
	if (!wm_record_decode(&event_of(pipeline, queued->event)->layout, queued->data,
			      &pending.record)) {
		pipeline->record_queue.dropped++;
		return 0;
	}

	if (pending.record.header.type == WM_RECORD_SAMPLE &&
	    has_bpf_stacks(pipeline->context, pending.event) &&
	    join_stack_copy(pipeline, pending.event, &pending.record) < 0)
		return -ENOMEM;

	int rc = wm_is_kernel_record(pending.record.header.type) ? admit(pipeline, &pending) : 0;

	if (rc > 0)
		rc = choose_among_supplements(pipeline, &pending);
	return rc > 0 ? hand_on(pipeline, &pending) : rc;
}

/* Where the window must begin for a snapshot at this time. */
static uint64_t window_start(const struct wm_pipeline *pipeline, uint64_t time)
{
	uint64_t moment = pipeline->request.reason ? WM_MIN(pipeline->request.time, time) : time;

	return moment - WM_MIN(moment, options_of(pipeline)->output.flight);
}

static int next_segment(struct wm_pipeline *pipeline, uint64_t time, struct wm_error *err)
{
	return take_waiting(pipeline)
		       ?: wm_output_next_segment(&pipeline->output, time,
						 window_start(pipeline, time), "", err);
}

static bool have_all_exited(const struct wm_pipeline *pipeline)
{
	wm_vec_each(thread, &pipeline->converter.tracker.machine.threads)
		if (thread->key > 0 && !thread->exited)
			return false;
	return pipeline->converter.counts.exits && !pipeline->context->target->cpu_wide;
}

/*
 * A window's segments end when they are due, however late the recorder gets there. Else a snapshot
 * would reach back too far. A silence that no snapshot can reach is a single segment. The window
 * stops with the target, so that a late recorder keeps the last moments.
 */
static int pass_time(struct wm_pipeline *pipeline, uint64_t time, struct wm_error *err)
{
	const struct wm_output *output = &pipeline->output;
	uint64_t earliest = 0;
	int rc = 0;

	if (!wm_output_segment_is_over(output, time))
		return 0;
	if (!output->options->flight || time < output->segment_end)
		return next_segment(pipeline, time, err);
	if (have_all_exited(pipeline))
		return 0;
	for (; rc == 0 && output->segment_end <= time; earliest = window_start(pipeline, time))
		rc = next_segment(pipeline, WM_MAX(output->segment_end, earliest), err);
	return rc;
}

/* Passes the records up to a time, and at least the oldest least of all. */
static int pass_records(struct wm_pipeline *pipeline, uint64_t until, size_t least,
			struct wm_error *err)
{
	struct wm_order *order = &pipeline->record_queue.order;
	int rc = wm_order_release(order, until, least) ? wm_converter_refresh(&pipeline->converter)
						       : -ENOMEM;

	watch_for_busy_threads(pipeline);
	for (const struct wm_queued *queued; rc == 0 && (queued = wm_order_pop(order));)
		if ((rc = pass_time(pipeline, queued->time, err)) == 0)
			rc = pass_record(pipeline, queued);
	if (rc == 0)
		rc = take_waiting(pipeline) ?: wm_converter_reach(&pipeline->converter, until);
	if (wm_stack_copies_keep(&pipeline->stack_copies, WM_MIN(until, wm_record_time())) < 0)
		rc = -ENOMEM;
	wm_order_discard(order);
	watch_for_busy_threads(pipeline);
	if (rc == 0)
		rc = wm_converter_take_lost(&pipeline->converter, pipeline->record_queue.dropped);
	pipeline->record_queue.dropped = 0;
	return rc;
}

static int gather(struct wm_pipeline *pipeline)
{
	size_t known = pipeline->record_queue.order.queue.count;
	int rc = wm_record_queue_gather(&pipeline->record_queue);

	return rc < 0 ? rc : watch_for_triggers(pipeline, known);
}

static int dump(struct wm_pipeline *pipeline)
{
	uint64_t after = WM_MAX(pipeline->dumped, pipeline->converter.latest);
	int rc = wm_record_queue_dump(&pipeline->record_queue, after);

	pipeline->dumped = wm_record_time();
	return rc;
}

/* Records of tasks wait for the samples around them, until no snapshot could reach back so far. */
static uint64_t held_since(const struct wm_pipeline *pipeline)
{
	const struct wm_record_options *options = options_of(pipeline);

	if (!options->overwrite)
		return UINT64_MAX;
	return WM_MAX(pipeline->dumped,
		      options->output.flight ? window_start(pipeline, wm_record_time()) : 0);
}

static int serve_request(struct wm_pipeline *pipeline, uint64_t reached, struct wm_error *err)
{
	const struct wm_output_options *asked = &options_of(pipeline)->output;
	const char *reason = pipeline->request.reason;
	int rc = 0;

	if (!reason || reached < pipeline->request.due || wm_output_is_busy(&pipeline->output))
		return 0;
	if (asked->flight)
		rc = wm_converter_end_segment(&pipeline->converter, reached)
			     ?: wm_output_snapshot(&pipeline->output,
						   window_start(pipeline, reached), reason, err);
	else if (asked->rotate)
		rc = wm_output_next_segment(&pipeline->output, reached, 0, reason, err);
	pipeline->request.reason = NULL;
	pipeline->last_served = reached;
	return rc;
}

static int adjust_waits(struct wm_pipeline *pipeline)
{
	uint64_t before = pipeline->waits->detail, now = wm_record_time();
	bool changed = wm_waits_adjust(pipeline->waits, now);
	uint64_t after = pipeline->waits->detail;
	int rc = !before && (changed || now >= pipeline->cpu_clocks_due)
			 ? note_cpu_clocks(pipeline, now)
			 : 0;

	/* The note must never promise more than there is. */
	if (rc == 0 && (changed || pipeline->waits->loss_unnoted))
		rc = wm_pipeline_note_detail(pipeline, before & ~after ? now : wm_record_time());
	return rc == 0 && changed && !after ? note_cpu_clocks(pipeline, wm_record_time()) : rc;
}

static bool is_dump_due(const struct wm_pipeline *pipeline)
{
	const struct wm_record_options *options = options_of(pipeline);
	uint64_t due = pipeline->request.reason ? pipeline->request.due
		       : options->output.rotate ? pipeline->output.segment_end
						: UINT64_MAX;

	return options->overwrite && pipeline->dumped < due && due <= wm_record_time();
}

int wm_pipeline_round(struct wm_pipeline *pipeline, struct wm_error *err)
{
	struct wm_record_queue *record_queue = &pipeline->record_queue;
	int rc;

	if ((rc = gather(pipeline)) < 0 || (is_dump_due(pipeline) && (rc = dump(pipeline)) < 0))
		return rc;

	uint64_t reached = WM_MIN(record_queue->settled, held_since(pipeline));
	bool holds_too_much = options_of(pipeline)->overwrite && !pipeline->request.reason &&
			      record_queue->order.owned_bytes > MAX_HELD;

	if ((rc = pass_records(pipeline, reached,
			       holds_too_much ? record_queue->order.queue.count / 2 : 0, err)) <
		    0 ||
	    (rc = pass_time(pipeline, reached, err)) < 0 ||
	    (rc = serve_request(pipeline, reached, err)) < 0 || (rc = adjust_waits(pipeline)) < 0 ||
	    (rc = wm_output_store(&pipeline->output, err)) < 0)
		return rc;
	if (record_queue->settled < pipeline->dumped)
		wm_record_queue_hurry(record_queue);
	return pipeline->request.reason || record_queue->settled < pipeline->dumped ||
	       pipeline->output.rotation.finishers.count;
}

int wm_pipeline_adjust_clocks(struct wm_pipeline *pipeline)
{
	wm_fast_clock_adjust(&pipeline->fast_clock, wm_record_time());
	return wm_other_clock_adjust(&pipeline->other_clock, &pipeline->converter.counts,
				     &pipeline->converter.tracker.machine, &pipeline->record_queue)
		       ? wm_pipeline_note_detail(pipeline, pipeline->other_clock.switched_at)
		       : 0;
}

static uint64_t unreported_losses(const struct wm_pipeline *pipeline)
{
	uint64_t lost = wm_context_lost(pipeline->context, COUNTED_LOSSES);

	return lost - WM_MIN(lost, pipeline->lost_reported);
}

int wm_pipeline_flush(struct wm_pipeline *pipeline, struct wm_error *err)
{
	int rc;

	if ((rc = gather(pipeline)) < 0 ||
	    (options_of(pipeline)->overwrite && (rc = dump(pipeline)) < 0) ||
	    (rc = pass_records(pipeline, UINT64_MAX, 0, err)) < 0 ||
	    (rc = wm_converter_take_lost(&pipeline->converter, unreported_losses(pipeline))) < 0 ||
	    (rc = wm_activity_finish(pipeline->converter.activity, pipeline->converter.latest)) < 0)
		return rc;
	pipeline->output.flushed_at = 0;
	return wm_output_store(&pipeline->output, err);
}
