/* The mean and spread of values that come one at a time. Zero-initialised is empty. */
#pragma once

#include <math.h>
#include <stddef.h>

struct wm_moments {
	size_t count;
	double mean;
	double squares; /* the sum of squared distances from the mean */
};

/* Welford's update, which loses no digits to large values with a small spread. */
static inline void wm_moments_add(struct wm_moments *moments, double value)
{
	double distance = value - moments->mean;

	moments->mean += distance / (double)++moments->count;
	moments->squares += distance * (value - moments->mean);
}

/* The sample's standard deviation. Both are NaN for fewer than two values. */
static inline double wm_moments_deviation(const struct wm_moments *moments)
{
	return moments->count < 2 ? NAN : sqrt(moments->squares / (double)(moments->count - 1));
}

static inline double wm_moments_variance_of_mean(const struct wm_moments *moments)
{
	return pow(wm_moments_deviation(moments), 2) / (double)moments->count;
}
