/* The program's side of meetings(), in tests/helpers/known_stacks.py. */
#pragma once

#include <stdio.h>
#include <sys/prctl.h>

/* Waits until the recorder has dealt with all that the program did so far. */
static __attribute__((noinline)) void meet_recorder(void)
{
	prctl(PR_SET_NAME, "meeting1");
	getchar();
}
