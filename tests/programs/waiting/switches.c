/* Waits of known kinds and lengths, at rates that no recorder could take every stack of. */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "meeting.h"

#define FRAME static __attribute__((noipa))
#define NOT_A_TAIL_CALL() __asm__ volatile("" ::: "memory")

static int asks[2], answers[2];

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

FRAME void spin(clockid_t clock, long nanoseconds)
{
	for (long end = now(clock) + nanoseconds; now(clock) < end;)
		for (volatile int i = 0; i < (clock == CLOCK_MONOTONIC ? 200 : 8000); i++)
			;
}

/* Only a thread that sleeps can be woken. */
static void wait_until_main_sleeps(void)
{
	int fd = open("/proc/self/stat", O_RDONLY);
	char line[64] = "";

	while (pread(fd, line, sizeof(line) - 1, 0) > 0 && !strstr(line, ") S "))
		usleep(1000);
	close(fd);
}

FRAME void answer_late(long nanoseconds)
{
	spin(CLOCK_MONOTONIC, nanoseconds);
	write(answers[1], "", 1);
	NOT_A_TAIL_CALL();
}

static void *answer(void *unused)
{
	for (long nanoseconds; read(asks[0], &nanoseconds, sizeof(nanoseconds)) > 0;) {
		if (nanoseconds >= 10000000) {
			wait_until_main_sleeps();
			answer_late(nanoseconds);
			continue;
		}
		spin(CLOCK_MONOTONIC, nanoseconds);
		write(answers[1], "", 1);
	}
	return unused;
}

/* Gives the time that the thread was off the CPU. */
FRAME long ask(long nanoseconds)
{
	long off = now(CLOCK_THREAD_CPUTIME_ID) - now(CLOCK_MONOTONIC);

	write(asks[1], &nanoseconds, sizeof(nanoseconds));
	read(answers[0], &(char){ 0 }, 1);
	return off + now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID);
}

#define ASKER(name, nanoseconds)                \
	FRAME long name(void)                   \
	{                                       \
		long waited = ask(nanoseconds); \
                                                \
		NOT_A_TAIL_CALL();              \
		return waited;                  \
	}

ASKER(often, 10000)
ASKER(seldom, 200000)
ASKER(rarely, 12000000)

static long count_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Prints the time in each of the three, and how often the kernel saw the threads leave a CPU. */
static void volley(long rounds)
{
	long waited[3] = {}, before = count_switches();
	pthread_t thread;

	pipe(asks);
	pipe(answers);
	pthread_create(&thread, NULL, answer, NULL);
	pthread_setname_np(thread, "answerer");
	for (long i = 1; i <= rounds; i++) {
		waited[0] += often();
		waited[1] += i % 10 ? 0 : seldom();
		waited[2] += i % 5000 ? 0 : rarely();
	}
	close(asks[1]);
	pthread_join(thread, NULL);
	printf("%ld %ld %ld %ld\n", waited[0], waited[1], waited[2], count_switches() - before);
}

FRAME void send_late(int socket)
{
	usleep(50000);
	wait_until_main_sleeps();
	write(socket, "", 1);
	NOT_A_TAIL_CALL();
}

static sem_t posted;

static void *serve(void *listener)
{
	send_late(accept(*(int *)listener, NULL, NULL));
	usleep(50000);
	wait_until_main_sleeps();
	sem_post(&posted);
	return NULL;
}

/* Waits on a socket, a futex and its input in turn. Prints the first two. */
static void wait_on_each(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	pthread_t thread;

	sem_init(&posted, 0, 0);
	if (bind(listener, (void *)&address, sizeof(address)) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }) ||
	    pthread_create(&thread, NULL, serve, &listener) ||
	    connect(client, (void *)&address, sizeof(address)))
		abort();
	read(client, &(char){ 0 }, 1);
	sem_wait(&posted);
	dprintf(STDOUT_FILENO, "%d %p %d\n", client, (void *)&posted, getpid());
	getchar();
}

FRAME void briefly(void)
{
	spin(CLOCK_THREAD_CPUTIME_ID, 300000);
	NOT_A_TAIL_CALL();
}

FRAME void at_length(long milliseconds)
{
	spin(CLOCK_THREAD_CPUTIME_ID, milliseconds * 1000000);
	NOT_A_TAIL_CALL();
}

static void breed(long count)
{
	for (long i = 0; i < count; i++) {
		if (fork() == 0) {
			briefly();
			_exit(0);
		}
		wait(NULL);
	}
}

/* Works while the recorder, which is the parent, is stopped. */
static void work_unwatched(long milliseconds)
{
	kill(getppid(), SIGSTOP);
	prctl(PR_SET_NAME, "unwatched");
	at_length(milliseconds);
	prctl(PR_SET_NAME, "watched");
	kill(getppid(), SIGCONT);
}

FRAME void deeply(long kibibytes)
{
	volatile char frame[1024];

	frame[0] = 0;
	if (kibibytes)
		deeply(kibibytes - 1);
	else
		at_length(200);
	frame[1] = frame[0];
}

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		long count = atol(argv[i + 1]);

		if (strcmp(argv[i], "volley") == 0)
			volley(count);
		else if (strcmp(argv[i], "each") == 0)
			wait_on_each();
		else if (strcmp(argv[i], "breed") == 0)
			breed(count);
		else if (strcmp(argv[i], "work") == 0)
			at_length(count);
		else if (strcmp(argv[i], "unwatched") == 0)
			work_unwatched(count);
		else if (strcmp(argv[i], "dive") == 0)
			deeply(count);
		else if (strcmp(argv[i], "meet") == 0)
			meet_recorder();
		else if (strcmp(argv[i], "input") == 0)
			getchar();
	}
	return 0;
}
