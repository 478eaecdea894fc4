/* One run: starts the command if there is one, counts until the end, and adds up. */
#pragma once

#include <signal.h>

#include "stat/results.h"

struct wm_stat_options {
	struct wm_target_options target;
	const char *user; /* to run the command as; may be NULL */
	uint64_t delay;   /* before the counts begin; the duration follows it */
	uint64_t duration;
	uint64_t interval;
	bool needs_no_counter; /* the command runs even if the machine can count no event */
	/* Is given each interval as a series of one run, with its end since the start. */
	int (*on_interval)(void *context, const struct wm_stat_series *interval, uint64_t time);
	void *context;
	struct wm_warnings *warnings;

	/* A signal handler sets these: to end the run, and to have the command sent a signal. */
	volatile sig_atomic_t *stop;
	volatile sig_atomic_t *signal_to_pass_on;
};

/* argv may be empty. If the command cannot be run, the series' status is 126 or 127. */
int wm_stat_run(const struct wm_stat_options *options, wm_counted_events *events, char *const *argv,
		struct wm_stat_series *series, struct wm_error *err);
