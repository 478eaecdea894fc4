#include "profile/threads/idle.h"

#include "profile/origins/wait_kinds.h"

/* Of the time that an idle thread is blocked. */
#define MOST_AWAKE 0.05
#define LEAST_FOR_WORK 0.99

void wm_idle_finder_free(struct wm_idle_finder *finder)
{
	wm_table_free(&finder->times);
	wm_table_free(&finder->threads);
}

int wm_idle_finder_add(struct wm_idle_finder *finder, uint32_t instance,
		       const struct wm_stretch *stretch)
{
	struct wm_thread_time *sum = wm_table_put(
		&finder->times,
		&(struct wm_thread_time_key){
			instance, stretch->state == WM_STATE_BLOCKED ? stretch->stack : WM_NONE });

	if (sum && stretch->state != WM_STATE_UNKNOWN)
		sum->time += stretch->end - stretch->begin;
	return sum ? 0 : -ENOMEM;
}

static bool is_idle(const struct wm_thread_use *thread)
{
	return (double)thread->awake < MOST_AWAKE * (double)thread->blocked &&
	       (double)thread->waiting_for_work > LEAST_FOR_WORK * (double)thread->blocked;
}

static bool sum_threads(struct wm_idle_finder *finder, struct wm_profile *profile)
{
	WM_CLEANUP(wm_wait_kinds_free) struct wm_wait_kinds kinds = { profile };

	wm_vec_each(sum, &finder->times) {
		const struct wm_thread_instance *instance =
			&profile->states.instances.items[sum->key.instance];
		struct wm_thread_use *thread = wm_table_put(&finder->threads, &instance->tid);

		if (!thread)
			return false;
		thread->comm = instance->name;
		*(sum->key.stack == WM_NONE ? &thread->awake : &thread->blocked) += sum->time;
		if (sum->key.stack != WM_NONE &&
		    wm_wait_site_of(&kinds, sum->key.stack).kind > WM_WAITS_FOR_LOCK)
			thread->waiting_for_work += sum->time;
	}
	return !kinds.failed;
}

int wm_idle_finder_settle(struct wm_idle_finder *finder, struct wm_profile *profile)
{
	struct wm_idle_threads idle = {};
	uint64_t others = 0;

	if (!sum_threads(finder, profile))
		return -ENOMEM;
	wm_vec_each(thread, &finder->threads)
		if (is_idle(thread))
			idle = (struct wm_idle_threads){ idle.count + 1,
							 idle.time + thread->blocked,
							 thread->comm };
		else
			others += thread->blocked;
	if (others)
		profile->idle_threads = idle;
	else
		wm_table_free(&finder->threads);
	return 0;
}

bool wm_idle_finder_has(const struct wm_idle_finder *finder, int32_t tid)
{
	const struct wm_thread_use *thread = wm_table_get(&finder->threads, &tid);

	return thread && is_idle(thread);
}
