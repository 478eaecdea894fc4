/* The waits on the way to an origin. A path is its last hop's id plus 1, or 0 if it has none. */
#pragma once

#include "analysis/explain/portions.h"

/* Hops in a row that wait in one place, as in a convoy, are one. WM_NONE when memory runs out. */
uint32_t wm_path_of(struct wm_explanation *explanation, struct wm_wait_kinds *kinds, const struct wm_piece *piece);
/* Gives each hop its node. */
int wm_name_paths(struct wm_explanation *explanation);
/* Gives each cause the path that most of its time in slow spans took. */
int wm_choose_paths(const struct wm_explanation *explanation, const struct wm_portions *portions,
		    wm_cause_table *causes);

/* Replaces hops with the ids of a path's, the span's own first. */
bool wm_path_hops(const struct wm_explanation *explanation, uint32_t path, wm_u32_vec *hops);
