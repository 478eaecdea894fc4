/* Does things a known number of times: events [WHAT COUNT]... */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef SIGNPOSTS
#include <waymark/signpost.h>
#endif

#ifdef __clang__
#define VISIBLE __attribute__((noinline, disable_tail_calls))
#else
#define VISIBLE __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

volatile long watched;

static VISIBLE void touch_pages(long count)
{
	long size = getpagesize();
	volatile char *pages = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)pages, count * size, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		pages[i * size] = 1;
}

/* Pages of a file that is not in memory, with no reading ahead. */
static VISIBLE void read_cold_pages(long count)
{
	long size = getpagesize();
	int fd = open("cold.bin", O_RDWR | O_CREAT | O_TRUNC, 0666);

	if (ftruncate(fd, count * size) != 0)
		abort();

	volatile char *pages = mmap(NULL, count * size, PROT_READ, MAP_SHARED, fd, 0);

	madvise((void *)pages, count * size, MADV_RANDOM);
	for (long i = 0; i < count; i++)
		(void)pages[i * size];
}

/* Between the first two CPUs that it may use. */
static VISIBLE void hop(long count)
{
	cpu_set_t allowed, one;
	int cpus[2] = {};

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0, found = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cpus[found++] = cpu;
	for (long i = 0; i < count; i++) {
		CPU_ZERO(&one);
		CPU_SET(cpus[i % 2], &one);
		sched_setaffinity(0, sizeof(one), &one);
	}
}

/* A byte goes to a child on the same CPU and back: two switches each time. */
static VISIBLE void volley(long count)
{
	int there[2], back[2];
	char byte = 0;

	hop(1);
	if (pipe(there) != 0 || pipe(back) != 0)
		abort();
	if (fork() == 0) {
		while (count-- > 0 && read(there[0], &byte, 1) == 1 &&
		       write(back[1], &byte, 1) == 1)
			continue;
		_exit(0);
	}
	while (count-- > 0 && write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1)
		continue;
	wait(NULL);
}

/* The kernel's other account of this process: major faults, and context switches. */
static void write_usage(long count)
{
	FILE *file = fopen("usage.txt", "w");
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	fprintf(file, "%ld %ld\n", usage.ru_majflt, usage.ru_nvcsw + usage.ru_nivcsw);
	fclose(file);
	(void)count;
}

#ifdef __x86_64__
static double nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Spins for count milliseconds, and writes down the time stamp counter's ticks in a nanosecond. */
static void write_tick_rate(long count)
{
	FILE *file = fopen("rate.txt", "w");
	double start = nanoseconds(CLOCK_MONOTONIC_RAW), passed = 0;
	unsigned long long first = __builtin_ia32_rdtsc();

	while (passed < (double)count * 1e6)
		passed = nanoseconds(CLOCK_MONOTONIC_RAW) - start;
	fprintf(file, "%f\n", (double)(__builtin_ia32_rdtsc() - first) / passed);
	fclose(file);
}
#endif

static VISIBLE long probed(long number)
{
	watched = number;
	return 2 * number;
}

static VISIBLE void *call_probed(void *count)
{
	for (long i = 0; i < (long)count; i++)
		probed(i);
	return NULL;
}

/* Three times count: here, in a thread, and in a child. */
static VISIBLE void call_everywhere(long count)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, call_probed, (void *)count) != 0)
		abort();
	pthread_join(thread, NULL);

	pid_t child = fork();

	if (child < 0)
		abort();
	if (child == 0)
		_exit(call_probed((void *)count) != NULL);
	wait(NULL);
	call_probed((void *)count);
}

static VISIBLE void ask_for_parent(long count)
{
	for (long i = 0; i < count; i++)
		syscall(SYS_getppid);
}

static VISIBLE void nap(long count)
{
	for (long i = 0; i < count; i++)
		usleep(10000);
}

