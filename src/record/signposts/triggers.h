/* Watches the signposts of a recording for those that should make the flight recorder write. */
#pragma once

#include "profile/spans/signposts.h"
#include "record/options.h"

/* Zero-initialised, with its rules, is ready. */
struct wm_triggers {
	const wm_trigger_rules *rules;
	struct wm_signposts signposts; /* since the last check, and the spans that are open */
};

struct wm_firing {
	const struct wm_trigger_rule *rule; /* NULL if none has fired */
	uint64_t time;
};

/* "SPAN>20ms", or the name of a mark. The rule borrows text. */
int wm_trigger_parse(const char *text, struct wm_trigger_rule *rule, struct wm_error *err);
void wm_triggers_free(struct wm_triggers *triggers);

/* Takes the samples of the payload event, in any order. */
int wm_triggers_take(struct wm_triggers *triggers, const struct wm_record *record);
/* Gives the first firing since the last check. */
int wm_triggers_check(struct wm_triggers *triggers, struct wm_firing *first);
void wm_triggers_warn_of_unused(const struct wm_triggers *triggers, struct wm_warnings *warnings);

bool wm_trigger_is_for_busy(const struct wm_trigger_rule *rule);
/* The strictest rule for busy stretches; NULL if there is none, or a signpost has their name. */
const struct wm_trigger_rule *wm_triggers_busy_rule(const struct wm_triggers *triggers);
