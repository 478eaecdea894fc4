#include "signpost/outlet.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define RING_SIZE WM_MIB(8) /* 0.1 s at a million spans a second; only pages in use take memory */
#define STRIDE WM_KIB(64)   /* written between two looks at the recorder */
/* A recorder that reads nothing for this long may be dead: each ring then holds only so much. */
#define PATIENCE (5 * WM_SECOND)
#define UNREAD_MAX WM_KIB(256)

enum {
	MAX_OUTLETS = 32768,
	PROBES = 8, /* outlets that a new thread tries; so at most one in 8 is left unused */
};

/* The kernel zeroes this in a child, even one that fork's handlers never hear of. */
static struct outlets {
	uint32_t count;
	uint32_t next_probe;
	unsigned long dropped; /* by threads without a ring; the next ring to look reports them */
	struct wm_outlet all[MAX_OUTLETS];
} * outlets;

static struct wm_outlet no_outlet = { .ticks_token = WM_NO_TOKEN };

WM_THREAD_LOCAL struct wm_outlet *wm_own_outlet = &no_outlet;

static bool wants_ticks(uint32_t token)
{
	return WM_HAVE_TICKS && token & WM_TOKEN_TICKS;
}

static void set_token(struct wm_outlet *outlet, uint32_t token)
{
	outlet->token = token;
	outlet->ticks_token = wants_ticks(token) ? token : WM_NO_TOKEN;
}

/* No system call, whatever the clock source. */
static uint64_t coarse_now(void)
{
	return wm_clock_ns(CLOCK_MONOTONIC_COARSE);
}

static void report_other_drops(struct wm_outlet *outlet)
{
	if (__atomic_load_n(&outlets->dropped, __ATOMIC_RELAXED))
		wm_local_add(&wm_outlet_page(outlet)->dropped,
			     __atomic_exchange_n(&outlets->dropped, 0, __ATOMIC_RELAXED));
}

bool wm_outlet_is_neglected(const struct wm_outlet *outlet)
{
	return coarse_now() > outlet->seen_at + PATIENCE;
}

static bool make_room(struct wm_outlet *outlet, size_t size)
{
	struct wm_ring_writer *ring = &outlet->ring;
	uint64_t tail = wm_ring_tail(ring), end = wm_ring_head(ring) + size;
	uint64_t room_end = tail + ring->mask - WM_RING_SLACK;

	if (wm_load_acquire(&wm_outlet_page(outlet)->closed)) {
		wm_process_switch_off(outlet->token);
		return false;
	}
	report_other_drops(outlet);
	if (tail != outlet->tail_seen || end - tail <= UNREAD_MAX) {
		outlet->tail_seen = tail;
		outlet->seen_at = coarse_now();
	}
	if (end > room_end || wm_outlet_is_neglected(outlet))
		return false;
	ring->limit = WM_MIN(end + STRIDE, room_end);
	/*
	 * A recorder fills a busy ring's pages in advance. A write maps one of them, a read many.
	 */
	if (end > UNREAD_MAX && end < ring->mask)
		(void)*(volatile uint8_t *)&ring->data[ring->limit & ring->mask];
	return true;
}

uint64_t *wm_outlet_reserve(struct wm_outlet *outlet, enum wm_ring_record type, size_t size,
			    uint64_t *at)
{
	while (!wm_ring_reserve(&outlet->ring, size, at))
		if (!make_room(outlet, size))
			return NULL;
	return wm_ring_start_record(&outlet->ring, *at, type, size);
}

static bool map_outlets(void)
{
	struct outlets *mapped, *none = NULL;

	if (__atomic_load_n(&outlets, __ATOMIC_ACQUIRE))
		return true;
	mapped = mmap(NULL, sizeof(*mapped), PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (mapped == MAP_FAILED)
		return false;
	madvise(mapped, sizeof(*mapped), MADV_WIPEONFORK);
	madvise(mapped, sizeof(*mapped), MADV_NOHUGEPAGE);
	if (!__atomic_compare_exchange_n(&outlets, &none, mapped, false, __ATOMIC_ACQ_REL,
					 __ATOMIC_ACQUIRE))
		munmap(mapped, sizeof(*mapped));
	return true;
}

/* Tells the recorder whose records follow. */
static bool announce(struct wm_outlet *outlet, int32_t tid)
{
	uint64_t at, *body = wm_outlet_reserve(outlet, WM_RING_THREAD, 2 * sizeof(*body), &at);

	if (!body)
		return false;
	*body = (uint64_t)tid;
	wm_ring_publish(&outlet->ring, at);
	return true;
}

static bool take_over(struct wm_outlet *outlet, int32_t tid, uint32_t token)
{
	int32_t owner = __atomic_load_n(&outlet->tid, __ATOMIC_ACQUIRE);

	if (!owner || syscall(SYS_tgkill, getpid(), owner, 0) == 0 || errno != ESRCH ||
	    !__atomic_compare_exchange_n(&outlet->tid, &owner, tid, false, __ATOMIC_ACQ_REL,
					 __ATOMIC_RELAXED))
		return false;
	outlet->failed_at = 0;
	/* The ring is of no use if it is another recorder's, or ends in half a record. */
	if (outlet->token != token || wm_ring_is_busy(&outlet->ring)) {
		set_token(outlet, 0);
		return true;
	}
	if (announce(outlet, tid))
		return true;
	__atomic_store_n(&outlet->tid, owner, __ATOMIC_RELEASE);
	return false;
}

static struct wm_outlet *claim_outlet(int32_t tid, uint32_t token)
{
	uint32_t count = __atomic_load_n(&outlets->count, __ATOMIC_RELAXED);

	for (uint32_t i = 0; i < WM_MIN(count, PROBES); i++) {
		uint32_t probe = __atomic_fetch_add(&outlets->next_probe, 1, __ATOMIC_RELAXED);

		if (take_over(&outlets->all[probe % count], tid, token))
			return &outlets->all[probe % count];
	}
	do {
		if (count == MAX_OUTLETS)
			return NULL;
	} while (!__atomic_compare_exchange_n(&outlets->count, &count, count + 1, false,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	__atomic_store_n(&outlets->all[count].tid, tid, __ATOMIC_RELEASE);
	return &outlets->all[count];
}

static bool hand_over(int connection, struct wm_signpost_hello *hello, int fd)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(fd))];
	} control = { .space = {} };
	struct msghdr message = { .msg_iov = &(struct iovec){ hello, sizeof(*hello) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	control.header.cmsg_len = CMSG_LEN(sizeof(fd));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(connection, &message, MSG_NOSIGNAL) == sizeof(*hello);
}

/* The limit on the size of files holds for a memfd too. */
static size_t choose_ring_size(size_t page)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };
	size_t size = RING_SIZE;

	getrlimit(RLIMIT_FSIZE, &limit);
	while (size > page && page + size > limit.rlim_cur)
		size /= 2;
	return size;
}

