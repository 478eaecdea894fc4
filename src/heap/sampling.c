#include "heap/sampling.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/random.h"
#include "heap/python.h"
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

static void put_allocation(struct wm_stream_writer *writer, const void *block,
			   const uint64_t *words, size_t words_size, uintptr_t sp)
{
	if (!is_exact() && wm_pool_parts_used(POOL_PARTS) >= POOL_PARTS - RESERVED_PARTS) {
		wm_stream_drop(writer);
		return;
	}

	WM_CLEANUP(wm_heap_release_reading) struct wm_heap_reading python = wm_heap_read_python();
	struct wm_stack_copy copy = wm_stack_measure(sp);

	copy.size = WM_MIN(copy.size, WM_STACK_COPY_MAX - python.bytes.size);

	uint64_t *body =
		reserve(writer, WM_RING_ALLOCATION, words_size + copy.size + python.bytes.size);

	if (!body)
		return;
	wm_block_mark(block);
	wm_stack_copy(copy, mempcpy(body, words, words_size));
	if (python.bytes.size)
		memcpy((char *)body + words_size + copy.size, python.bytes.data, python.bytes.size);
	wm_stream_publish(writer);
}

__attribute__((noinline)) void wm_heap_consider(const void *block, size_t size)
{
	uint64_t interval = choose(size);
	struct wm_stream_writer spare, *writer = interval ? wm_stream_enter(&spare) : NULL;

	if (!writer)
		return;

	uint64_t words[5 + WM_STACK_REGS] = { wm_heap_time(), (uintptr_t)block, size, interval,
					      WM_STACK_REGS_MASK };

	wm_stack_registers(&words[5]);
	put_allocation(writer, block, words, sizeof(words), words[5 + WM_STACK_SP]);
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
	pthread_atfork(NULL, NULL, greet);
	wm_heap_thread.muted = false;
}
