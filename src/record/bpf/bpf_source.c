#include "record/bpf/bpf_source.h"

#include <sys/syscall.h>

#include "base/os/clock.h"
#include "perfdata/payload/switches.h"
#include "record/activity/syscalls.h"
#include "record/bpf/loader.h"
#include "record/bpf/wait_stacks.h"
#include "record/drain/drain.h"
#include "record/languages/readings.h"
#include "record/probes/inbox.h"
#include "record/synthesize.h"

#define CALM_AFTER (1 * WM_SECOND)
/* Nothing wakes us when a ring fills, so after a large haul we look more often. */
#define BUSY_BYTES WM_MIB(1)
#define BUSY_INTERVAL (1 * WM_MS)

struct bpf_source {
	const struct wm_record_context *context;
	uint32_t copies; /* these three are events */
	uint32_t switches;
	uint32_t stacks;
	bool *has_all_stacks;
	uint64_t last_without_stack;
	uint64_t busy_until;
	wm_u64_vec lost; /* as reported so far, by CPU */
	wm_u64_vec emptied_at;
	uint64_t dropped_stacks;

	/* Within a poll. */
	struct wm_drain *drain;
	int32_t cpu;
	struct wm_switch_writer batch;
	struct wm_hits hits;
	struct wm_out note;
	struct wm_out record;
	struct wm_syscall syscalls[WM_SYSCALL_NUMBERS];
};

int wm_bpf_source_add_events(struct wm_record_context *context)
{
	struct wm_attr plain = { .sample_type = WM_SAMPLE_RAW };
	uint64_t id;
	int rc = wm_context_add_event(context, plain, "copies", WM_ROLE_STACK_COPIES, &id);

	if (rc < 0 || !wm_wants_waits(context->options))
		return rc;
	return wm_context_add_event(context, plain, "switches", WM_ROLE_SWITCHES, &id)
		       ?: wm_context_add_event(context, wm_wait_stack_attr(context->options),
					       "stacks", WM_ROLE_STACKS_AT_SWITCH, &id);
}

static struct wm_bytes encode(struct bpf_source *source, uint32_t index, struct wm_record *record)
{
	const struct wm_event *event = &source->context->events.events.items[index];

	source->record.size = 0;
	record->sample.id = event->ids.items[0];
	wm_record_encode(&event->layout, record, &source->record);
	return wm_out_contents(&source->record);
}

static void end_batch(struct bpf_source *source)
{
	struct wm_record record;

	if (wm_switch_writer_end(&source->batch, &record))
		wm_drain_add_watched(source->drain, encode(source, source->switches, &record));
}

static void add_item(struct bpf_source *source, const struct wm_bpf_record *record, int kind,
		     struct wm_wait_note note)
{
	uint64_t time = WM_MAX(record->time, source->batch.begin ? source->batch.last.time : 0);

	wm_switch_writer_add(&source->batch, &(struct wm_switch){ kind, record->pid, record->tid,
								  source->cpu, time, note });
	if (source->batch.payload.size >= WM_FULL_SWITCH_BATCH)
		end_batch(source);
}

static void add_note(struct bpf_source *source, const struct wm_bpf_record *record,
		     struct wm_wait_note note)
{
	add_item(source, record, WM_SWITCH_NOTE, note);
}

static struct wm_wait_note object_of(const struct bpf_source *source,
				     const struct wm_bpf_record *record)
{
	if (record->detail & WM_BPF_ON_DISK)
		return (struct wm_wait_note){ WM_WAIT_ON, 0, WM_ON_DISK };
	if (record->number == SYS_futex)
		return (struct wm_wait_note){ WM_WAIT_ON, record->value, WM_ON_FUTEX };
	if (record->number < WM_SYSCALL_NUMBERS &&
	    source->syscalls[record->number].descriptor == 1 && (int32_t)record->value >= 0)
		return (struct wm_wait_note){ WM_WAIT_ON, (uint32_t)record->value,
					      WM_ON_DESCRIPTOR };
	return (struct wm_wait_note){};
}

static void take_block(struct bpf_source *source, const struct wm_bpf_record *record)
{
	struct wm_wait_note object = object_of(source, record);

	if (!(record->detail & WM_BPF_HAS_STACK))
		source->last_without_stack = WM_MAX(source->last_without_stack, record->time);
	if (object.kind)
		add_note(source, record, object);
	add_item(source, record, WM_SWITCH_BLOCKS, (struct wm_wait_note){});
}

