/* Spends its time in leaf, under a stack of the kind that its argument names. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"
#include "waiting/meeting.h"

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static char other_stack[256 << 10];

FRAME void leaf(void)
{
	BURN(150);
#ifdef MEETS /* for a recorder that reads from memory what its copies lack */
	if (gettid() == getpid())
		meet_recorder();
#endif
}

FRAME _Noreturn void gives_up(void)
{
	leaf();
	exit(0);
}

FRAME void ends_in_a_call(void)
{
	NOT_A_TAIL_CALL();
	gives_up();
}

FRAME void on_signal(int number)
{
	leaf();
	KEEP(number);
}

/* A fault interrupts this very function; raise would interrupt the C library. */
FRAME void interrupted(void)
{
	KEEP(__builtin_frame_address(0));
	__builtin_trap();
}

static void on_trap(int number)
{
	for (int i = 0; i < 3; i++)
		on_signal(number);
	_Exit(0);
}

FRAME void signalled(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	NOT_A_TAIL_CALL();
}

static void handle_on_another_stack(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };

	memset(other_stack, 0, sizeof(other_stack));
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGILL, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
}

FRAME void signalled_on_another_stack(void)
{
	handle_on_another_stack(on_trap);
	interrupted();
}

static volatile int turn;

FRAME void on_first(void)
{
	BURN(100);
}

FRAME void on_second(void)
{
	BURN(101);
}

static void on_either(int number)
{
	turn ? on_second() : on_first();
	KEEP(number);
}

FRAME void first(void)
{
	turn = 0;
	raise(SIGTRAP);
	NOT_A_TAIL_CALL();
}

FRAME void second(void)
{
	turn = 1;
	raise(SIGTRAP);
	NOT_A_TAIL_CALL();
}

/* Both signals find the same registers, with different callers behind them. */
FRAME void signalled_in_turns(void)
{
	handle_on_another_stack(on_either);
	first();
	second();
	NOT_A_TAIL_CALL();
}

FRAME void on_nothing(int number)
{
	KEEP(number);
}

FRAME void signalled_often(void)
{
	signal(SIGUSR1, on_nothing);
	for (int i = 0; i < 100000; i++)
		raise(SIGUSR1);
}

FRAME void fiber(void)
{
	leaf();
	NOT_A_TAIL_CALL();
}

FRAME void in_a_fiber(void)
{
#ifndef MUSL /* which has no fibers */
	ucontext_t here, there;

	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	there.uc_link = &here;
	makecontext(&there, fiber, 0);
	swapcontext(&here, &there);
#endif
}

FRAME void *survivor(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	leaf();
	return NULL;
}

FRAME void leaves_first(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, survivor, (void *)pthread_self());
	pthread_exit(NULL);
}

FRAME void untouched(void)
{
	char buffer[48 << 10];

	KEEP(buffer);
	for (int i = 0; i < 4; i++)
		leaf();
	KEEP(buffer);
}

FRAME void dive(int depth, size_t size)
{
	char buffer[size];

	KEEP(memset(buffer, 0, size));
	if (depth > 1)
		dive(depth - 1, size);
	else
		leaf();
	KEEP(buffer);
}

FRAME void *large_frames(void *unused)
{
	dive(50, 4000);
	KEEP(unused);
	return NULL;
}

FRAME void large_frames_twice(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, large_frames, NULL);
	large_frames(NULL);
	pthread_join(thread, NULL);
}

FRAME void many_frames(void)
{
	dive(400, 1000);
	NOT_A_TAIL_CALL();
}

FRAME void reads_the_clock(void)
{
	struct timespec now;

	for (int i = 0; i < 4000000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int argc, char **argv)
{
#define KIND(function)              \
	{                           \
#function, function \
	}
	static const struct {
		const char *name;
		void (*function)(void);
	} kinds[] = {
		KIND(ends_in_a_call),     KIND(signalled),      KIND(signalled_on_another_stack),
		KIND(in_a_fiber),         KIND(leaves_first),   KIND(untouched),
		KIND(large_frames_twice), KIND(many_frames),    KIND(reads_the_clock),
		KIND(signalled_in_turns), KIND(signalled_often)
	};

	for (size_t i = 0; argc > 1 && i < sizeof(kinds) / sizeof(*kinds); i++)
		if (strcmp(argv[1], kinds[i].name) == 0)
			kinds[i].function();
	return 0;
}
