/* Whether two sets of repeated measurements differ. */
#pragma once

#include "base/macros.h"
#include "base/moments.h"

/* A table has a dozen rows, so at the usual 5% every other one would show a false difference. */
#define WM_SIGNIFICANCE_LEVEL 0.01

/* How far from 0 Student's t lies with just this probability, to either side. */
double wm_critical_t(double risk, double freedom);

/* By Welch's t-test, two-sided. Without two values on each side, p and margin are NaN. */
struct wm_difference {
	double change; /* of the mean */
	double margin; /* half the confidence interval around it, at the level above */
	double p;
	bool significant;
};

struct wm_difference wm_moments_compare(const struct wm_moments *before,
					const struct wm_moments *after);
