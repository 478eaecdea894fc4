/* The events of a perfcore, one at a time, as they are written. */
#pragma once

#include "base/strings.h"

enum { WM_PERFCORE_LONGEST_NAME = 4096 }; /* what is longer is cut */

/* What an event lacks is 0 or NULL. */
struct wm_perfcore_event {
	const char *type;
	const char *name; /* of a region, or an executable */
	const char *operation;
	uint64_t pid, tid, parent;
	uint64_t timestamp, lost;
	uint64_t ptr, size;
	uint64_t arg1, arg2;
	uint64_t duration;
	wm_u64_vec stack;

	/* Only in those that waymark wrote */
	const char *comm, *event, *build_id;
	uint64_t period, offset;
	bool has_period, has_offset;
};

/* Zero-initialised, it is ready. */
struct wm_perfcore_parser {
	struct wm_strings texts; /* all that the others point to */
	/* The table of strings, which is whole only after the last event. */
	WM_TABLE(struct wm_perfcore_string {
		uint64_t key;
		const char *text;
	}) strings;
	char problem[128]; /* what is wrong with the file, if anything */
	size_t problem_at;
};

/* The event lasts only for the call. Returns false if memory ran out. */
typedef bool wm_perfcore_sink(void *context, const struct wm_perfcore_event *event);

/* Hands the sink each event, up to the file's first problem. Fails only for lack of memory. */
int wm_perfcore_parse(struct wm_perfcore_parser *parser, struct wm_bytes file,
		      wm_perfcore_sink *sink, void *context);
void wm_perfcore_parser_free(struct wm_perfcore_parser *parser);
