#include "analysis/locks/locks.h"

#include <inttypes.h>

#include "analysis/explain/portions.h"
#include "object/demangle/demangle.h"

/* A lock's waiters become one more, or one fewer. */
struct edge {
	uint64_t time;
	int32_t change;
};

typedef WM_VEC(struct edge) edge_vec;

struct search {
	struct wm_locks *locks;
	struct wm_wait_kinds kinds;
	struct wm_lock_index index;
	struct wm_portions portions; /* all count as typical, and so are summed as they come */
	WM_VEC(edge_vec) edges;      /* by lock */
};

static void search_free(struct search *search)
{
	wm_wait_kinds_free(&search->kinds);
	wm_lock_index_free(&search->index);
	wm_portions_free(&search->portions);
	wm_vec_each(edges, &search->edges)
		wm_vec_free(edges);
	wm_vec_free(&search->edges);
}

void wm_locks_free(struct wm_locks *locks)
{
	wm_vec_each(contention, &locks->all)
		for (size_t role = 0; role < WM_LOCK_ROLES; role++)
			wm_table_free(&contention->parties[role]);
	wm_vec_free(&locks->all);
	wm_call_tree_free(&locks->tree);
	wm_strings_free(&locks->strings);
}

static bool make_claim(struct search *search, uint32_t lock, enum wm_lock_role role,
		       uint32_t thread, uint32_t waiters, struct wm_claim *claim)
{
	const struct wm_group *group = wm_table_put(
		&search->portions.groups,
		&(struct wm_group_key){ search->locks->timeline->tracks.items[thread].name,
					.part = lock * WM_LOCK_ROLES + role });

	if (group)
		*claim = (struct wm_claim){ .open[WM_TYPICAL] = waiters,
					    WM_NONE,
					    wm_table_id(&search->portions.groups, group) };
	return group;
}

static int add_wait(struct search *search, uint32_t lock, uint32_t thread,
		    const struct wm_stretch *wait, struct wm_window time)
{
	struct wm_contention *contention = &search->locks->all.items[lock];
	edge_vec *edges = &search->edges.items[lock];
	uint32_t waker = wait->waker.thread;
	struct wm_claim claim;

	contention->waits++;
	contention->time += time.end - time.begin;
	contention->longest = WM_MAX(contention->longest, time.end - time.begin);
	if (!make_claim(search, lock, WM_WAITER, thread, 1, &claim))
		return -ENOMEM;

	int rc = wm_portions_add_wait(&search->portions, &claim, WM_STATE_BLOCKED, wait, time.begin,
				      time.end);

	if (rc == 0 && search->index.locks.items[lock].releases.count)
		return wm_vec_push(edges, (struct edge){ time.begin, 1 }) &&
				       wm_vec_push(edges, (struct edge){ time.end, -1 })
			       ? 0
			       : -ENOMEM;
	/* Without the lock's releases, each wait has only its own word for who held it. */
	if (rc < 0 || !wm_waker_is_thread(waker)) {
		contention->unattributed += time.end - time.begin;
		return rc;
	}
	return make_claim(search, lock, WM_HOLDER, waker, 1, &claim)
		       ? wm_portions_add_thread(&search->portions, &claim, waker, time.begin,
						time.end)
		       : -ENOMEM;
}

static int add_waits(struct search *search, uint32_t thread)
{
	const struct wm_timeline *timeline = search->locks->timeline;
	const struct wm_track *track = &timeline->tracks.items[thread];
	int rc = 0;

	if (!wm_filter_takes_thread(wm_profile_filter(timeline->profile), track->pid, track->tid,
				    track->name))
		return 0;
	wm_each_chosen_stretch(at, timeline, track) {
		const struct wm_lock *lock = wm_lock_of(&search->index, &at);
		struct wm_window time = wm_timeline_clip(timeline, at.begin, at.end);

		if (rc < 0 || time.begin == time.end)
			continue;
		if (lock)
			rc = add_wait(search, wm_table_id(&search->index.locks, lock), thread,
				      at.shape, time);
		else if (at.shape->state == WM_STATE_BLOCKED && !at.shape->stack &&
			 !at.shape->object && !at.shape->left_out)
			search->locks->unclassified += time.end - time.begin;
	}
	return rc;
}

static int earliest_first(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return WM_COMPARE(a->time, b->time) ?: WM_COMPARE(b->change, a->change);
}

