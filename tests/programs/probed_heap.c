/* For each byte that it reads, it leaks 100 blocks of 100,000 bytes, and frees 100 of 300,000. */
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

static void *volatile block;

FRAME static void leak(int turn)
{
	void *aligned;

	if (turn % 3 == 0)
		block = malloc(100000);
	else if (turn % 3 == 1)
		block = calloc(1000, 100);
	else if (posix_memalign(&aligned, 64, 100000) == 0)
		block = aligned;
}

FRAME static void churn(void)
{
	block = malloc(100000);
	block = realloc(block, 200000);
	free(block);
	NOT_A_TAIL_CALL();
}

int main(void)
{
	setbuf(stdin, NULL);
	setbuf(stdout, NULL);
	puts("ready");
	while (getchar() != EOF) {
		for (int turn = 0; turn < 100; turn++) {
			leak(turn);
			churn();
		}
		puts("served");
	}
}
