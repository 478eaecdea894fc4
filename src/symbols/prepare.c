#include "symbols/prepare.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/os/thread.h"
#include "object/elf/section_cache.h"

enum { MAX_THREADS = 8 };

struct work {
	WM_TABLE(struct job {
		struct wm_object *key;
		bool is_large;
		wm_u64_vec offsets;
		int result;
	}) jobs;
	size_t large_count;
	atomic_size_t next;
};

static int add_location(struct work *work, struct wm_object *object, uint64_t offset)
{
	size_t known = work->jobs.count;
	struct job *job = wm_table_put(&work->jobs, &object);
	int rc = !job ? -ENOMEM : work->jobs.count > known ? wm_object_is_large(object) : 0;

	if (rc < 0)
		return rc;
	job->is_large |= rc;
	work->large_count += (size_t)rc;
	return !job->is_large || wm_vec_push(&job->offsets, offset) ? 0 : -ENOMEM;
}

static int list_jobs(struct work *work, struct wm_locations *locations)
{
	struct wm_symbolizer *symbolizer = locations->symbolizer;

	wm_vec_each(location, &locations->all) {
		const struct wm_binary *binary =
			wm_binaries_get(&symbolizer->binaries, location->key.dso);

		if (!binary || (binary->object &&
				add_location(work, binary->object, location->key.offset) < 0))
			return -ENOMEM;
	}
	return 0;
}

static void *take_jobs(void *context)
{
	struct work *work = context;

	for (size_t i; (i = work->next++) < work->jobs.count;) {
		struct job *job = &work->jobs.items[i];

		job->result = job->is_large ? wm_object_prepare(job->key, &job->offsets) : 0;
	}
	return NULL;
}

/* With a section cache, files are finished while the target runs on, and it comes first. */
static size_t threads_for(const struct work *work, const struct wm_section_cache *cache)
{
	cpu_set_t cpus;

	if (cache && cache->is_open)
		return 1;

	size_t most = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (size_t)CPU_COUNT(&cpus)
								     : MAX_THREADS;

	return WM_MIN(work->large_count, WM_MIN(most, (size_t)MAX_THREADS));
}

static void run_jobs(struct work *work, size_t thread_count)
{
	pthread_t helpers[MAX_THREADS];
	size_t started = 0;

	while (started + 1 < thread_count &&
	       wm_thread_start(&helpers[started], "waymark-names", take_jobs, work) == 0)
		started++;
	take_jobs(work);
	while (started)
		pthread_join(helpers[--started], NULL);
}

int wm_prepare_large_objects(struct wm_locations *locations)
{
	struct work work = {};
	int rc = list_jobs(&work, locations);

	if (rc == 0)
		run_jobs(&work, threads_for(&work, locations->symbolizer->search.section_cache));
	wm_vec_each(job, &work.jobs) {
		rc = rc ?: job->result;
		wm_vec_free(&job->offsets);
	}
	wm_table_free(&work.jobs);
	return rc;
}
