/* A way to make threads trap at a hook's sites: uprobes, or the CPU's breakpoints. */
#pragma once

#include "event/open.h"
#include "record/context.h"
#include "record/probes/inbox.h"
#include "record/probes/plan.h"

typedef WM_VEC(int) wm_fd_vec;

struct wm_trap_request {
	uint32_t hook;
	const wm_u64_vec *tids;                  /* of one process */
	const struct wm_code_mappings *mappings; /* its own, if the traps go by address */
	uint64_t inheritance;                    /* the attr's flags for that */
};

struct wm_trap_ops {
	/*
	 * Such traps wait until their file is mapped, end with an exec, and must not be set again
	 * in a thread that has inherited them.
	 */
	bool go_by_address;
	/* Once for each hook, before it is set. */
	int (*prepare)(void *state, uint32_t hook, struct wm_error *err);
	/* Appends descriptors, even on failure; the traps last until those are closed. */
	int (*set)(void *state, const struct wm_trap_request *request, wm_fd_vec *fds,
		   struct wm_error *err);
	void (*unset)(void *state, int fd);
	void (*collect)(void *state, struct wm_hits *hits);
	void (*close)(void *state);
};

/* Zero-initialised is closed. */
struct wm_traps {
	const struct wm_trap_ops *ops;
	void *state;
	wm_fd_vec wake_fds; /* readable when it is time to collect */
};

/* The plan must outlive them. Close them even on failure. */
int wm_uprobes_open(struct wm_traps *traps, struct wm_record_context *context,
		    const struct wm_plan *plan);
int wm_breakpoints_open(struct wm_traps *traps, struct wm_record_context *context,
			const struct wm_plan *plan, struct wm_error *err);
