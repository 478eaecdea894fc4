#include "record/signposts/batcher.h"

/* A payload is sent once it is this large, which leaves room in a record for one more item. */
#define PAYLOAD_SIZE WM_KIB(48)
/* What may go with the largest stack in one record. */
#define BESIDE_STACK_MAX 512
/* More drops than a thread can make between two passes; a ring that claims them lies. */
#define DROPS_MAX (UINT64_C(1) << 40)

void wm_batcher_init(struct wm_batcher *batcher, struct wm_collector_sink sink,
		     struct wm_anchor now)
{
	memset(batcher, 0, sizeof(*batcher));
	batcher->sink = sink;
	batcher->new_sites = batcher->payload = batcher->heap.payload = WM_OUT_MEMORY;
	batcher->labels.payload = batcher->stack_payload = WM_OUT_MEMORY;
	batcher->started = now.time;
	wm_batcher_advance(batcher, now, now.time);
}

void wm_batcher_free(struct wm_batcher *batcher)
{
	wm_tid_map_free(&batcher->tids);
	wm_table_free(&batcher->sites);
	wm_out_free(&batcher->new_sites);
	wm_out_free(&batcher->payload);
	wm_out_free(&batcher->labels.payload);
	wm_out_free(&batcher->heap.payload);
	wm_out_free(&batcher->stack_payload);
}

void wm_batcher_advance(struct wm_batcher *batcher, struct wm_anchor now, uint64_t floor)
{
	wm_tick_clock_add(&batcher->clock, now);
	wm_tid_map_next_pass(&batcher->tids);
	batcher->now = now.time;
	batcher->floor = floor;
}

void wm_batcher_drop(struct wm_batcher *batcher, const struct wm_writer_info *writer,
		     uint64_t count)
{
	if (batcher->now < batcher->not_before)
		return;
	*(writer->is_heap ? &batcher->heap.unreported : &batcher->unreported) += count;
	*(writer->is_heap ? &batcher->totals.heap.dropped : &batcher->totals.dropped) += count;
}

void wm_batcher_note_skipped(struct wm_batcher *batcher, uint64_t count)
{
	batcher->unreported += count;
}

static bool send_payload(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			 struct wm_out *payload, uint64_t time, const struct wm_snapshot *snapshot)
{
	size_t unpadded = payload->size;
	struct wm_collected collected = { writer->pid, writer->tid,
					  time,        wm_payload_end(payload),
					  snapshot,    writer->is_probed };

	payload->size = unpadded;
	return !payload->error && batcher->sink.take(batcher->sink.context, &collected);
}

/* Sites get a time before that of any batch that is yet to be sent. */
static bool send_sites(struct wm_batcher *batcher, const struct wm_writer_info *writer)
{
	if (batcher->new_sites.size &&
	    !send_payload(batcher, writer, &batcher->new_sites, batcher->floor, NULL))
		return false;
	batcher->new_sites.size = 0;
	return true;
}

static void send_batch(struct wm_batcher *batcher, const struct wm_writer_info *writer,
		       const struct wm_snapshot *snapshot)
{
	uint64_t time = WM_MAX(batcher->batch_earliest, batcher->floor + 1);

	if (!batcher->batch_count && !batcher->batch_dropped)
		return;
	if (send_sites(batcher, writer) &&
	    send_payload(batcher, writer, &batcher->payload, time, snapshot)) {
		batcher->totals.signposts += batcher->batch_count;
	} else {
		wm_batcher_drop(batcher, writer, batcher->batch_count);
		batcher->unreported += batcher->batch_dropped;
	}
	batcher->batch_count = batcher->batch_dropped = 0;
}

static void add(struct wm_batcher *batcher, const struct wm_signpost *signpost)
{
	if (signpost->time < batcher->not_before)
		return;
	if (!batcher->batch_count) {
		batcher->payload.size = 0;
		batcher->batch = (struct wm_batch){};
		batcher->batch_earliest = UINT64_MAX;
		wm_payload_begin(&batcher->payload, WM_PAYLOAD_SIGNPOSTS, WM_SIGNPOSTS_VERSION);
	}
	wm_signpost_encode(&batcher->payload, &batcher->batch, signpost);
	batcher->batch_earliest = WM_MIN(batcher->batch_earliest, signpost->time);
	if (signpost->kind == WM_SIGNPOST_DROPPED)
		batcher->batch_dropped = signpost->args[0];
	else
		batcher->batch_count++;
}

