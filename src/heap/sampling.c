#include "heap/sampling.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "base/random.h"
#include "signpost/stack.h"

/* A thread may take a sample this often. Each stretch that it is ahead doubles its interval. */
#define SAMPLE_COST (50 * WM_US)
#define SAMPLE_CREDIT (100 * WM_MS)
#define NAP (200 * WM_US)

enum {
	WORD = sizeof(uint64_t),
	MAX_DOUBLINGS = 30,
	RING_PARTS = 16,
	FREE_PARTS = 4,     /* of a ring, that may be unread before the interval doubles */
	RESERVED_PARTS = 2, /* for frees: to lose one is to invent a leak */
	NAPS_PER_CHECK = 500,
};

WM_THREAD_LOCAL struct wm_heap_thread wm_heap_thread;
uint32_t wm_heap_interval;

/* The recorder that asked for the heap. One that attaches later did not. */
static uint32_t own_token;

static bool is_exact(void)
{
	return __atomic_load_n(&wm_heap_interval, __ATOMIC_RELAXED) == 1;
}

static void configure(void)
{
	WM_UNDISTURBED;
	const char *text = getenv(WM_HEAP_VARIABLE);
	uint64_t interval = text ? strtoull(text, NULL, 10) : 0;
	uint32_t token = interval && interval <= WM_HEAP_INTERVAL_MAX ? wm_process_token() : 0;

	__atomic_store_n(&own_token, token, __ATOMIC_RELAXED);
	__atomic_store_n(&wm_heap_interval, token ? interval : UINT32_MAX, __ATOMIC_RELEASE);
}

static bool is_recorded(void)
{
	/* The first allocations may come before libc has an environment. */
	if (!__atomic_load_n(&wm_heap_interval, __ATOMIC_ACQUIRE) && environ)
		configure();

	uint32_t token = __atomic_load_n(&own_token, __ATOMIC_RELAXED), now = wm_process_peek();

	/* After a fork there is no switch until the first record. */
	return token && (now == token || (now && !(now & WM_TOKEN_VALID)));
}

/* Not the CPU's counter, which may be read before the allocator has been. */
uint64_t wm_heap_time(void)
{
	uint64_t now = wm_now();

	return wm_heap_thread.last_time = WM_MAX(now, wm_heap_thread.last_time + 1);
}

static uint64_t *wait_for_room(struct wm_outlet *outlet, enum wm_ring_record type, size_t size,
			       uint64_t *at)
{
	WM_UNDISTURBED;
	uint64_t *body = NULL;

	for (size_t naps = 1; !body && is_recorded() && !wm_outlet_is_neglected(outlet); naps++) {
		nanosleep(&(struct timespec){ .tv_nsec = NAP }, NULL);
		/* To call a recorder that has died switches us off. */
		if (naps % NAPS_PER_CHECK == 0)
			wm_close_at(&(int){ wm_process_connect(outlet->token) });
		body = wm_outlet_reserve(outlet, type, size, at);
	}
	return body;
}

/* NULL if the record has been counted as dropped. */
static uint64_t *reserve(struct wm_outlet *outlet, enum wm_ring_record type, size_t size,
			 uint64_t *at)
{
	uint64_t *body = wm_outlet_reserve(outlet, type, WORD + size, at);

	if (!body && is_exact() && size < outlet->ring.mask / 2)
		body = wait_for_room(outlet, type, WORD + size, at);
	if (!body)
		wm_outlet_drop(outlet);
	return body;
}

static void put(enum wm_ring_record type, uint64_t time, uint64_t word)
{
	struct wm_outlet *outlet = is_recorded() ? wm_outlet_get() : NULL;
	uint64_t at, *body = outlet ? reserve(outlet, type, 2 * sizeof(*body), &at) : NULL;

	if (!body)
		return;
	body[0] = time;
	body[1] = word;
	wm_ring_publish(&outlet->ring, at);
}

void wm_heap_record_free(const void *block, uint64_t time)
{
	put(WM_RING_FREE, time, (uintptr_t)block);
}

/* The kernel puts its random bytes above the first stack, and libc a thread's variables. */
static void start_thread(struct wm_heap_thread *thread)
{
	long tid = syscall(SYS_gettid);

	thread->random = wm_key_mix(wm_now(), (uint64_t)tid) | 1;
	if (!thread->stack_top)
		thread->stack_top = tid == getpid() ? getauxval(AT_RANDOM) : (uintptr_t)thread;
}

static size_t unread_parts(const struct wm_ring_writer *ring)
{
	return (wm_ring_head(ring) - wm_ring_tail(ring)) * RING_PARTS / (ring->mask + 1);
}

