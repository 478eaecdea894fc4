/*
 * Reads a perf.data, waymark's or another tool's: samples in time order, with their stacks unwound
 * and named. For C99 and C++. Link with -lwaymark.
 *
 *	if (wm_recording_open("perf.data", NULL, &recording, &err) < 0)
 *		...
 *	while ((rc = wm_recording_next(recording, &item, &err)) > 0)
 *		for (frame = item->stack; frame; frame = frame->caller)
 *			puts(frame->function);
 *	wm_recording_close(recording);
 *
 * One thread at a time may use a handle; different handles share nothing. Later versions add fields
 * at the ends of the structs.
 */
#ifndef WAYMARK_RECORDING_H
#define WAYMARK_RECORDING_H

#include <stddef.h>
#include <stdint.h>
#include <waymark/error.h>

#ifdef __cplusplus
extern "C" {
#endif

struct perf_event_attr;
struct wm_recording;

enum {
	WM_RECORDING_ALL_RECORDS = 1 << 0, /* give the other records too, not only samples */
	WM_RECORDING_NO_INLINE = 1 << 1,   /* inlined functions are part of their callers */
	WM_RECORDING_LINES = 1 << 2,       /* find each frame's file and line */
	WM_RECORDING_FULL_NAMES = 1 << 3,  /* C++ and Rust names keep their parameters */
	/*
	 * For shares of all the CPU time, as in reports. Time that no sample covers comes as items
	 * with a period, no samples and no bytes; and the halves of a hybrid CPU's event are one.
	 */
	WM_RECORDING_ALL_TIME = 1 << 4
};

/* Set size to the struct's size. Zero is the default of every other field. Strings are copied. */
struct wm_recording_options {
	size_t size;
	uint64_t flags;

	const char *span;        /* only what threads did inside spans of this name */
	uint64_t slower_than_ns; /* only inside spans that took longer */

	/* Where names may come from, besides the recording and the paths in it. */
	const char *symfs;           /* a root to look under first */
	const char *kallsyms;        /* a copy of the recorded machine's /proc/kallsyms */
	const char *build_id_cache;  /* perf's, as in ~/.debug */
	const char *debuginfod_urls; /* without it, the network is never used */
};

/*
 * A call in a stack. Frames and their strings last until the recording is closed. Equal function
 * names have equal pointers, and so do stacks of the same addresses: both can key a table.
 */
struct wm_recording_frame {
	const struct wm_recording_frame *caller; /* NULL at the root */
	const char *function; /* "[unknown]" if so; "[truncated]" is the root of a cut stack */
	const char *dso;      /* the file's path, or a name such as "[kernel.kallsyms]" */
	uint64_t offset;      /* of a byte of the instruction in it; without a file, the address */
	const char *file;     /* NULL if unknown, or not asked for */
	uint32_t line;
	uint8_t inlined; /* into its caller */
	uint8_t in_kernel;
};

/* A record. It and all but its frames last until the next call. */
struct wm_recording_item {
	uint32_t type; /* PERF_RECORD_*, or one of perf's own from 64 up */
	int32_t pid;   /* these three are -1 if the record does not say */
	int32_t tid;
	int32_t cpu;
	uint64_t time_ns;
	const char *comm; /* the thread's name at that time; NULL without a thread */

	/* NULL in perf's own records. A sample of a group is given once for each member. */
	const char *event;
	const struct perf_event_attr *attr; /* says how bytes is laid out */

	/* Only in a sample. */
	const struct wm_recording_frame *stack; /* the innermost frame */
	uint64_t period;                        /* its weight; nanoseconds for a clock */
	uint64_t samples;                       /* that it stands for: 1, but in a fleet's sums */

	/* With its header, and maybe unaligned. The kernel's are in this machine's byte order. */
	const void *bytes;
	size_t size;
};

/* path is a file, a directory from `perf record --threads`, or "-". options may be NULL. */
int wm_recording_open(const char *path, const struct wm_recording_options *options,
		      struct wm_recording **opened, struct wm_error *err);

/* Returns 1 for an item, and 0 at the end. A failure is final: each later call repeats it. */
int wm_recording_next(struct wm_recording *recording, const struct wm_recording_item **item,
		      struct wm_error *err);

/* How many samples and other records the recorder lost. Final at the end. */
uint64_t wm_recording_lost(const struct wm_recording *recording);

/*
 * Trouble that did not stop the reading, such as a cut-off file or a binary that does not match.
 * Counts from 0, and is NULL after the last. Show them to the user at the end.
 */
const char *wm_recording_warning(const struct wm_recording *recording, size_t index);

/* Accepts NULL. */
void wm_recording_close(struct wm_recording *recording);

#ifdef __cplusplus
}
#endif

#endif
