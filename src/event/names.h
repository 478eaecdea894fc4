/* Events by the names that perf gives them. */
#pragma once

#include "abi/attr.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/* An event as a user asked for it. */
struct wm_event_spec {
	char name[128];
	struct wm_attr attr; /* type, configs, and the flags of its modifiers */
	bool modes_given;    /* the user chose between user and kernel mode */
};

typedef WM_VEC(struct wm_event_spec) wm_event_specs;

/* Appends the events of a list such as "cycles:u,page-faults". */
int wm_events_parse(const char *list, wm_event_specs *specs, struct wm_error *err);

/* A name for an attr that came without one, or NULL when memory runs out. */
const char *wm_event_name(const struct wm_attr *attr, struct wm_arena *arena);
