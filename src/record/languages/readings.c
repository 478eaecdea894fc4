#include "record/languages/readings.h"

#include <pthread.h>
#include <sys/syscall.h>

#include "base/os/clock.h"
#include "base/os/proc.h"

/* BPF stamps a reading before the kernel stamps the sample. Less than a usual period. */
#define BPF_LEAD (900 * WM_US)
/* How long after a sample a reading still tells which frames had been standing all along. */
#define LONGEST_DELAY (50 * WM_MS)
#define MOST_WAITING WM_MIB(128)

/* A frame is standing once so many readings in a row have found it and its callers. */
enum { STANDING_READINGS = 8, COMPARED_STACK = 2048, CACHED_PAGES = 32 };

struct note {
	int32_t tid;
	uint32_t standing; /* how far it agrees with all of those before */
	uint64_t time;
	uint64_t until; /* all its frames count for a sample from time up to this, exclusive */
	struct wm_python_reading reading;
};

typedef WM_VEC(struct timed_note {
	uint64_t time;
	struct note *note;
}) note_vec;

struct wm_readings {
	pthread_mutex_t lock; /* over the fields from here to size */
	WM_TABLE(struct known_process {
		int32_t key;
		struct wm_python_version version;
	}) processes;
	WM_TABLE(struct known_thread {
		int32_t key;
		int32_t pid;
		uint64_t state;
		WM_VEC(struct wm_python_frame) frames;  /* of its last reading */
		uint32_t agreements[STANDING_READINGS]; /* of each with the one before */
		uint32_t readings;
	}) threads;
	note_vec arrivals;
	size_t size;

	WM_TABLE(struct queue {
		int32_t key;
		note_vec notes; /* in time order */
	}) queues;
};

int wm_readings_create(struct wm_readings **readings)
{
	*readings = calloc(1, sizeof(**readings));
	return *readings ? -pthread_mutex_init(&(*readings)->lock, NULL) : -ENOMEM;
}

static void free_notes(note_vec *notes)
{
	wm_vec_each(each, notes)
		free(each->note);
	wm_vec_free(notes);
}

void wm_readings_free(struct wm_readings *readings)
{
	if (!readings)
		return;
	wm_vec_each(thread, &readings->threads)
		wm_vec_free(&thread->frames);
	wm_vec_each(queue, &readings->queues)
		free_notes(&queue->notes);
	free_notes(&readings->arrivals);
	wm_table_free(&readings->processes);
	wm_table_free(&readings->threads);
	wm_table_free(&readings->queues);
	pthread_mutex_destroy(&readings->lock);
	free(readings);
}

static struct wm_readings *lock(struct wm_readings *readings)
{
	pthread_mutex_lock(&readings->lock);
	return readings;
}

static void unlock(struct wm_readings **readings)
{
	pthread_mutex_unlock(&(*readings)->lock);
}

/* Until the end of the scope, in which nothing may read a target's memory. */
#define HOLD_LOCK(readings) WM_CLEANUP(unlock) struct wm_readings *locked_ = lock(readings)

size_t wm_readings_know(struct wm_readings *readings, int32_t pid,
			const struct wm_python_version *version)
{
	HOLD_LOCK(readings);
	struct known_process *process = version ? wm_table_put(&readings->processes, &pid)
						: wm_table_get(&readings->processes, &pid);

	if (process && version)
		process->version = *version;
	else if (process)
		wm_table_remove(&readings->processes, process);
	return readings->processes.count;
}

/* Without room, the sample's frames will be unknown. */
static void post(struct wm_readings *readings, struct note heading,
		 const struct wm_python_reading *reading)
{
	struct note *note =
		malloc(offsetof(struct note, reading) + wm_python_reading_size(reading));

	if (!note)
		return;
	*note = heading;
	memcpy((char *)note + offsetof(struct note, reading), reading,
	       wm_python_reading_size(reading));

	HOLD_LOCK(readings);
	if (readings->size < MOST_WAITING &&
	    wm_vec_push(&readings->arrivals, (struct timed_note){ note->time, note }))
		readings->size += wm_python_reading_size(reading);
	else
		free(note);
}

