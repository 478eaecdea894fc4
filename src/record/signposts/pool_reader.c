#include "record/signposts/pool_reader.h"

#include "base/memory.h"

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)

enum { BUSY_UNITS = 256, FILL_AHEAD_MAX = 2048 };

static struct wm_chunk *chunk_at(const struct wm_pool_reader *reader, uint32_t name)
{
	return name - 1 < reader->units ? wm_chunk_at(reader->pool, name) : NULL;
}

void wm_pool_take_newcomers(struct wm_pool_reader *reader)
{
	uint32_t name = __atomic_exchange_n(&reader->pool->newcomers, 0, __ATOMIC_ACQUIRE);
	size_t first = reader->streams.count;
	const struct wm_chunk *chunk;

	for (uint32_t left = reader->units; left && (chunk = chunk_at(reader, name)); left--) {
		struct wm_pool_stream stream = { reader->finder, LOAD(chunk->tid), .chunk = name,
						 .offset = sizeof(*chunk) };

		stream.writer.own_pid = LOAD(chunk->pid);
		if (LOAD(chunk->token) == reader->token && reader->streams.count < reader->units)
			wm_vec_push(&reader->streams, stream);
		name = LOAD(chunk->next_newcomer);
	}
	/* The oldest first. */
	for (size_t last = reader->streams.count; first + 1 < last; first++) {
		struct wm_pool_stream newer = reader->streams.items[first];

		reader->streams.items[first] = reader->streams.items[--last];
		reader->streams.items[last] = newer;
	}
}

/* A chunk is complete before it gets a successor, so its link is read before its length. */
void wm_pool_look(struct wm_pool_reader *reader)
{
	uint32_t steps = reader->units;

	wm_vec_each(stream, &reader->streams) {
		uint32_t name = stream->last_chunk ?: stream->chunk, next;

		for (; chunk_at(reader, next = LOAD(chunk_at(reader, name)->next)) && steps;
		     steps--)
			name = next;
		stream->ended |= next == WM_STREAM_ENDS;
		stream->last_chunk = name;
		stream->last_filled = LOAD(chunk_at(reader, name)->filled);
		stream->quiet_passes =
			name == stream->chunk && stream->last_filled <= stream->offset
				? stream->quiet_passes + 1
				: 0;
	}
}

static void free_chunk(struct wm_pool_reader *reader, uint32_t name)
{
	uint32_t units = LOAD(chunk_at(reader, name)->units);

	units = WM_MAX(WM_MIN(units, (uint32_t)WM_CHUNK_UNITS_MAX), 1U);
	reader->highest_unit = WM_MAX(reader->highest_unit, name);
	__atomic_fetch_sub(&reader->pool->used, units, __ATOMIC_RELAXED);
	__atomic_fetch_and(&reader->pool->taken[(name - 1) / WM_CHUNK_UNITS_MAX],
			   ~wm_unit_mask(name - 1, units), __ATOMIC_RELEASE);
}

static void read_chunk(const struct wm_pool_reader *reader, struct wm_pool_stream *stream,
		       uint32_t filled, struct wm_batcher *batcher)
{
	const uint8_t *data = (const uint8_t *)chunk_at(reader, stream->chunk);
	uint32_t room = WM_MIN(reader->units - (stream->chunk - 1), (uint32_t)WM_CHUNK_UNITS_MAX);
	uint32_t end = WM_MIN(filled, room * WM_UNIT);

	while (stream->state == WM_STREAM_WANTED &&
	       stream->offset + sizeof(struct wm_record_header) <= end) {
		size_t size = wm_header_at(data + stream->offset).size;

		if (size < sizeof(struct wm_record_header) || size > end - stream->offset) {
			wm_batcher_drop(batcher, &stream->writer, 1);
			break;
		}
		wm_batcher_take(batcher, &stream->writer,
				(struct wm_bytes){ data + stream->offset, size });
		stream->offset += (uint32_t)size;
	}
	stream->offset = WM_MAX(stream->offset, end);
}

/* False if it left some for later. */
static bool read_stream(struct wm_pool_reader *reader, struct wm_pool_stream *stream,
			struct wm_batcher *batcher, uint64_t *bytes)
{
	while (*bytes && !wm_batcher_must_wait(batcher, &stream->writer)) {
		struct wm_chunk *chunk = chunk_at(reader, stream->chunk);
		uint32_t next = LOAD(chunk->next), before = stream->offset;
		bool is_last = stream->chunk == stream->last_chunk || !chunk_at(reader, next);

		read_chunk(reader, stream, is_last ? stream->last_filled : LOAD(chunk->filled),
			   batcher);
		*bytes -= WM_MIN(*bytes, (uint64_t)(stream->offset - before + sizeof(*chunk)));
		if (is_last) {
			if (LOAD(chunk->unwanted) != (stream->state == WM_STREAM_UNWANTED))
				__atomic_store_n(&chunk->unwanted,
						 stream->state == WM_STREAM_UNWANTED,
						 __ATOMIC_RELAXED);
			return true;
		}
		free_chunk(reader, stream->chunk);
		stream->chunk = next;
		stream->offset = sizeof(*chunk);
	}
	return false;
}

/* A page fault costs the writer as much as a hundred spans, so we take a busy pool's in advance. */
static void fill_ahead(struct wm_pool_reader *reader)
{
	uint32_t highest = reader->highest_unit, page_units = (uint32_t)getpagesize() / WM_UNIT;
	uint32_t to =
		WM_MIN(highest + WM_MIN(3 * highest, (uint32_t)FILL_AHEAD_MAX), reader->units);
	size_t start = wm_pool_size(WM_MAX(reader->filled_units, highest)) / WM_UNIT / page_units *
		       page_units * WM_UNIT;

	if (highest < BUSY_UNITS || to <= WM_MAX(reader->filled_units, highest))
		return;
	madvise((uint8_t *)reader->pool + start, wm_pool_size(to) - start, MADV_POPULATE_WRITE);
	reader->filled_units = to;
}

/* Each pass begins with the stream at which the last had to stop. */
bool wm_pool_read(struct wm_pool_reader *reader, struct wm_batcher *batcher, uint64_t *bytes)
{
	size_t count = reader->streams.count, first = reader->next_stream;
	bool all_read = true;

	reader->next_stream = 0;
	for (size_t i = 0; i < count; i++) {
		struct wm_pool_stream *stream = &reader->streams.items[(first + i) % count];
		bool emptied = stream->state != WM_STREAM_NEW &&
			       read_stream(reader, stream, batcher, bytes);

		wm_batcher_flush(batcher, &stream->writer);
		if (!emptied && all_read && stream->state != WM_STREAM_NEW)
			reader->next_stream = (first + i) % count;
		all_read &= emptied;
		if (emptied && stream->ended) {
			free_chunk(reader, stream->chunk);
			stream->chunk = 0;
		}
	}
	wm_vec_keep(stream, &reader->streams, stream->chunk);
	wm_batcher_note_drops(batcher, &reader->finder, LOAD(reader->pool->dropped));
	wm_batcher_flush(batcher, &reader->finder);
	fill_ahead(reader);
	__atomic_fetch_add(&reader->pool->passes, 1, __ATOMIC_RELEASE);
	return all_read;
}
