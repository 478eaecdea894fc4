/* Allocations whose sums are known. The first argument picks a scenario. */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <waymark/signpost.h>

#define STEP __attribute__((noinline)) static void

static void require(int holds)
{
	if (!holds)
		abort();
}

/* Keeps the compiler from leaving a call out, or making it a jump. */
static void *use(void *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

STEP whole_family(void)
{
	void *aligned = NULL;

	require(posix_memalign(&aligned, 64, 1) == 0);

	void *blocks[] = {
		aligned,          malloc(2),  calloc(2, 2),          realloc(use(NULL), 8),
		memalign(64, 16), valloc(32), aligned_alloc(64, 64), malloc(0)
	};

	for (size_t i = 0; i < sizeof(blocks) / sizeof(*blocks); i++)
		free(use(blocks[i]));
}

STEP through_libc(void)
{
	use(reallocarray(use(NULL), 10, 10));
	use(strdup(use("123456789")));
}

STEP grow(void)
{
	use(realloc(use(realloc(use(malloc(10)), 200000)), 3000));
}

STEP fail(void)
{
	void *kept = use(malloc(77)), *none = NULL;
	size_t too_much = (size_t)use((void *)(SIZE_MAX / 2));

	require(!use(malloc(too_much)) && errno == ENOMEM && !use(calloc(too_much, 4)));
	require(!use(realloc(kept, too_much)) && posix_memalign(&none, 3, 8) == EINVAL);
	errno = EDOM;
	free(use(malloc(5)));
	require(errno == EDOM);
}

STEP leak(size_t count, size_t size)
{
	while (count--)
		use(malloc(size));
}

STEP churn(size_t count, size_t size)
{
	while (count--)
		free(use(malloc(size)));
}

STEP churn_large(void)
{
	for (int i = 0; i < 100000; i++)
		free(use(malloc(100000)));
}

static void **fill(size_t count, size_t size)
{
	void **last = NULL;

	while (count--) {
		void **next = use(malloc(size));

		*next = last;
		last = next;
	}
	return last;
}

static void *empty(void *list)
{
	for (void **block = list, **next; block; block = next) {
		next = *block;
		free(block);
	}
	return NULL;
}

STEP hold(size_t count, size_t size)
{
	void *list = fill(count, size);

	WM_MARK("full", 0, 0);
	use(empty(list));
}

STEP in_span(void)
{
	WM_SCOPE("request");
	use(malloc(4321));
}

static void *produce(void *unused)
{
	pthread_t consumer;

	require(pthread_create(&consumer, NULL, empty, fill(2000, 48)) == 0);
	pthread_join(consumer, NULL);
	leak(3, 1000);
	return use(unused);
}

static void threads(void)
{
	pthread_t producers[8];

	for (int i = 0; i < 8; i++)
		require(pthread_create(&producers[i], NULL, produce, NULL) == 0);
	for (int i = 0; i < 8; i++)
		pthread_join(producers[i], NULL);
}

/* Three children, one after the other. The last leaks only after an exec. */
STEP processes(char *program)
{
	void *inherited = use(malloc(500));

	for (int i = 0; i < 3; i++) {
		if (fork() == 0) {
			free(inherited);
			leak(1, 1000000);
			if (i == 2)
				execl(program, program, "leak", NULL);
			_exit(0);
		}
		wait(NULL);
	}
}

STEP recurse(int depth)
{
	char frame[1000];

	if (depth)
		recurse(depth - 1);
	else
		leak(1, 22);
	use(frame);
}

STEP coroutine(void)
{
	leak(1, 11);
	use(NULL);
}

static void odd_stacks(void)
{
	static char stack[65536];
	ucontext_t home, away;

	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	away.uc_link = &home;
	makecontext(&away, coroutine, 0);
	swapcontext(&home, &away);
	recurse(200);
}

static void run_plugin(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);

	require(plugin != NULL);
	require(((int (*)(void))dlsym(plugin, "run"))() == 0);
}

/* Each plugin takes the place of the one before. */
STEP reload(char **paths)
{
	for (int i = 0; i < 6; i++) {
		void *plugin = dlopen(paths[i % 2], RTLD_NOW);

		require(plugin != NULL);
		for (int j = 0; j < 10; j++)
			use(((void *(*)(void))dlsym(plugin, "run"))());
		dlclose(plugin);
	}
}

STEP left(size_t path, size_t end);
STEP right(size_t path, size_t end);

/* Every path of lefts and rights allocates the number that spells it in binary, after a 1. */
#define BRANCH(path, end)                         \
	do {                                      \
		if (path >= end) {                \
			free(use(malloc(path)));  \
		} else {                          \
			left(2 * path, end);      \
			right(2 * path + 1, end); \
		}                                 \
		use(NULL);                        \
	} while (0)

STEP left(size_t path, size_t end)
{
	BRANCH(path, end);
}

/* Its frames vary in size, and count from the frame pointer. */
STEP right(size_t path, size_t end)
{
	use(alloca(rand() % 100));
	BRANCH(path, end);
}

static void *branch(void *end)
{
	for (int i = 0; i < 100; i++)
		BRANCH(1, (size_t)end);
	return NULL;
}

static void handle(int signal)
{
	use(malloc(signal));
}

STEP first_signal(void)
{
	require(raise(SIGHUP) == 0);
}

STEP second_signal(void)
{
	require(raise(SIGINT) == 0);
}

/* In two threads, and in a child that has inherited what its parent knows. */
STEP paths(size_t end)
{
	pthread_t other;

	signal(SIGHUP, handle);
	signal(SIGINT, handle);
	require(pthread_create(&other, NULL, branch, (void *)end) == 0);
	for (volatile int round = 0; round < 2; round++) {
		use(branch((void *)end));
		first_signal();
		second_signal();
		if (!round && (pthread_join(other, NULL), fork())) {
			wait(NULL);
			break;
		}
	}
}

int main(int argc, char **argv)
{
	const char *scenario = argc > 1 ? argv[1] : "";

	if (strcmp(scenario, "family") == 0) {
		whole_family();
		through_libc();
		grow();
		fail();
		hold(300, 1000);
		in_span();
	} else if (strcmp(scenario, "many") == 0) {
		leak(24000, 1000);
		churn(1000000, 24);
		hold(2000, 5000);
		churn_large();
	} else if (strcmp(scenario, "burst") == 0) {
		puts("ready");
		fflush(stdout);
		getchar();
		churn(600000, 24);
		puts("done");
	} else if (strcmp(scenario, "threads") == 0) {
		threads();
	} else if (strcmp(scenario, "processes") == 0) {
		processes(argv[0]);
	} else if (strcmp(scenario, "stacks") == 0) {
		odd_stacks();
	} else if (strcmp(scenario, "paths") == 0) {
		paths((size_t)atoi(argv[2]));
	} else if (strcmp(scenario, "reload") == 0) {
		reload(argv + 2);
	} else if (strcmp(scenario, "plugin") == 0) {
		run_plugin(argv[2]);
	} else {
		leak(7, 100);
	}
	return use(NULL) != NULL;
}