void wm_readings_add(struct wm_readings *readings, int32_t tid, uint64_t time,
		     const struct wm_python_reading *reading)
{
	post(readings, (struct note){ tid, 0, time, time + BPF_LEAD }, reading);
}

void wm_reading_tools_free(struct wm_reading_tools *tools)
{
	wm_memory_free(&tools->memory);
	free(wm_take(tools->reader));
	wm_vec_free(&tools->last);
}

/* False unless the process is Python. */
static bool aim(struct wm_readings *readings, struct wm_reading_tools *tools, int32_t pid,
		int32_t tid, struct wm_python_version *version)
{
	HOLD_LOCK(readings);
	const struct known_process *process = wm_table_get(&readings->processes, &pid);

	if (process)
		*version = process->version;
	tools->memory = (struct wm_memory){ CACHED_PAGES, tools->memory.pages, pid, tid,
					    tools->memory.owner + 1 };
	return process;
}

static struct wm_python_recollection recall(struct wm_readings *readings,
					    struct wm_reading_tools *tools, int32_t tid)
{
	HOLD_LOCK(readings);
	const struct known_thread *thread = wm_table_get(&readings->threads, &tid);

	tools->last.count = 0;
	if (!thread || !wm_vec_append(&tools->last, thread->frames.items, thread->frames.count))
		return (struct wm_python_recollection){};
	return (struct wm_python_recollection){ thread->state, tools->last.items,
						tools->last.count };
}

/* Returns how far its frames are standing. */
static uint32_t remember(struct wm_readings *readings, const struct wm_sample *sample,
			 const struct wm_python_reading *reading,
			 const struct wm_python_recollection *last)
{
	HOLD_LOCK(readings);
	struct known_thread *thread = wm_table_put(&readings->threads, &sample->tid);
	uint32_t standing = 2 * reading->count;

	if (!thread)
		return 0;
	thread->pid = sample->pid;
	thread->state = last->thread;
	thread->agreements[thread->readings++ % STANDING_READINGS] =
		(uint32_t)wm_python_agreement(reading, last);
	thread->frames.count = 0;
	wm_vec_append(&thread->frames, wm_python_frames(reading), reading->count);
	for (size_t i = 0; i < STANDING_READINGS; i++)
		standing = WM_MIN(standing, thread->agreements[i]);
	return standing;
}

/* glibc tells the kernel of a list in each thread's pthread_t. musl does not. */
static uint64_t mark_of_thread(int32_t tid)
{
	struct wm_proc_status status;
	uint64_t list = 0, size;

	if (syscall(SYS_get_robust_list, tid, &list, &size) == 0 && list)
		return list;
	return wm_proc_read_status(tid, &status) == 0 ? (uint64_t)status.own_tid : UINT64_MAX / 2;
}

static bool is_as_in_copy(struct wm_memory *memory, const struct wm_sample *sample, uint64_t sp)
{
	uint8_t live[COMPARED_STACK];
	size_t size = WM_MIN(sample->stack_used, sizeof(live));

	return size && wm_memory_read(memory, sp, live, size) &&
	       memcmp(live, sample->stack.data, size) == 0;
}

void wm_readings_take(struct wm_readings *readings, struct wm_reading_tools *tools,
		      const struct wm_sample *sample, uint64_t sp, bool seems_still)
{
	struct wm_python_version version;

	if (!readings || !aim(readings, tools, sample->pid, sample->tid, &version) ||
	    (!tools->reader && !(tools->reader = wm_python_reader_create())))
		return;

	struct wm_python_recollection last = recall(readings, tools, sample->tid);
	struct wm_python_reading *reading = wm_python_read(
		tools->reader, &tools->memory, &version.layout, mark_of_thread(sample->tid), &last);

	/* Its pages are read afresh, to see what the thread did while its frames were read. */
	tools->memory.owner++;
	reading->sp = sp;

	bool is_exact = seems_still && is_as_in_copy(&tools->memory, sample, sp);

	post(readings,
	     (struct note){ sample->tid, remember(readings, sample, reading, &last), sample->time,
			    sample->time + is_exact },
	     reading);
}

