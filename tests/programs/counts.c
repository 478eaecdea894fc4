/*
 * Counts 200 million instructions with the events that its argument lists. The first line has the
 * system calls in a read, and the nanoseconds by the counters' clock and by the monotonic one. Each
 * further line has an event's count, and the share of the time that it had a counter.
 */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <waymark/counter.h>

enum { TURNS = 2000000, MAX_EVENTS = 64 };

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

int main(int argc, char **argv)
{
	struct wm_count before[MAX_EVENTS], after[MAX_EVENTS];
	struct wm_counters *counters;
	struct wm_error err;

	if (wm_counters_open(argv[argc - 1], NULL, &counters, &err) < 0) {
		fprintf(stderr, "%s\n", err.message);
		return 1;
	}

	size_t size = wm_counters_size(counters) % MAX_EVENTS;
	uint64_t monotonic = now(), clock = wm_counters_time_ns(counters);

	wm_counters_read(counters, before, size);
	/* With the loop's own two, 100 instructions. */
	for (int left = TURNS; left; left--)
		__asm__ volatile(".rept 98\nnop\n.endr");

	int calls = wm_counters_read(counters, after, size);

	clock = wm_counters_time_ns(counters) - clock;
	printf("%d %" PRIu64 " %" PRIu64 "\n", calls, clock, now() - monotonic);
	for (size_t i = 0; i < size; i++)
		printf("%.0f %f\n", wm_count_between(&before[i], &after[i]),
		       (double)(after[i].running_ns - before[i].running_ns) /
			       (double)(after[i].enabled_ns - before[i].enabled_ns));
	wm_counters_close(counters);
	return 0;
}
