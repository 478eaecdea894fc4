/* Serves requests, of which one in fifty waits. */
#include <stdlib.h>
#include <unistd.h>
#include <waymark/signpost.h>

enum { REQUESTS = 400, BUFFER_SIZE = 100000 };

static char *volatile buffer;

__attribute__((noinline)) static void wait_for_disk(void)
{
	if (usleep(20000) != 0)
		abort();
}

__attribute__((noinline)) static void serve(int id)
{
	WM_SCOPE("request");

	buffer = malloc(BUFFER_SIZE);
	for (int i = 0; i < 5 * BUFFER_SIZE; i++)
		buffer[i % BUFFER_SIZE] = (char)id;
	if (id % 50 == 49)
		wait_for_disk();
	free(buffer);
}

int main(void)
{
	for (int id = 0; id < REQUESTS; id++)
		serve(id);
	return 0;
}
