/* Programs that wait, and that can be attached to. The first argument chooses one. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <waymark/signpost.h>

#include "burn.h"

enum { REQUESTS = 200, REQUESTS_FOR_EACH_SLOW_ONE = 50, HOLD_US = 60000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t wanted, held;

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

FRAME static void hold_lock(void)
{
	pthread_mutex_lock(&lock);
	sem_post(&held);
	usleep(HOLD_US);
	pthread_mutex_unlock(&lock);
	NOT_A_TAIL_CALL();
}

static void *holder(void *unused)
{
	prctl(PR_SET_NAME, "holder");
	while (sem_wait(&wanted) == 0)
		hold_lock();
	return unused;
}

FRAME static long take_lock(void)
{
	long start = now();

	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	return now() - start;
}

FRAME static long handle(int id)
{
	wm_span request = WM_SPAN_BEGIN("request", id);
	long waited = take_lock();

	WM_SPAN_END(request);
	return waited;
}

/* Prints the nanoseconds that requests waited for the lock. */
static int contend(void)
{
	pthread_t thread;
	long waited = 0;

	sem_init(&wanted, 0, 0);
	sem_init(&held, 0, 0);
	pthread_create(&thread, NULL, holder, NULL);
	for (int id = 1; id <= REQUESTS; id++) {
		if (id % REQUESTS_FOR_EACH_SLOW_ONE == 0) {
			sem_post(&wanted);
			sem_wait(&held);
		}
		waited += handle(id);
	}
	printf("%ld\n", waited);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "lock") == 0)
		return contend();
	return 2;
}
