/* Calls that leave no frame, and functions that have the same code. */
#include "burn.h"

static volatile int left = 1, right, sink;

FRAME void leaf(void)
{
	BURN(30);
}

FRAME void second_jump(void)
{
	sink = 2;
	leaf();
}

FRAME void first_jump(void)
{
	sink = 1;
	second_jump();
}

FRAME void never_runs(void)
{
	sink = 3;
	leaf();
}

FRAME void either_way(void)
{
	if (left)
		second_jump();
	else
		never_runs();
}

static void (*volatile next)(void) = second_jump;

/* Its only jump that can be followed is not the one that it takes. */
FRAME void through_pointer(void)
{
	if (right)
		never_runs();
	else
		next();
}

/* clang-format off */
FRAME void twin_a(void) { BURN(30); } FRAME void twin_b(void) { BURN(30); }
FRAME void shared(void) { BURN(31); } static FRAME void private(void) { BURN(31); }
/* clang-format on */

FRAME void jumps_to_b(void)
{
	sink = 4;
	twin_b();
}

static void (*volatile twin)(void) = twin_b;

#define CALLER(name, callee)     \
	FRAME void name(void)    \
	{                        \
		callee();        \
		sink = __LINE__; \
	}

CALLER(one_chain, first_jump)
CALLER(two_chains, either_way)
CALLER(unknown_chain, through_pointer)
CALLER(calls_a, twin_a)
CALLER(calls_b, twin_b)
CALLER(reaches_b, jumps_to_b)
CALLER(calls_pointer, twin)
CALLER(calls_private, private)

int main(void)
{
	one_chain();
	two_chains();
	unknown_chain();
	calls_a();
	calls_b();
	reaches_b();
	calls_pointer();
	calls_private();
	return 0;
}
