#include "record/convert/unwind_pool.h"

#include "base/os/thread.h"

/* Arrivals that a member takes at once. */
enum { HANDFUL = 16 };

struct member {
	struct wm_crew *crew;
	pthread_t thread;
	struct wm_chain_maker maker;
	struct wm_arena chains;
};

struct wm_crew {
	struct wm_tracker *tracker;
	const struct wm_header *events;
	pthread_mutex_t objects_lock;

	pthread_mutex_t lock; /* over the fields from here to error */
	pthread_cond_t has_work;
	pthread_cond_t is_done;
	struct wm_arrival *arrivals;
	size_t count;
	size_t taken;
	size_t done;
	bool stopping;
	int error;

	size_t size;
	struct member members[]; /* the first is the caller */
};

static int unwind(struct member *member, struct wm_arrival *arrival)
{
	struct wm_crew *crew = member->crew;
	const struct wm_attr *attr = &crew->events->events.items[arrival->event].attr;
	struct wm_sample *sample = &arrival->record.sample;
	const struct wm_thread *thread =
		wm_table_get(&crew->tracker->machine.threads, &sample->tid);

	/* The caller sees to whatever would change the machine, such as a thread that is new. */
	if (arrival->record.header.type != WM_RECORD_SAMPLE || !sample->stack.size || !thread ||
	    thread->pid != sample->pid)
		return 0;

	struct wm_view view = { .time = sample->time, .process = thread->process };
	int rc = wm_tracker_unwind_with(crew->tracker, &member->maker, &view, attr,
					&arrival->record, &arrival->user);

	if (rc < 0)
		return rc;
	arrival->unwound = true;
	sample->callchain.items = wm_arena_copy(&member->chains, sample->callchain.items,
						sample->callchain.count * sizeof(wm_word));
	return sample->callchain.items ? 0 : -ENOMEM;
}

/* Holds the lock on entry and return. */
static void take_part(struct member *member)
{
	struct wm_crew *crew = member->crew;

	while (crew->taken < crew->count) {
		struct wm_arrival *first = crew->arrivals + crew->taken;
		size_t count = WM_MIN((size_t)HANDFUL, crew->count - crew->taken);
		int rc = 0;

		crew->taken += count;
		pthread_mutex_unlock(&crew->lock);
		for (size_t i = 0; i < count && rc == 0; i++)
			rc = unwind(member, &first[i]);
		pthread_mutex_lock(&crew->lock);
		crew->error = WM_MIN(crew->error, rc);
		crew->done += count;
		if (crew->done == crew->count)
			pthread_cond_signal(&crew->is_done);
	}
}

static void *run(void *argument)
{
	struct member *member = argument;
	struct wm_crew *crew = member->crew;

	pthread_mutex_lock(&crew->lock);
	for (take_part(member); !crew->stopping; take_part(member))
		pthread_cond_wait(&crew->has_work, &crew->lock);
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

int wm_crew_start(struct wm_tracker *tracker, const struct wm_header *events, size_t size,
		  struct wm_crew **started)
{
	struct wm_crew *crew = malloc(sizeof(*crew) + size * sizeof(struct member));
	int rc = 0;

	if (!crew)
		return -ENOMEM;
	*crew = (struct wm_crew){
		.tracker = tracker,
		.events = events,
		.objects_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.is_done = PTHREAD_COND_INITIALIZER,
	};
	for (; crew->size < size && rc == 0; crew->size += rc == 0) {
		struct member *member = &crew->members[crew->size];

		*member = (struct member){ crew, .maker.lock = &crew->objects_lock };
		rc = crew->size ? wm_thread_start(&member->thread, "waymark-unwind", run, member)
				: 0;
	}
	if (rc < 0)
		wm_crew_free(crew);
	else
		*started = crew;
	return rc;
}

void wm_crew_forget(struct wm_crew *crew)
{
	for (size_t i = 0; crew && i < crew->size; i++) {
		wm_chain_maker_free(&crew->members[i].maker);
		wm_arena_free(&crew->members[i].chains);
	}
}

void wm_crew_free(struct wm_crew *crew)
{
	if (!crew)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->stopping = true;
	pthread_cond_broadcast(&crew->has_work);
	pthread_mutex_unlock(&crew->lock);
	for (size_t i = 1; i < crew->size; i++)
		pthread_join(crew->members[i].thread, NULL);
	wm_crew_forget(crew);
	free(crew);
}

int wm_crew_unwind(struct wm_crew *crew, struct wm_arrival *arrivals, size_t count)
{
	pthread_mutex_lock(&crew->lock);
	for (size_t i = 0; i < crew->size; i++)
		wm_arena_free(&crew->members[i].chains);
	crew->arrivals = arrivals;
	crew->count = count;
	crew->taken = crew->done = 0;
	pthread_cond_broadcast(&crew->has_work);
	take_part(&crew->members[0]);
	while (crew->done < count)
		pthread_cond_wait(&crew->is_done, &crew->lock);

	int rc = crew->error;

	pthread_mutex_unlock(&crew->lock);
	return rc;
}
