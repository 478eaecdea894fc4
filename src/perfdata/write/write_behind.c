#include "perfdata/write/write_behind.h"

#include <errno.h>

#include "base/os/thread.h"

struct wm_write_behind {
	struct wm_store *store;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t submitted;
	uint64_t written;
	bool stopping;
	int error;
	size_t count;
	struct job {
		struct wm_out records;
		bool ends_round;
	} jobs[];
};

static void *run(void *argument)
{
	struct wm_write_behind *behind = argument;

	pthread_mutex_lock(&behind->lock);
	while (behind->written < behind->submitted || !behind->stopping) {
		if (behind->written == behind->submitted) {
			pthread_cond_wait(&behind->changed, &behind->lock);
			continue;
		}

		const struct job *job = &behind->jobs[behind->written % behind->count];
		int rc = behind->error;

		pthread_mutex_unlock(&behind->lock);
		if (rc == 0)
			rc = wm_store_append(behind->store, wm_out_contents(&job->records),
					     job->ends_round);
		pthread_mutex_lock(&behind->lock);
		behind->error = rc;
		behind->written++;
		pthread_cond_broadcast(&behind->changed);
	}
	pthread_mutex_unlock(&behind->lock);
	return NULL;
}

int wm_write_behind_start(struct wm_store *store, size_t buffers, struct wm_write_behind **started)
{
	struct wm_write_behind *behind = malloc(sizeof(*behind) + buffers * sizeof(struct job));

	if (!behind)
		return -ENOMEM;
	*behind = (struct wm_write_behind){
		.store = store,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.count = buffers,
	};
	for (size_t i = 0; i < buffers; i++)
		behind->jobs[i].records = WM_OUT_MEMORY;

	int rc = wm_thread_start(&behind->thread, "waymark-write", run, behind);

	if (rc < 0)
		free(behind);
	else
		*started = behind;
	return rc;
}

int wm_write_behind_submit(struct wm_write_behind *behind, struct wm_out *records, bool ends_round)
{
	pthread_mutex_lock(&behind->lock);
	while (behind->submitted - behind->written == behind->count)
		pthread_cond_wait(&behind->changed, &behind->lock);

	struct job *job = &behind->jobs[behind->submitted++ % behind->count];
	struct wm_out spare = job->records;
	int rc = behind->error;

	*job = (struct job){ *records, ends_round };
	pthread_cond_broadcast(&behind->changed);
	pthread_mutex_unlock(&behind->lock);
	spare.size = 0;
	*records = spare;
	return rc;
}

int wm_write_behind_stop(struct wm_write_behind *behind)
{
	if (!behind)
		return 0;
	pthread_mutex_lock(&behind->lock);
	behind->stopping = true;
	pthread_cond_broadcast(&behind->changed);
	pthread_mutex_unlock(&behind->lock);
	pthread_join(behind->thread, NULL);

	int rc = behind->error;

	for (size_t i = 0; i < behind->count; i++)
		wm_out_free(&behind->jobs[i].records);
	free(behind);
	return rc;
}
