/*
 * What the signpost library and a recorder agree on. Programs carry old copies of the library for
 * years, so add to this and change nothing; a recorder skips the record types that it lacks.
 *
 * A program may forbid itself nearly all system calls, so the library makes its own as it loads.
 * It creates two memfds, which the process shares with those that it forks:
 *
 *  - The switch, which every signpost reads, and which only a recorder can write.
 *  - The pool, from which each thread takes chunks to write its records in.
 *
 * A recorder picks a token and listens on the abstract socket that the token names. It finds the
 * memfds of a running process in /proc/PID/fd. For programs yet to start, it puts the token in the
 * soft RLIMIT_LOCKS, which Linux has not enforced since 2.4: a limit passes through fork and exec
 * as perf events do, and outlasts a cleared environment. A library that finds the token there
 * connects, sends a wm_signpost_hello with both descriptors, and hangs up. There is no reply.
 *
 * protocol_v1.h has what the first version of the library does instead.
 */
#pragma once

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "abi/record.h"
#include "base/text/units.h"

enum { WM_SIGNPOST_VERSION = 2 };

#define WM_SIGNPOST_MAGIC UINT32_C(0x70736d77) /* "wmsp" */
#define WM_SWITCH_NAME "waymark-control"
#define WM_POOL_NAME "waymark-pool"
/* Has the token in hex, where a low hard RLIMIT_LOCKS leaves no room for it. */
#define WM_TOKEN_VARIABLE "WAYMARK_SIGNPOSTS"

/* A token is random but for these bits. */
#define WM_TOKEN_VALID UINT32_C(0x80000000)
#define WM_TOKEN_TICKS UINT32_C(1) /* the CPU's counter is the kernel's clock source */
/* The limit that carries a token is this plus the token. */
#define WM_TOKEN_LIMIT (UINT64_C(0x776d) << 32)

/* 0 if the limit is an ordinary one. */
static inline uint32_t wm_token_in_limit(uint64_t limit)
{
	return limit >> 31 == (WM_TOKEN_LIMIT | WM_TOKEN_VALID) >> 31 ? (uint32_t)limit : 0;
}

/* Returns the address's length. */
static inline socklen_t wm_token_address(uint32_t token, struct sockaddr_un *address)
{
	static const char prefix[] = "\0waymark-signposts-";
	size_t length = sizeof(prefix) - 1;

	address->sun_family = AF_UNIX;
	memcpy(address->sun_path, prefix, length);
	for (int shift = 28; shift >= 0; shift -= 4)
		address->sun_path[length++] = "0123456789abcdef"[token >> shift & 15];
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}

struct wm_signpost_switch {
	uint32_t token; /* 0: off */
	uint32_t magic;
	uint32_t version;
	uint32_t may_call; /* no seccomp filter is known that could kill for a system call */
	uint32_t units;    /* of the pool */
	uint32_t is_heap;
	uint64_t pool_inode;

	/* For later copies of the library in the process, which use the same pool. */
	uint64_t program; /* tells one exec from another */
	uint64_t addresses[3];
};

#if defined(__x86_64__) || defined(__aarch64__)
#define WM_HAVE_TICKS 1
#else
#define WM_HAVE_TICKS 0
#endif

WM_INLINE uint64_t wm_ticks(void)
{
	uint64_t ticks = 0;

#if defined(__x86_64__)
	ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
	return ticks;
}

struct wm_signpost_hello {
	uint32_t magic;
	uint32_t version;   /* of this message, the shared memory and its records */
	uint32_t ring_size; /* only in version 1, as is clock */
	uint32_t clock;
	int32_t pid; /* in the sender's namespace, as is tid */
	int32_t tid;
};

enum {
	WM_UNIT = 1024,
	WM_CHUNK_UNITS_MAX = 64, /* a chunk's bits lie in one word of the pool's map */
	WM_POOL_UNITS_MAX = 32768,
	WM_POOL_HEADER = 8192,
};

/* Chunks are named by their first unit's index plus one, so that 0 is none. */
#define WM_STREAM_ENDS UINT32_MAX

/* The units follow, from WM_POOL_HEADER on. */
struct wm_pool {
	uint32_t passes; /* the recorder's, counted after it has freed chunks */
	uint32_t reserved[15];
	uint32_t used;      /* units */
	uint32_t newcomers; /* a stack of the first chunks of streams that the recorder has yet to
			       see */
	uint64_t dropped;   /* records that found no room, ever */
	uint64_t reserved_too[6];
	uint64_t taken[WM_POOL_UNITS_MAX / WM_CHUNK_UNITS_MAX]; /* a bit for each unit */
};

/* A thread's chunks form a list, its stream. The recorder frees each chunk that it has read. */
struct wm_chunk {
	uint32_t filled; /* bytes, with this header, which the records follow */
	uint32_t next;   /* set once the chunk is complete */
	uint32_t units;
	uint32_t unwanted; /* set by the recorder while it does not record this process */

