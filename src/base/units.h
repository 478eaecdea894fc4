/* Durations, sizes and counts, as people write them. */
#pragma once

#include <time.h>

#include "base/macros.h"

/* "250us", "1.5s"; also ns, ms, m and h. */
bool wm_parse_duration(const char *text, uint64_t *ns);
/* A number without a unit, such as "12.000250", as seconds. */
bool wm_parse_seconds(const char *text, uint64_t *ns);
/* "512K", "4M", "1G", or bytes with B. */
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

static inline uint64_t wm_timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * WM_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t wm_clock_ns(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return wm_timespec_ns(now);
}

/* The clock of our recordings. */
static inline uint64_t wm_now(void)
{
	return wm_clock_ns(CLOCK_MONOTONIC);
}

static inline double wm_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