void wm_batcher_add(struct wm_batcher *batcher, const struct wm_writer_info *writer,
		    const struct wm_signpost *signpost)
{
	add(batcher, signpost);
	if (batcher->payload.size >= PAYLOAD_SIZE)
		send_batch(batcher, writer, NULL);
}

static uint32_t number_site(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			    uint64_t key, const struct wm_site *site)
{
	const struct wm_site_key *known = wm_table_get(&batcher->sites, &key);

	if (known)
		return wm_table_id(&batcher->sites, known) + 1;
	if (batcher->sites.count == WM_MAX_SITES) {
		batcher->too_many_sites = true;
		return 0;
	}
	if ((batcher->new_sites.size >= PAYLOAD_SIZE && !send_sites(batcher, writer)) ||
	    !wm_table_put(&batcher->sites, &key))
		return 0;
	if (!batcher->new_sites.size)
		wm_payload_begin(&batcher->new_sites, WM_PAYLOAD_SITES, WM_SIGNPOSTS_VERSION);
	wm_site_encode(&batcher->new_sites, (uint32_t)batcher->sites.count, site);
	return (uint32_t)batcher->sites.count;
}

static struct wm_bytes bytes_of(const char *text)
{
	return (struct wm_bytes){ (const uint8_t *)text, strlen(text) };
}

uint32_t wm_batcher_site(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			 const struct wm_site *site)
{
	struct wm_site_text text = {
		site->line, { bytes_of(site->name), bytes_of(site->file), bytes_of(site->function) }
	};

	return number_site(batcher, writer, wm_site_key(&text), site);
}

static bool read_site(struct wm_batcher *batcher, const struct wm_writer_info *writer,
		      struct wm_cursor *cur)
{
	char texts[WM_SITE_TEXTS][WM_SITE_TEXT_MAX + 1];
	struct wm_site_text site = { .line = wm_cursor_u64(cur) };

	for (size_t i = 0; i < WM_SITE_TEXTS; i++)
		site.texts[i] = (struct wm_bytes){ (uint8_t *)texts[i], wm_cursor_u64(cur) };
	for (size_t i = 0; i < WM_SITE_TEXTS; i++) {
		if (site.texts[i].size > WM_SITE_TEXT_MAX)
			return false;
		wm_cursor_copy(cur, texts[i], site.texts[i].size);
		texts[i][site.texts[i].size] = '\0';
	}
	if (cur->overrun)
		return false;
	/* We work the key out ourselves, so that no process can rename another's sites. */
	number_site(batcher, writer, wm_site_key(&site),
		    &(struct wm_site){ texts[WM_SITE_NAME], texts[WM_SITE_FILE],
				       texts[WM_SITE_FUNCTION], (uint32_t)site.line });
	return true;
}

static uint64_t read_time(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			  struct wm_cursor *cur)
{
	uint64_t time = wm_cursor_u64(cur);

	if (writer->ticks)
		time = wm_tick_clock_time(&batcher->clock, time);
	else
		time -= (uint64_t)writer->clock_offset;
	return WM_MAX(WM_MIN(time, batcher->now), batcher->started);
}

static void send_labels(struct wm_batcher *batcher, const struct wm_writer_info *writer)
{
	struct wm_label_batch *batch = &batcher->labels;

	if (batch->count && !send_payload(batcher, writer, &batch->payload,
					  WM_MAX(batch->earliest, batcher->floor + 1), NULL))
		wm_batcher_drop(batcher, writer, batch->count);
	batch->payload.size = batch->count = 0;
}

/* The length of UTF-8 text without a last character that was cut in two. */
static size_t whole_characters(const uint8_t *text, size_t length)
{
	for (size_t back = 1; back <= WM_MIN(length, (size_t)3); back++) {
		size_t ones = (size_t)__builtin_clz(~((uint32_t)text[length - back] << 24));

		if (ones != 1)
			return ones > back ? length - back : length;
	}
	return length;
}

