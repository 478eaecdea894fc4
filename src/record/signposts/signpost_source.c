#include "record/signposts/signpost_source.h"

#include "base/os/clock.h"
#include "perfdata/payload/payload.h"
#include "signpost/protocol.h"

/* Leaves room in a record for its other fields. */
#define STACK_MAX (WM_KIB(64) - 256)

/* The heap gives way long before samples would be dropped. */
#define HEAP_BACKLOG WM_MIB(48)

#define ROLL_CALL_INTERVAL (250 * WM_MS)

struct wm_attr wm_carrier_attr(void)
{
	return (struct wm_attr){
		.type = WM_TYPE_SOFTWARE,
		.config = WM_SW_BPF_OUTPUT,
		.config1 = WM_CARRIER_MAGIC,
		.sample_period = 1,
		.sample_type = WM_SAMPLE_RAW | WM_SAMPLE_REGS_USER | WM_SAMPLE_STACK_USER,
		.flags = WM_ATTR_EXCLUDE_KERNEL,
		.sample_regs_user = WM_STACK_REGS_MASK,
	};
}

static bool encode(void *context, const struct wm_collected *collected)
{
	struct wm_signpost_feed *feed = context;
	const struct wm_snapshot *snapshot = collected->snapshot;
	struct wm_record record = {
		.header = { .type = WM_RECORD_SAMPLE, .misc = WM_MODE_USER },
		.sample = { .pid = collected->pid,
			    .tid = collected->tid,
			    .time = collected->time,
			    .id = feed->id,
			    .raw = collected->payload },
	};

	if (snapshot) {
		size_t size = WM_MIN(snapshot->stack.size, STACK_MAX) & ~(size_t)7;

		record.sample.regs_user =
			(struct wm_regs){ WM_REGS_64, { snapshot->regs, WM_STACK_REGS } };
		record.sample.stack = (struct wm_bytes){ snapshot->stack.data, size };
		record.sample.stack_used = size;
	}
	/* With the memory in hand, a record is never left half written. */
	return feed->records.size < feed->room &&
	       wm_out_make_room(&feed->records, WM_RECORD_MAX_SIZE) &&
	       wm_record_encode(&feed->layout, &record, &feed->records) == 0;
}

static bool is_crowded(void *context)
{
	const struct wm_signpost_feed *feed = context;

	return feed->records.size >= feed->heap_room;
}

static void warn_if_failed(const struct wm_signpost_feed *feed, int rc, const struct wm_error *err)
{
	if (rc < 0)
		wm_warn(feed->warnings, "signposts are not recorded: %s", wm_error_text(err, rc));
}

void wm_signpost_feed_open(struct wm_signpost_feed *feed, const struct wm_event *carrier,
			   uint32_t token, struct wm_warnings *warnings)
{
	struct wm_error err = {};

	*feed = (struct wm_signpost_feed){ .warnings = warnings,
					   .layout = carrier->layout,
					   .id = carrier->ids.items[0],
					   .records = WM_OUT_MEMORY };
	warn_if_failed(feed,
		       wm_collector_create((struct wm_collector_sink){ encode, feed, is_crowded },
					   token, &feed->collector, &err),
		       &err);
}

void wm_signpost_feed_attach(struct wm_signpost_feed *feed, int32_t pid)
{
	struct wm_error err = {};

	if (feed->collector)
		warn_if_failed(feed, wm_collector_attach(feed->collector, pid, &err), &err);
}

void wm_signpost_feed_close(struct wm_signpost_feed *feed)
{
	wm_collector_free(wm_take(feed->collector));
	wm_out_free(&feed->records);
}

static void watch(void *context, const struct wm_layout *layout, const uint8_t *bytes)
{
	struct wm_signpost_feed *feed = context;
	struct wm_record_header header = wm_header_at(bytes);
	bool is_exec = wm_is_exec(header);
	struct wm_record record;

	if (!(is_exec || header.type == WM_RECORD_FORK) ||
	    !wm_record_decode(layout, bytes, &record))
		return;
	if (is_exec)
		wm_collector_note_exec(feed->collector, record.comm.pid, record.sample.time);
	else if (record.task.pid == record.task.tid)
		wm_collector_admit(feed->collector, record.task.pid);
}

/* No record tells that a process was moved into a cgroup. */
static void attach_newcomers(struct wm_signpost_feed *feed)
{
	WM_AUTO_VEC wm_u64_vec pids = {};

	feed->last_roll_call = feed->last_pass;
	wm_target_list_running(feed->joinable, &pids);
	wm_vec_each(pid, &pids) {
		struct wm_error err = {};
		int rc = wm_collector_lacks(feed->collector, (int32_t)*pid)
				 ? wm_collector_attach(feed->collector, (int32_t)*pid, &err)
				 : 0;

		if (rc < 0 && rc != -ESRCH && !feed->joining_error.message[0])
			feed->joining_error = err;
	}
}

static void finish(struct wm_signpost_feed *feed)
{
	if (feed->joining_error.message[0])
		wm_warn(feed->warnings, "some signposts are not recorded: %s",
			feed->joining_error.message);
	feed->totals = wm_collector_finish(feed->collector, feed->warnings);
}

static uint64_t work(void *context, struct wm_drain *drain, enum wm_pass pass)
{
	struct wm_signpost_feed *feed = context;

	if (pass == WM_PASS_QUICK && wm_record_time() - feed->last_pass < WM_DRAIN_INTERVAL)
		return WM_DRAIN_INTERVAL;
	/* Rings are accepted only from processes whose births have been read. */
	wm_drain_empty_rings(drain);
	feed->last_pass = wm_record_time();
	feed->records.size = 0;
	feed->room = wm_drain_room(drain);
	feed->heap_room = pass == WM_PASS_LAST
				  ? SIZE_MAX
				  : HEAP_BACKLOG - WM_MIN(wm_drain_backlog(drain), HEAP_BACKLOG);
	if (feed->joinable && feed->last_pass - feed->last_roll_call >= ROLL_CALL_INTERVAL)
		attach_newcomers(feed);
	if (pass == WM_PASS_LAST)
		finish(feed);
	else
		wm_collector_pass(feed->collector);
	wm_drain_add(drain, wm_out_contents(&feed->records));
	return WM_DRAIN_INTERVAL;
}

struct wm_drain_helper wm_signpost_feed_helper(struct wm_signpost_feed *feed)
{
	return feed->collector ? (struct wm_drain_helper){ watch, work, feed }
			       : (struct wm_drain_helper){};
}

void wm_signpost_trim_chain(struct wm_record *record)
{
	bool is_heap = wm_payload_of(record->sample.raw).kind == WM_PAYLOAD_HEAP;
	size_t own = is_heap ? WM_HEAP_OWN_FRAMES : WM_MARK_OWN_FRAMES;
	size_t caller = 1 + own; /* the chain begins with its context */
	wm_word *chain =
		(wm_word *)record->sample.callchain.items; /* the unwinder's, not the kernel's */
	size_t count = record->sample.callchain.count;

	if (count <= caller || !chain[caller]) {
		record->sample.callchain.count = 0;
		return;
	}
	/* Readers take a chain's first address as exact, so it must lie within the call. */
	record->sample.ip = --chain[caller];
	chain[own] = chain[0];
	record->sample.callchain = (struct wm_words){ chain + own, count - own };
}
