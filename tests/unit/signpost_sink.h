/* A collector's sink that decodes what it is given, and aborts if that breaks a promise. */
#pragma once

#include "base/strings.h"
#include "record/signposts/pool_reader.h"
#include "record/signposts/rings_v1.h"
#include "signpost/protocol_v1.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

struct taken {
	struct wm_signpost signpost;
	int32_t pid;
	int32_t tid;
	const char *name;
	size_t stack_size;
};

struct sink {
	bool full;
	void (*meanwhile)(void); /* called once, in the middle of a pass */
	struct wm_strings strings;
	WM_VEC(const char *) names;
	uint64_t latest_sites_time;
	WM_VEC(struct taken) taken;
	uint64_t dropped;
	size_t bytes;
	uint64_t heap_items[WM_HEAP_STACK + 1]; /* by kind; drops are summed */
};

static inline void take_sites(struct sink *sink, struct wm_cursor *body)
{
	struct wm_site site;
	uint32_t number;
	int rc;

	while ((rc = wm_site_decode(body, &number, &site)) > 0) {
		REQUIRE(number == sink->names.count + 1);
		REQUIRE(wm_vec_push(&sink->names, wm_strings_intern(&sink->strings, site.name)));
	}
	REQUIRE(rc == 0);
}

static inline void take_batch(struct sink *sink, const struct wm_collected *collected,
			      struct wm_cursor *body)
{
	struct taken taken = { .pid = collected->pid,
			       .tid = collected->tid,
			       .stack_size =
				       collected->snapshot ? collected->snapshot->stack.size : 0 };
	const struct wm_signpost *signpost = &taken.signpost;
	struct wm_batch batch = {};
	int rc;

	REQUIRE(collected->time > sink->latest_sites_time);
	while ((rc = wm_signpost_decode(body, &batch, &taken.signpost)) > 0) {
		REQUIRE(signpost->site <= sink->names.count);
		taken.name = signpost->site ? sink->names.items[signpost->site - 1] : "";
		if (signpost->kind == WM_SIGNPOST_DROPPED)
			sink->dropped += signpost->args[0];
		else
			REQUIRE(wm_vec_push(&sink->taken, taken));
	}
	REQUIRE(rc == 0);
}

static inline void take_heap(struct sink *sink, struct wm_cursor *body)
{
	struct wm_heap_item item = {};
	int rc;

	while ((rc = wm_heap_decode(body, &item)) > 0)
		sink->heap_items[item.kind] += item.kind == WM_HEAP_DROPPED ? item.size : 1;
	REQUIRE(rc == 0);
}

static inline void take_labels(struct wm_cursor *body)
{
	struct wm_batch batch = {};
	struct wm_stored_label label;
	int rc;

	while ((rc = wm_label_decode(body, &batch, &label)) > 0)
		REQUIRE(strlen(label.text) <= WM_LABEL_MAX);
	REQUIRE(rc == 0);
}

static inline bool sink_take(void *context, const struct wm_collected *collected)
{
	struct sink *sink = context;
	struct wm_payload payload = wm_payload_of(collected->payload);

	if (sink->meanwhile)
		wm_take(sink->meanwhile)();
	if (sink->full)
		return false;
	REQUIRE(collected->payload.size % 8 == 4 && collected->payload.size < WM_KIB(56));
	sink->bytes += collected->payload.size;
	if (payload.kind == WM_PAYLOAD_SITES) {
		sink->latest_sites_time = collected->time;
		take_sites(sink, &payload.body);
	} else if (payload.kind == WM_PAYLOAD_HEAP) {
		take_heap(sink, &payload.body);
	} else if (payload.kind == WM_PAYLOAD_LABELS) {
		take_labels(&payload.body);
	} else {
		take_batch(sink, collected, &payload.body);
	}
	return true;
}

static inline void sink_free(struct sink *sink)
{
	wm_strings_free(&sink->strings);
	wm_vec_free(&sink->names);
	wm_vec_free(&sink->taken);
}

static inline void begin_pass(struct wm_batcher *batcher, struct sink *sink)
{
	wm_batcher_init(batcher, (struct wm_collector_sink){ sink_take, sink },
			(struct wm_anchor){ 3000, 1000 });
	wm_batcher_advance(batcher, (struct wm_anchor){ 6000, 2000 }, 1000);
}

/* Returns how many signposts the pass gave. */
static inline size_t end_pass(struct wm_batcher *batcher, struct sink *sink)
{
	size_t count = sink->taken.count;

	REQUIRE(count == batcher->totals.signposts && sink->dropped == batcher->totals.dropped);
	REQUIRE(sink->heap_items[WM_HEAP_ALLOCATED] == batcher->totals.heap.allocations &&
		sink->heap_items[WM_HEAP_DROPPED] == batcher->totals.heap.dropped);
	wm_vec_each(taken, &sink->taken)
		REQUIRE(taken->signpost.time >= 1000 && taken->signpost.time <= 2000);
	wm_batcher_free(batcher);
	sink_free(sink);
	return count;
}

/* Reads bytes as a ring of version 1 whose head and tail are anywhere. */
static inline size_t read_as_ring(struct wm_bytes content, uint64_t tail, uint64_t head)
{
	enum { SIZE = 4096 };
	static struct wm_batcher batcher;
	struct wm_v1_page page = { .ring.data_head = head, .dropped = tail >> 32 };
	WM_AUTO_FREE uint8_t *data = calloc(1, SIZE);
	struct wm_held_ring held = {
		.ring = { .page = &page.ring, .data = data, .size = SIZE, .tail = tail },
		.writer.ticks = tail & 8,
	};
	struct sink sink = {};

	REQUIRE(data);
	for (size_t i = 0; i < content.size; i++)
		data[(tail + i) % SIZE] = content.data[i];
	wm_ring_look(&held.ring);
	begin_pass(&batcher, &sink);
	wm_held_ring_read(&held, &batcher);
	return end_pass(&batcher, &sink);
}

/* Reads bytes as the units of a small pool, over and over, with a stream from the first on. */
static inline size_t read_as_pool(struct wm_bytes content)
{
	static struct wm_batcher batcher;
	struct wm_pool_reader reader = { calloc(1, wm_pool_size(WM_CHUNK_UNITS_MAX)),
					 WM_CHUNK_UNITS_MAX };
	struct sink sink = {};

	REQUIRE(reader.pool);
	for (size_t i = 0; content.size && i < (size_t)reader.units * WM_UNIT; i++)
		((uint8_t *)wm_chunk_at(reader.pool, 1))[i] = content.data[i % content.size];
	reader.pool->newcomers = 1;
	wm_pool_take_newcomers(&reader);
	wm_vec_each(stream, &reader.streams)
		stream->state = WM_STREAM_WANTED;
	wm_pool_look(&reader);
	begin_pass(&batcher, &sink);
	wm_pool_read(&reader, &batcher, &(uint64_t){ WM_KIB(256) });
	wm_vec_free(&reader.streams);
	free(reader.pool);
	return end_pass(&batcher, &sink);
}

/* Two good records: the site "x", and a span's beginning there. Returns their length in words. */
static inline size_t put_good_records(uint64_t *words)
{
	uint64_t key = wm_site_key(&(struct wm_site_text){ .texts[0] = { (uint8_t *)"x", 1 } });
	const uint64_t records[] = {
		WM_RING_SITE | UINT64_C(48) << 48,  0,    1,   0, 0, 'x',
		WM_RING_BEGIN | UINT64_C(40) << 48, 1500, key, 7, 9,
	};

	memcpy(words, records, sizeof(records));
	return WM_COUNT(records);
}
