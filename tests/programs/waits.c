/* Programs that wait, and that can be attached to. The first argument chooses one. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <waymark/signpost.h>

#include "burn.h"

enum { REQUESTS = 200, REQUESTS_FOR_EACH_SLOW_ONE = 50, HOLD_US = 60000 };
enum { CROWD = 2000, MOST_THREADS = 3000 };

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

/* Says whenever its signposts go on or off, until its input ends. Fails if a sleep is disturbed. */
static int serve(void)
{
	struct epoll_event event = { EPOLLIN };
	int poller = epoll_create1(0), was_on = -1, ready = 0;

	epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
	while (ready == 0) {
		wm_span request = WM_SPAN_BEGIN("request", 0);
		int is_on = request.id_ != 0;

		/* Unlike most calls, this one is not restarted after a stop. */
		ready = epoll_wait(poller, &event, 1, 10);
		WM_SPAN_END(request);
		if (is_on != was_on)
			dprintf(STDOUT_FILENO, is_on ? "on\n" : "off\n");
		was_on = is_on;
	}
	return ready < 0;
}

static long times_blocked(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void *nap_when_wanted(void *unused)
{
	sem_wait(&wanted);

	WM_SCOPE("nap");

	/* On a busy host, the timer can run out before the thread has left its CPU. */
	for (long before = times_blocked(); times_blocked() == before;)
		usleep(1000);
	return unused;
}

/* Has a crowd of threads, and gains more until its input ends. Then each naps in a span. */
static int multiply(void)
{
	static pthread_t threads[MOST_THREADS];
	pthread_attr_t small;
	int count = 0;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	sem_init(&wanted, 0, 0);
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, count >= CROWD) == 0) {
		WM_MARK("alive", 0, 0);
		if (count < MOST_THREADS &&
		    pthread_create(&threads[count++], &small, nap_when_wanted, NULL) != 0)
			return 1;
		if (count == CROWD)
			dprintf(STDOUT_FILENO, "ready\n");
	}
	for (int i = 0; i < count; i++) {
		sem_post(&wanted);
		usleep(100);
	}
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%d\n", count);
	return 0;
}

/* Never blocks, though /proc calls it sleeping during each waitpid. Ends with its input. */
static int poll_for_ever(void)
{
	dprintf(STDOUT_FILENO, "ready\n");
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0) == 0)
		for (int i = 0; i < 1000; i++)
			waitpid(-1, NULL, WNOHANG);
	return 0;
}

/* Runs a command with the calls refused that Yama refuses. */
static int run_without_ptrace(char **command)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ptrace, 4, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_writev, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_pidfd_getfd, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
		execv(command[0], command);
	return 127;
}

int main(int argc, char **argv)
{
	const char *choice = argc > 1 ? argv[1] : "";

	if (strcmp(choice, "lock") == 0)
		return contend();
	if (strcmp(choice, "serve") == 0)
		return serve();
	if (strcmp(choice, "poll") == 0)
		return poll_for_ever();
	if (strcmp(choice, "multiply") == 0)
		return multiply();
	return strcmp(choice, "without-ptrace") == 0 ? run_without_ptrace(argv + 2) : 2;
}