int32_t wm_readings_gil_holder(struct wm_readings *readings, struct wm_reading_tools *tools,
			       int32_t pid, uint64_t futex)
{
	struct wm_python_version version;
	struct wm_python_heap heap = { &tools->memory, &version };
	uint64_t gil = readings && aim(readings, tools, pid, pid, &version)
			       ? wm_python_gil_around(heap, futex)
			       : 0;
	uint64_t holder = gil ? wm_python_gil_holder(heap, gil) : 0;

	if (!holder)
		return 0;

	HOLD_LOCK(readings);
	wm_vec_each(thread, &readings->threads)
		if (thread->state == holder && thread->pid == pid)
			return thread->key;
	return 0;
}

void wm_readings_forget_thread(struct wm_readings *readings, int32_t tid)
{
	HOLD_LOCK(readings);
	struct known_thread *thread = wm_table_get(&readings->threads, &tid);

	if (thread) {
		wm_vec_free(&thread->frames);
		wm_table_remove(&readings->threads, thread);
	}
}

static size_t count_up_to(const note_vec *notes, uint64_t time)
{
	return wm_vec_count_up_to(notes, time, time);
}

/* Those of one thread come from several CPUs, so a little out of order. */
static bool enqueue(struct wm_readings *readings, struct note *note)
{
	struct queue *queue = wm_table_put(&readings->queues, &note->tid);

	if (!queue || !wm_vec_push(&queue->notes, (struct timed_note){ note->time, note }))
		return false;
	for (struct timed_note *at = wm_vec_last(&queue->notes);
	     at > queue->notes.items && at[-1].time > note->time; at--) {
		at[0] = at[-1];
		at[-1] = (struct timed_note){ note->time, note };
	}
	return true;
}

/* Returns their size. */
static size_t drop_before(struct wm_readings *readings, uint64_t time)
{
	size_t size = 0;

	for (size_t i = readings->queues.count; i-- > 0;) {
		struct queue *queue = &readings->queues.items[i];
		size_t count = count_up_to(&queue->notes, time);

		for (size_t j = 0; j < count; j++) {
			size += wm_python_reading_size(&queue->notes.items[j].note->reading);
			free(queue->notes.items[j].note);
		}
		wm_vec_erase(&queue->notes, 0, count);
		if (!queue->notes.count) {
			wm_vec_free(&queue->notes);
			wm_table_remove(&readings->queues, queue);
		}
	}
	return size;
}

int wm_readings_refresh(struct wm_readings *readings, uint64_t time)
{
	size_t dropped = drop_before(readings, time - WM_MIN(time, 2 * BPF_LEAD));
	note_vec arrivals;
	int rc = 0;

	lock(readings);
	arrivals = readings->arrivals;
	readings->arrivals = (note_vec){};
	readings->size -= dropped;
	unlock(&readings);
	wm_vec_each(arrival, &arrivals)
		if (enqueue(readings, arrival->note))
			arrival->note = NULL;
		else
			rc = -ENOMEM;
	free_notes(&arrivals);
	return rc;
}

void wm_readings_find(struct wm_readings *readings, const struct wm_sample *sample, uint64_t sp,
		      bool is_of_time, struct wm_python *python)
{
	const struct queue *queue = wm_table_get(&readings->queues, &sample->tid);
	size_t earlier = queue ? count_up_to(&queue->notes, sample->time) : 0;
	const struct note *note = earlier ? queue->notes.items[earlier - 1].note : NULL;

	python->doubt = 0;
	python->reading = note ? &note->reading : NULL;
	/* A probe at an allocator's return gives its sample the SP that follows that return. */
	if (note && sample->time < note->until && sp - note->reading.sp <= sizeof(uint64_t))
		return;
	if (!note || note->time < sample->time)
		note = queue && earlier < queue->notes.count ? queue->notes.items[earlier].note
							     : NULL;
	python->reading = is_of_time && note && note->time - sample->time < LONGEST_DELAY
				  ? &note->reading
				  : NULL;
	if (python->reading)
		python->doubt = 2 * note->reading.count - note->standing;
}
