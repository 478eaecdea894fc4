#include "signpost/stream_writer.h"

#include <pthread.h>
#include <sys/syscall.h>

/* A recorder that makes no pass for this long may be dead, and gets no more chunks. */
#define PATIENCE (5 * WM_SECOND)

enum { BUSY_UNITS = 8, NO_ROOM = WM_CHUNK_UNITS_MAX };

WM_THREAD_LOCAL struct wm_stream_writer wm_own_writer;

/* Hints only, so threads may race on them. */
static struct {
	uint64_t pass;          /* the latest that a thread has seen, with the recorder's token */
	uint64_t seen_at;       /* and when */
	uint32_t first_room[3]; /* the word where the search goes on in that pass, by a chunk's size
				 */
	uint64_t streams;
} hints;

/* libc keeps each thread's id, and the id of the thread's clock is made of it. */
static int32_t cached_tid(void)
{
	clockid_t clock = 0;

	pthread_getcpuclockid(pthread_self(), &clock);
	return ~(clock >> 3);
}

static void start_afresh_in_child(void)
{
	*wm_process.identity = (struct wm_identity){ (uint64_t)cached_tid() << 32 };
	wm_own_writer.owner = 0;
}

void wm_stream_watch_for_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh_in_child);
}

bool wm_pool_is_neglected(void)
{
	uint64_t pass =
		(uint64_t)wm_process_token() << 32 | WM_RELAXED_LOAD(wm_process.pool->passes);
	uint64_t now = wm_clock_ns(CLOCK_MONOTONIC_COARSE); /* no system call on any clock source */

	if (pass == __atomic_load_n(&hints.pass, __ATOMIC_ACQUIRE))
		return now > WM_RELAXED_LOAD(hints.seen_at) + PATIENCE;
	for (size_t i = 0; i < WM_COUNT(hints.first_room); i++)
		WM_RELAXED_STORE(hints.first_room[i], 0);
	WM_RELAXED_STORE(hints.seen_at, now);
	__atomic_store_n(&hints.pass, pass, __ATOMIC_RELEASE);
	return false;
}

uint32_t wm_pool_parts_used(uint32_t parts)
{
	return WM_MIN(WM_RELAXED_LOAD(wm_process.pool->used), wm_process.units) * parts /
	       wm_process.units;
}

