/* What may follow the name of any event: modifier letters, and terms between slashes. */
#pragma once

#include "base/error.h"
#include "event/spec.h"

/* The colon after which text has only modifiers, or else its end. */
char *wm_find_modifiers(char *text);
/* Modes add to those that the event has been given already. */
int wm_apply_modifiers(const char *letters, struct wm_event_spec *spec, struct wm_error *err);

struct wm_term {
	char key[128];
	char value[128];
	bool has_value;
};

/* Takes the next term of "a=1,b". Returns 1, or 0 at the end. */
int wm_next_term(const char **terms, struct wm_term *term, struct wm_error *err);
/* Decimal, or hexadecimal after 0x. A term without a value stands for 1. */
int wm_term_number(const struct wm_term *term, uint64_t *number, struct wm_error *err);
/* Returns 1, or 0 if it is not among the terms that every event takes. */
int wm_apply_common_term(const struct wm_term *term, struct wm_event_spec *spec,
			 struct wm_error *err);

/* Moves past a number like those of terms. */
bool wm_take_number(const char **text, uint64_t *number);
/* Sets the config, if text is a raw event such as r01c2. */
bool wm_parse_raw(const char *text, struct wm_attr *attr);
