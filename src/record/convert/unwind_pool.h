/* Threads that unwind a run of samples together with the caller, while the machine stands still. */
#pragma once

#include "tracker/tracker.h"

struct wm_crew;

/* A record on its way to the file. */
struct wm_arrival {
	struct wm_record record;
	uint32_t event; /* among the kernel's */
	bool unwound; /* the record's call chain is the unwound one, and user says how that went */
	struct wm_unwound user;
};

/* size counts the caller. */
int wm_crew_start(struct wm_tracker *tracker, const struct wm_header *events, size_t size,
		  struct wm_crew **started);
void wm_crew_free(struct wm_crew *crew);

/* Unwinds the samples that have stack copies. Their chains last until the next call. */
int wm_crew_unwind(struct wm_crew *crew, struct wm_arrival *arrivals, size_t count);
/* Drops the rules that they have cached, which point into objects. */
void wm_crew_forget(struct wm_crew *crew);