/* Where the backlog has no room, only the innermost frames are kept. */
static void take_copy(struct bpf_source *source, const struct wm_bpf_copy *copy, const void *bytes)
{
	bool has_room = wm_drain_room(source->drain);
	uint32_t copied = has_room ? copy->copied : WM_MIN(copy->copied, (uint32_t)WM_BPF_PAGE);
	uint32_t other_size = has_room && copied ? (uint32_t)copy->other_size : 0;
	struct wm_bpf_copy *kept = malloc(sizeof(*kept) + other_size + copied);

	source->dropped_stacks += copied < copy->copied;
	if (!kept)
		return;
	*kept = *copy;
	kept->record.value = (uint64_t)source->cpu;
	kept->copied = copied;
	kept->resident = WM_MIN(copy->resident, copied);
	kept->other_size = other_size;
	memcpy(kept + 1, (const uint8_t *)bytes + copy->other_size - other_size,
	       other_size + copied);
	wm_drain_add_queued(source->drain,
			    (struct wm_queued){ copy->record.time, (const uint8_t *)kept,
						sizeof(*kept) + other_size + copied, source->copies,
						true });
}

static void take_wait_stack(struct bpf_source *source, const struct wm_bpf_wait_stack *stack)
{
	struct wm_wait_stack_room room;
	struct wm_record record = wm_wait_stack_sample(stack, &room, &source->note);

	record.sample.cpu = source->cpu;
	take_copy(source, &stack->copy, stack + 1);
	wm_drain_add(source->drain, encode(source, source->stacks, &record));
}

static void take_record(struct bpf_source *source, const struct wm_bpf_record *record)
{
	static const enum wm_interrupt interrupts[] = { [WM_BPF_TIMER] = WM_BY_TIMER,
							[WM_BPF_DISK] = WM_BY_DISK,
							[WM_BPF_NETWORK] = WM_BY_NETWORK,
							[WM_BPF_DEVICE] = WM_BY_DEVICE };
	uint64_t tid = (uint32_t)record->tid;

	switch ((enum wm_bpf_kind)record->kind) {
	case WM_BPF_ENTERS:
		if (record->detail)
			add_note(source, record, (struct wm_wait_note){ WM_WAIT_THROTTLED });
		return add_item(source, record, WM_SWITCH_ENTERS, (struct wm_wait_note){});
	case WM_BPF_BLOCKS:
		return take_block(source, record);
	case WM_BPF_PREEMPTED:
		return add_item(source, record, WM_SWITCH_PREEMPTED, (struct wm_wait_note){});
	case WM_BPF_WAKES:
		return add_note(source, record,
				(struct wm_wait_note){ WM_WAIT_WOKEN_BY_THREAD, record->value });
	case WM_BPF_INTERRUPTED:
		return add_note(source, record,
				(struct wm_wait_note){ WM_WAIT_WOKEN_BY_INTERRUPT, tid,
						       interrupts[record->detail] });
	case WM_BPF_WOKEN:
		return add_note(source, record,
				(struct wm_wait_note){
					WM_WAIT_WOKEN_BY_OUTSIDER, tid, record->value,
					((const struct wm_bpf_outside_wake *)record)->name });
	case WM_BPF_PYTHON:
		return wm_readings_add(source->context->readings, record->tid, record->time,
				       (const void *)(record + 1));
	case WM_BPF_COPY:
		return take_copy(source, (const void *)record,
				 (const struct wm_bpf_copy *)record + 1);
	case WM_BPF_HIT:
	case WM_BPF_ALLOCATION:
	case WM_BPF_FREE:
		return wm_hits_add(&source->hits, record);
	default:
		return take_wait_stack(source, (const void *)record);
	}
}

/* Readers trust no wait across a loss, so one is noted at each end of the time that it took. */
static void report_loss(struct bpf_source *source, uint64_t count, uint64_t since)
{
	uint32_t event = source->switches == WM_NONE ? 0 : source->switches;
	struct wm_record loss = wm_synthesize(WM_RECORD_LOST, 0, -1, -1, since);

	loss.lost.count = count;
	wm_drain_add(source->drain, encode(source, event, &loss));
	loss.sample.time = wm_record_time();
	loss.lost.count = 0;
	wm_drain_add(source->drain, encode(source, event, &loss));
}

/* The point up to which all records are whole; see protocol.h. */
static uint64_t end_of_records(const struct wm_bpf_ring *ring)
{
	uint64_t committed = __atomic_load_n(&ring->committed, __ATOMIC_ACQUIRE);

	return committed == __atomic_load_n(&ring->reserved, __ATOMIC_ACQUIRE)
		       ? committed
		       : __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
}

