/* Usage: axes AXIS COUNT. Has COUNT of one thing that a recording can have many of. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <waymark/signpost.h>

#define FRAME __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("")

/* The benchmark samples at 10 kHz. */
enum { SAMPLE_NS = 100000, PATH_DEPTH = 18, FIXED_SAMPLES = 1000, SAMPLES_PER_SPAN = 20 };

static long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static FRAME void spin(long samples)
{
	for (long end = cpu_ns() + samples * SAMPLE_NS; cpu_ns() < end;)
		for (int i = 0; i < 10000; i++)
			KEEP_FRAME();
}

typedef void step_fn(long depth, unsigned long path);
static step_fn *const steps[4];

#define STEP(n)                                                   \
	static FRAME void step##n(long depth, unsigned long path) \
	{                                                         \
		if (depth)                                        \
			steps[path & 3](depth - 1, path >> 2);    \
		else                                              \
			spin(1);                                  \
		__asm__ volatile("" ::"r"(n));                    \
	}
STEP(0)
STEP(1)
STEP(2)
STEP(3)
static step_fn *const steps[4] = { step0, step1, step2, step3 };

/* Takes one sample's time at the end of each path, in spans for explain to compare. */
static void walk(long count, long depth, unsigned long path_mask)
{
	for (long done = 0; done < count; done += SAMPLES_PER_SPAN) {
		WM_SCOPE("request");
		for (int i = 0; i < SAMPLES_PER_SPAN; i++)
			step0(depth, ((unsigned long)random() << 31 ^ random()) & path_mask);
	}
}

static void samples(long count)
{
	walk(count, PATH_DEPTH, 0);
}

static void stacks(long count)
{
	walk(count, PATH_DEPTH, -1UL);
}

static void depth(long count)
{
	walk(FIXED_SAMPLES, count, -1UL);
}

static void *work(void *unused)
{
	spin(1);
	return unused;
}

static void threads(long count)
{
	for (pthread_t thread; count--; pthread_join(thread, NULL))
		if (pthread_create(&thread, NULL, work, NULL) != 0)
			exit(1);
}

static void mappings(long count)
{
	int program = open("/proc/self/exe", O_RDONLY);

	while (count--)
		if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, program, 0) == MAP_FAILED)
			exit(1);
}

static void spans(long count)
{
	while (count--) {
		WM_SCOPE("request");
		cpu_ns();
	}
}

/* Each has a name of its own, and all samples fall inside all of them. */
static void open_spans(long count)
{
	wm_span *open = calloc(count, sizeof(*open));
	char *name;

	for (long i = 0; i < count; i++) {
		if (!open || asprintf(&name, "task %ld", i) < 0)
			exit(1);
		open[i] = wm_span_begin(name, 0);
	}
	stacks(FIXED_SAMPLES);
	for (long i = 0; i < count; i++)
		wm_span_end(open[i]);
	free(open);
}

static void waits(long count)
{
	while (count--) {
		WM_SCOPE("request");
		usleep(1);
	}
}

static void blocks(long count)
{
	while (count--)
		__asm__ volatile("" ::"r"(malloc(16)));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long count);
	} axes[] = {
		{ "samples", samples },       { "stacks", stacks },     { "depth", depth },
		{ "threads", threads },       { "mappings", mappings }, { "spans", spans },
		{ "open-spans", open_spans }, { "waits", waits },       { "blocks", blocks },
	};

	for (size_t i = 0; argc == 3 && i < sizeof(axes) / sizeof(*axes); i++) {
		if (strcmp(argv[1], axes[i].name) == 0) {
			axes[i].run(atol(argv[2]));
			samples(FIXED_SAMPLES / 10);
			return 0;
		}
	}
	fputs("Usage: axes AXIS COUNT\n", stderr);
	return 2;
}
