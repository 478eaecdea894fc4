/* Signposts in many situations. The argument picks one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <waymark/signpost.h>

#define FRAME __attribute__((noinline)) static
#define KEEP() __asm__ volatile("" ::: "memory")

static char **arguments;

static void in_a_thread(void *(*body)(void *), void *argument)
{
	pthread_t thread;

	pthread_create(&thread, NULL, body, argument);
	pthread_join(thread, NULL);
}

static void *end_elsewhere(void *span)
{
	WM_SPAN_END(*(wm_span *)span);
	return NULL;
}

static void every_kind(void)
{
	wm_span handed = WM_SPAN_BEGIN("handed over", 1);

	(void)WM_SPAN_BEGIN("endless", 2);
	for (int id = 0; id < 100; id++) {
		wm_span request = WM_SPAN_BEGIN("request", id);
		WM_SCOPE("scope");

		if (id == 42)
			usleep(150000);
		WM_COUNTER("depth", id - 10);
		WM_SPAN_END(request);
	}
	WM_MARK("words", 7, UINT64_MAX);
	wm_mark("=run \"time\",\033[0m", 0, 0);
	in_a_thread(end_elsewhere, &handed);
}

static void forks(void)
{
	WM_SCOPE("both sides");

	/* The second child is one that fork's handlers never hear of. */
	for (int raw = 0; raw < 2; raw++) {
		if ((raw ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) == 0) {
			WM_SPAN_END(WM_SPAN_BEGIN("process", getpid()));
			if (raw)
				_exit(0);
			return;
		}
		wait(NULL);
	}
	WM_SPAN_END(WM_SPAN_BEGIN("process", getpid()));
}

static void killed(void)
{
	WM_MARK("last word", 0, 0);
	raise(SIGKILL);
}

static void bare_exec(void)
{
	WM_MARK("before exec", 0, 0);
	for (int fd = 0; fd < 100; fd++)
		close(fd);
	WM_MARK("before exec", 0, 0);
	execve(arguments[0], (char *[]){ arguments[0], "killed", NULL }, (char *[]){ NULL });
}

static volatile sig_atomic_t interruptions;

static void on_timer(int number)
{
	WM_SCOPE("handler");

	(void)number;
	interruptions++;
}

static void signals(void)
{
	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50 }, { 0, 50 } }, NULL);
	errno = EDOM;
	for (int i = 0; i < 100000; i++)
		WM_SPAN_END(WM_SPAN_BEGIN("interrupted", i));
	if (errno != EDOM)
		abort();
	signal(SIGALRM, SIG_IGN);
	printf("%d\n", interruptions);
}

#ifdef __x86_64__
static volatile sig_atomic_t steps_left;

static void on_step(int number)
{
	/* Two steps in a row, so that a writer's second attempt is interrupted too. */
	if (--steps_left == 0 || steps_left == -1)
		on_timer(number);
}

/* Interrupts a span at each of its instructions in turn, with the CPU's trap flag. */
static void stepped(void)
{
	int rounds = 0;

	signal(SIGTRAP, on_step);
	WM_MARK("first", 0, 0);
	for (int named = 0; named < 2; named++) {
		for (int at = 1; steps_left <= 0; at++, rounds++) {
			steps_left = at;
			__asm__ volatile("sub $128, %%rsp; pushf; orl $256, (%%rsp); popf; add "
					 "$128, %%rsp" ::
						 : "memory", "cc");
			WM_SPAN_END(named ? wm_span_begin("s", at) : WM_SPAN_BEGIN("s", at));
			__asm__ volatile("sub $128, %%rsp; pushf; andl $~256, (%%rsp); popf; add "
					 "$128, %%rsp" ::
						 : "memory", "cc");
		}
		steps_left = 0;
	}
	printf("%d %d\n", rounds, interruptions);
}
#endif

FRAME void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		WM_MARK_STACK("deep", 0, 0);
	KEEP();
}

static void *descend_in_thread(void *unused)
{
	descend(3);
	KEEP();
	return unused;
}

FRAME void coroutine(void)
{
	wm_mark_stack("at the edge", 0, 0);
	KEEP();
}

static void stacks(void)
{
	enum { SIZE = 1 << 16 };
	char *memory = mmap(NULL, 2 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t here, there;

	descend(200);
	in_a_thread(descend_in_thread, NULL);

	/* Right above this stack lies memory that cannot be read. */
	mprotect(memory, SIZE, PROT_READ | PROT_WRITE);
	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = memory, .ss_size = SIZE };
	there.uc_link = &here;
	makecontext(&there, coroutine, 0);
	swapcontext(&here, &there);
}

static void plugins(void)
{
	WM_MARK("host", 0, 0);
	for (char **path = arguments + 2; *path; path++) {
		void *plugin = dlopen(*path, RTLD_NOW);
		void (*finish)(wm_span) = (void (*)(wm_span))dlsym(plugin, "finish");

		finish(WM_SPAN_BEGIN("into plugin", 0));
		dlclose(plugin);
	}
}

/* Prints how many descriptors and mappings there are after one load, and after many. */
static void reloads(void)
{
	for (int i = 1; i <= 50; i++) {
		void *plugin = dlopen(arguments[2], RTLD_NOW);

		((void (*)(wm_span))dlsym(plugin, "finish"))(WM_SPAN_BEGIN("into plugin", 0));
		dlclose(plugin);
		if (i == 1 || i == 50)
			/* NOLINTNEXTLINE(cert-env33-c) */
			(void)!system("echo $(ls /proc/$PPID/fd | wc -l) $(grep -c waymark- "
				      "/proc/$PPID/maps)");
	}
}

static pthread_barrier_t all_marked;

static void *mark_and_wait(void *unused)
{
	WM_MARK("alive", 0, 0);
	pthread_barrier_wait(&all_marked);
	return unused;
}

static void crowd(void)
{
	enum { THREADS = 500 };
	pthread_t thread;

	pthread_barrier_init(&all_marked, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&thread, NULL, mark_and_wait, NULL);
	pthread_barrier_wait(&all_marked);
}

/* Makes a span, and stays until its input ends. */
static void *mark_and_read(void *unused)
{
	WM_SPAN_END(WM_SPAN_BEGIN("reading", 0));
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return unused;
}

static void in_thread(void)
{
	in_a_thread(mark_and_read, NULL);
}

static void orphan(void)
{
	mark_and_read(NULL);
	for (int i = 0; i < 500000; i++)
		WM_SPAN_END(WM_SPAN_BEGIN("unheard", i));
	in_a_thread(mark_and_read, NULL);
}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
#ifdef __x86_64__
		{ "stepped", stepped },
#endif
		{ "every-kind", every_kind }, { "forks", forks },     { "killed", killed },
		{ "bare-exec", bare_exec },   { "signals", signals }, { "stacks", stacks },
		{ "plugins", plugins },       { "reloads", reloads }, { "crowd", crowd },
		{ "in-thread", in_thread },   { "orphan", orphan },
	};

	arguments = words;
	for (size_t i = 0; count > 1 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(words[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