void wm_batcher_add_label(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			  uint64_t span, uint64_t time, struct wm_bytes text)
{
	struct wm_label_batch *batch = &batcher->labels;
	size_t length = WM_MIN(text.size, (size_t)WM_LABEL_MAX);
	uint8_t copy[WM_LABEL_MAX + 1];

	if (time < batcher->not_before)
		return;
	if (length)
		memcpy(copy, text.data, length);
	copy[length == WM_LABEL_MAX ? whole_characters(copy, length) : length] = '\0';
	if (!batch->count++) {
		batch->last = (struct wm_batch){};
		batch->earliest = time;
		wm_payload_begin(&batch->payload, WM_PAYLOAD_LABELS, WM_SIGNPOSTS_VERSION);
	}
	wm_label_encode(&batch->payload, &batch->last,
			&(struct wm_stored_label){ span, time, (const char *)copy });
	if (batch->payload.size >= PAYLOAD_SIZE)
		send_labels(batcher, writer);
}

static bool read_label(struct wm_batcher *batcher, const struct wm_writer_info *writer,
		       struct wm_cursor *cur)
{
	uint64_t time = read_time(batcher, writer, cur), span = wm_cursor_u64(cur);
	struct wm_cursor text = wm_cursor_part(cur, wm_cursor_u64(cur));

	if (!cur->overrun)
		wm_batcher_add_label(batcher, writer, span, time,
				     (struct wm_bytes){ text.at, text.left });
	return !cur->overrun;
}

static bool read_signpost(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			  enum wm_signpost_kind kind, struct wm_cursor *cur)
{
	uint64_t time = read_time(batcher, writer, cur), key = wm_cursor_u64(cur);
	const struct wm_site_key *site = wm_table_get(&batcher->sites, &key);
	struct wm_signpost signpost = { .kind = kind, .time = time };

	signpost.site = site ? wm_table_id(&batcher->sites, site) + 1 : 0;
	if (kind == WM_SIGNPOST_BEGIN || kind == WM_SIGNPOST_END)
		signpost.span = wm_cursor_u64(cur);
	if (kind != WM_SIGNPOST_END)
		signpost.args[0] = wm_cursor_u64(cur);
	if (kind == WM_SIGNPOST_MARK)
		signpost.args[1] = wm_cursor_u64(cur);

	/* An end's site may be described in another thread's ring, which we have yet to read. */
	if (cur->overrun || (!site && kind != WM_SIGNPOST_END))
		return false;
	add(batcher, &signpost);
	return true;
}

/* Takes the rest of a record: a register mask, registers and stack. False if they are of no use. */
static bool read_snapshot(struct wm_cursor *cur, struct wm_snapshot *snapshot)
{
	*snapshot = (struct wm_snapshot){ WM_ARCH_HOST, wm_cursor_u64(cur) };
	snapshot->regs = wm_cursor_take_array(cur, __builtin_popcountll(snapshot->regs_mask),
					      sizeof(uint64_t));
	snapshot->stack = (struct wm_bytes){ cur->at, cur->left };
	return !cur->overrun && snapshot->regs_mask && snapshot->regs_mask == WM_STACK_REGS_MASK;
}

static bool read_stack_mark(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			    struct wm_cursor *cur)
{
	struct wm_snapshot snapshot;

	send_batch(batcher, writer, NULL);
	if (!read_signpost(batcher, writer, WM_SIGNPOST_MARK, cur))
		return false;
	send_batch(batcher, writer, read_snapshot(cur, &snapshot) ? &snapshot : NULL);
	return true;
}

static bool send_heap_payload(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			      struct wm_out *payload, uint64_t time,
			      const struct wm_snapshot *snapshot)
{
	uint64_t sent_at = WM_MAX(WM_MIN(time, batcher->now), batcher->floor + 1);

	/* So late, the stack would be unwound with the mappings of the program that came next. */
	if (time < writer->exec_time && writer->exec_time <= sent_at)
		snapshot = NULL;
	return send_payload(batcher, writer, payload, sent_at, snapshot);
}

/* One without a stack has the time of its first item, since it will be cut up as time passes. */
static void send_heap_batch(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			    const struct wm_snapshot *snapshot)
{
	struct wm_heap_batch *batch = &batcher->heap;

	if (!batch->payload.size)
		return;
	if (send_heap_payload(batcher, writer, &batch->payload,
			      snapshot ? batch->last.time : batch->first_time, snapshot)) {
		batcher->totals.heap.allocations += batch->allocations;
	} else {
		wm_batcher_drop(batcher, writer, batch->count);
		batch->unreported += batch->dropped;
	}
	batch->payload.size = batch->count = batch->allocations = batch->dropped = 0;
}

