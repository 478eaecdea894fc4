/*
 * Uses every function, flag and field of this release's libwaymark. It is built with the headers
 * beside it, and run with the current library.
 *
 * Usage: client RECORDING WORKLOAD, where the first is this release's waits.data.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <waymark/capture.h>
#include <waymark/counter.h>
#include <waymark/recording.h>
#include <waymark/version.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

enum { PAGES = 64 };

static struct wm_error err;

static void check(int holds, const char *condition, int line)
{
	if (holds)
		return;
	fprintf(stderr, "client.c:%d: not so: %s (%s)\n", line, condition, err.message);
	exit(1);
}

static void check_inlined_frame(const struct wm_recording_frame *frame)
{
	CHECK(frame->inlined && !frame->in_kernel && frame->offset && frame->line);
	CHECK(strstr(frame->dso, "workload") && strstr(frame->file, "workload.c"));
	CHECK(strcmp(frame->caller->function, "compute") == 0 && !frame->caller->inlined);
}

static void check_sample(const struct wm_recording_item *item)
{
	struct perf_event_header header;

	memcpy(&header, item->bytes, sizeof(header));
	CHECK(header.type == PERF_RECORD_SAMPLE && header.size == item->size);
	CHECK(item->pid > 0 && item->tid >= item->pid && item->cpu >= -1 && item->time_ns);
	CHECK(strncmp(item->event, "cpu-clock", 9) == 0 && item->attr->type == PERF_TYPE_SOFTWARE);
	CHECK(item->comm[0] && item->period && item->samples == 1);
}

struct found {
	size_t samples, inlined, others, not_sampled;
};

static struct found read_all(const char *path, struct wm_recording_options options)
{
	const struct wm_recording_item *item;
	struct wm_recording *recording;
	struct found found = { 0, 0, 0, 0 };
	int rc;

	options.size = sizeof(options);
	options.flags |= WM_RECORDING_LINES | WM_RECORDING_FULL_NAMES;
	CHECK(wm_recording_open(path, &options, &recording, &err) == 0);
	while ((rc = wm_recording_next(recording, &item, &err)) > 0) {
		if (item->type != PERF_RECORD_SAMPLE) {
			found.others++;
			continue;
		}
		if (!item->samples) {
			CHECK(item->period && !item->bytes);
			found.not_sampled++;
			continue;
		}
		found.samples++;
		check_sample(item);
		if (strcmp(item->stack->function, "churn") == 0) {
			found.inlined++;
			check_inlined_frame(item->stack);
		}
	}
	CHECK(rc == 0 && wm_recording_lost(recording) == 0 && !wm_recording_warning(recording, 99));
	wm_recording_close(recording);
	return found;
}

static void try_reading(const char *path)
{
	struct wm_recording_options options = {
		.symfs = ".", .kallsyms = "/dev/null", .build_id_cache = ".", .debuginfod_urls = ""
	};
	struct found all = read_all(path, options), found;
	struct wm_recording *recording;

	CHECK(all.inlined > 0 && all.others == 0 && all.not_sampled == 0);
	options.flags = WM_RECORDING_ALL_TIME;
	found = read_all(path, options);
	CHECK(found.samples == all.samples);
	options.flags = WM_RECORDING_NO_INLINE | WM_RECORDING_ALL_RECORDS;
	found = read_all(path, options);
	CHECK(found.samples == all.samples && found.inlined == 0 && found.others > 0);
	options = (struct wm_recording_options){ .span = "request", .slower_than_ns = 30000000 };
	found = read_all(path, options);
	CHECK(found.samples > 0 && found.samples < all.samples / 2);
	CHECK(wm_recording_open("absent", NULL, &recording, &err) == -ENOENT && !recording);
	CHECK(strstr(err.message, "absent") != NULL);
}

static void try_capturing(char *const *command)
{
	struct wm_capture_options options = { .size = sizeof(options),
					      .flags = WM_CAPTURE_COMPRESS,
					      .command = command,
					      .events = "cpu-clock",
					      .frequency_hz = 2000,
					      .duration_ns = 60000000000 };
	struct wm_capture *capture;

	CHECK(wm_capture_start("command.data", &options, &capture, &err) == 0);
	CHECK(wm_capture_finish(capture, &err) == 0 && wm_capture_exit_status(capture) == 0);
	CHECK(wm_capture_pid(capture) != getpid() && !wm_capture_warning(capture, 99));
	wm_capture_close(capture);

	options = (struct wm_capture_options){
		.size = sizeof(options),
		.flags = WM_CAPTURE_NO_SIGNPOSTS | WM_CAPTURE_NO_WAITS | WM_CAPTURE_FRAME_POINTERS,
		.pid = getpid(),
		.events = "page-faults",
		.period = 7,
	};
	CHECK(wm_capture_start("self.data", &options, &capture, &err) == 0);
	wm_capture_stop(capture);
	CHECK(wm_capture_finish(capture, &err) == 0 && wm_capture_pid(capture) == getpid());
	wm_capture_close(capture);
}

static void touch_pages(void)
{
	size_t size = PAGES * (size_t)getpagesize();
	void *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED);
	memset(pages, 1, size);
}

static void on_overflow(const struct wm_overflow *overflow, void *context)
{
	*(volatile int *)context += overflow->index == 0 && overflow->ucontext && !overflow->late;
}

static void try_counting(void)
{
	static volatile int calls;
	struct wm_counters_options options = { sizeof(options), on_overflow, (void *)&calls, 8 };
	struct wm_count before[2], after[2];
	struct wm_counters *counters;

	CHECK(wm_counters_open("page-faults,task-clock", NULL, &counters, &err) == 0);
	CHECK(wm_counters_size(counters) == 2 && strstr(wm_counters_name(counters, 1), "task"));
	CHECK(wm_counters_time_ns(counters) > 0 && wm_counters_read(counters, before, 2) >= 0);
	touch_pages();
	CHECK(wm_counters_enable(counters, 0) == 0 && wm_counters_read(counters, after, 2) >= 0);
	CHECK(wm_count_between(&before[0], &after[0]) >= PAGES && after[1].value > before[1].value);
	CHECK(after[1].running_ns > 0 && after[1].enabled_ns >= after[1].running_ns);
	wm_counters_close(counters);

	if (wm_counters_open("page-faults", &options, &counters, &err) == -ENOTSUP)
		return; /* before Linux 5.13 */
	CHECK(counters != NULL);
	touch_pages();
	wm_counters_close(counters);
	CHECK(calls > 0);
}

int main(int argc, char **argv)
{
	CHECK(argc == 3 && strchr(wm_version(), '.'));
	try_reading(argv[1]);
	try_capturing(argv + 2);
	try_counting();
	return 0;
}
