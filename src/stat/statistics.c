#include "stat/statistics.h"

#include <math.h>

static double log_gamma(double x)
{
	int sign;

	return lgamma_r(x, &sign);
}

/* The regularised incomplete beta function, by its hypergeometric series. */
static double incomplete_beta(double a, double b, double x)
{
	enum { MAX_TERMS = 10000000 };
	double sum = 1, term = 1;

	if (x <= 0)
		return 0;
	/* On this side the terms only shrink. */
	if (x > (a + 1) / (a + b + 2))
		return 1 - incomplete_beta(b, a, 1 - x);
	for (int n = 0; n < MAX_TERMS && term > sum * 1e-15; n++) {
		term *= x * (a + b + n) / (a + 1 + n);
		sum += term;
	}
	return sum / a *
	       exp(a * log(x) + b * log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b));
}

/* How likely Student's t is to lie further from 0 than this. */
static double both_tails(double t, double freedom)
{
	return incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t));
}

double wm_critical_t(double risk, double freedom)
{
	double low = 0, high = 1e6;

	while (high - low > 1e-9) {
		double middle = (low + high) / 2;

		*(both_tails(middle, freedom) > risk ? &low : &high) = middle;
	}
	return high;
}

struct wm_difference wm_moments_compare(const struct wm_moments *before,
					const struct wm_moments *after)
{
	double change = before->count && after->count ? after->mean - before->mean : NAN;
	double a = wm_moments_variance_of_mean(before), b = wm_moments_variance_of_mean(after);

	if (isnan(a + b))
		return (struct wm_difference){ change, NAN, NAN };
	if (a + b == 0)
		return (struct wm_difference){ change, 0, change == 0, change != 0 };

	double freedom = pow(a + b, 2) /
			 (a * a / (double)(before->count - 1) + b * b / (double)(after->count - 1));
	double error = sqrt(a + b), p = both_tails(change / error, freedom);

	return (struct wm_difference){ change,
				       wm_critical_t(WM_SIGNIFICANCE_LEVEL, freedom) * error, p,
				       p < WM_SIGNIFICANCE_LEVEL };
}
