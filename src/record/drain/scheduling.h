/* When and where a draining thread runs. */
#pragma once

#include "record/options.h"

/* Lets the calling thread go first when it wakes, as far as this user may. */
void wm_ask_to_run_promptly(void);

struct wm_affinity_state {
	enum wm_affinity affinity;
	wm_u32_vec homes; /* by CPU: its node's number plus one, or 0 if that is not known */
	uint32_t current; /* the CPU or node that the thread is held to */
};

int wm_affinity_state_init(struct wm_affinity_state *placement, enum wm_affinity affinity);
void wm_affinity_state_free(struct wm_affinity_state *placement);
/* Moves the calling thread to a CPU, or to its node, as the affinity says. */
void wm_move_near(struct wm_affinity_state *placement, uint32_t cpu);
