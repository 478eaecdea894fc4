/* The events of a perfcore, one at a time, as they are written. */
#pragma once

#include "base/json_reader.h"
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

struct wm_perfcore_parser {
	struct wm_json_reader json;
	struct wm_perfcore_event event;
	struct wm_strings texts; /* all that the others point to */
	/* The table of strings, which is whole only after the last event. */
	WM_TABLE(struct wm_perfcore_string {
		uint64_t key;
		const char *text;
	}) strings;
	bool in_events;
	bool had_events;
};

struct wm_perfcore_parser wm_perfcore_parser_over(struct wm_bytes text);
void wm_perfcore_parser_free(struct wm_perfcore_parser *parser);

/* Lasts until the next call. NULL at the end, or when json has a problem. */
const struct wm_perfcore_event *wm_perfcore_next(struct wm_perfcore_parser *parser);
