/*
 * Preloaded into the recorder, this stands in for a PMU that writes a hardware trace. It keeps to
 * the kernel's protocol, in memory of its own, and plays the file "trace" on every CPU.
 *
 * It stops half way until the tracer has been off and on if the file "pause" exists, and makes the
 * files "half" and "done". With "wraps", an overwritten area's head is a place in it, like Intel's.
 * With "floods", it begins with more at once than the area holds, however quick the recorder is.
 * Each time that an area is full, it says so in the file "granted".
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

enum { PMU_TYPE = 77, DESCRIPTORS = 8192, PIECE = 10007, FLOOD = 100003, AUX_ACTION_OFFSET = 116 };

static struct descriptor {
	struct perf_event_mmap_page *page; /* of the ring that it owns, or writes to */
	size_t ring_size;
	bool is_tracer, overwrites, is_on;
	unsigned starts;
	uint64_t id, sampler_id, head;
	uint32_t cpu, sample_size;
	uint8_t *area;
} descriptors[DESCRIPTORS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned playing, before_half;

static bool exists(const char *name)
{
	return access(name, F_OK) == 0;
}

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...)
{
	FILE *log = fopen("granted", "ae");
	va_list list;

	va_start(list, format);
	vfprintf(log, format, list);
	va_end(list);
	fclose(log);
}

/* The last to arrive makes the file. */
static void arrive(unsigned *awaited, const char *name)
{
	if (__atomic_sub_fetch(awaited, 1, __ATOMIC_SEQ_CST) == 0)
		close(creat(name, 0644));
}

static void put_record(struct descriptor *tracer, uint32_t type, const uint64_t *words, size_t size)
{
	struct perf_event_mmap_page *page = tracer->page;
	struct perf_event_header header = { type, PERF_RECORD_MISC_USER, (uint16_t)(8 + size) };
	uint8_t *data = (uint8_t *)page + getpagesize();

	for (size_t i = 0; i < header.size; i++)
		data[(page->data_head + i) % tracer->ring_size] =
			i < 8 ? ((uint8_t *)&header)[i] : ((const uint8_t *)words)[i - 8];
	__atomic_store_n(&page->data_head, page->data_head + header.size, __ATOMIC_RELEASE);
}

/* Of an event with a fixed period and no stack: id, ip, tid, time, cpu, and the trace's end. */
static void put_sample(struct descriptor *tracer)
{
	uint64_t words[8192] = { tracer->sampler_id, 1, 0, 1, tracer->cpu, tracer->sample_size };

	for (size_t i = 0; i < tracer->sample_size; i++)
		((uint8_t *)&words[6])[i] = tracer->area[(tracer->head - tracer->sample_size + i) %
							 tracer->page->aux_size];
	put_record(tracer, PERF_RECORD_SAMPLE, words, 6 * 8 + tracer->sample_size);
}

/* Returns how much fitted. */
static size_t put_trace(struct descriptor *tracer, const uint8_t *bytes, size_t size)
{
	struct perf_event_mmap_page *page = tracer->page;
	uint64_t used = tracer->head - __atomic_load_n(&page->aux_tail, __ATOMIC_ACQUIRE);
	bool is_full = !tracer->overwrites && size > page->aux_size - used;
	size_t taken = is_full ? page->aux_size - used : size;
	uint64_t record[] = { tracer->head, taken,     is_full ? PERF_AUX_FLAG_TRUNCATED : 0, 0, 1,
			      tracer->cpu,  tracer->id };

	for (size_t i = 0; i < taken; i++)
		tracer->area[tracer->head++ % page->aux_size] = bytes[i];
	if (!tracer->overwrites)
		put_record(tracer, PERF_RECORD_AUX, record, sizeof(record));
	if (is_full)
		note("too little room on CPU %u\n", tracer->cpu);
	tracer->is_on = !is_full;
	__atomic_store_n(&page->aux_head,
			 exists("wraps") ? tracer->head % page->aux_size : tracer->head,
			 __ATOMIC_RELEASE);
	return taken;
}

static void play_to(struct descriptor *tracer, int file, uint64_t end)
{
	uint8_t bytes[FLOOD];

	while (tracer->head < end) {
		size_t piece = !tracer->head && exists("floods") ? FLOOD : PIECE;
		ssize_t size =
			pread(file, bytes, MIN(piece, end - tracer->head), (off_t)tracer->head);

		pthread_mutex_lock(&lock);
		size_t taken =
			tracer->is_on && size > 0 ? put_trace(tracer, bytes, (size_t)size) : 0;

		pthread_mutex_unlock(&lock);
		if (!taken)
			usleep(1000);
	}
}

static void *play(void *context)
{
	struct descriptor *tracer = context;
	int file = open("trace", O_RDONLY | O_CLOEXEC);
	uint64_t size = (uint64_t)lseek(file, 0, SEEK_END);

	while (!exists("begun"))
		usleep(1000);
	play_to(tracer, file, size / 2);
	arrive(&before_half, "half");
	while (exists("pause") && !__atomic_load_n(&tracer->starts, __ATOMIC_SEQ_CST))
		usleep(1000);
	play_to(tracer, file, size);
	if (tracer->sample_size)
		put_sample(tracer);
	arrive(&playing, "done");
	return NULL;
}

