/* The waits on the way to an origin. A path is its last hop's id plus 1, or 0 if it has none. */
#pragma once

#include "analysis/explain/portions.h"

/* These two give WM_NONE when memory runs out. Hops in a row that wait in one place are one. */
uint32_t wm_path_of(wm_hop_table *hops, struct wm_tracer *tracer, const struct wm_piece *piece);
uint32_t wm_path_extend(wm_hop_table *hops, const struct wm_timeline *timeline, uint32_t path,
			uint32_t thread, uint32_t stack, bool by_process);
/* Gives each hop its node. */
int wm_name_paths(struct wm_explanation *explanation);
/* Gives each cause the path that most of its time in slow spans took. */
int wm_choose_paths(const struct wm_explanation *explanation, const struct wm_portions *portions,
		    wm_cause_table *causes);

/* Replaces hops with the ids of a path's, the span's own first. */
bool wm_path_hops(const wm_hop_table *all, uint32_t path, wm_u32_vec *hops);
