/*
 * The last few seconds of a running recording, by function. Samples gather in an open slice, and
 * count once it is closed; then they refer to nothing of the tracker's. Zero-initialised is empty.
 */
#pragma once

#include "profile/call_tree.h"
#include "profile/stacks.h"
#include "profile/threads/coverage.h"
#include "symbols/names.h"
#include "tracker/tracker.h"

struct wm_recent_function {
	struct wm_recent_function_key {
		const char *name;
		const char *dso; /* NULL for a thread, which stands as the caller of its roots */
	} key;
};

struct wm_slice {
	uint64_t begin;
	uint64_t end;
	WM_VEC(struct wm_call {
		uint32_t caller; /* another call, or WM_NONE */
		uint32_t function;
	}) calls;
	WM_VEC(struct wm_slice_leaf {
		uint32_t call;
		uint32_t thread;
		struct wm_weight weight;
	}) leaves;
};

struct wm_recent {
	/*
	 * WM_BY(COMM), WM_BY(DSO) or both, for sums by those alone; 0 for stacks. Each sum passes
	 * for a function, which has the thread's name or else the object's.
	 */
	unsigned sums_by;
	WM_TABLE(struct wm_recent_function) functions; /* their ids never change */
	struct wm_strings strings;
	WM_VEC(struct wm_slice) slices; /* the oldest first */
	struct wm_coverage coverage;
	bool began;
	bool has_kernel_gaps;

	/* The open slice. A cell's context is its thread's function. */
	struct wm_stacks stacks;
	struct wm_tally tally;
};

void wm_recent_free(struct wm_recent *recent);

/* Takes any record of an event with this attr, once the tracker has. */
int wm_recent_add(struct wm_recent *recent, struct wm_tracker *tracker, const struct wm_attr *attr,
		  const struct wm_record *record);
/* Names the open slice's samples, and keeps it as the newest. */
int wm_recent_close(struct wm_recent *recent, struct wm_tracker *tracker,
		    struct wm_name_options options, uint64_t begin, uint64_t end);
/* Keeps one event of a tree, by thread name, dso and function, as a slice that takes no time. */
int wm_recent_add_tree(struct wm_recent *recent, const struct wm_call_tree *tree, uint32_t event);
void wm_recent_drop_open(struct wm_recent *recent);
/* Drops the slices that lie mostly before a time, but never the newest. */
void wm_recent_trim(struct wm_recent *recent, uint64_t time);

struct wm_ranking {
	struct wm_weight all;     /* every sample */
	struct wm_weight on_path; /* those that have the path */
	WM_VEC(struct wm_ranked {
		uint32_t function;
		uint64_t samples; /* that make up self */
		uint64_t self;
		uint64_t total;
	}) rows; /* the heaviest first */
};

/* A function, and then each next caller or each next callee. */
struct wm_ranking_path {
	wm_u32_vec functions;
	enum wm_direction { WM_TO_CALLERS, WM_TO_CALLEES } direction;
};

/*
 * With an empty path, ranks all functions; else those that come next on it. A caller's self is what
 * the path's first function used itself. Among callees, the path's last function stands for what it
 * used itself.
 */
int wm_recent_rank(const struct wm_recent *recent, const struct wm_ranking_path *path,
		   bool by_total, struct wm_ranking *ranking);
