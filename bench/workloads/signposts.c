/*
 * Makes spans in bursts of 1,000, at a given number a second. Prints the median and the mean
 * nanoseconds for a span, and the median for timing one by hand.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <waymark/signpost.h>

enum { BURSTS = 3000, BURST = 1000, SECOND = 1000000000 };

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static double median(int64_t *bursts)
{
	size_t middle = BURSTS / 2;

	qsort(bursts, BURSTS, sizeof(*bursts), ascending);
	return (double)bursts[middle] / BURST;
}

int main(int count, char **words)
{
	static int64_t spans[BURSTS], by_hand[BURSTS];
	int64_t rate = count > 1 ? atoll(words[1]) : 1000000, due = now(), total = 0;

	for (int burst = 0; burst < BURSTS; burst++) {
		int64_t start = now();

		for (int i = 0; i < BURST; i++)
			WM_SPAN_END(WM_SPAN_BEGIN("span", i));

		int64_t middle = now();

		for (int i = 0; i < 2 * BURST; i++)
			now();
		by_hand[burst] = now() - middle;
		total += spans[burst] = middle - start;
		due += (int64_t)SECOND * BURST / rate;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ due / SECOND, due % SECOND }, NULL);
	}
	printf("%f %f %f\n", median(spans), (double)total / BURSTS / BURST, median(by_hand));
}
