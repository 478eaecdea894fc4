/*
 * A known division of CPU time: 60 parts in the main thread, 30 in a thread named worker, and 10 in
 * a process named child. Each then prints its name, its tid and the nanoseconds that it used.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"
#include "waiting/meeting.h"

static long cpu_time(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000000 + used.tv_nsec;
}

static inline __attribute__((always_inline)) void inlined(void)
{
	BURN(1);
}

FRAME void leaf(long parts)
{
	for (long end = cpu_time() + parts * 3000000; cpu_time() < end;)
		inlined();
}

FRAME void first(void)
{
	leaf(40);
	NOT_A_TAIL_CALL();
}

FRAME void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		leaf(20);
	NOT_A_TAIL_CALL();
}

static void account(const char *name)
{
	dprintf(STDOUT_FILENO, "%s %d %ld\n", name, gettid(), cpu_time());
}

FRAME void *a_worker_whose_name_is_far_too_long_for_any_narrow_terminal_to_show(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	leaf(30);
	account("worker");
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t worker;

	first();
	if (argc > 1 && strcmp(argv[1], "meet") == 0)
		meet_recorder();
	recurse(3);
	pthread_create(&worker, NULL,
		       a_worker_whose_name_is_far_too_long_for_any_narrow_terminal_to_show, NULL);
	pthread_join(worker, NULL);
	if (fork() == 0) {
		prctl(PR_SET_NAME, "child");
		leaf(10);
		account("child");
		return 0;
	}
	wait(NULL);
	account("shares");
}