/*
 * A thread that samples too often, for its budget or for the recorder, draws a second time, to
 * the effect of a longer interval. Returns that interval, or 0 if the block is passed over.
 */
static uint64_t thin_out(struct wm_heap_thread *thread, const struct wm_outlet *outlet, size_t size)
{
	uint64_t interval = wm_heap_interval, now = wm_clock_ns(CLOCK_MONOTONIC_COARSE);
	uint64_t paid_until = WM_MAX(thread->paid_until, now), seed = thread->random;
	size_t unread = unread_parts(&outlet->ring);
	uint64_t doublings =
		(paid_until - now) / SAMPLE_CREDIT + unread - WM_MIN(unread, FREE_PARTS);
	uint64_t longer = interval << WM_MIN(doublings, MAX_DOUBLINGS);

	if (wm_random(&seed) % longer >= WM_MAX(size, interval))
		return 0;
	thread->paid_until = paid_until + SAMPLE_COST;
	return longer;
}

/* The bytes from sp up that are safe to read directly, which is far quicker than a pipe. */
static size_t known_stack(const struct wm_heap_thread *thread, uintptr_t sp)
{
	if (!thread->stack_low || sp < thread->stack_low || sp >= thread->stack_top)
		return 0;
	return (thread->stack_top - sp) & ~(size_t)(WORD - 1);
}

static void put_allocation(struct wm_outlet *outlet, const uint64_t *words, size_t words_size,
			   const struct wm_stack_copy *copy, uintptr_t sp, size_t direct_size)
{
	uint64_t at;
	char *body = (char *)reserve(outlet, WM_RING_ALLOCATION,
				     words_size + (copy ? copy->size : direct_size), &at);

	if (!body)
		return;
	memcpy(body, words, words_size);
	if (copy)
		wm_stack_copy_put(copy, body + words_size);
	else
		memcpy(body + words_size, (const void *)sp, direct_size);
	wm_ring_publish(&outlet->ring, at);
}

/* A copy that reaches the top of the thread's stack shows that all of the way is readable. */
static void put_through_pipe(struct wm_outlet *outlet, const uint64_t *words, size_t words_size,
			     uintptr_t sp)
{
	WM_UNDISTURBED;
	WM_CLEANUP(wm_stack_copy_free) struct wm_stack_copy copy;
	struct wm_heap_thread *thread = &wm_heap_thread;

	wm_stack_copy_take(&copy, sp);
	copy.size = WM_MIN(copy.size, WM_HEAP_STACK_MAX);
	if (sp < thread->stack_top && thread->stack_top - sp <= copy.size) {
		thread->stack_low = sp;
		copy.size = known_stack(thread, sp);
	}
	put_allocation(outlet, words, words_size, &copy, sp, 0);
}

/* The interval with which a candidate is taken, or 0. */
static uint64_t choose(const void *block, size_t size, struct wm_outlet **outlet)
{
	struct wm_heap_thread *thread = &wm_heap_thread;

	if (thread->muted || !is_recorded())
		return 0;
	if (!thread->random) {
		start_thread(thread);
		if (!wm_heap_draws(size))
			return 0;
	}
	if (!(*outlet = wm_outlet_get()))
		return 0;

	uint64_t interval = is_exact() ? 1 : thin_out(thread, *outlet, size);
	bool has_room = is_exact() || unread_parts(&(*outlet)->ring) < RING_PARTS - RESERVED_PARTS;

	if (!interval || (has_room && wm_block_mark(block)))
		return interval;
	wm_outlet_drop(*outlet);
	return 0;
}

__attribute__((noinline)) void wm_heap_consider(const void *block, size_t size)
{
	struct wm_outlet *outlet;
	uint64_t interval = choose(block, size, &outlet);

	if (!interval)
		return;

	uint64_t words[5 + WM_STACK_REGS] = { wm_heap_time(), (uintptr_t)block, size, interval,
					      WM_STACK_REGS_MASK };

	wm_stack_registers(&words[5]);

	uintptr_t sp = words[5 + WM_STACK_SP];
	size_t known = known_stack(&wm_heap_thread, sp);

	if (known)
		put_allocation(outlet, words, sizeof(words), NULL, sp, known);
	else
		put_through_pipe(outlet, words, sizeof(words), sp);
}

/* This also makes the ring, which a child of vfork would otherwise hand over as its own. */
static void greet(void)
{
	start_thread(&wm_heap_thread);
	if (is_recorded())
		put(WM_RING_HEAP, wm_heap_time(), wm_heap_interval);
}

__attribute__((constructor)) static void start(void)
{
	greet();
	wm_heap_thread.muted = true;
	pthread_atfork(NULL, NULL, greet);
	wm_heap_thread.muted = false;
}
