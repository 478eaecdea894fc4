/*
 * Signposts and allocations in a program that limits itself. The first argument picks how; with a
 * second, it says "ready" once it is confined, and waits for the end of its input.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <waymark/signpost.h>

#define RULE(call, verdict) \
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), BPF_STMT(BPF_RET, verdict)
#define ALLOW(call) RULE(call, SECCOMP_RET_ALLOW)
#define REFUSE(call) RULE(call, SECCOMP_RET_ERRNO | ENOSYS)

enum { THREADS = 64, BLOCK = 100000 };

void *volatile block;

/* All that the program needs itself, and the clock for machines whose vDSO cannot read it. */
static void allow_only_own_calls(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		ALLOW(read),
		ALLOW(write),
		ALLOW(brk),
		ALLOW(mmap),
		ALLOW(munmap),
		ALLOW(mprotect),
		ALLOW(madvise),
		ALLOW(clone),
		REFUSE(clone3),
		ALLOW(rseq),
		REFUSE(getrandom),
		ALLOW(set_robust_list),
		ALLOW(rt_sigaction),
		ALLOW(rt_sigprocmask),
		ALLOW(futex),
		ALLOW(wait4),
		ALLOW(clock_gettime),
		ALLOW(exit),
		ALLOW(exit_group),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ sizeof(rules) / sizeof(*rules), rules }) != 0)
		abort();
}

static __attribute__((noinline)) void *work(void *unused)
{
	for (int i = 0; i < 100; i++) {
		WM_SCOPE("work");
		free(block = malloc(BLOCK));
	}
	WM_MARK_STACK("worked", 0, 0);
	block = malloc(BLOCK);
	return unused;
}

static void work_everywhere(void)
{
	pthread_t thread;
	int status;

	work(NULL);
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	if (fork() == 0) {
		work(NULL);
		exit(0);
	}
	if (wait(&status) < 0 || status)
		abort();
}

static pthread_barrier_t all_marked;

static void *mark_and_stay(void *unused)
{
	WM_MARK("alive", 0, 0);
	pthread_barrier_wait(&all_marked);
	pause();
	return unused;
}

/* Prints its size in MiB, all of which is locked. */
static void lock_memory(void)
{
	pthread_attr_t small;
	pthread_t thread;
	char pages[32] = "";

	if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
		abort();
	pthread_barrier_init(&all_marked, NULL, THREADS + 1);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&thread, &small, mark_and_stay, NULL) != 0)
			abort();
	pthread_barrier_wait(&all_marked);

	FILE *file = fopen("/proc/self/statm", "r");

	if (fgets(pages, sizeof(pages), file))
		printf("%ld\n", strtol(pages, NULL, 10) * getpagesize() >> 20);
	fclose(file);
}

int main(int count, char **words)
{
	char byte;

	if (count > 1 && strcmp(words[1], "lock") == 0) {
		lock_memory();
		return 0;
	}
	if (count > 1 && strcmp(words[1], "seccomp") == 0)
		allow_only_own_calls();
	if (count > 2 && write(STDOUT_FILENO, "ready\n", 6) == 6)
		while (read(STDIN_FILENO, &byte, 1) > 0)
			WM_MARK("read", 0, 0);
	work_everywhere();
}
