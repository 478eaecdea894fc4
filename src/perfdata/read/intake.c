#include "perfdata/layout/header_records.h"
#include "perfdata/read/reader_state.h"

enum {
	/* Stands in for a round where records have no times. */
	SHORT_ROUND = 1024,
	/* Without rounds, as in old files, the older half goes once this much is queued. */
	MAX_QUEUED_RECORDS = 1 << 20,
	MAX_QUEUED_BYTES = 256 << 20,
	MAX_RECORD_TYPES = 256,
	/* Small steps would cost more in system calls than they save in memory. */
	FORGET_STEP = 1 << 20,
};

static int count_other(struct wm_reader *reader, uint32_t type)
{
	if (reader->totals.records.count >= MAX_RECORD_TYPES && !wm_record_name(type))
		type = 0;

	struct wm_record_count *entry = wm_table_put(&reader->totals.records, &type);

	if (!entry)
		return -ENOMEM;
	entry->count++;
	return 0;
}

WM_INLINE int count(struct wm_reader *reader, uint32_t type)
{
	if (wm_unlikely(type != WM_RECORD_SAMPLE))
		return count_other(reader, type);
	if (wm_unlikely(!reader->events_named)) {
		wm_header_name_events(&reader->header);
		reader->events_named = true;
	}
	reader->samples++;
	return 0;
}

/* 0 for a sample whose chain takes decoding to find, or is not whole. */
WM_INLINE uint64_t hash_of(struct wm_bytes sample, const struct wm_layout *layout)
{
	struct wm_words chain;

	if (!wm_sample_peek_chain(sample, layout, &chain) || wm_chain_is_deferred(chain))
		return 0;
	return wm_chain_hash(wm_sample_half(sample.data, layout->at.ids, 0),
			     wm_sample_word(sample.data, layout->at.ip, 0), chain);
}

/* A record to keep, with its header in our byte order. data is NULL if memory ran out. */
WM_INLINE struct wm_queued keep(const struct wm_raw_record *raw, bool swap)
{
	struct wm_queued queued = { .data = raw->bytes.data, .size = (uint32_t)raw->bytes.size };

	if (wm_likely(raw->lasting && !swap))
		return queued;

	uint8_t *copy = malloc(raw->bytes.size);

	if (copy) {
		memcpy(copy, raw->bytes.data, raw->bytes.size);
		memcpy(copy, &raw->header, sizeof(raw->header));
	}
	queued.data = copy;
	queued.owned = true;
	return queued;
}

WM_INLINE int queue_kernel_record(struct wm_reader *reader, struct wm_source *source,
				  const struct wm_raw_record *raw)
{
	bool swap = source->stream.swap;
	struct wm_queued queued = keep(raw, swap);

	if (!queued.data)
		return -ENOMEM;

	uint32_t event = wm_header_event_of(&reader->header, queued.data, swap);
	const struct wm_layout *layout =
		event == WM_NONE ? NULL : &reader->header.events.items[event].layout;

	if (wm_unlikely(!layout || (swap && !wm_record_swap(layout, (uint8_t *)queued.data)))) {
		reader->totals.unreadable++;
		if (queued.owned)
			free((void *)queued.data);
		return 0;
	}
	queued.event = event;
	/*
	 * Without trailers only samples have times, and sorting would part them from their
	 * mappings.
	 */
	if (layout->trailer_size)
		queued.time = wm_record_peek(queued.data, layout->time);
	if (queued.time == UINT64_MAX)
		queued.time = 0;
	if (raw->header.type == WM_RECORD_SAMPLE && !reader->options.file_order)
		queued.hash = hash_of((struct wm_bytes){ queued.data, queued.size }, layout);
	source->latest = WM_MAX(source->latest, queued.time);
	return wm_order_push(&reader->order, queued) ? 0 : -ENOMEM;
}

static int queue_tool_record(struct wm_reader *reader, struct wm_source *source,
			     const struct wm_raw_record *raw)
{
	uint32_t type = raw->header.type;
	int rc = wm_header_apply_record(&reader->header, type, raw->bytes);

	if (rc == -EBADMSG)
		reader->totals.unreadable++;
	else if (rc < 0)
		return rc;
	if (!reader->options.file_order &&
	    (type == WM_RECORD_FINISHED_ROUND || type == WM_RECORD_COMPRESSED ||
	     type == WM_RECORD_COMPRESSED2))
		return 0;

	struct wm_queued queued = keep(raw, source->stream.swap);

	return queued.data && wm_order_push(&reader->order, queued) ? 0 : -ENOMEM;
}

