/* Durations, sizes and counts, as people write them. */
#pragma once

#include <sys/time.h>
#include <time.h>

#include "base/macros.h"

/* "250us", "1.5s", "1m30s"; also ns, ms, h and d. */
bool wm_parse_duration(const char *text, uint64_t *ns);
/* A number without a unit, such as "12.000250", as seconds. */
bool wm_parse_seconds(const char *text, uint64_t *ns);
/* "512K", "4MB", "1GiB", all in powers of 1024; or bytes with B. */
bool wm_parse_size(const char *text, uint64_t *bytes);
/* Digits alone. */
bool wm_parse_count(const char *text, uint64_t *count);

/* Returned by value, so that a call can be an argument of printf. */
struct wm_short_text {
	char text[32];
};

struct wm_short_text wm_duration_text(uint64_t ns); /* "1.25 ms" */
struct wm_short_text wm_size_text(uint64_t bytes);  /* "3.40 MiB" */
struct wm_short_text wm_count_text(uint64_t count); /* "1,234,567" */

/* A sample's time, as script prints it: "12.000250" */
struct wm_short_text wm_seconds_text(uint64_t ns);
/* "2026-03-01 14:30:00" in UTC, from nanoseconds since 1970 */
struct wm_short_text wm_utc_text(uint64_t ns);

/* The ending of a regular noun. */
static inline const char *wm_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static inline struct timespec wm_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / WM_SECOND), (long)(ns % WM_SECOND) };
}

static inline uint64_t wm_timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * WM_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t wm_timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * WM_SECOND + (uint64_t)time.tv_usec * WM_US;
}

static inline uint64_t wm_clock_ns(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return wm_timespec_ns(now);
}

/* For lengths of time. Moments in a recording take wm_record_time. */
static inline uint64_t wm_now(void)
{
	return wm_clock_ns(CLOCK_MONOTONIC);
}

static inline double wm_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
