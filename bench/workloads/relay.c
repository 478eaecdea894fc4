/* Requests that each ask another process five times, on one CPU. That one stalls on one in 10,000.
 */
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <waymark/signpost.h>

enum { QUESTIONS = 5, STALL_EVERY = 10000 * QUESTIONS };

__attribute__((noinline)) static void stall(void)
{
	for (volatile long i = 0; i < 20000000; i++)
		continue;
}

static void answer(int from, int to)
{
	char byte;

	for (long i = 1; read(from, &byte, 1) == 1; i++) {
		if (i % STALL_EVERY == 0)
			stall();
		if (write(to, &byte, 1) != 1)
			break;
	}
}

int main(int argc, char **argv)
{
	int there[2], back[2];
	cpu_set_t one = {};
	char byte = 0;

	CPU_SET(sched_getcpu(), &one);
	if (argc != 2 || sched_setaffinity(0, sizeof(one), &one) || pipe(there) || pipe(back))
		return 2;
	if (!fork()) {
		close(there[1]);
		answer(there[0], back[1]);
		return 0;
	}
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		WM_SCOPE("request");
		for (int i = 0; i < QUESTIONS; i++)
			if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
				return 1;
	}
	close(there[1]);
	wait(NULL);
	return 0;
}
