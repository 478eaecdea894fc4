/*
 * A thread counts its own code. Link with -lwaymark; docs/events.md has the names of events.
 *
 *	struct wm_counters *counters;
 *	struct wm_count before[2], after[2];
 *
 *	if (wm_counters_open("{cycles,instructions}", NULL, &counters, &err) < 0)
 *		return complain(err.message);
 *	wm_counters_read(counters, before, 2);
 *	work();
 *	wm_counters_read(counters, after, 2);
 *	printf("%.0f cycles\n", wm_count_between(&before[0], &after[0]));
 *	wm_counters_close(counters);
 *
 * The counters follow the thread that opened them, and none that it starts. That thread reads
 * hardware counters without a system call where the kernel allows it. Any thread may read them
 * through the kernel.
 */
#ifndef WAYMARK_COUNTER_H
#define WAYMARK_COUNTER_H

#include <stddef.h>
#include <stdint.h>
#include <waymark/error.h>

#ifdef __cplusplus
extern "C" {
#endif

struct wm_counters;

/* Totals since the counters were opened. Callers hold arrays of it, so it never grows. */
struct wm_count {
	uint64_t value; /* not scaled */
	/*
	 * Nanoseconds of the thread's CPU time, and how many of them the event had a counter for.
	 * While they are equal, they may lag on a machine that lets programs read counters but no
	 * clock.
	 */
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* It lasts until the callback returns. Later versions may add fields. */
struct wm_overflow {
	size_t index;   /* of the event */
	void *address;  /* that a breakpoint watches; else NULL or the event's data address */
	void *ucontext; /* the interrupted code's ucontext_t */
	int late;       /* SIGTRAP was blocked, so ucontext is not where the event happened */
};

/* Set size to the struct's size. Zero is the default of every other field. */
struct wm_counters_options {
	size_t size;
	/*
	 * Runs in the counted thread after each period of an event, so at each hit of a breakpoint.
	 * It runs in a handler for SIGTRAP, and must be async-signal-safe; the event pauses
	 * meanwhile. The handler stays for good, and passes other SIGTRAPs on to the one before it.
	 * Needs Linux 5.13. On arm64, a breakpoint with a callback is refused with ENOTSUP.
	 */
	void (*callback)(const struct wm_overflow *overflow, void *context);
	void *context;
	/* For events without a period= of their own. With 0, only breakpoints call back. */
	uint64_t period;
};

/* Starts counting a list of events in perf's syntax. options may be NULL. */
int wm_counters_open(const char *events, const struct wm_counters_options *options,
		     struct wm_counters **opened, struct wm_error *err);
/* Accepts NULL. With a callback, close them in their own thread, or once that has ended. */
void wm_counters_close(struct wm_counters *counters);

/* How many events there are, in the list's order. The halves of a hybrid CPU's event are one. */
size_t wm_counters_size(const struct wm_counters *counters);
/* It ends in :u if this user may count only user mode. NULL beyond the last. */
const char *wm_counters_name(const struct wm_counters *counters, size_t index);

/* The functions below are async-signal-safe. */

/*
 * Reads the first size events. Returns how many system calls that took, or a negative errno value:
 * -EINVAL if there are fewer events, -EBUSY if a pinned one has lost its counter.
 */
int wm_counters_read(const struct wm_counters *counters, struct wm_count *counts, size_t size);
/* Pauses them all, or with a nonzero value resumes them. */
int wm_counters_enable(struct wm_counters *counters, int enabled);
/* Since some fixed moment: by the kernel's own clock for events, where that can be read. */
uint64_t wm_counters_time_ns(const struct wm_counters *counters);

/*
 * What happened between two readings. If the event had a counter for only part of that time, this
 * is an estimate for the whole; if for none of it, NaN.
 */
double wm_count_between(const struct wm_count *before, const struct wm_count *after);

#ifdef __cplusplus
}
#endif

#endif
