#include "heap/sampling.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/random.h"
#include "base/table.h"
#include "heap/python.h"
#include "heap/series.h"
#include "heap/stack_key.h"
#include "signpost/stack.h"

/* A thread may take a sample this often. Each stretch that it is ahead doubles its interval. */
#define SAMPLE_COST (50 * WM_US)
#define SAMPLE_CREDIT (100 * WM_MS)
#define NAP (1 * WM_MS)

enum {
	WORD = sizeof(uint64_t),
	MAX_DOUBLINGS = 30,
	POOL_PARTS = 16,
	FREE_PARTS = 4,     /* of the pool, that may be in use before the interval doubles */
	RESERVED_PARTS = 4, /* for frees: to lose one is to invent a leak */
};

WM_THREAD_LOCAL struct wm_heap_thread wm_heap_thread;
uint32_t wm_heap_interval;

static bool recorder_has_died;

static bool is_exact(void)
{
	return __atomic_load_n(&wm_heap_interval, __ATOMIC_RELAXED) == 1;
}

static void configure(void)
{
	int error = errno;
	const char *text = getenv(WM_HEAP_VARIABLE);
	uint64_t interval = text ? strtoull(text, NULL, 10) : 0;

	__atomic_store_n(&wm_heap_interval, UINT32_MAX, __ATOMIC_RELEASE);
	if (interval && interval <= WM_HEAP_INTERVAL_MAX)
		wm_process_load(WM_FOR_HEAP);
	if (wm_process_token() & WM_TOKEN_VALID && wm_marks_init(interval))
		__atomic_store_n(&wm_heap_interval, interval, __ATOMIC_RELEASE);
	errno = error;
}

bool wm_heap_is_recorded(void)
{
	/* The first allocations may come before libc has an environment. */
	if (!__atomic_load_n(&wm_heap_interval, __ATOMIC_ACQUIRE) && environ)
		configure();
	return wm_process_token() & WM_TOKEN_VALID && wm_heap_interval != UINT32_MAX &&
	       !__atomic_load_n(&recorder_has_died, __ATOMIC_RELAXED);
}

/* Not the CPU's counter, which may be read before the allocator has been. */
uint64_t wm_heap_time(void)
{
	uint64_t now = wm_now();

	return wm_heap_thread.last_time = WM_MAX(now, wm_heap_thread.last_time + 1);
}

/* Not nanosleep, at which a thread can be cancelled. */
static void nap(void)
{
	int error = errno;

	syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){ .tv_nsec = NAP },
		NULL);
	if (wm_process.recorder && kill(wm_process.recorder, 0) != 0 && errno == ESRCH)
		__atomic_store_n(&recorder_has_died, true, __ATOMIC_RELAXED);
	errno = error;
}

/* NULL if the record has been counted as dropped. */
static uint64_t *reserve(struct wm_stream_writer *writer, enum wm_ring_record type, size_t size)
{
	bool may_wait = is_exact() && size < (size_t)wm_process.units * WM_UNIT / 2;
	uint64_t *body;

	while (!(body = wm_stream_reserve(writer, type, WORD + size)) && may_wait &&
	       wm_heap_is_recorded() && !wm_pool_is_neglected())
		if (wm_process_may_call())
			nap();
	if (!body)
		wm_stream_drop(writer);
	return body;
}

static void put(enum wm_ring_record type, uint64_t time, uint64_t word)
{
	struct wm_stream_writer spare,
		*writer = wm_heap_is_recorded() ? wm_stream_enter(&spare) : NULL;

	if (!writer)
		return;

	uint64_t *body = reserve(writer, type, 2 * sizeof(*body));

	if (body) {
		body[0] = time;
		body[1] = word;
		wm_stream_publish(writer);
	}
	wm_stream_leave(writer);
}

void wm_heap_record_free(const void *block, uint64_t time)
{
	if (is_exact())
		wm_stack_keys_note_free(block);
	put(WM_RING_FREE, time, (uintptr_t)block);
}

static void seed(struct wm_heap_thread *thread)
{
	thread->random =
		wm_key_mix(wm_key_mix(wm_now(), (uintptr_t)thread), wm_process_owner()) | 1;
}

/*
 * A thread that samples too often, for its budget or for the recorder, draws a second time, to
 * the effect of a longer interval. Returns that interval, or 0 if the block is passed over.
 */
static uint64_t thin_out(struct wm_heap_thread *thread, size_t size)
{
	uint64_t interval = wm_heap_interval, now = wm_clock_ns(CLOCK_MONOTONIC_COARSE);
	uint64_t paid_until = WM_MAX(thread->paid_until, now), state = thread->random;
	size_t used = wm_pool_parts_used(POOL_PARTS);
	uint64_t doublings = (paid_until - now) / SAMPLE_CREDIT + used - WM_MIN(used, FREE_PARTS);
	uint64_t longer = interval << WM_MIN(doublings, MAX_DOUBLINGS);

	if (wm_random(&state) % longer >= WM_MAX(size, interval))
		return 0;
	thread->paid_until = paid_until + SAMPLE_COST;
	return longer;
}

