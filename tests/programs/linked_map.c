/* Runs generated code, whose perf map is a link to the argument. */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "waiting/meeting.h"

/* Position-independent, since it refers to nothing. */
static __attribute__((noinline, no_stack_protector)) void spin(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

int main(int count, char **words)
{
	char *code = mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path); /* Whoever had the pid before may have left one. */
	if (count < 2 || code == MAP_FAILED || symlink(words[1], path) != 0)
		return 1;
	memcpy(code, (const void *)spin, 128);
	__builtin___clear_cache(code, code + 128);
	while (clock() < CLOCKS_PER_SEC / 3)
		((void (*)(void))code)();
	meet_recorder();
}
