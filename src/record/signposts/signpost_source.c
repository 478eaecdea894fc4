#include "record/signposts/signpost_source.h"

#include "base/os/clock.h"
#include "perfdata/payload/payload.h"
#include "signpost/protocol.h"

/* Leaves room in a record for its other fields. */
#define STACK_MAX (WM_KIB(64) - 256)

/* The heap gives way long before samples would be dropped. */
#define HEAP_BACKLOG WM_MIB(48)

/* So many bytes are still in the cache when the drain copies them. */
#define BLOCK_SIZE WM_KIB(48)

#define ROLL_CALL_INTERVAL (250 * WM_MS)

struct wm_attr wm_payload_event_attr(void)
{
	return (struct wm_attr){
		.type = WM_TYPE_SOFTWARE,
		.config = WM_SW_BPF_OUTPUT,
		.config1 = WM_PAYLOAD_MAGIC,
		.sample_period = 1,
		.sample_type = WM_SAMPLE_RAW | WM_SAMPLE_REGS_USER | WM_SAMPLE_STACK_USER,
		.flags = WM_ATTR_EXCLUDE_KERNEL,
		.sample_regs_user = WM_STACK_REGS_MASK,
	};
}

static void end_block(struct wm_signpost_source *source)
{
	wm_drain_add_block(source->drain, source->event, wm_out_contents(&source->records));
	source->records.size = 0;
}

static bool encode(void *context, const struct wm_collected *collected)
{
	struct wm_signpost_source *source = context;
	const struct wm_snapshot *snapshot = collected->snapshot;
	struct wm_record record = {
		.header = { .type = WM_RECORD_SAMPLE, .misc = WM_MODE_USER },
		.sample = { .pid = collected->pid,
			    .tid = collected->tid,
			    .time = collected->time,
			    .id = source->id,
			    .raw = collected->payload },
	};

	if (snapshot) {
		size_t size = WM_MIN(snapshot->stack.size, STACK_MAX) & ~(size_t)7;

		record.sample.regs_user =
			(struct wm_regs){ WM_REGS_64, { snapshot->regs, WM_STACK_REGS } };
		record.sample.stack = (struct wm_bytes){ snapshot->stack.data, size };
		record.sample.stack_used = size;
		if (collected->is_probed)
			record.sample.ip = record.sample.regs_user.values.items[WM_STACK_REGS - 1];
	}
	if (source->records.size >= BLOCK_SIZE)
		end_block(source);
	/* With the memory in hand, a record is never left half written. */
	return source->drain && wm_drain_room(source->drain) &&
	       wm_out_make_room(&source->records, WM_RECORD_MAX_SIZE) &&
	       wm_record_encode(&source->layout, &record, &source->records) == 0;
}

static bool is_crowded(void *context)
{
	const struct wm_signpost_source *source = context;

	return !source->is_last_pass && wm_drain_backlog(source->drain) >= HEAP_BACKLOG;
}

static void warn_if_failed(const struct wm_signpost_source *source, int rc,
			   const struct wm_error *err)
{
	if (rc < 0)
		wm_warn(source->warnings, "signposts are not recorded: %s", wm_error_text(err, rc));
}

void wm_signpost_source_open(struct wm_signpost_source *source,
			     const struct wm_event *payload_event, uint32_t token,
			     struct wm_warnings *warnings)
{
	struct wm_error err = {};

	*source = (struct wm_signpost_source){ .warnings = warnings,
					       .layout = payload_event->layout,
					       .id = payload_event->ids.items[0],
					       .records = WM_OUT_MEMORY };
	warn_if_failed(source,
		       wm_collector_create((struct wm_collector_sink){ encode, source, is_crowded },
					   token, &source->collector, &err),
		       &err);
}

void wm_signpost_source_attach(struct wm_signpost_source *source, int32_t pid)
{
	struct wm_error err = {};

	if (source->collector)
		warn_if_failed(source, wm_collector_attach(source->collector, pid, &err), &err);
}