/*
 * Maps the first page, the ring, and the ring's start again for records that wrap. A later ring
 * takes the same addresses, which a signpost that was interrupted may be about to use.
 */
static bool map_ring(struct wm_ring_writer *ring, int fd, size_t page, size_t size)
{
	size_t again = WM_MIN(size, WM_RECORD_MAX_SIZE + 1), length = page + size + again;
	uint8_t *memory = mmap(ring->page, length, PROT_READ | PROT_WRITE,
			       MAP_SHARED | (ring->page ? MAP_FIXED : 0), fd, 0);

	if (memory == MAP_FAILED)
		return false;
	*ring = (struct wm_ring_writer){ .page = (void *)memory,
					 .data = memory + page,
					 .mask = size - 1 };

	bool whole = mmap(ring->data + size, again, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
			  fd, (off_t)page) != MAP_FAILED;

	madvise(memory, length, MADV_DONTFORK);
	madvise(memory, length, MADV_DONTDUMP);
	return whole;
}

static bool open_ring(struct wm_outlet *outlet, uint32_t token)
{
	size_t page = (size_t)getpagesize();
	size_t size = outlet->ring.page ? outlet->ring.mask + 1 : choose_ring_size(page);
	struct wm_signpost_hello hello = {
		.magic = WM_SIGNPOST_MAGIC,
		.version = WM_SIGNPOST_VERSION,
		.ring_size = (uint32_t)size,
		.clock = wants_ticks(token) ? WM_CLOCK_TICKS : WM_CLOCK_MONOTONIC,
		.pid = getpid(),
		.tid = outlet->tid,
	};
	WM_AUTO_CLOSE int connection = wm_process_connect(token);
	WM_AUTO_CLOSE int fd = connection < 0 ? -1 : wm_sealed_memory("waymark-ring", page + size);

	set_token(outlet, 0);
	if (fd < 0 || !map_ring(&outlet->ring, fd, page, size) ||
	    !hand_over(connection, &hello, fd))
		return false;
	set_token(outlet, token);
	/* Random, so that the ids of two rings never meet. */
	outlet->first_span = wm_key_mix(wm_key_mix(wm_now(), (uintptr_t)outlet), hello.tid) / 2 + 1;
	return true;
}

static struct wm_outlet *drop_without_ring(void)
{
	__atomic_fetch_add(&outlets->dropped, 1, __ATOMIC_RELAXED);
	return NULL;
}

static struct wm_outlet *start(void)
{
	const struct wm_outlet *old = wm_own_outlet;

	/* Not in the middle of a record; and after a failure, only once in each tick. */
	if ((old->token && wm_ring_is_busy(&old->ring)) ||
	    (old->failed_at && old->failed_at == coarse_now()))
		return drop_without_ring();

	WM_UNDISTURBED;
	uint32_t token = wm_process_token();

	if (!token || !map_outlets())
		return NULL;

	int32_t tid = (int32_t)syscall(SYS_gettid);
	struct wm_outlet *outlet =
		wm_own_outlet->tid == tid ? wm_own_outlet : claim_outlet(tid, token);

	wm_own_outlet = outlet ?: &no_outlet;
	if (outlet && (outlet->token == token || open_ring(outlet, token)))
		return outlet;
	if (outlet)
		outlet->failed_at = coarse_now();
	return drop_without_ring();
}

struct wm_outlet *wm_outlet_get(void)
{
	struct wm_outlet *outlet = wm_own_outlet;
	uint32_t token = wm_process_peek();

	if (!token)
		return NULL;
	return outlet->token == token ? outlet : start();
}

static void start_afresh_in_child(void)
{
	if (!outlets && wm_process_peek() && !(wm_process_peek() & WM_TOKEN_VALID))
		return; /* there has been no signpost */

	WM_UNDISTURBED;

	if (outlets)
		munmap(wm_take(outlets), sizeof(*outlets));
	wm_own_outlet = &no_outlet;
	wm_process_forked();
}

/* Early, so that the program's own handlers and constructors may use signposts and fork. */
__attribute__((constructor(101))) static void watch_for_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh_in_child);
}