static long refuse(void)
{
	errno = EINVAL;
	return -1;
}

/* What the real kernel could not grant is written to the file "granted" instead. */
static long open_event(const struct perf_event_attr *asked, const long *arguments)
{
	union {
		struct perf_event_attr attr;
		uint32_t words[64];
	} copy = {};
	struct perf_event_attr *attr = memcpy(&copy, asked, asked->size);
	uint32_t *action = &copy.words[AUX_ACTION_OFFSET / 4];
	int cpu = (int)arguments[2], group = (int)arguments[3];
	bool is_tracer = attr->type == PMU_TYPE;

	if (is_tracer ? attr->freq
		      : (attr->aux_output || attr->aux_sample_size || *action) &&
				(group < 0 || !descriptors[group].is_tracer))
		return refuse();
	note("type=%u config=%#llx output=%d action=%u\n", attr->type, attr->config,
	     (int)attr->aux_output, *action);
	attr->type = is_tracer ? PERF_TYPE_SOFTWARE : attr->type;
	attr->config = is_tracer ? PERF_COUNT_SW_DUMMY : attr->config;
	attr->aux_output = attr->aux_sample_size = *action = 0;

	long fd = NEXT(syscall)(SYS_perf_event_open, attr, arguments[1], cpu, group, arguments[4]);

	if (fd < 0)
		return fd;
	descriptors[fd] =
		(struct descriptor){ .is_tracer = is_tracer, .is_on = true, .cpu = (uint32_t)cpu };
	NEXT(ioctl)((int)fd, PERF_EVENT_IOC_ID, &descriptors[fd].id);
	if (asked->size > offsetof(struct perf_event_attr, aux_sample_size) &&
	    asked->aux_sample_size) {
		descriptors[group].sampler_id = descriptors[fd].id;
		descriptors[group].sample_size = asked->aux_sample_size;
	}
	return fd;
}

long syscall(long number, ...)
{
	long words[6];
	va_list list;

	va_start(list, number);
	void *first = va_arg(list, void *);

	for (size_t i = 1; i < 6; i++)
		words[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_perf_event_open)
		return open_event(first, words);
	return NEXT(syscall)(number, first, words[1], words[2], words[3], words[4], words[5]);
}

static void *own_memory(void *address, size_t size)
{
	return NEXT(mmap)(address, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list list;

	va_start(list, request);
	long argument = va_arg(list, long);

	va_end(list);
	if (fd < 0 || fd >= DESCRIPTORS || !descriptors[fd].is_tracer)
		return NEXT(ioctl)(fd, request, argument);

	struct descriptor *tracer = &descriptors[fd];

	pthread_mutex_lock(&lock);
	if (request == PERF_EVENT_IOC_ENABLE && !tracer->is_on)
		__atomic_add_fetch(&tracer->starts, 1, __ATOMIC_SEQ_CST);
	if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)
		tracer->is_on = request == PERF_EVENT_IOC_ENABLE;
	pthread_mutex_unlock(&lock);
	if (request != PERF_EVENT_IOC_SET_OUTPUT)
		return NEXT(ioctl)(fd, request, argument);

	const struct descriptor *owner = &descriptors[(int)argument];

	tracer->ring_size = owner->ring_size;
	tracer->page = own_memory(owner->page, (size_t)getpagesize() + owner->ring_size);
	return 0;
}

static void *map_area(struct descriptor *tracer, size_t size, int access, uint64_t offset)
{
	const struct perf_event_mmap_page *page = tracer->page;
	pthread_t thread;

	if (!page || page->aux_offset != offset || page->aux_size != size || size & (size - 1) ||
	    offset < tracer->ring_size + (size_t)getpagesize()) {
		refuse();
		return MAP_FAILED;
	}
	tracer->overwrites = !(access & PROT_WRITE);
	tracer->area = own_memory(NULL, size);
	playing++;
	before_half++;
	pthread_create(&thread, NULL, play, tracer);
	pthread_detach(thread);
	return tracer->area;
}

void *mmap(void *address, size_t size, int access, int flags, int fd, off_t offset)
{
	bool is_tracked = fd >= 0 && fd < DESCRIPTORS;

	if (is_tracked && descriptors[fd].is_tracer)
		return map_area(&descriptors[fd], size, access, (uint64_t)offset);

	void *mapped = NEXT(mmap)(address, size, access, flags, fd, offset);

	if (is_tracked) {
		descriptors[fd].page = mapped;
		descriptors[fd].ring_size = size - (size_t)getpagesize();
	}
	return mapped;
}

void *mmap64(void *address, size_t size, int access, int flags, int fd, off64_t offset)
{
	return mmap(address, size, access, flags, fd, offset);
}