/* Two files have one descriptor in turn, and a copy of it writes too. */
static VISIBLE void use_files(long count)
{
	char block[100] = {};
	int fd = open("first.txt", O_RDWR | O_CREAT, 0666), copy = dup(fd);

	for (long i = 0; i < count; i++)
		if (write(i % 2 ? fd : copy, block, 100) < 0 || open("absent.txt", O_RDONLY) >= 0)
			abort();
	close(copy);
	close(fd);
	fd = open("second.txt", O_RDWR | O_CREAT, 0666);
	if (write(fd, block, 7) < 0 || pread(fd, block, 100, 0) != 7)
		abort();
	close(fd);
}

static VISIBLE void map_and_unmap(long count)
{
	for (long i = 0; i < count; i++)
		munmap(mmap(NULL, 0x123000, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		       0x123000);
}

/* The kernel takes two blocks from kmalloc for a pipe. */
static VISIBLE void make_pipes(long count)
{
	for (int ends[2]; count-- > 0 && pipe(ends) == 0; close(ends[1]))
		close(ends[0]);
}

static VISIBLE void run_children(long count)
{
	for (long i = 0; i < count; i++) {
		if (fork() == 0)
			_exit(execl("/proc/self/exe", "events", NULL));
		wait(NULL);
	}
}

/* A descriptor's number comes back as a pipe, and then as a file that a child inherits. */
static VISIBLE void reuse_descriptors(long count)
{
	char *name = strdup("heap.txt");
	int ends[2], fd = open(name, O_WRONLY | O_CREAT, 0666);

	if (write(fd, "1", 1) != 1 || close(fd) != 0 || pipe(ends) != 0 ||
	    write(ends[1], "22", 2) != 2 || read(ends[0], name, 2) != 2)
		abort();
	fd = openat(open("/dev", O_PATH), "null", O_WRONLY);
	if (fork() == 0) {
		dup2(fd, STDOUT_FILENO);
		_exit(execl("/proc/self/exe", "events", "input", "0", NULL));
	}
	wait(NULL);
	free(name);
	(void)count;
}

#ifdef SIGNPOSTS
/* Every tenth request sleeps, and touches new memory. */
static VISIBLE void serve(long count)
{
	for (long i = 0; i < count; i++) {
		wm_span request = WM_SPAN_BEGIN("request", i);

		ask_for_parent(1);
		if (i % 10 == 9) {
			nap(1);
			touch_pages(20);
		}
		WM_SPAN_END(request);
	}
}
#endif

static VISIBLE void await_input(long count)
{
	puts("ready");
	fflush(stdout);
	while (count-- > 0)
		getchar();
}

#ifdef __x86_64__
/* Calls itself in frames of 8 bytes, and at the bottom close(fd). */
void plunge(int fd, long depth);
__asm__(".pushsection .text; .type plunge, @function; plunge: .cfi_startproc; dec %rsi; jz 1f;"
	"call plunge; ret; 1: mov $3, %eax; syscall; ret; .cfi_endproc; .size plunge, . - plunge;"
	".popsection");

/* A long name beside a deep stack is more than one record holds. */
static VISIBLE void close_in_the_deep(long depth)
{
	char path[4000];
	int other = open("/dev/zero", O_RDONLY);

	memset(path, '/', sizeof(path));
	memcpy(path + sizeof(path) - sizeof("dev/null"), "dev/null", sizeof("dev/null"));
	plunge(open(path, O_RDONLY), depth);
	close(other);
}
#endif

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long count);
	} actions[] = {
		{ "faults", touch_pages },     { "calls", call_everywhere },
		{ "getppid", ask_for_parent }, { "naps", nap },
		{ "files", use_files },        { "maps", map_and_unmap },
		{ "pipes", make_pipes },       { "children", run_children },
		{ "input", await_input },      { "reuse", reuse_descriptors },
		{ "cold", read_cold_pages },   { "hops", hop },
		{ "usage", write_usage },      { "volleys", volley },
#ifdef __x86_64__
		{ "ticks", write_tick_rate },  { "deep", close_in_the_deep },
#endif
#ifdef SIGNPOSTS
		{ "requests", serve },
#endif
	};

	for (int i = 1; i + 1 < argc; i += 2)
		for (size_t j = 0; j < sizeof(actions) / sizeof(actions[0]); j++)
			if (strcmp(actions[j].name, argv[i]) == 0)
				actions[j].run(atol(argv[i + 1]));
	return 0;
}
