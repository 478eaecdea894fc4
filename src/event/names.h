/* Events by the names that perf gives them. docs/events.md has the syntax. */
#pragma once

#include "event/catalog.h"

/*
 * Appends the events of a list such as "cycles:u,{page-faults,sched:sched_switch}", or on failure
 * none. One name can stand for several: a wildcard's matches, or the halves of a hybrid CPU.
 * -EINVAL means that the text is at fault; other failures, that the machine or the user's rights
 * are.
 */
int wm_events_parse(const char *list, wm_event_specs *specs, struct wm_error *err);
int wm_events_parse_in(const struct wm_catalog *catalog, const char *list, wm_event_specs *specs,
		       struct wm_error *err);

/* Adds :u to the name of an event whose count was confined to user mode unasked. */
void wm_event_name_as_granted(struct wm_event_spec *spec);

/* A name for an attr that came without one, or NULL when memory runs out. */
const char *wm_event_name(const struct wm_attr *attr, struct wm_arena *arena);