/* Queues the source's next record. 0 at its end, which damage brings forward. */
WM_INLINE int take(struct wm_reader *reader, struct wm_source *source, struct wm_raw_record *raw,
		   struct wm_error *err)
{
	int rc = wm_stream_next(&source->stream, raw, err);

	if (wm_unlikely(rc <= 0)) {
		if (rc == -EBADMSG && !reader->damage.message[0])
			reader->damage = *err;
		source->settled = UINT64_MAX;
		reader->sources_done++;
		if (rc != -EBADMSG)
			return rc;
		err->message[0] = '\0';
		return 0;
	}
	rc = count(reader, raw->header.type);
	if (rc == 0)
		rc = wm_is_kernel_record(raw->header.type)
			     ? queue_kernel_record(reader, source, raw)
			     : queue_tool_record(reader, source, raw);
	return rc < 0 ? rc : 1;
}

/*
 * The hot loop: queues up to most samples that are like the last record queued, and not earlier.
 * It stops before anything else, and leaves that to take.
 */
static __attribute__((noinline)) size_t take_like_samples(struct wm_reader *reader,
							  struct wm_source *source, size_t most)
{
	wm_queued_vec *queue = &reader->order.queue;
	struct wm_queued *const first = queue->items + queue->count, *next = first;
	struct wm_queued *const end = first + WM_MIN(most, queue->capacity - queue->count);
	const uint32_t event = first[-1].event;
	const struct wm_layout layout = reader->header.events.items[event].layout;
	const uint8_t *at = source->stream.at, *const stop = source->stream.end;
	const struct wm_field_place id_place = reader->header.events.items[0].layout.id;
	uint64_t id = wm_record_peek(first[-1].data, id_place);
	uint64_t latest = first[-1].time;

	if (!wm_layout_is_usual(&layout))
		return 0;
	for (; next < end; next++) {
		struct wm_bytes sample = wm_stream_peek(at, (size_t)(stop - at));

		if (wm_unlikely(!sample.size || sample.size < layout.at.addresses ||
				wm_header_at(at).type != WM_RECORD_SAMPLE))
			break;
		if (id_place.in_sample && wm_record_peek(at, id_place) != id) {
			if (wm_header_event_of(&reader->header, at, false) != event)
				break;
			id = wm_record_peek(at, id_place);
		}

		uint64_t time = *(const wm_word *)(at + layout.time.in_sample);

		if (wm_unlikely(time < latest || time == UINT64_MAX))
			break;
		*next = (struct wm_queued){ time, at, (uint32_t)sample.size, event,
					    .hash = hash_of(sample, &layout) };
		latest = time;
		at += sample.size;
	}
	wm_stream_pass(&source->stream, (size_t)(at - source->stream.at));
	source->latest = WM_MAX(source->latest, latest);
	queue->count += (size_t)(next - first);
	reader->samples += (size_t)(next - first);
	return (size_t)(next - first);
}

/* Whether the last two records queued are samples of one event, so that more are likely. */
static bool expects_like_samples(const struct wm_reader *reader, const struct wm_source *source)
{
	const wm_queued_vec *queue = &reader->order.queue;
	const struct wm_queued *last = queue->count >= 2 ? wm_vec_last(queue) : NULL;

	return last && last->hash && last->time && last[-1].hash && last[-1].event == last->event &&
	       wm_stream_is_direct(&source->stream);
}

static bool is_full(const struct wm_order *order)
{
	return order->queue.count >= MAX_QUEUED_RECORDS || order->owned_bytes >= MAX_QUEUED_BYTES;
}

/* Pages that turn out to be needed still are simply faulted in again. */
static void forget_old_rounds(struct wm_reader *reader, struct wm_source *source)
{
	const uint8_t **starts = source->round_starts;

	if (source->stream.fd >= 0 || source->stream.at - starts[2] < FORGET_STEP)
		return;
	wm_input_forget(&reader->input, starts[0], starts[1]);
	starts[0] = starts[1];
	starts[1] = starts[2];
	starts[2] = source->stream.at;
}