static void add_heap_item(struct wm_batcher *batcher, const struct wm_heap_item *item)
{
	struct wm_heap_batch *batch = &batcher->heap;

	if (item->time < batcher->not_before)
		return;
	if (!batch->payload.size) {
		batch->last = (struct wm_heap_item){};
		batch->first_time = item->time;
		wm_payload_begin(&batch->payload, WM_PAYLOAD_HEAP, WM_HEAP_VERSION);
	}
	wm_heap_encode(&batch->payload, &batch->last, item);
	batch->allocations += item->kind == WM_HEAP_ALLOCATED;
	if (item->kind == WM_HEAP_DROPPED)
		batch->dropped = item->size;
	else
		batch->count++;
}

void wm_batcher_add_heap(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			 const struct wm_heap_item *item, const struct wm_snapshot *snapshot)
{
	const struct wm_heap_batch *batch = &batcher->heap;
	bool ends_batch = item->kind == WM_HEAP_ALLOCATED && !item->is_numbered;

	if (ends_batch && (batch->allocations || batch->payload.size > BESIDE_STACK_MAX))
		send_heap_batch(batcher, writer, NULL);
	batcher->totals.heap.processes += item->kind == WM_HEAP_STARTED;
	add_heap_item(batcher, item);
	if (ends_batch || batch->payload.size >= PAYLOAD_SIZE)
		send_heap_batch(batcher, writer, snapshot);
}

static const struct wm_snapshot *read_heap_snapshot(struct wm_cursor *cur,
						    struct wm_snapshot *snapshot)
{
	bool has_stack = read_snapshot(cur, snapshot);

	snapshot->stack.size = WM_MIN(snapshot->stack.size, WM_STACK_COPY_MAX);
	return has_stack ? snapshot : NULL;
}

/* No two stacks of a recording share a number, so one that is lost cannot pass for another. */
static uint64_t stack_number(const struct wm_writer_info *writer, uint64_t in_series)
{
	return writer->series * WM_SERIES_SIZE + in_series % WM_SERIES_SIZE;
}

/* Even before not_before, since later allocations may have it. */
static bool read_stack(struct wm_batcher *batcher, struct wm_writer_info *writer, uint64_t time,
		       struct wm_cursor *cur)
{
	struct wm_out *payload = &batcher->stack_payload;
	uint64_t number = wm_cursor_u64(cur);
	struct wm_snapshot snapshot;

	if (number == 1 || !writer->series)
		writer->series = ++batcher->series;
	payload->size = 0;
	wm_payload_begin(payload, WM_PAYLOAD_HEAP, WM_HEAP_VERSION);
	wm_heap_encode(payload, &(struct wm_heap_item){},
		       &(struct wm_heap_item){ WM_HEAP_STACK, time,
					       .stack = stack_number(writer, number) });
	return read_heap_snapshot(cur, &snapshot) &&
	       send_heap_payload(batcher, writer, payload, time, &snapshot);
}

static bool read_allocation(struct wm_batcher *batcher, const struct wm_writer_info *writer,
			    struct wm_heap_item *item, struct wm_cursor *cur)
{
	struct wm_snapshot snapshot;
	uint64_t size = wm_cursor_u64(cur), last_word = wm_cursor_u64(cur);

	if (cur->overrun)
		return false;
	item->kind = WM_HEAP_ALLOCATED;
	item->size = size;
	item->interval = item->is_numbered ? 1 : last_word;
	item->stack = item->is_numbered ? stack_number(writer, last_word) : 0;
	wm_batcher_add_heap(batcher, writer, item,
			    item->is_numbered ? NULL : read_heap_snapshot(cur, &snapshot));
	return true;
}

static bool read_heap(struct wm_batcher *batcher, struct wm_writer_info *writer,
		      enum wm_ring_record type, struct wm_cursor *cur)
{
	uint64_t time = wm_cursor_u64(cur) - (uint64_t)writer->clock_offset;
	struct wm_heap_item item = { type == WM_RING_FREE ? WM_HEAP_FREED : WM_HEAP_STARTED,
				     WM_MIN(time, batcher->now),
				     .is_numbered = type == WM_RING_NUMBERED_ALLOCATION };

