#include "record/signpost_feed.h"

#include "perfdata/carrier.h"
#include "signpost/protocol.h"

/* The kernel counts its own ids up from 1. */
#define CARRIER_ID (UINT64_C(1) << 62)
/* Leaves room in a record for its other fields. */
#define STACK_MAX (WM_KIB(64) - 256)

int wm_carrier_event(struct wm_header *events)
{
	const struct wm_attr *first = &events->events.items[0].attr;
	uint32_t known = wm_header_event_with_id(events, CARRIER_ID);

	if (known != WM_NONE)
		return (int)known;

	/* perf wants all events to agree in their read format, clock and sample ids. */
	struct wm_attr attr = {
		.type = WM_TYPE_SOFTWARE,
		.config = WM_SW_BPF_OUTPUT,
		.config1 = WM_CARRIER_MAGIC,
		.sample_period = 1,
		.sample_type = WM_SAMPLE_IDENTIFIER | WM_SAMPLE_IP | WM_SAMPLE_TID |
			       WM_SAMPLE_TIME | WM_SAMPLE_RAW | WM_SAMPLE_REGS_USER |
			       WM_SAMPLE_STACK_USER,
		.read_format = first->read_format,
		.flags = WM_ATTR_SAMPLE_ID_ALL | WM_ATTR_EXCLUDE_KERNEL | WM_ATTR_USE_CLOCKID,
		.clockid = CLOCK_MONOTONIC,
		.sample_regs_user = WM_STACK_REGS_MASK,
	};
	int index = wm_header_add_event(events, &attr, "waymark");
	int rc = index < 0 ? index : wm_header_add_id(events, (uint32_t)index, CARRIER_ID);

	return rc < 0 ? rc : index;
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

static int open_feed(struct wm_signpost_feed *feed, struct wm_header *events, struct wm_error *err)
{
	if (!(events->events.items[0].attr.flags & WM_ATTR_USE_CLOCKID))
		return wm_fail(err, ENOTSUP, "these events cannot use the monotonic clock");

	int event = wm_carrier_event(events);

	if (event < 0)
		return event;
	feed->layout = events->events.items[event].layout;
	feed->id = CARRIER_ID;
	return wm_collector_create((struct wm_collector_sink){ encode, feed }, &feed->collector,
				   err);
}

static void warn_if_failed(const struct wm_signpost_feed *feed, int rc, const struct wm_error *err)
{
	if (rc < 0)
		wm_warn(feed->warnings, "signposts are not recorded: %s", wm_error_text(err, rc));
}

void wm_signpost_feed_open(struct wm_signpost_feed *feed, struct wm_header *events,
			   struct wm_warnings *warnings)
{
	struct wm_error err = {};

	*feed = (struct wm_signpost_feed){ .warnings = warnings, .records = WM_OUT_MEMORY };
	warn_if_failed(feed, open_feed(feed, events, &err), &err);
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

void wm_signpost_feed_watch(struct wm_signpost_feed *feed, const struct wm_layout *layout,
			    const uint8_t *bytes)
{
	struct wm_record_header header = wm_header_at(bytes);
	bool is_exec = header.type == WM_RECORD_COMM && header.misc & WM_MISC_COMM_EXEC;
	struct wm_record record;

	if (!feed->collector || !(is_exec || header.type == WM_RECORD_FORK) ||
	    !wm_record_decode(layout, bytes, &record))
		return;
	if (is_exec)
		wm_collector_note_exec(feed->collector, record.comm.pid, record.sample.time);
	else if (record.task.pid == record.task.tid)
		wm_collector_admit(feed->collector, record.task.pid);
}

struct wm_bytes wm_signpost_feed_pass(struct wm_signpost_feed *feed, size_t room, bool last)
{
	feed->records.size = 0;
	feed->room = room;
	if (feed->collector && last)
		feed->totals = wm_collector_finish(feed->collector, feed->warnings);
	else if (feed->collector)
		wm_collector_pass(feed->collector);
	return (struct wm_bytes){ (const uint8_t *)feed->records.data, feed->records.size };
}

void wm_signpost_trim_chain(struct wm_record *record, uint64_t *chain)
{
	enum { CONTEXT, LIBRARY, CALLER };
	size_t count = record->sample.callchain.count;

	if (count <= CALLER || !chain[CALLER]) {
		record->sample.callchain.count = 0;
		return;
	}
	/* Readers take a chain's first address as exact, so it must lie within the call. */
	record->sample.ip = --chain[CALLER];
	chain[LIBRARY] = chain[CONTEXT];
	record->sample.callchain = (struct wm_words){ chain + LIBRARY, count - 1 };
}
