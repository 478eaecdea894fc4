#include "profile/origins/lock_index.h"

void wm_lock_index_free(struct wm_lock_index *index)
{
	wm_vec_each(lock, &index->locks)
		wm_vec_free(&lock->releases);
	wm_table_free(&index->locks);
	wm_vec_free(&index->by_shape);
}

static const struct wm_wait_object *futex_of(const struct wm_states *states,
					     const struct wm_stretch *wait)
{
	const struct wm_wait_object *object =
		wait->object ? &states->objects.items[wait->object - 1] : NULL;

	return object && object->key.kind == WM_ON_FUTEX ? object : NULL;
}

/* It is made of condition variables, in functions that have no names in a stripped Python. */
static bool is_in_gil(const struct wm_wait_object *futex)
{
	return futex && futex->name && strcmp(futex->name, WM_GIL_NAME) == 0;
}

static uint32_t add_lock(struct wm_lock_index *index, const struct wm_wait_object *futex,
			 struct wm_wait_site site)
{
	uint64_t word = futex ? futex->key.value : 0;
	uint64_t offset = !futex                ? 0
			  : is_in_gil(futex)    ? futex->offset
			  : site.in_second_word ? word % 8 + 8
						: site.lock_offset;
	struct wm_lock *lock = wm_table_put(
		&index->locks, &(struct wm_lock_key){ word - offset, futex ? futex->key.pid : 0 });

	if (lock && futex && futex->name && futex->offset >= offset) {
		lock->variable = futex->name;
		lock->is_gil = is_in_gil(futex);
		lock->offset = futex->offset - offset;
	}
	return lock ? wm_table_id(&index->locks, lock) + 1 : WM_NONE;
}

/* Memory is reused, so a wait's own stack decides. One without goes by the others on its futex. */
static int classify(struct wm_lock_index *index, const struct wm_timeline *timeline,
		    struct wm_wait_kinds *kinds)
{
	const struct wm_states *states = wm_profile_states(timeline->profile);
	WM_AUTO_VEC wm_u32_vec by_object = {};

	if (!wm_vec_extend_to(&by_object, states->objects.count + 1) ||
	    !wm_vec_extend_to(&index->by_shape, timeline->shapes.count + 1))
		return -ENOMEM;
	for (size_t i = 0; i < timeline->shapes.count; i++) {
		const struct wm_stretch *wait = &timeline->shapes.items[i].key;
		const struct wm_wait_object *futex = futex_of(states, wait);

		if (wait->state != WM_STATE_BLOCKED || (wait->object && !futex))
			continue;

		struct wm_wait_site site = wm_wait_site_of(kinds, wait->stack);

		if (site.kind != WM_WAITS_FOR_LOCK && !is_in_gil(futex))
			continue;
		if ((index->by_shape.items[i] = add_lock(index, futex, site)) == WM_NONE)
			return -ENOMEM;
		by_object.items[wait->object] = futex ? index->by_shape.items[i] : 0;
	}
	for (size_t i = 0; i < timeline->shapes.count; i++) {
		const struct wm_stretch *wait = &timeline->shapes.items[i].key;

		if (wait->state == WM_STATE_BLOCKED && !wait->stack)
			index->by_shape.items[i] = by_object.items[wait->object];
	}
	return kinds->failed ? -ENOMEM : 0;
}

static int earliest_first(const void *left, const void *right)
{
	const struct wm_release *a = left, *b = right;

	return WM_COMPARE(a->time, b->time);
}

static int add_releases(struct wm_lock_index *index, const struct wm_timeline *timeline,
			const struct wm_track *track)
{
	wm_each_unfiltered_stretch(at, timeline, track)
	{
		struct wm_lock *lock = wm_lock_of(index, &at);
		struct wm_release release = { at.end, at.shape->waker.thread };

		if (lock && wm_is_release(lock, at.shape) && !wm_vec_push(&lock->releases, release))
			return -ENOMEM;
	}
	return 0;
}

int wm_lock_index_build(struct wm_lock_index *index, const struct wm_timeline *timeline,
			struct wm_wait_kinds *kinds)
{
	int rc = classify(index, timeline, kinds);

	wm_vec_each(track, &timeline->tracks)
		if (rc == 0 && index->locks.count)
			rc = add_releases(index, timeline, track);
	if (rc == 0)
		rc = wm_gil_add_silent_releases(index, timeline);
	wm_vec_each(lock, &index->locks)
		wm_vec_sort(&lock->releases, earliest_first);
	return rc;
}