/*
 * Nothing says how far back a directory's data file may step, so its rounds are as long as memory
 * allows. The fewer the files, the more rings each has, and the longer they get.
 */
static size_t share_of(const struct wm_reader *reader, const struct wm_source *source, size_t whole)
{
	return source->roundless ? whole / (4 * reader->sources.count) : SIZE_MAX;
}

static int take_round(struct wm_reader *reader, struct wm_source *source, struct wm_error *err)
{
	const struct wm_order *order = &reader->order;
	const size_t most_records = share_of(reader, source, MAX_QUEUED_RECORDS);
	const size_t most_bytes = share_of(reader, source, MAX_QUEUED_BYTES);
	const size_t owned_before = order->owned_bytes;
	struct wm_raw_record raw;

	for (size_t taken = 1;; taken++) {
		size_t queued = order->queue.count;
		int rc = take(reader, source, &raw, err);

		if (rc <= 0)
			return rc;
		if (raw.header.type == WM_RECORD_FINISHED_ROUND)
			break;
		if (order->queue.count > queued && taken < most_records && !is_full(order) &&
		    expects_like_samples(reader, source))
			taken += take_like_samples(reader, source,
						   WM_MIN(most_records - taken,
							  MAX_QUEUED_RECORDS - order->queue.count));
		if ((taken >= SHORT_ROUND && !source->latest) || taken >= most_records ||
		    order->owned_bytes - owned_before >= most_bytes)
			break;
		if (is_full(order))
			return 0;
	}
	source->settled = source->latest_of_last_round;
	source->latest_of_last_round = source->latest;
	return 0;
}

static struct wm_source *laggard(struct wm_reader *reader)
{
	struct wm_source *earliest = reader->sources.items;

	wm_vec_each(source, &reader->sources)
		if (source->settled < earliest->settled)
			earliest = source;
	return earliest;
}

static void report_progress(const struct wm_reader *reader)
{
	uint64_t done = 0;

	wm_vec_each(source, &reader->sources)
		done += source->stream.offset;
	if (reader->options.progress)
		reader->options.progress(reader->options.progress_context, done,
					 reader->totals.size);
}

/* Naming comes next, and takes the most memory. */
static void let_go(struct wm_reader *reader)
{
	wm_order_free(&reader->order);
	wm_vec_each(source, &reader->sources)
		if (source->stream.fd < 0)
			wm_input_forget(&reader->input, source->round_starts[0], source->stream.at);
}

int wm_intake_ordered(struct wm_reader *reader, struct wm_error *err)
{
	struct wm_order *order = &reader->order;

	wm_order_discard(order);
	if (reader->sources_done == reader->sources.count) {
		let_go(reader);
		return 0;
	}

	/* Each release costs as much as the queue is long, so let it grow in proportion first. */
	size_t enough = order->queue.count + order->queue.count / 2;
	struct wm_source *source = laggard(reader);

	do {
		forget_old_rounds(reader, source);
		int rc = take_round(reader, source, err);

		if (rc < 0)
			return rc;
		source = laggard(reader);
	} while (order->queue.count <= enough && source->settled != UINT64_MAX && !is_full(order));
	report_progress(reader);

	size_t forced = is_full(order) ? order->queue.count / 2 + 1 : 0;

	return wm_order_release(order, source->settled, forced) ? 1 : -ENOMEM;
}

int wm_intake_one(struct wm_reader *reader, uint64_t *offset, struct wm_error *err)
{
	struct wm_raw_record raw;

	wm_order_discard(&reader->order);
	if (reader->sources_done == reader->sources.count)
		return 0;

	struct wm_source *source = &reader->sources.items[reader->sources_done];
	const uint8_t *forgotten = source->round_starts[2];

	forget_old_rounds(reader, source);
	if (source->round_starts[2] != forgotten)
		report_progress(reader);

	int rc = take(reader, source, &raw, err);

	if (rc < 0)
		return rc;
	*offset = raw.offset;
	return wm_order_release(&reader->order, UINT64_MAX, 0) ? 1 : -ENOMEM;
}
