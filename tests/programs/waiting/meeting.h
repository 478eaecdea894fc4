/* The program's side of meetings(), in tests/helpers/known_stacks.py. Needs _GNU_SOURCE. */
#pragma once

#include <poll.h>
#include <pthread.h>
#include <stdio.h>

/* Waits until the recorder has dealt with all that the program did so far. */
static __attribute__((noinline, unused)) void meet_recorder(void)
{
	static int meetings;
	struct pollfd input = { 0, POLLIN, 0 };
	char name[24];

	snprintf(name, sizeof(name), "meeting%d", ++meetings);
	/* A full ring loses the name. */
	do
		pthread_setname_np(pthread_self(), name);
	while (poll(&input, 1, 500) == 0);
	getchar();
}
