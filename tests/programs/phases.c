/* Works a quarter of the time: in before(), and in after() once a file named next exists. */
#include <stdio.h>
#include <unistd.h>

#include "burn.h"

FRAME void before(void)
{
	BURN(5);
}

FRAME void after(void)
{
	BURN(6);
}

FRAME void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		before();
	NOT_A_TAIL_CALL();
}

int main(void)
{
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	alarm(120);
	for (;; usleep(15000)) {
		if (access("next", F_OK) == 0)
			after();
		else
			recurse(5);
	}
}
