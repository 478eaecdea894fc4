/* How far apart two measurements of the same thing may lie by chance. */
#pragma once

#include "base/macros.h"
#include "base/moments.h"

/* So many standard deviations hold for all of so many comparisons at once, 19 times in 20. */
double wm_deviations_for(size_t comparisons);

/* The standard deviation of the difference of two sampled weights, if nothing changed. */
double wm_sampling_deviation(const uint64_t weights[2], const double periods[2]);

/* The margin of the difference of two means; infinite unless each is of at least three values. */
double wm_margin_of_means(const struct wm_moments means[2], double deviations);