/* Between two edges, so many waited for whoever made the next releases. */
static int add_holders(struct search *search, uint32_t id)
{
	const struct wm_lock *lock = &search->index.locks.items[id];
	const struct wm_release *release = lock->releases.items,
				*end = release + lock->releases.count;
	edge_vec *edges = &search->edges.items[id];
	struct wm_claim claim;
	uint64_t now = 0;
	uint32_t waiters = 0;

	wm_vec_sort(edges, earliest_first);
	wm_vec_each(edge, edges) {
		for (; waiters && now < edge->time; now = WM_MIN(release->time, edge->time)) {
			while (release < end && release->time <= now)
				release++;
			if (release == end) {
				search->locks->all.items[id].unattributed +=
					(edge->time - now) * waiters;
				break;
			}
			if (!make_claim(search, id, WM_HOLDER, release->thread, waiters, &claim) ||
			    wm_portions_add_thread(&search->portions, &claim, release->thread, now,
						   WM_MIN(release->time, edge->time)) < 0)
				return -ENOMEM;
		}
		now = edge->time;
		waiters += (uint32_t)edge->change;
	}
	return 0;
}

static int add_parties(struct search *search)
{
	if (wm_portions_weigh(&search->portions, (const double[]){ 1, 1 }) < 0 ||
	    wm_portions_name(&search->portions, &search->locks->tree) < 0)
		return -ENOMEM;
	wm_vec_each(portion, &search->portions.all) {
		uint32_t part = search->portions.groups.items[portion->key.group].key.part;
		struct wm_lock_party *party = wm_table_put(
			&search->locks->all.items[part / WM_LOCK_ROLES]
				 .parties[part % WM_LOCK_ROLES],
			&(struct wm_lock_party_key){ portion->key.node, portion->key.kind });

		if (!party)
			return -ENOMEM;
		party->time += portion->time[WM_TYPICAL];
	}
	return 0;
}

void wm_write_lock_name(const struct wm_lock *lock, struct wm_out *out)
{
	if (lock->variable)
		wm_demangle(lock->variable, WM_NAME_SHORT, out);
	else if (lock->key.address)
		wm_out_printf(out, "%#" PRIx64, lock->key.address);
	else
		wm_out_text(out, "[address unknown]");
	if (lock->offset)
		wm_out_printf(out, "+%#" PRIx64, lock->offset);
}

static const char *name_of(struct wm_locks *locks, const struct wm_lock *lock)
{
	WM_AUTO_OUT struct wm_out name = WM_OUT_MEMORY;

	wm_write_lock_name(lock, &name);
	return name.error ? NULL : wm_strings_intern(&locks->strings, wm_out_string(&name));
}

int wm_lock_party_compare(const void *left, const void *right)
{
	const struct wm_lock_party *a = left, *b = right;

	return WM_COMPARE(b->time, a->time) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

static int most_waited_first(const void *left, const void *right)
{
	const struct wm_contention *a = left, *b = right;

	return WM_COMPARE(b->time, a->time) ?: memcmp(&a->lock, &b->lock, sizeof(a->lock));
}

static int rank(struct search *search)
{
	struct wm_locks *locks = search->locks;

	for (size_t id = 0; id < locks->all.count; id++) {
		struct wm_contention *contention = &locks->all.items[id];

		contention->lock = search->index.locks.items[id].key;
		if (!(contention->name = name_of(locks, &search->index.locks.items[id])))
			return -ENOMEM;
		for (size_t role = 0; role < WM_LOCK_ROLES; role++)
			wm_vec_sort(&contention->parties[role], wm_lock_party_compare);
	}
	wm_vec_keep(contention, &locks->all, contention->waits);
	wm_vec_sort(&locks->all, most_waited_first);
	return 0;
}

int wm_locks_find(const struct wm_timeline *timeline, struct wm_locks *locks, struct wm_error *err)
{
	WM_CLEANUP(search_free)
	struct search search = { locks, { timeline->profile }, .portions = { timeline, true } };
	int rc = wm_timeline_need_switches(timeline, err);

	*locks = (struct wm_locks){ timeline,
				    .tree.keys = WM_BY(COMM) | WM_BY(DSO) | WM_BY(SYMBOL) };
	if (rc < 0)
		return wm_error_prefix(err, rc, "%s",
				       wm_reader_name(wm_profile_reader(timeline->profile)));
	if (wm_lock_index_build(&search.index, timeline, &search.kinds) < 0 ||
	    !wm_vec_extend_to(&locks->all, search.index.locks.count) ||
	    !wm_vec_extend_to(&search.edges, search.index.locks.count))
		return -ENOMEM;
	for (uint32_t thread = 0; rc == 0 && thread < timeline->tracks.count; thread++)
		rc = add_waits(&search, thread);
	for (uint32_t lock = 0; rc == 0 && lock < locks->all.count; lock++)
		rc = add_holders(&search, lock);
	return rc ?: add_parties(&search) ?: rank(&search);
}
