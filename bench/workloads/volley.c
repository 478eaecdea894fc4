/* Two processes answer each other over pipes, after 8 us of work. Prints the nanoseconds that it
 * took. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 100000, WORK_NS = 8000 };

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void answer(int in, int out)
{
	for (char byte; read(in, &byte, 1) == 1;) {
		for (long end = now() + WORK_NS; now() < end;)
			;
		if (write(out, &byte, 1) != 1)
			return;
	}
}

int main(void)
{
	int asks[2], answers[2];
	char byte = 0;

	if (pipe(asks) || pipe(answers))
		return 1;
	if (fork() == 0) {
		close(asks[1]);
		answer(asks[0], answers[1]);
		return 0;
	}

	long start = now();

	for (int i = 0; i < ROUNDS; i++)
		if (write(asks[1], &byte, 1) != 1 || read(answers[0], &byte, 1) != 1)
			return 1;
	printf("%ld\n", now() - start);
	return 0;
}
