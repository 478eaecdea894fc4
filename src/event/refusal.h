/* Why the kernel refused an event, and what the user can do about it. */
#pragma once

#include "event/names.h"

/* The settings and privileges that decide what this user may do. */
struct wm_permissions {
	bool has_perf_events;
	long paranoid;
	bool privileged; /* has CAP_PERFMON or CAP_SYS_ADMIN */
	bool filtered;   /* by seccomp */
	uint64_t max_rate;
	uint64_t locked_bytes; /* how much this user's rings may take in all; UINT64_MAX if any
				  amount */
};

struct wm_permissions wm_permissions_read(void);

/* Fills in err for a failure rc of wm_event_open, and returns rc. */
int wm_explain_refusal(int rc, const struct wm_event_spec *spec,
		       const struct wm_permissions *permissions, struct wm_error *err);

/* Whether the event opens without kernel mode, but then never fires. */
bool wm_event_needs_kernel(const struct wm_attr *attr);

/* Fails with the reason if the event, as it was granted, can never fire. */
int wm_event_check_audible(const struct wm_event_spec *spec,
			   const struct wm_permissions *permissions, struct wm_error *err);
