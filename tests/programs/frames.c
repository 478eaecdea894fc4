/* Passes once through frames of many shapes, for a test that unwinds at every instruction. */
#define _GNU_SOURCE
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

static volatile int sink = 3;

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static FRAME void nap(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 1000 }, NULL);
	NOT_A_TAIL_CALL();
}

static FRAME int saves_registers(int depth)
{
	int a = sink, b = sink, c = sink, d = sink, e = sink, f = sink;

	if (depth)
		sink = saves_registers(depth - 1);
	else
		nap();
	return a * sink + b * sink + c * sink + d * sink + e * sink + f * sink;
}

/* Its unused buffer holds the return addresses that earlier calls left behind. */
static FRAME void large_frame(void)
{
	char buffer[9000];

	KEEP(buffer);
	nap();
	KEEP(buffer);
}

static FRAME void variable_frame(int size)
{
	KEEP(alloca(size));
	saves_registers(1);
	NOT_A_TAIL_CALL();
}

/* Both realigned and of variable size: gcc describes it with expressions. */
static FRAME void realigned_frame(int size)
{
	_Alignas(64) char aligned[64];

	KEEP(aligned);
	KEEP(alloca(size));
	sink = 4;
	KEEP(&sink);
}

static FRAME int switches(int choice)
{
	switch (choice) {
	case 0:
		return saves_registers(0) + 1;
	case 1:
		return getpid() + 7;
	case 2:
		return sink * 3;
	case 3:
		return getuid() - 2;
	case 4:
		return sink + getppid();
	default:
		return 0;
	}
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void on_signal(int number)
{
	sink = saves_registers(number > 0);
}

static FRAME void forks(void)
{
	if (vfork() == 0)
		_exit(0);
	wait(NULL);
}

static FRAME _Noreturn void never_returns(void)
{
	nap();
	exit(0);
}

static FRAME void ends_in_a_call(void)
{
	sink = saves_registers(0);
	never_returns();
}

int main(void)
{
	int numbers[] = { 3, 1, 2 };
	struct timespec now;

#ifndef FROM_START
	raise(SIGTRAP);
#endif
	saves_registers(4);
	large_frame();
	variable_frame(100 * sink % 7 + 300);
	for (int i = 0; i < 5; i++)
		sink = switches(i);
	qsort(numbers, 3, sizeof(*numbers), compare);
	clock_gettime(CLOCK_MONOTONIC, &now);
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
#ifndef EMULATED /* QEMU would go on stepping the child */
	forks();
#endif
#ifndef NO_TABLES /* which these two cannot do without */
	realigned_frame(sink & 0xff);
	ends_in_a_call();
#endif
}
