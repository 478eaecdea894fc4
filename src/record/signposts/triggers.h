/* Watches the signposts of a recording for those that should make the flight recorder write. */
#pragma once

#include "abi/record.h"
#include "base/table.h"
#include "record/options.h"

/* Zero-initialised, with rules set, is ready. */
struct wm_triggers {
	const wm_trigger_rules *rules;
	WM_VEC(uint64_t) site_rules; /* by site: a bit for each rule with its name */
	/* One end of a span. Across threads the END may arrive first. */
	WM_TABLE(struct wm_half_span {
		struct wm_half_span_key {
			uint64_t span;
			int64_t pid;
		} key;
		uint64_t time;
	}) halves;
	uint64_t named; /* a bit for each rule whose name has occurred */
};

void wm_triggers_free(struct wm_triggers *triggers);

/* "request>20ms", or the name of a mark. The rule borrows text. */
int wm_trigger_parse(const char *text, struct wm_trigger_rule *rule, struct wm_error *err);

/* Looks at a sample of the carrier event. Sets *fired to a rule that it meets, if any. */
int wm_triggers_watch(struct wm_triggers *triggers, const struct wm_record *record,
		      const struct wm_trigger_rule **fired);

/* Warns of each rule whose name never occurred, which is likely mistyped. */
void wm_triggers_warn_of_unused(const struct wm_triggers *triggers, struct wm_warnings *warnings);
