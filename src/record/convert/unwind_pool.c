#include "record/convert/unwind_pool.h"

#include "base/os/thread.h"

/* Arrivals that a member takes at once. */
enum { HANDFUL = 16 };

struct member {
	struct wm_unwind_pool *pool;
	pthread_t thread;
	struct wm_chain_maker maker;
	struct wm_arena chains;
};

struct wm_unwind_pool {
	struct wm_tracker *tracker;
	const struct wm_header *events;
	pthread_mutex_t objects_lock;

	pthread_mutex_t lock; /* over the fields from here to error */
	pthread_cond_t has_work;
	pthread_cond_t is_done;
	struct wm_pending_record *pending_records;
	size_t count;
	size_t taken;
	size_t done;
	bool stopping;
	int error;

	size_t size;
	struct member members[]; /* the first is the caller */
};

static int unwind(struct member *member, struct wm_pending_record *pending)
{
	struct wm_unwind_pool *pool = member->pool;
	const struct wm_attr *attr = &pool->events->events.items[pending->event].attr;
	struct wm_sample *sample = &pending->record.sample;
	const struct wm_thread *thread =
		wm_table_get(&pool->tracker->machine.threads, &sample->tid);

	/* The caller sees to whatever would change the machine, such as a thread that is new. */
	if (pending->record.header.type != WM_RECORD_SAMPLE || !sample->stack.size || !thread ||
	    thread->pid != sample->pid || thread->process->has_vm)
		return 0;

	struct wm_view view = { .time = sample->time, .process = thread->process };
	int rc = wm_tracker_unwind_with(pool->tracker, &member->maker, &view, attr,
					&pending->record, &pending->user);

	if (rc < 0)
		return rc;
	pending->unwound = true;
	sample->callchain.items = wm_arena_copy(&member->chains, sample->callchain.items,
						sample->callchain.count * sizeof(wm_word));
	return sample->callchain.items ? 0 : -ENOMEM;
}

/* Holds the lock on entry and return. */
static void take_part(struct member *member)
{
	struct wm_unwind_pool *pool = member->pool;

	while (pool->taken < pool->count) {
		struct wm_pending_record *first = pool->pending_records + pool->taken;
		size_t count = WM_MIN((size_t)HANDFUL, pool->count - pool->taken);
		int rc = 0;

		pool->taken += count;
		pthread_mutex_unlock(&pool->lock);
		for (size_t i = 0; i < count && rc == 0; i++)
			rc = unwind(member, &first[i]);
		pthread_mutex_lock(&pool->lock);
		pool->error = WM_MIN(pool->error, rc);
		pool->done += count;
		if (pool->done == pool->count)
			pthread_cond_signal(&pool->is_done);
	}
}

static void *run(void *argument)
{
	struct member *member = argument;
	struct wm_unwind_pool *pool = member->pool;

	pthread_mutex_lock(&pool->lock);
	for (take_part(member); !pool->stopping; take_part(member))
		pthread_cond_wait(&pool->has_work, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

int wm_unwind_pool_start(struct wm_tracker *tracker, const struct wm_header *events, size_t size,
			 struct wm_unwind_pool **started)
{
	struct wm_unwind_pool *pool = malloc(sizeof(*pool) + size * sizeof(struct member));
	int rc = 0;

	if (!pool)
		return -ENOMEM;
	*pool = (struct wm_unwind_pool){
		.tracker = tracker,
		.events = events,
		.objects_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.is_done = PTHREAD_COND_INITIALIZER,
	};
	for (; pool->size < size && rc == 0; pool->size += rc == 0) {
		struct member *member = &pool->members[pool->size];

		*member = (struct member){ pool, .maker.lock = &pool->objects_lock };
		rc = pool->size ? wm_thread_start(&member->thread, "waymark-unwind", run, member)
				: 0;
	}
	if (rc < 0)
		wm_unwind_pool_free(pool);
	else
		*started = pool;
	return rc;
}

void wm_unwind_pool_forget(struct wm_unwind_pool *pool)
{
	for (size_t i = 0; pool && i < pool->size; i++) {
		wm_chain_maker_free(&pool->members[i].maker);
		wm_arena_free(&pool->members[i].chains);
	}
}

void wm_unwind_pool_free(struct wm_unwind_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	for (size_t i = 1; i < pool->size; i++)
		pthread_join(pool->members[i].thread, NULL);
	wm_unwind_pool_forget(pool);
	free(pool);
}

int wm_unwind_pool_unwind(struct wm_unwind_pool *pool, struct wm_pending_record *pending_records,
			  size_t count)
{
	pthread_mutex_lock(&pool->lock);
	for (size_t i = 0; i < pool->size; i++)
		wm_arena_free(&pool->members[i].chains);
	pool->pending_records = pending_records;
	pool->count = count;
	pool->taken = pool->done = 0;
	pthread_cond_broadcast(&pool->has_work);
	take_part(&pool->members[0]);
	while (pool->done < count)
		pthread_cond_wait(&pool->is_done, &pool->lock);

	int rc = pool->error;

	pthread_mutex_unlock(&pool->lock);
	return rc;
}
