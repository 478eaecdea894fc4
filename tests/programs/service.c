/* Does what each line of its input says, and answers "done", so that tests need no clock. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <waymark/signpost.h>

#include "burn.h"

static long cpu_milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Each millisecond of work writes here once, so that a watchpoint can count them exactly. */
#define STEPS ((volatile int *)0x10000000)

#define WORK(name)                                                  \
	FRAME void name(long milliseconds)                          \
	{                                                           \
		long start = cpu_milliseconds();                    \
		for (long step = 1; step <= milliseconds; step++) { \
			while (cpu_milliseconds() < start + step)   \
				BURN(0.25 + __COUNTER__ * 0.01);    \
			*STEPS = 1;                                 \
		}                                                   \
	}

WORK(first)
WORK(second)
WORK(in_thread)
WORK(in_child)
WORK(in_helper)

static void *thread_main(void *milliseconds)
{
	in_thread((long)milliseconds);
	return NULL;
}

static int to_helper[2], from_helper[2];

static void *helper_main(void *unused)
{
	long milliseconds = 0;

	pthread_setname_np(pthread_self(), "old helper");
	while (write(from_helper[1], "", 1) == 1 &&
	       read(to_helper[0], &milliseconds, sizeof(milliseconds)) > 0)
		in_helper(milliseconds);
	return unused;
}

static void *idle_main(void *unused)
{
	pause();
	return unused;
}

FRAME void stall(long milliseconds)
{
	wm_span request = WM_SPAN_BEGIN("request", milliseconds);

	/* Even a sleep of no length gives the CPU away, perhaps for long. */
	if (milliseconds)
		usleep(milliseconds * 1000);
	WM_SPAN_END(request);
}

static void fork_and_wait(long milliseconds)
{
	if (fork() == 0) {
		in_child(milliseconds);
		_exit(0);
	}
	wait(NULL);
}

/* The kernel cannot merge them, since all begin at the same offset. */
static void map_regions(long count)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	while (count--)
		if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
			exit(1);
}

/* Both threads switch as often as they can. */
static void volley(long milliseconds)
{
	long none = 0;
	char byte;

	for (long end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end;)
		if (write(to_helper[1], &none, sizeof(none)) < 0 ||
		    read(from_helper[0], &byte, 1) < 0)
			exit(1);
}

static void obey(const char *word, long n)
{
	pthread_t thread;
	char byte;

	if (!strcmp(word, "first"))
		first(n);
	else if (!strcmp(word, "second"))
		second(n);
	else if (!strcmp(word, "thread") && !pthread_create(&thread, NULL, thread_main, (void *)n))
		pthread_join(thread, NULL);
	else if (!strcmp(word, "helper") &&
		 (write(to_helper[1], &n, sizeof(n)) < 0 || read(from_helper[0], &byte, 1) < 0))
		exit(1);
	else if (!strcmp(word, "volley"))
		volley(n);
	else if (!strcmp(word, "idlers"))
		while (n-- && !pthread_create(&thread, NULL, idle_main, NULL))
			continue;
	else if (!strcmp(word, "child"))
		fork_and_wait(n);
	else if (!strcmp(word, "forks"))
		while (n--)
			fork_and_wait(0);
	else if (!strcmp(word, "maps"))
		map_regions(n);
	else if (!strcmp(word, "request"))
		stall(n);
	else if (!strcmp(word, "mark"))
		WM_MARK("alarm", n, 0);
	else if (!strcmp(word, "crash"))
		abort();
	NOT_A_TAIL_CALL();
}

int main(void)
{
	pthread_t helper;
	char word[16];
	long n;

	if (mmap((void *)STEPS, 4096, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		return 1;
	if (pipe(to_helper) || pipe(from_helper) ||
	    pthread_create(&helper, NULL, helper_main, NULL) || read(from_helper[0], word, 1) < 0)
		return 1;
	printf("%d\n", getpid());
	for (fflush(stdout); scanf("%15s %ld", word, &n) == 2; fflush(stdout)) {
		obey(word, n);
		puts("done");
	}
	return 0;
}
