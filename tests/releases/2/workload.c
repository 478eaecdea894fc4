/*
 * What this release's recordings are of. It uses every signpost, and does a known amount of all
 * that can be recorded: of 20 requests, two wait for a lock that the thread "holder" lets go.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <waymark/signpost.h>

#define STEP __attribute__((noinline)) static

enum { REQUESTS = 20, SLOW_EVERY = 10, LEAK = 1000, WRITTEN = 77, MAPPED = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t wanted, held;
static void *volatile block;
static volatile unsigned sum;

static inline __attribute__((always_inline)) void churn(void)
{
	for (unsigned i = 0; i < 50000; i++)
		sum += i;
}

/* For a millisecond of CPU time. */
STEP void compute(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 1000; clock() < end;)
		churn();
}

STEP void *hold(void *unused)
{
	prctl(PR_SET_NAME, "holder");
	for (int i = 0; i < REQUESTS / SLOW_EVERY; i++) {
		sem_wait(&wanted);
		pthread_mutex_lock(&lock);
		sem_post(&held);
		usleep(50000);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

STEP void look_up(void)
{
	WM_SCOPE("look up");

	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

STEP void leak(void)
{
	block = malloc(LEAK);
}

/* It is for a probe, and ends in a tail call. */
__attribute__((noipa)) void answer(const char *page, int id)
{
	sum += page[0] + id;
	compute();
}

STEP void serve(int id)
{
	const char *page = id % SLOW_EVERY ? "/home" : "/search";

	if (id % SLOW_EVERY == 0) {
		sem_post(&wanted);
		sem_wait(&held);
	}

	wm_span request = WM_SPAN_BEGIN("request", id);

	WM_SPAN_LABEL(request, page);
	block = malloc(LEAK);
	look_up();
	answer(page, id);
	free(block);
	leak();
	WM_SPAN_END(request);
	WM_COUNTER("balance", 10 - id);
}

STEP int use_kernel(void)
{
	char *memory = mmap(NULL, MAPPED, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open("/dev/null", O_WRONLY);

	if (write(fd, memory, WRITTEN) != WRITTEN || open("absent", O_RDONLY) >= 0)
		return 1;
	if (fork() == 0)
		_exit(0);
	return wait(NULL) < 0 || munmap(memory, MAPPED) < 0;
}

STEP void post_the_rest(void)
{
	WM_MARK("done", REQUESTS, UINT64_MAX);
	WM_MARK_STACK("here", 1, 2);
	(void)WM_SPAN_BEGIN("endless", 3);
	wm_mark("named mark", 4, 5);
	wm_mark_stack("named stack", 6, 7);

	wm_span named = wm_span_begin("named span", 8);

	wm_span_label(named, "named label");
	wm_span_end(named);
	wm_counter("named counter", -9);
}

int main(void)
{
	pthread_t holder;

	if (sem_init(&wanted, 0, 0) || sem_init(&held, 0, 0) ||
	    pthread_create(&holder, NULL, hold, NULL))
		return 1;
	for (int id = 1; id <= REQUESTS; id++)
		serve(id);
	pthread_join(holder, NULL);
	post_the_rest();
	return use_kernel();
}