void wm_signpost_source_close(struct wm_signpost_source *source)
{
	wm_collector_free(wm_take(source->collector));
	wm_out_free(&source->records);
}

static void watch(void *context, const struct wm_layout *layout, const uint8_t *bytes)
{
	struct wm_signpost_source *source = context;
	struct wm_record_header header = wm_header_at(bytes);
	bool is_exec = wm_is_exec(header);
	struct wm_record record;

	if (!(is_exec || header.type == WM_RECORD_FORK) ||
	    !wm_record_decode(layout, bytes, &record))
		return;
	if (is_exec)
		wm_collector_note_exec(source->collector, record.comm.pid, record.sample.time);
	else if (record.task.pid == record.task.tid)
		wm_collector_admit(source->collector, record.task.pid);
}

/* No record tells that a process was moved into a cgroup. */
static void attach_newcomers(struct wm_signpost_source *source)
{
	WM_AUTO_VEC wm_u64_vec pids = {};

	source->last_roll_call = source->last_pass;
	wm_target_list_running(source->joinable, &pids);
	wm_vec_each(pid, &pids) {
		struct wm_error err = {};
		int rc = wm_collector_lacks(source->collector, (int32_t)*pid)
				 ? wm_collector_attach(source->collector, (int32_t)*pid, &err)
				 : 0;

		if (rc < 0 && rc != -ESRCH && !source->joining_error.message[0])
			source->joining_error = err;
	}
}

static void finish(struct wm_signpost_source *source)
{
	if (source->joining_error.message[0])
		wm_warn(source->warnings, "some signposts are not recorded: %s",
			source->joining_error.message);
	source->totals = wm_collector_finish(source->collector, source->warnings);
}

static uint64_t work(void *context, struct wm_drain *drain, enum wm_pass pass)
{
	struct wm_signpost_source *source = context;

	if (pass == WM_PASS_QUICK && wm_record_time() - source->last_pass < WM_DRAIN_INTERVAL)
		return WM_DRAIN_INTERVAL;
	source->last_pass = wm_record_time();
	source->drain = drain;
	source->is_last_pass = pass == WM_PASS_LAST;
	if (source->joinable && source->last_pass - source->last_roll_call >= ROLL_CALL_INTERVAL)
		attach_newcomers(source);
	wm_collector_pass(source->collector);
	if (source->prober)
		wm_prober_store(source->prober, wm_collector_batcher(source->collector));
	if (pass == WM_PASS_LAST)
		finish(source);
	end_block(source);
	return WM_DRAIN_INTERVAL;
}

int wm_signpost_source_add(struct wm_signpost_source *source, struct wm_record_context *context)
{
	static const struct wm_source_ops ops = { work, watch };

	source->event = wm_context_find(context, WM_ROLE_PAYLOADS);
	return !source->collector ||
			       wm_vec_push(&context->sources,
					   (struct wm_source){ &ops, source, WM_INSPECTING_THREAD })
		       ? 0
		       : -ENOMEM;
}

void wm_signpost_trim_chain(struct wm_record *record)
{
	bool is_heap = wm_payload_of(record->sample.raw).kind == WM_PAYLOAD_HEAP;
	size_t own = is_heap ? WM_HEAP_OWN_FRAMES : WM_MARK_OWN_FRAMES;
	size_t caller = 1 + own; /* the chain begins with its context */
	wm_word *chain =
		(wm_word *)record->sample.callchain.items; /* the unwinder's, not the kernel's */
	size_t count = record->sample.callchain.count;

	if (record->sample.ip)
		return; /* it is a probe's, and begins in the caller */
	if (count <= caller || !chain[caller]) {
		record->sample.callchain.count = 0;
		return;
	}
	/* Readers take a chain's first address as exact, so it must lie within the call. */
	record->sample.ip = --chain[caller];
	chain[own] = chain[0];
	record->sample.callchain = (struct wm_words){ chain + own, count - own };
}