/* Returns how many bytes there were. */
static uint64_t empty_ring(struct bpf_source *source, struct wm_bpf_ring *ring)
{
	uint64_t mask = wm_bpf_ring_size(source->context->bpf) - 1;
	uint64_t now = wm_record_time(),
		 reserved = __atomic_load_n(&ring->reserved, __ATOMIC_ACQUIRE);
	uint64_t begin = ring->tail, tail = begin, end = end_of_records(ring), latest = 0;

	while (tail < end) {
		const struct wm_bpf_record *record = (const void *)(ring->data + (tail & mask));

		take_record(source, record);
		latest = record->time;
		tail += record->size;
	}
	__atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
	end_batch(source);

	uint64_t lost = __atomic_load_n(&ring->lost, __ATOMIC_RELAXED);
	uint64_t *reported = &source->lost.items[source->cpu];

	if (lost > *reported)
		report_loss(source, lost - *reported, latest ?: wm_record_time());
	*reported = lost;
	source->hits.lost += __atomic_load_n(&ring->lost_hits, __ATOMIC_RELAXED);
	source->hits.lost_blocks += __atomic_load_n(&ring->lost_blocks, __ATOMIC_RELAXED);
	source->hits.heap_time += __atomic_load_n(&ring->heap_time, __ATOMIC_RELAXED);
	/* A probe's program can be preempted, and then holds back the records after its own. */
	if (end >= reserved)
		source->emptied_at.items[source->cpu] = now;
	source->hits.settled = WM_MIN(source->hits.settled, source->emptied_at.items[source->cpu]);
	return tail - begin;
}

static uint64_t empty_rings(void *state, struct wm_drain *drain, enum wm_pass pass)
{
	struct bpf_source *source = state;
	struct wm_bpf_ring *ring;

	(void)pass;
	source->drain = drain;
	source->hits = (struct wm_hits){ source->hits.records, .settled = UINT64_MAX };
	for (source->cpu = 0; (ring = wm_bpf_ring(source->context->bpf, (uint32_t)source->cpu));
	     source->cpu++)
		if (empty_ring(source, ring) > BUSY_BYTES)
			source->busy_until = wm_record_time() + CALM_AFTER;
	if (source->context->inbox)
		wm_inbox_put(source->context->inbox, &source->hits);
	__atomic_store_n(source->has_all_stacks,
			 wm_record_time() > source->last_without_stack + CALM_AFTER,
			 __ATOMIC_RELAXED);
	return wm_record_time() < source->busy_until ? BUSY_INTERVAL : UINT64_MAX;
}

static void enable(void *state, uint64_t roles, bool on)
{
	const struct wm_record_context *context = ((struct bpf_source *)state)->context;

	wm_vec_each(cpu, &context->target->cpus)
		if (roles & WM_BIT(WM_ROLE_SWITCHES))
			__atomic_store_n(&wm_bpf_ring(context->bpf, *cpu)->takes_switches, on,
					 __ATOMIC_RELAXED);
}

/* A sample whose copy is lost is still there, with a stack that is marked as cut. */
static uint64_t lost(void *state, uint64_t roles)
{
	const struct bpf_source *source = state;
	const struct wm_bpf_ring *ring;
	uint64_t count = source->dropped_stacks;

	for (uint32_t cpu = 0; (ring = wm_bpf_ring(source->context->bpf, cpu)); cpu++)
		count += ring->lost_stacks;
	return roles & WM_BIT(WM_ROLE_STACK_COPIES) ? count : 0;
}

static void close_source(void *state)
{
	struct bpf_source *source = state;

	wm_vec_free(&source->lost);
	wm_vec_free(&source->emptied_at);
	wm_vec_free(&source->hits.records);
	wm_out_free(&source->batch.payload);
	wm_out_free(&source->note);
	wm_out_free(&source->record);
	free(source);
}

int wm_bpf_source_add(struct wm_record_context *context, bool *has_all_stacks)
{
	static const struct wm_source_ops ops = { empty_rings, .enable = enable, .lost = lost,
						  .close = close_source };
	struct bpf_source *source = calloc(1, sizeof(*source));

	if (!source)
		return -ENOMEM;
	source->context = context;
	source->copies = wm_context_find(context, WM_ROLE_STACK_COPIES);
	source->switches = wm_context_find(context, WM_ROLE_SWITCHES);
	source->stacks = wm_context_find(context, WM_ROLE_STACKS_AT_SWITCH);
	source->has_all_stacks = has_all_stacks;
	source->batch.payload = source->note = source->record = WM_OUT_MEMORY;
	wm_syscalls_list(source->syscalls);
	if (!wm_vec_extend_to(&source->lost,
			      (size_t)*wm_vec_last(&context->target->online_cpus) + 1) ||
	    !wm_vec_extend_to(&source->emptied_at, source->lost.count) ||
	    !wm_vec_push(&context->sources, (struct wm_source){ &ops, source })) {
		close_source(source);
		return -ENOMEM;
	}
	/* As a command's perf events do, its switches begin when it is executed. */
	enable(source, WM_BIT(WM_ROLE_SWITCHES),
	       context->target->command && !context->options->delay);
	return 0;
}
