/* One thread of a Firefox profile. Each has tables of its own, stored column by column. */
#pragma once

#include "formats/timeline_events.h"

/* As firefox.c lists them in the profile's meta. */
enum wm_firefox_category {
	WM_FIREFOX_OTHER,
	WM_FIREFOX_USER,
	WM_FIREFOX_KERNEL,
	WM_FIREFOX_SIGNPOST,
	WM_FIREFOX_WAIT
};

struct wm_firefox {
	struct wm_thread_samples thread_samples;
	struct wm_timeline_events timeline_events;
	struct wm_json json;
	uint64_t period; /* of the mean sample, which weighs 1 */
	bool uniform;    /* all samples weigh the same */
	bool weighs_cpu_time;
};

/* The name of the schema that its marker follows. */
const char *wm_firefox_marker_type(enum wm_timeline_event_kind kind);
int wm_firefox_write_thread(struct wm_firefox *firefox, size_t thread_log);
