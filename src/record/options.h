/* What to record, and how. */
#pragma once

#include "event/names.h"
#include "profile/tracker.h"

enum wm_call_graph {
	WM_CALL_GRAPH_DWARF, /* copy the stack, and unwind it */
	WM_CALL_GRAPH_FP,    /* the kernel's walk of frame pointers */
	WM_CALL_GRAPH_NONE,
};

enum { WM_DEFAULT_FREQUENCY = 999, WM_MAX_STACK_COPY = 65528 };

/* Zero means the default, but for output and argv. */
struct wm_record_options {
	const char *output;
	char *const *argv;
	const char *user; /* to run the command as */
	uint64_t duration;

	wm_event_specs events;
	uint64_t frequency;
	uint64_t period; /* in place of a frequency */
	enum wm_call_graph call_graph;
	uint32_t stack_copy; /* bytes */
	uint64_t ring_size;  /* bytes for each CPU */

	bool no_signposts;

	char *const *own_argv;   /* the recorder's command line, for the header; may be NULL */
	struct wm_lookup lookup; /* its warnings hear of all that goes less than well */
};
