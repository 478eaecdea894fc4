/*
 * A server in miniature, for fleets: quick and slow requests, under names that need quoting.
 * Usage: fleet ROUNDS [regressed]. With 0 rounds it does ten, says "ready", and does the same again
 * for each byte of its input.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <waymark/signpost.h>

#include "burn.h"

static int regressed;

static inline __attribute__((always_inline)) void inlined_step(void)
{
	BURN(1);
}

FRAME static void quick_path(void)
{
	WM_SCOPE("it's \"odd\" \\'); DROP TABLE spans; --");
	inlined_step();
}

FRAME static void slow_path(void)
{
	BURN(12);
}

FRAME static void new_check(void)
{
	BURN(3);
}

FRAME static void between_requests(void)
{
	BURN(1);
}

FRAME static void serve(int number)
{
	WM_SCOPE("request");
	if (number % 10 == 9)
		slow_path();
	if (regressed)
		new_check();
	quick_path();
}

static int more_is_wanted(void)
{
	dprintf(1, "ready\n");
	return getchar() != EOF;
}

int main(int argc, char **argv)
{
	long rounds = strtol(argv[1], NULL, 10);

	regressed = argc > 2;
	pthread_setname_np(pthread_self(), "a'b\"c\\d\t\n\xff");
	for (int i = 0; rounds ? i < rounds : i == 0 || i % 10 || more_is_wanted(); i++) {
		serve(i);
		between_requests();
	}
	return 0;
}
