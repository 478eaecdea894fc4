/*
 * The one error convention. A function that can fail returns a negative errno value. If it has
 * more to say than that, it takes a struct wm_error as its last argument and fills it in. A bare
 * -ENOMEM needs no message, so running out of memory never allocates.
 *
 * Trouble that does not stop the work goes to a struct wm_warnings, for the caller to show.
 */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <waymark/error.h>

#include "base/macros.h"

/* Sets the message. */
WM_PRINTF(2, 3) void wm_error_set(struct wm_error *err, const char *format, ...);
/* Sets the message to "TEXT: what errno means", and returns -errno. */
WM_PRINTF(2, 3) int wm_error_set_errno(struct wm_error *err, const char *format, ...);

/* Both yield the value to return. They are macros so that analysers see that it is negative. */
#define wm_fail(err, code, ...) (wm_error_set(err, __VA_ARGS__), -(code))
#define wm_fail_errno(err, ...) wm_negative(wm_error_set_errno(err, __VA_ARGS__))

static inline int wm_negative(int rc)
{
	return rc < 0 ? rc : -EIO;
}

/* Puts "TEXT: " before the message of the failure rc, and returns rc. */
WM_PRINTF(3, 4) int wm_error_prefix(struct wm_error *err, int rc, const char *format, ...);

/* The message for the failure rc, whether or not one was set. */
const char *wm_error_text(const struct wm_error *err, int rc);

enum { WM_MAX_WARNINGS = 24 };

/* Zero-initialised is empty. Threads may add to it at once, but not while it is read. */
struct wm_warnings {
	char *messages[WM_MAX_WARNINGS];
	size_t count;
	size_t omitted;
	pthread_mutex_t lock;
};

/* Adds a message unless it is there already. warnings may be NULL. */
WM_PRINTF(2, 3) void wm_warn(struct wm_warnings *warnings, const char *format, ...);
void wm_warnings_free(struct wm_warnings *warnings);
