/* A differential flame graph: the calls of after, coloured by how each has changed. */
#pragma once

#include "analysis/diff/diff.h"

int wm_diff_draw(const struct wm_diff *diff, struct wm_out *out);