/* The interval with which a candidate is taken, or 0. */
static uint64_t choose(size_t size)
{
	struct wm_heap_thread *thread = &wm_heap_thread;

	if (thread->muted || !wm_heap_is_recorded())
		return 0;
	if (!thread->random) {
		seed(thread);
		if (!wm_heap_draws(size))
			return 0;
	}
	return is_exact() ? 1 : thin_out(thread, size);
}

struct allocation {
	uint64_t time, address, size, interval;
	uint64_t regs[WM_STACK_REGS];
};

/* Fills in a record but for its first words, which it returns; NULL if it has been dropped. */
static uint64_t *reserve_with_stack(struct wm_stream_writer *writer, enum wm_ring_record type,
				    size_t words, const uint64_t *regs, struct wm_bytes python)
{
	struct wm_stack_copy copy = wm_stack_measure(regs[WM_STACK_SP]);

	copy.size = WM_MIN(copy.size, WM_STACK_COPY_MAX - python.size);

	uint64_t *body =
		reserve(writer, type, (words + 1 + WM_STACK_REGS) * WORD + copy.size + python.size);

	if (!body)
		return NULL;
	body[words] = WM_STACK_REGS_MASK;

	char *stack = mempcpy(&body[words + 1], regs, WM_STACK_REGS * sizeof(*regs));

	wm_stack_copy(copy, stack);
	if (python.size)
		memcpy(stack + copy.size, python.data, python.size);
	return body;
}

static void put_allocation(struct wm_stream_writer *writer, const struct allocation *allocation)
{
	if (!is_exact() && wm_pool_parts_used(POOL_PARTS) >= POOL_PARTS - RESERVED_PARTS) {
		wm_stream_drop(writer);
		return;
	}

	WM_CLEANUP(wm_heap_release_reading)
	struct wm_heap_reading python = wm_heap_read_python(false);
	uint64_t *body =
		reserve_with_stack(writer, WM_RING_ALLOCATION, 4, allocation->regs, python.bytes);

	if (!body)
		return;
	wm_block_mark((const void *)allocation->address);
	memcpy(body, allocation, 4 * sizeof(*body));
	wm_stream_publish(writer);
}

/* Sends the stack if it is new. Returns its number, or 0 if it has been dropped. */
static uint32_t number_stack(const struct allocation *allocation, uint64_t seed, uint64_t key)
{
	WM_CLEANUP(wm_heap_release_reading)
	struct wm_heap_reading python = wm_heap_read_python(true);
	const wm_word *words = (const wm_word *)python.bytes.data;

	for (size_t i = 0; i < python.bytes.size / WORD; i++)
		key = wm_hash_mix(key, words[i]);

	uint32_t number = wm_series_find(key);

	if (number)
		return number;
	wm_heap_add_code_notes(&python, seed);

	uint64_t *body = reserve_with_stack(&wm_own_writer, WM_RING_STACK, 2, allocation->regs,
					    python.bytes);

	if (!body)
		return 0;
	body[0] = allocation->time;
	body[1] = number = wm_series_next();
	wm_stream_publish(&wm_own_writer);
	wm_series_add(key);
	return number;
}

/* False if the stack has no key, so that the allocation needs a copy of its own. */
static bool put_numbered_allocation(const struct allocation *allocation)
{
	uint64_t seed = wm_series_seed(allocation->time), key = seed;

	if (!wm_stack_key(allocation->regs, &key))
		return false;

	uint32_t number = number_stack(allocation, seed, key);
	uint64_t *body =
		number ? reserve(&wm_own_writer, WM_RING_NUMBERED_ALLOCATION, 4 * sizeof(*body))
		       : NULL;

	if (body) {
		memcpy(body, allocation, 3 * sizeof(*body));
		body[3] = number;
		wm_stream_publish(&wm_own_writer);
	}
	return true;
}

__attribute__((noinline)) void wm_heap_consider(const void *block, size_t size)
{
	uint64_t interval = choose(size);
	struct wm_stream_writer spare, *writer = interval ? wm_stream_enter(&spare) : NULL;

	if (!writer)
		return;

	struct allocation allocation = { wm_heap_time(), (uintptr_t)block, size, interval };

	wm_stack_registers(allocation.regs);
	if (!is_exact() || writer == &spare || !put_numbered_allocation(&allocation))
		put_allocation(writer, &allocation);
	wm_stream_leave(writer);
}

static void greet(void)
{
	seed(&wm_heap_thread);
	if (wm_heap_is_recorded())
		put(WM_RING_HEAP, wm_heap_time(), wm_heap_interval);
}

__attribute__((constructor)) static void start(void)
{
	greet();
	wm_heap_thread.muted = true;
	wm_stream_watch_for_forks();
	wm_heap_find_python();
	if (is_exact())
		wm_stack_keys_enable();
	pthread_atfork(NULL, NULL, greet);
	wm_heap_thread.muted = false;
}
