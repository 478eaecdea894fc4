/* The mean and spread of repeated measurements, and whether two sets of them differ. */
#pragma once

#include "base/macros.h"

/* A table has a dozen rows, so at the usual 5% every other one would show a false difference. */
#define WM_SIGNIFICANCE_LEVEL 0.01

/* Zero-initialised is empty. */
struct wm_moments {
	size_t count;
	double mean;
	double squares; /* the sum of squared distances from the mean */
};

void wm_moments_add(struct wm_moments *moments, double value);
/* The sample's standard deviation; NaN for fewer than two values. */
double wm_moments_deviation(const struct wm_moments *moments);

/* By Welch's t-test, two-sided. Without two values on each side, p and margin are NaN. */
struct wm_difference {
	double change; /* of the mean */
	double margin; /* half the confidence interval around it, at the level above */
	double p;
	bool significant;
};

struct wm_difference wm_moments_compare(const struct wm_moments *before,
					const struct wm_moments *after);
