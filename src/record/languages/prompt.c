#include "record/languages/prompt.h"

#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>

#include "base/os/clock.h"
#include "base/os/thread.h"
#include "record/drain/scheduling.h"
#include "tracker/tracker.h"

/* From a sample to its reader takes a switch of tasks. After longer, the target has had the CPU. */
#define LONGEST_SWITCH (150 * WM_US)
/* A reader takes at most a fifth of its CPU, after a burst. */
#define BURST (200 * WM_MS)
enum { SHARE_OF_CPU = 5 };

/* It is ignored by default, and goes only to these threads, which have it blocked. */
#define SIGNAL SIGURG

static const enum wm_ring_use uses[] = { WM_RINGS_SAMPLES, WM_RINGS_WAIT_STACKS,
					 WM_RINGS_STACKS_OF_FACTS };

struct wm_prompt_reader {
	const struct wm_sampler *sampler;
	uint32_t cpu;
	pthread_t thread;
	sem_t has_begun;
	int32_t tid;
	bool is_stopping;

	struct wm_ring rings[WM_COUNT(uses)]; /* its own places in them; the drain releases */
	struct wm_reading_tools tools;
	uint8_t scratch[WM_RECORD_MAX_SIZE];
};

static uint64_t sp_of(const struct wm_attr *attr, const struct wm_sample *sample)
{
	enum { X86_SP = 7, ARM64_SP = 31 };
	uint64_t below = WM_BIT(WM_ARCH_HOST == WM_ARCH_ARM64 ? ARM64_SP : X86_SP) - 1;
	size_t place = (size_t)__builtin_popcountll(attr->sample_regs_user & below);

	return place < sample->regs_user.values.count ? sample->regs_user.values.items[place] : 0;
}

/* The latest sample with a stack, or NULL. Earlier ones are too old to be worth a reading. */
static const uint8_t *latest_sample(struct wm_prompt_reader *reader, struct wm_ring *ring)
{
	const struct wm_header *events = &reader->sampler->context->events;
	const uint8_t *latest = NULL;
	struct wm_bytes record;

	if (!ring->page)
		return NULL;
	/* What lies far back may be overwritten. */
	if (wm_ring_look(ring) > ring->size / 2)
		ring->tail = ring->head;
	while (wm_ring_next(ring, reader->scratch, &record) > 0) {
		uint32_t event = wm_header_at(record.data).type == WM_RECORD_SAMPLE
					 ? wm_header_event_of(events, record.data, false)
					 : WM_NONE;

		if (event != WM_NONE && wm_has_stack_copies(&events->events.items[event].attr))
			latest = record.data;
	}
	return latest;
}

static void read_latest(struct wm_prompt_reader *reader, struct wm_ring *ring, uint64_t woken)
{
	const struct wm_record_context *context = reader->sampler->context;
	const uint8_t *bytes = latest_sample(reader, ring);
	uint32_t index = bytes ? wm_header_event_of(&context->events, bytes, false) : WM_NONE;
	const struct wm_event *event =
		index == WM_NONE ? NULL : &context->events.events.items[index];
	struct wm_record record;

	if (event && wm_record_decode(&event->layout, bytes, &record))
		wm_readings_take(context->readings, &reader->tools, &record.sample,
				 sp_of(&event->attr, &record.sample),
				 woken < record.sample.time + LONGEST_SWITCH &&
					 sched_getcpu() == (int)reader->cpu);
}

static uint64_t own_cpu_time(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return wm_timespec_ns(used);
}

static void *run(void *argument)
{
	struct wm_prompt_reader *reader = argument;
	struct wm_affinity_state affinity = { WM_AFFINITY_CPU, .current = WM_NONE };
	uint64_t spent_until = 0, used = 0;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGNAL);
	reader->tid = gettid();
	sem_post(&reader->has_begun);
	wm_move_near(&affinity, reader->cpu);
	wm_ask_to_run_promptly();
	while (!__atomic_load_n(&reader->is_stopping, __ATOMIC_ACQUIRE)) {
		sigwaitinfo(&signals, NULL);

		uint64_t woken = wm_record_time();

		for (size_t i = 0; i < WM_COUNT(uses); i++)
			read_latest(reader, &reader->rings[i], woken);

		uint64_t before = used;

		used = own_cpu_time();
		spent_until = WM_MAX(spent_until, woken) + (used - before) * SHARE_OF_CPU;
		if (spent_until > woken + BURST)
			usleep((useconds_t)((spent_until - woken - BURST) / WM_US));
	}
	return NULL;
}

static int start_reader(struct wm_prompt *prompt, const struct wm_sampler *sampler, uint32_t cpu)
{
	struct wm_prompt_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	reader->sampler = sampler;
	reader->cpu = cpu;
	for (size_t i = 0; i < WM_COUNT(uses); i++)
		wm_vec_each(each, &sampler->rings[uses[i]].rings)
			if (each->cpu == cpu)
				reader->rings[i] =
					(struct wm_ring){ each->ring.page, each->ring.data,
							  each->ring.size };
	sem_init(&reader->has_begun, 0, 0);

	int rc = wm_thread_start(&reader->thread, "waymark-python", run, reader);

	if (rc < 0) {
		free(reader);
		return rc;
	}
	while (sem_wait(&reader->has_begun) < 0)
		continue;
	prompt->readers.items[cpu] = reader;
	return 0;
}

int wm_prompt_switch(struct wm_prompt *prompt, const struct wm_sampler *sampler, bool on)
{
	const struct wm_header *events = &sampler->context->events;

	if (prompt->is_on == on)
		return 0;
	prompt->is_on = on;
	wm_vec_each(descriptor, &sampler->descriptors) {
		if (!wm_has_stack_copies(&events->events.items[descriptor->event].attr))
			continue;
		if (!wm_vec_extend_to(&prompt->readers, (size_t)descriptor->cpu + 1))
			return -ENOMEM;
		/* Without its thread, a CPU's samples have unknown frames. */
		if (!prompt->readers.items[descriptor->cpu] &&
		    start_reader(prompt, sampler, descriptor->cpu) < 0)
			continue;
		fcntl(descriptor->fd, F_SETOWN_EX,
		      &(struct f_owner_ex){ F_OWNER_TID,
					    prompt->readers.items[descriptor->cpu]->tid });
		fcntl(descriptor->fd, F_SETSIG, SIGNAL);
		fcntl(descriptor->fd, F_SETFL, on ? O_ASYNC : 0);
	}
	return 0;
}

void wm_prompt_stop(struct wm_prompt *prompt)
{
	wm_vec_each(each, &prompt->readers) {
		struct wm_prompt_reader *reader = *each;

		if (!reader)
			continue;
		__atomic_store_n(&reader->is_stopping, true, __ATOMIC_RELEASE);
		pthread_kill(reader->thread, SIGNAL);
		pthread_join(reader->thread, NULL);
		sem_destroy(&reader->has_begun);
		wm_reading_tools_free(&reader->tools);
		free(reader);
	}
	wm_vec_free(&prompt->readers);
}
