/* Allocations whose sums are known. The first argument picks a scenario. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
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
		churn(30000, 24);
		puts("done");
	} else if (strcmp(scenario, "threads") == 0) {
		threads();
	} else if (strcmp(scenario, "processes") == 0) {
		processes(argv[0]);
	} else if (strcmp(scenario, "stacks") == 0) {
		odd_stacks();
	} else if (strcmp(scenario, "plugin") == 0) {
		run_plugin(argv[2]);
	} else {
		leak(7, 100);
	}
	return use(NULL) != NULL;
}
