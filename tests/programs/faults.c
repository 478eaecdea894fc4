/* Computes, takes page faults and reads noise in turn. Prints the true shares of the first two. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline)) static

enum { SIZE = 32 << 20 };

static double cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

FRAME void compute(void)
{
	for (volatile int i = 0; i < 5000000; i++)
		continue;
}

FRAME void touch(volatile char *pages)
{
	for (int i = 0; i < SIZE; i += 4096)
		pages[i] = 1;
}

int main(void)
{
	static char noise[4 << 20];
	int fd = open("/dev/urandom", O_RDONLY);
	double computing = 0, touching = 0;

	while (cpu_time() < 1) {
		char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				   -1, 0);
		double start = cpu_time();

		madvise(pages, SIZE, MADV_NOHUGEPAGE);
		compute();

		double middle = cpu_time();

		touch(pages);
		computing += middle - start;
		touching += cpu_time() - middle;
		if (read(fd, noise, sizeof(noise)) < 0 || munmap(pages, SIZE) != 0)
			return 1;
	}
	printf("%f %f\n", computing / cpu_time(), touching / cpu_time());
}
