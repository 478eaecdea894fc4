/*
 * Serves requests in three steps, whose costs in microseconds of CPU time are its arguments. A
 * fourth argument has each request sleep as long.
 */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <waymark/signpost.h>

#include "burn.h"

enum { REQUESTS = 20 };

static long cpu_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define STEP(name)                                                                            \
	FRAME static void name(long microseconds)                                             \
	{                                                                                     \
		WM_SCOPE(#name);                                                              \
		for (long end = cpu_microseconds() + microseconds; cpu_microseconds() < end;) \
			BURN(0.1);                                                            \
	}

STEP(parse)
STEP(query)
STEP(render)

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	for (int i = 0; i < REQUESTS; i++) {
		wm_span request = WM_SPAN_BEGIN("request", i);

		parse(atol(argv[1]));
		query(atol(argv[2]));
		render(atol(argv[3]));
		if (argc > 4)
			usleep(atol(argv[4]));
		WM_SPAN_END(request);
		WM_MARK("served", i, 7);
		WM_COUNTER("left", REQUESTS - 1 - i);
		usleep(5000);
	}
	return 0;
}
