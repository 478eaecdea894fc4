/*
 * Records a command, another process or the calling one into a perf.data, as `waymark record` does.
 * For C99 and C++. Link with -lwaymark.
 *
 *	if (wm_capture_start("perf.data", NULL, &capture, &err) < 0)
 *		...
 *	work();
 *	rc = wm_capture_finish(capture, &err);
 *	wm_capture_close(capture);
 *
 * The library's own threads do the work. They take no signals, and are not in the recording. One
 * thread at a time may use a handle, but for wm_capture_stop. In a forked child a handle does
 * nothing: the capture stays the parent's, and goes on.
 */
#ifndef WAYMARK_CAPTURE_H
#define WAYMARK_CAPTURE_H

#include <stddef.h>
#include <stdint.h>
#include <waymark/error.h>

#ifdef __cplusplus
extern "C" {
#endif

struct wm_capture;

enum {
	WM_CAPTURE_NO_SIGNPOSTS = 1 << 0,
	WM_CAPTURE_NO_WAITS = 1 << 1,
	WM_CAPTURE_FRAME_POINTERS = 1 << 2, /* the kernel walks them, and no stack is copied */
	WM_CAPTURE_COMPRESS = 1 << 3        /* with zstd */
};

/* Set size to the struct's size. Zero is the default of every other field. Strings are copied. */
struct wm_capture_options {
	size_t size;
	uint64_t flags;

	/* The target, with its threads and new children. With neither, the calling process. */
	char *const *command; /* as execvp takes it */
	int64_t pid;

	const char *events;    /* in perf's syntax; by default cpu-clock */
	uint64_t frequency_hz; /* 999 by default */
	uint64_t period;       /* a sample every so many events instead */
	uint64_t duration_ns;  /* stop after this long */
};

/*
 * Returns once sampling is on, and any command has begun. A file at path becomes path.old, but only
 * on success. options may be NULL.
 */
int wm_capture_start(const char *path, const struct wm_capture_options *options,
		     struct wm_capture **started, struct wm_error *err);

/* Ends the sampling soon, without waiting. Safe in any thread, and in a signal handler. */
void wm_capture_stop(struct wm_capture *capture);

/*
 * Waits until the target ends or sampling stops, and the file is complete. A capture of the calling
 * process is stopped first. Each later call gives the same result.
 */
int wm_capture_finish(struct wm_capture *capture, struct wm_error *err);

/* The target's. A command that outlasts its capture runs on, as the caller's child to wait for. */
int32_t wm_capture_pid(const struct wm_capture *capture);

/* The two below have answers only after wm_capture_finish. */

/*
 * The command's, or 128 and the signal that ended it. -1 without a command, if it had not ended,
 * or if the caller has waited for it or ignores SIGCHLD.
 */
int wm_capture_exit_status(const struct wm_capture *capture);

/* Trouble that did not stop the capture. Counts from 0, and is NULL after the last. */
const char *wm_capture_warning(const struct wm_capture *capture, size_t index);

/* Stops and finishes it if need be, and gives back its rings and descriptors. Accepts NULL. */
void wm_capture_close(struct wm_capture *capture);

#ifdef __cplusplus
}
#endif

#endif
