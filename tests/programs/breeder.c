/*
 * After a line of input it gains a crowd of sleepers, and then starts brief threads without a
 * pause, until the input ends. Last, it faults in some pages.
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLEEPERS = 300, PAGES = 50 };

static void *be_brief(void *unused)
{
	return unused;
}

static void *sleep_on(void *unused)
{
	pause();
	return unused;
}

__attribute__((noipa)) static void touch_pages(void)
{
	for (int i = 0; i < PAGES; i++)
		*(volatile char *)mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

int main(void)
{
	pthread_t child;

	dprintf(STDOUT_FILENO, "ready\n");
	getchar();
	for (int i = 0; i < SLEEPERS; i++)
		pthread_create(&child, NULL, sleep_on, NULL);
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0) == 0)
		if (pthread_create(&child, NULL, be_brief, NULL) == 0)
			pthread_join(child, NULL);
	touch_pages();
	return 0;
}
