/* A diff for people and for programs. */
#pragma once

#include "analysis/diff/diff.h"
#include "base/text/units.h"

/* "1.25 ms" or "1,250"; and "+1.25 ms ± 0.4 ms (+12.5%)", into a memory output. */
struct wm_short_text wm_amount_text(double amount, enum wm_unit unit);
const char *wm_change_text(const struct wm_change *change, enum wm_unit unit,
			   struct wm_out *scratch);

/* width is the terminal's, or 0 to shorten nothing. limit is of functions, or 0 for all. */
void wm_diff_write_text(const struct wm_diff *diff, size_t width, size_t limit, struct wm_out *out);
void wm_diff_write_json(const struct wm_diff *diff, struct wm_out *out);
void wm_diff_write_csv(const struct wm_diff *diff, struct wm_out *out);