	/* Only in a stream's first chunk. */
	uint32_t token;
	uint32_t next_newcomer;
	int32_t pid; /* in the writer's namespace, as is tid */
	int32_t tid;
};

static inline size_t wm_pool_size(uint32_t units)
{
	return WM_POOL_HEADER + (size_t)units * WM_UNIT;
}

static inline struct wm_chunk *wm_chunk_at(struct wm_pool *pool, uint32_t chunk)
{
	return (struct wm_chunk *)((uint8_t *)pool + wm_pool_size(chunk - 1));
}

/* units is from 1 to WM_CHUNK_UNITS_MAX. */
static inline uint64_t wm_unit_mask(uint32_t first_unit, uint32_t units)
{
	return UINT64_MAX >> (WM_CHUNK_UNITS_MAX - units) << first_unit % WM_CHUNK_UNITS_MAX;
}

/* A record is a perf_event_header and then these 64-bit words. */
enum wm_ring_record {
	WM_RING_THREAD = 1, /* version 1: tid: the ring has passed from a dead thread to this one */
	WM_RING_SITE,       /* line, three lengths; then name, file and function, without NULs */
	WM_RING_MARK,       /* time, site key, arg1, arg2 */
	WM_RING_BEGIN,      /* time, site key, span id, arg */
	WM_RING_END,        /* time, site key, span id */
	WM_RING_COUNTER,    /* time, site key, value */
	WM_RING_STACK_MARK, /* as MARK; perf's register mask, the registers; the stack from SP up */
	/* From the heap library, whose streams hold nothing else. Its times are CLOCK_MONOTONIC. */
	WM_RING_HEAP,       /* time, interval: the library has started in this process */
	WM_RING_ALLOCATION, /* time, address, size, interval; then as STACK_MARK, from the mask on
			     */
	WM_RING_FREE,       /* time, address */
	/* From the signpost library again. */
	WM_RING_LABEL, /* time, span id, length; then the text, without a NUL */
	/* From the heap library, when it takes every allocation. Number 1 begins a new series. */
	WM_RING_STACK,               /* time, number; then as STACK_MARK, from the mask on */
	WM_RING_NUMBERED_ALLOCATION, /* time, address, size, a stack's number in the series */
};

/* A stream's series of stacks has lower numbers than this, and is used for no longer than that. */
enum { WM_SERIES_SIZE = 1 << 16 };
#define WM_SERIES_LIFETIME (10 * WM_SECOND)

/* In the environment: the mean bytes between two sampled allocations. 1 takes them all. */
#define WM_HEAP_VARIABLE "WAYMARK_HEAP"
#define WM_HEAP_INTERVAL_MAX WM_MIB(1024)

#define WM_STACK_COPY_MAX WM_KIB(63)

/* How many frames of a stack are the library's own. */
enum { WM_MARK_OWN_FRAMES = 1, WM_HEAP_OWN_FRAMES = 2 };

/* The registers of a STACK_MARK, in perf's numbering. */
#if defined(__x86_64__)
#define WM_STACK_REGS_MASK (UINT64_C(7) << 6)
enum { WM_STACK_REGS = 3, WM_STACK_SP = 1 }; /* BP, SP, IP */
#elif defined(__aarch64__)
#define WM_STACK_REGS_MASK (UINT64_C(15) << 29)
enum { WM_STACK_REGS = 4, WM_STACK_SP = 2 }; /* X29, LR, SP, PC */
#else
#define WM_STACK_REGS_MASK 0
enum { WM_STACK_REGS = 1, WM_STACK_SP = 0 }; /* a null SP: there is no stack to copy */
#endif

enum { WM_SITE_NAME, WM_SITE_FILE, WM_SITE_FUNCTION, WM_SITE_TEXTS };
enum { WM_SITE_TEXT_MAX = 512, WM_LABEL_MAX = 256 };

struct wm_site_text {
	uint64_t line;
	struct wm_bytes texts[WM_SITE_TEXTS];
};

WM_INLINE uint64_t wm_key_mix(uint64_t key, uint64_t word)
{
	key = (key ^ word) * UINT64_C(0xbf58476d1ce4e5b9);
	key = (key ^ key >> 32) * UINT64_C(0x94d049bb133111eb);
	return key ^ key >> 29;
}

/*
 * Records name a site by this hash of its text, which is never 0. So threads, processes and copies
 * of the library agree without sharing anything, and a reloaded plugin cannot inherit a name.
 */
static inline uint64_t wm_site_key(const struct wm_site_text *site)
{
	uint64_t key = site->line;

	for (size_t i = 0; i < WM_SITE_TEXTS; i++) {
		struct wm_bytes text = site->texts[i];
		uint64_t word = 0;

		for (size_t at = 0; at < text.size; at++) {
			word = word << 8 | text.data[at];
			if (at % 8 == 7)
				key = wm_key_mix(key, word);
		}
		key = wm_key_mix(key + text.size, word);
	}
	return key ? key : 1;
}
