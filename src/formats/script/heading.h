/*
 * The line that begins a sample in the text of perf script. Each field may be missing.
 *
 *   COMM PID/TID [CPU] MISC TIME_OF_DAY SECONDS: PERIOD EVENT: OTHERS ADDRESS FUNCTION (OBJECT)
 */
#pragma once

#include "formats/text/lines.h"

struct wm_script_heading {
	struct wm_bytes comm;
	struct wm_bytes comm_and_ids; /* the name, should the number after it be part of that */
	struct wm_bytes event;
	struct wm_bytes frame; /* of a sample without a stack, with its indent */
	uint64_t time;
	uint64_t period;
	int32_t pid;
	int32_t tid;
	int32_t cpu; /* or -1 */
	bool has_ids;
	bool has_time;
	bool has_period;
	bool is_other_record; /* such as a mapping or a signpost */
};

/* Any line gives a result. Without a time or a frame, only a stack below it makes it a heading. */
struct wm_script_heading wm_script_heading_parse(struct wm_bytes line);
