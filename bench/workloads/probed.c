/* Calls one of three functions many times, and prints the CPU time of a call in nanoseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

__attribute__((noipa)) static void work(long value)
{
	sink += value;
}

/* It begins with a push, which the kernel does for a probed thread without stepping. */
__attribute__((noipa)) long framed(long value)
{
	work(value);
	return value;
}

__attribute__((noipa)) long leaf(long value)
{
	if (value < sink)
		sink = value;
	return value;
}

__attribute__((noipa)) long allocate(long value)
{
	void *volatile block = malloc(100);

	free(block);
	return value;
}

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return fputs("usage: probed framed|leaf|allocate CALLS PAUSE_MS\n", stderr), 2;

	long (*function)(long) = !strcmp(argv[1], "framed") ? framed
				 : !strcmp(argv[1], "leaf") ? leaf
							    : allocate;
	long calls = atol(argv[2]);

	usleep(1000 * (unsigned)atoi(argv[3]));

	double start = cpu_ns();

	for (long i = 0; i < calls; i++)
		function(i);
	printf("%.0f\n", (cpu_ns() - start) / (double)calls);
	return 0;
}
