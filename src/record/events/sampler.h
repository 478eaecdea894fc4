/*
 * The kernel's side of a recording: each event opened on each task and CPU, and the rings that they
 * share.
 */
#pragma once

#include "record/events/attrs.h"
#include "record/events/probes.h"
#include "record/events/ring_set.h"

/* Apart, so that a flood of one kind of record costs none of another. */
enum wm_ring_use {
	WM_RINGS_SAMPLES,
	WM_RINGS_TASKS,
	WM_RINGS_SWITCHES,
	WM_RINGS_WAIT_STACKS,
	WM_RINGS_FACTS,
	WM_RINGS_STACKS_OF_FACTS,
	WM_RINGS_TRACE, /* each has an AUX area */
	WM_RING_USES
};

typedef WM_VEC(struct wm_descriptor {
	int fd;
	uint32_t event;
	uint32_t cpu;
}) wm_descriptor_vec;

/* Zero-initialised is closed. */
struct wm_sampler {
	struct wm_record_context *context;
	wm_descriptor_vec descriptors;
	wm_descriptor_vec anchors; /* that hold BPF programs on tracepoints */
	WM_TABLE(struct wm_leader {
		struct wm_leader_key {
			uint32_t event;
			int32_t tid;
			uint32_t cpu;
		} key;
		int fd;
	}) leaders; /* the descriptors that members join */
	struct wm_probes probes;
	struct wm_ring_set rings[WM_RING_USES];

	struct wm_opener opener;
	struct wm_permissions permissions;
	wm_u64_vec tids;
	/* The role of a clock that may take the first event's place, which then reports no tasks;
	 * or 0. */
	enum wm_role other_clock;
};

/*
 * Opens the user's events. They start when the target's command execs, or else when enabled.
 * Close it even on failure.
 */
int wm_sampler_open(struct wm_sampler *sampler, struct wm_record_context *context,
		    struct wm_error *err);
/* Adds an event with a later role than all before it. A failure leaves the sampler as it was. */
int wm_sampler_add(struct wm_sampler *sampler, struct wm_event_spec spec, enum wm_role role,
		   struct wm_error *err);
/* The same for a supplement to the default clock. False if it is of no use, or cannot be had. */
bool wm_sampler_add_supplement(struct wm_sampler *sampler, struct wm_event_spec spec,
			       enum wm_role role);
/* Once all events are there: opens them on the threads that were born meanwhile. If descriptors run
 * short, it gives up supplements, wakers, and then stacks at switches. */
int wm_sampler_catch_up(struct wm_sampler *sampler, struct wm_error *err);
/* For the one event that was opened nowhere at the start. Close it even on failure. */
int wm_sampler_open_late(struct wm_sampler *sampler, uint32_t event, const wm_u64_vec *tids);
void wm_sampler_close_late(struct wm_sampler *sampler, uint32_t event);
/* Enters the ids of the descriptors from the first on among the context's events. */
int wm_sampler_register_ids(struct wm_sampler *sampler, size_t first, struct wm_error *err);
void wm_sampler_close(struct wm_sampler *sampler);
