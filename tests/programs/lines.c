/* Spends its time on known lines, which the tests find by their comments. */
#include "burn.h"

static inline __attribute__((always_inline)) void helper(void)
{
	BURN(60); /* in helper */
}

FRAME static void callee(void)
{
	BURN(60);
}

FRAME static void subject(void)
{
	BURN(180); /* heavy */
	BURN(60);  /* light */
	helper();  /* inlined call */
	callee();  /* real call */
	NOT_A_TAIL_CALL();
}

FRAME static void recur(int depth)
{
	if (depth == 0) {
		BURN(4); /* base case */
		return;
	}
	for (int side = 0; side < 2; side++)
		side ? recur(depth - 1) : recur(depth / 2); /* recursion */
	NOT_A_TAIL_CALL();
}

int main(int argc, char **argv)
{
	(void)argv;
	subject();
	helper();
	recur(argc + 4);
	return 0;
}
