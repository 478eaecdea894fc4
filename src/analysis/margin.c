#include "analysis/margin.h"

#include <math.h>

#include "stat/statistics.h"

#define RISK 0.05

enum { MOST_DEVIATIONS = 10, HALVINGS = 30, FEWEST_VALUES = 3 };

/* Bonferroni's bound: each comparison gets its share of the risk. */
double wm_deviations_for(size_t comparisons)
{
	double share = RISK / (double)WM_MAX(comparisons, 1), low = 0, high = MOST_DEVIATIONS;

	for (int i = 0; i < HALVINGS; i++) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) > share)
			low = middle;
		else
			high = middle;
	}
	return high;
}

/*
 * Counts of samples are taken to be Poisson's, so a weight's variance is itself times the period.
 * At different rates, the side with no samples would claim no error: the pooled estimate of the
 * weight guards against that.
 */
double wm_sampling_deviation(const uint64_t weights[2], const double periods[2])
{
	double before = (double)weights[0], after = (double)weights[1];
	double apart = before * periods[0] + after * periods[1];
	double pooled = before * periods[1] + after * periods[0];

	return sqrt(fmax(apart, pooled));
}

double wm_margin_of_means(const struct wm_moments means[2], double deviations)
{
	size_t fewest = WM_MIN(means[0].count, means[1].count);

	if (fewest < FEWEST_VALUES)
		return INFINITY;
	return wm_critical_t(erfc(deviations / M_SQRT2), (double)(fewest - 1)) *
	       sqrt(wm_moments_variance_of_mean(&means[0]) +
		    wm_moments_variance_of_mean(&means[1]));
}