/* Takes the first run of so many free units in a word of the map, and returns its first bit. */
static uint32_t take_run(uint64_t *word, uint32_t units)
{
	for (uint64_t taken = WM_RELAXED_LOAD(*word);;) {
		uint64_t starts = ~taken;

		for (uint32_t length = 1; length < units; length += WM_MIN(length, units - length))
			starts &= starts >> WM_MIN(length, units - length);
		if (!starts)
			return NO_ROOM;

		uint32_t bit = (uint32_t)__builtin_ctzll(starts);

		if (__atomic_compare_exchange_n(word, &taken, taken | wm_unit_mask(bit, units),
						false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return bit;
	}
}

/* The lowest room first, so that the same few pages serve again and again. 0 if there is none. */
static uint32_t take_chunk(uint32_t units)
{
	uint32_t *hint = &hints.first_room[(units > 1) + (units > BUSY_UNITS)];
	uint32_t word = WM_RELAXED_LOAD(*hint), bit = NO_ROOM;

	while (word < wm_process.units / WM_CHUNK_UNITS_MAX &&
	       (bit = take_run(&wm_process.pool->taken[word], units)) == NO_ROOM)
		word++;
	WM_RELAXED_STORE(*hint, word);
	if (bit == NO_ROOM)
		return 0;
	__atomic_fetch_add(&wm_process.pool->used, units, __ATOMIC_RELAXED);
	return word * WM_CHUNK_UNITS_MAX + bit + 1;
}

static int32_t own_tid(void)
{
	if (!wm_process.identity->cloned)
		return cached_tid();
	return wm_process_may_call() ? (int32_t)syscall(SYS_gettid) : 0;
}

static void announce_stream(const struct wm_stream_writer *writer, struct wm_chunk *chunk,
			    uint32_t name)
{
	uint32_t *newcomers = &wm_process.pool->newcomers, top = WM_RELAXED_LOAD(*newcomers);

	chunk->token = (uint32_t)writer->owner;
	chunk->pid = (int32_t)(writer->owner >> 32);
	chunk->tid = own_tid();
	do
		chunk->next_newcomer = top;
	while (!__atomic_compare_exchange_n(newcomers, &top, name, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED));
}

/* A thread keeps its last chunk however long it sleeps, so only a busy one takes more than it
 * needs. */
static uint32_t choose_units(const struct wm_stream_writer *writer, size_t size, bool is_busy)
{
	uint32_t needed = (uint32_t)((sizeof(struct wm_chunk) + size + WM_UNIT - 1) / WM_UNIT);
	uint32_t doubled = WM_MIN(2 * writer->end / WM_UNIT, (uint32_t)BUSY_UNITS);

	return is_busy && wm_pool_parts_used(2) == 0 ? WM_MAX(needed, doubled) : needed;
}

static void report_drops(struct wm_stream_writer *writer)
{
	if (writer->unreported)
		__atomic_fetch_add(&wm_process.pool->dropped, writer->unreported, __ATOMIC_RELAXED);
	writer->unreported = 0;
}

static bool move_to_new_chunk(struct wm_stream_writer *writer, size_t size)
{
	uint32_t pass = WM_RELAXED_LOAD(wm_process.pool->passes);
	bool is_busy = writer->chunk && writer->claimed_in == pass;

	/* The last eighth is kept from a thread that floods the pool, for all the others. */
	if (wm_pool_is_neglected() || (is_busy && wm_pool_parts_used(8) >= 7))
		return false;

	uint32_t units = choose_units(writer, size, is_busy && size), name = take_chunk(units);

	if (!name)
		return false;

	struct wm_chunk *chunk = wm_chunk_at(wm_process.pool, name);

	/* A recorder fills a busy pool's pages in advance. A write maps one of them, a read many.
	 */
	(void)*(volatile uint32_t *)&chunk->filled;
	*chunk = (struct wm_chunk){ .filled = sizeof(*chunk), .units = units };
	if (writer->chunk)
		__atomic_store_n(&writer->chunk->next, name, __ATOMIC_RELEASE);
	else
		announce_stream(writer, chunk, name);
	writer->chunk = chunk;
	writer->at = sizeof(*chunk);
	writer->end = units * WM_UNIT;
	writer->claimed_in = pass;
	report_drops(writer);
	return true;
}

static bool is_unwanted(const struct wm_stream_writer *writer)
{
	return writer->chunk && WM_RELAXED_LOAD(writer->chunk->unwanted);
}

uint64_t *wm_stream_reserve(struct wm_stream_writer *writer, enum wm_ring_record type, size_t size)
{
	if (!wm_stream_has_room(writer, size) && !move_to_new_chunk(writer, size))
		return NULL;
	return wm_stream_start_record(writer, type, size);
}

/* After a recorder's death all is dropped, and threads must not fight over the count for ever. */
void wm_stream_drop(struct wm_stream_writer *writer)
{
	if (is_unwanted(writer))
		return;
	if (++writer->unreported == UINT16_MAX || !writer->has_dropped || !wm_pool_is_neglected())
		report_drops(writer);
	writer->has_dropped = true;
}

/* Random, so that the span ids of two streams never meet. */
static void begin_stream(struct wm_stream_writer *writer, uint64_t owner)
{
	uint64_t serial = __atomic_add_fetch(&hints.streams, 1, __ATOMIC_RELAXED);
	uint64_t time = WM_HAVE_TICKS && owner & WM_TOKEN_TICKS ? wm_ticks() : wm_now();
	uint64_t chance =
		wm_key_mix(wm_key_mix(wm_key_mix(time, owner), serial), (uintptr_t)&hints);

	*writer = (struct wm_stream_writer){
		.owner = owner, .next_span = chance / 2 + 1, .salt = chance | 1, .busy = true
	};
}

/* False in the child of a bare clone, if it cannot ask who it is. */
static bool knows_itself(void)
{
	if (!WM_RELAXED_LOAD(wm_process.identity->pid_bits) && wm_process_may_call()) {
		wm_process.identity->cloned = true;
		__atomic_store_n(&wm_process.identity->pid_bits, (uint64_t)getpid() << 32,
				 __ATOMIC_RELEASE);
	}
	return __atomic_load_n(&wm_process.identity->pid_bits, __ATOMIC_ACQUIRE);
}

struct wm_stream_writer *wm_stream_enter(struct wm_stream_writer *spare)
{
	/* Another library's constructor may come before ours. */
	if (wm_process_token() && !(wm_process_token() & WM_TOKEN_VALID))
		wm_process_load(WM_FOR_SIGNPOSTS);
	if (!wm_process_token())
		return NULL;
	if (!knows_itself()) {
		wm_stream_drop(&(struct wm_stream_writer){});
		return NULL;
	}

	struct wm_stream_writer *writer = wm_own_writer.busy ? spare : &wm_own_writer;
	uint64_t owner = wm_process_owner();

	wm_stream_set_busy(writer, true);
	if (writer == spare || writer->owner != owner)
		begin_stream(writer, owner);
	if (!is_unwanted(writer))
		return writer;
	wm_stream_set_busy(writer, false);
	return NULL;
}

void wm_stream_leave(struct wm_stream_writer *writer)
{
	if (writer != &wm_own_writer && writer->chunk)
		__atomic_store_n(&writer->chunk->next, WM_STREAM_ENDS, __ATOMIC_RELEASE);
	else if (writer->end > BUSY_UNITS * WM_UNIT)
		move_to_new_chunk(writer, 0); /* so that the large one can be freed */
	wm_stream_set_busy(writer, false);
}
