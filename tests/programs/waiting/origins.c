/*
 * Requests of which a few are slow for one planted reason: plant(), on another thread or process.
 * Usage: origins SHAPE sleep|compute. Prints the nanoseconds for which plant() delayed requests:
 * by its own doing, and with the time that the CPU was taken from it.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <waymark/signpost.h>

#include "burn.h"

enum { REQUESTS = 120, SLOW_ONE_IN = 30, BRANCHES = 3, STALL_MS = 60 };

static int sleeps;
static struct {
	long own, elapsed;
} * planted; /* shared with child processes */
static long current;

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int is_slow(long request)
{
	return request % SLOW_ONE_IN == SLOW_ONE_IN - 1;
}

FRAME static void plant(void)
{
	clockid_t clock = sleeps ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
	long start = now(CLOCK_MONOTONIC), begin = now(clock);

	if (sleeps)
		usleep(STALL_MS * 1000);
	while (!sleeps && now(clock) - begin < STALL_MS * 1000000)
		BURN(0.5);
	planted->own += now(clock) - begin;
	planted->elapsed += now(CLOCK_MONOTONIC) - start;
}

FRAME static void innocent(void)
{
	BURN(0.2);
}

FRAME static void work(long request)
{
	innocent();
	if (is_slow(request))
		plant();
	NOT_A_TAIL_CALL();
}

static void start(const char *name, void *(*body)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, NULL, body, argument);
	pthread_setname_np(thread, name);
}

static sem_t jobs[BRANCHES], done;
static wm_span handed_over;
static int hands_over;

static void *worker(void *queue)
{
	while (sem_wait(queue) == 0) {
		work(queue == jobs ? current : 0);
		if (hands_over)
			WM_SPAN_END(handed_over);
		sem_post(&done);
	}
	return NULL;
}

/* A pool's workers share a queue. In a fan-out each has its own, and only the first is slow. */
FRAME static void ask_workers(int branches)
{
	for (int i = 0; i < BRANCHES; i++)
		start("worker", worker, &jobs[i % branches]);
	for (current = 0; current < REQUESTS; current++) {
		handed_over = WM_SPAN_BEGIN("request", current);
		for (int i = 0; i < branches; i++)
			sem_post(&jobs[i]);
		for (int i = 0; i < branches; i++)
			sem_wait(&done);
		if (!hands_over)
			WM_SPAN_END(handed_over);
	}
}

FRAME static void stage(int from, int to, int is_slow_stage)
{
	for (long request; read(from, &request, sizeof(request)) > 0;) {
		work(is_slow_stage ? request : 0);
		if (write(to, &request, sizeof(request)) < 0 || request == REQUESTS - 1)
			break;
	}
	_exit(0);
}

FRAME static void pipeline(void)
{
	int pipes[BRANCHES + 1][2];

	for (int i = 0; i <= BRANCHES; i++)
		if (pipe(pipes[i]) < 0)
			abort();
	for (int i = 0; i < BRANCHES; i++)
		if (!fork())
			stage(pipes[i][0], pipes[i + 1][1], i == 0);
	for (long request = 0; request < REQUESTS; request++) {
		WM_SCOPE("request");
		if (write(pipes[0][1], &request, sizeof(request)) < 0 ||
		    read(pipes[BRANCHES][0], &request, sizeof(request)) < 0)
			abort();
	}
	while (wait(NULL) > 0)
		continue;
}

static pthread_mutex_t table_lock;
static struct {
	long padding;
	pthread_rwlock_t lock;
} config;
static int reads;
static atomic_int arrived;

FRAME static void lock(int to_write)
{
	if (reads)
		(to_write ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&config.lock);
	else
		pthread_mutex_lock(&table_lock);
	NOT_A_TAIL_CALL();
}

static void unlock(void)
{
	if (reads)
		pthread_rwlock_unlock(&config.lock);
	else
		pthread_mutex_unlock(&table_lock);
}

static void *reader(void *unused)
{
	while (sem_wait(jobs) == 0) {
		wm_span request = WM_SPAN_BEGIN("request", current);

		arrived++;
		lock(0);
		unlock();
		WM_SPAN_END(request);
		sem_post(&done);
	}
	return unused;
}

/* The readers queue behind the holder, and then wake each other. */
FRAME static void convoy(void)
{
	for (int i = 0; i < BRANCHES; i++)
		start("reader", reader, NULL);
	for (current = 0; current < REQUESTS; current++) {
		if (is_slow(current))
			lock(1);
		for (int i = 0; i < BRANCHES; i++)
			sem_post(jobs);
		if (is_slow(current)) {
			/* A reader that came late would wait for only a part of the plant. */
			do
				usleep(1000);
			while (arrived < (current + 1) * BRANCHES);
			plant();
			unlock();
		}
		for (int i = 0; i < BRANCHES; i++)
			sem_wait(&done);
	}
	planted->own *= BRANCHES;
	planted->elapsed *= BRANCHES;
}

/* No span here, but a thread that wakes for each request. */
FRAME static void unmarked(void)
{
	for (long request = 0; request < REQUESTS; request++) {
		usleep(200);
		work(request);
	}
}

/* One request, which waits for a line of input between two stalls. */
FRAME static void interrupted(void)
{
	WM_SCOPE("request");
	plant();
	dprintf(1, "ready\n");
	getchar();
	plant();
	NOT_A_TAIL_CALL();
}

int main(int argc, char **argv)
{
	const char *shape = argc == 3 ? argv[1] : "";

	sleeps = argc == 3 && strcmp(argv[2], "sleep") == 0;
	planted = mmap(NULL, sizeof(*planted), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	hands_over = strcmp(shape, "hand-over") == 0;
	reads = strcmp(shape, "readers") == 0;
	if (hands_over || strcmp(shape, "pool") == 0)
		ask_workers(1);
	else if (strcmp(shape, "fan-out") == 0)
		ask_workers(BRANCHES);
	else if (strcmp(shape, "pipeline") == 0)
		pipeline();
	else if (reads || strcmp(shape, "convoy") == 0)
		convoy();
	else if (strcmp(shape, "unmarked") == 0)
		unmarked();
	else if (strcmp(shape, "interrupted") == 0)
		interrupted();
	else
		return 2;
	printf("%ld %ld\n", planted->own, planted->elapsed);
	return 0;
}