	if (type == WM_RING_STACK)
		return read_stack(batcher, writer, item.time, cur);
	item.address = wm_cursor_u64(cur);
	if (type == WM_RING_ALLOCATION || item.is_numbered)
		return read_allocation(batcher, writer, &item, cur);
	if (cur->overrun)
		return false;
	wm_batcher_add_heap(batcher, writer, &item, NULL);
	return true;
}

static void end_heap(struct wm_batcher *batcher, const struct wm_writer_info *writer)
{
	struct wm_heap_batch *batch = &batcher->heap;

	if (batch->unreported)
		add_heap_item(batcher, &(struct wm_heap_item){ WM_HEAP_DROPPED, batcher->now,
							       .size = batch->unreported });
	batch->unreported = 0;
	send_heap_batch(batcher, writer, NULL);
}

static void end_batches(struct wm_batcher *batcher, const struct wm_writer_info *writer)
{
	send_labels(batcher, writer);
	send_batch(batcher, writer, NULL);
	end_heap(batcher, writer);
}

static bool read_thread(struct wm_batcher *batcher, struct wm_writer_info *writer,
			struct wm_cursor *cur)
{
	int32_t own_tid = (int32_t)wm_cursor_u64(cur);

	end_batches(batcher, writer);
	writer->tid = wm_tid_map_find(&batcher->tids, writer->pid, writer->own_pid, own_tid);
	return !cur->overrun;
}

/* False if it makes no sense. The target can still change the bytes: each is read only once. */
static bool read_record(struct wm_batcher *batcher, struct wm_writer_info *writer,
			struct wm_bytes record)
{
	struct wm_cursor cur = wm_cursor_over(record.data, record.size, false);
	struct wm_record_header header;

	wm_cursor_copy(&cur, &header, sizeof(header));
	switch (header.type) {
	case WM_RING_THREAD:
		return read_thread(batcher, writer, &cur);
	case WM_RING_SITE:
		return read_site(batcher, writer, &cur);
	case WM_RING_MARK:
		return read_signpost(batcher, writer, WM_SIGNPOST_MARK, &cur);
	case WM_RING_BEGIN:
		return read_signpost(batcher, writer, WM_SIGNPOST_BEGIN, &cur);
	case WM_RING_END:
		return read_signpost(batcher, writer, WM_SIGNPOST_END, &cur);
	case WM_RING_COUNTER:
		return read_signpost(batcher, writer, WM_SIGNPOST_COUNTER, &cur);
	case WM_RING_STACK_MARK:
		return read_stack_mark(batcher, writer, &cur);
	case WM_RING_LABEL:
		return read_label(batcher, writer, &cur);
	case WM_RING_HEAP:
	case WM_RING_ALLOCATION:
	case WM_RING_FREE:
	case WM_RING_STACK:
	case WM_RING_NUMBERED_ALLOCATION:
		writer->is_heap = true;
		return read_heap(batcher, writer, header.type, &cur);
	default:
		return true; /* from a later library */
	}
}

void wm_batcher_take(struct wm_batcher *batcher, struct wm_writer_info *writer,
		     struct wm_bytes record)
{
	if (!read_record(batcher, writer, record))
		wm_batcher_drop(batcher, writer, 1);
	if (batcher->payload.size >= PAYLOAD_SIZE)
		send_batch(batcher, writer, NULL);
}

void wm_batcher_note_drops(struct wm_batcher *batcher, struct wm_writer_info *writer,
			   uint64_t dropped)
{
	uint64_t more = dropped - writer->dropped;

	if (more)
		wm_batcher_drop(batcher, writer, more < DROPS_MAX ? more : 1);
	writer->dropped = dropped;
}

bool wm_batcher_must_wait(const struct wm_batcher *batcher, const struct wm_writer_info *writer)
{
	return writer->is_heap && batcher->sink.is_crowded &&
	       batcher->sink.is_crowded(batcher->sink.context);
}

void wm_batcher_flush(struct wm_batcher *batcher, const struct wm_writer_info *writer)
{
	if (batcher->unreported)
		add(batcher, &(struct wm_signpost){ .kind = WM_SIGNPOST_DROPPED,
						    .time = batcher->now,
						    .args = { batcher->unreported } });
	batcher->unreported = 0;
	end_batches(batcher, writer);
}
