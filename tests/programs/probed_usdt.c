/* USDT probes with a semaphore, and with arguments in registers, constants and memory. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>

#define SEMAPHORE(name) \
	volatile unsigned short db_##name##_semaphore __attribute__((section(".probes")))

SEMAPHORE(query__start);
SEMAPHORE(query__done);

int variable = -7;
short table[] = { -1, -2, -3 };

__attribute__((noipa)) static void query(const char *text, long index, const short *entries)
{
	if (db_query__start_semaphore)
		STAP_PROBE4(db, query__start, text, 42, variable, entries[index]);
	if (db_query__done_semaphore)
		STAP_PROBE(db, query__done);
}

int main(void)
{
	query("SELECT 1", 2, table);
	printf("%d\n", db_query__start_semaphore > 0);
}
