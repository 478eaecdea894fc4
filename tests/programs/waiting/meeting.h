/* The program's side of meetings(), in tests/helpers/known_stacks.py. */
#pragma once

#include <stdio.h>
#include <sys/prctl.h>

/* Waits until the recorder has dealt with all that the program did so far. */
static __attribute__((noinline)) void meet_recorder(void)
{
	static int meetings;
	char name[24];

	snprintf(name, sizeof(name), "meeting%d", ++meetings);
	prctl(PR_SET_NAME, name);
	getchar();
}
