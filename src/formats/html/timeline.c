/* What threads did: their samples and stretches, the locks that they waited for, and instants. */
#include "analysis/locks/locks.h"
#include "formats/html/page.h"

static void write_samples(struct wm_page *page)
{
	const struct wm_timeline *timeline = &page->timeline;
	struct wm_page_table table = { { { "thread", true },
					 { "time", true },
					 { "event" },
					 { "count" },
					 { "weight", true },
					 { "cpuTime", true },
					 { "stack" },
					 { "cpu" } } };

	wm_vec_each(track, &timeline->tracks) {
		wm_vec_each(sample, &track->samples) {
			int64_t row[] = {
				wm_page_thread(page, wm_table_id(&timeline->tracks, track)),
				wm_page_moment(page, sample->time),
				sample->event,
				wm_kept_is_gap(timeline, sample)
					? 0
					: wm_page_bounded(wm_track_samples_in(track, sample)),
				wm_page_bounded(sample->weight),
				wm_page_bounded(wm_timeline_cpu_time(timeline, sample)),
				wm_page_stack(page, sample->stack),
				sample->cpu,
			};

			wm_page_add_row(&table, row);
		}
	}
	wm_page_add_table(page, "samples", &table);
}

/* The index is of the whole recording. The page gets the locks that its stretches wait for. */
struct locks {
	struct wm_lock_index index;
	struct wm_numbering shown;
};

static void free_locks(struct locks *locks)
{
	wm_lock_index_free(&locks->index);
	wm_vec_free(&locks->shown.number_of);
	wm_vec_free(&locks->shown.ids);
}

static int64_t number_of_lock(struct wm_page *page, struct locks *locks,
			      const struct wm_stretch_cursor *at)
{
	const struct wm_lock *lock = wm_lock_of(&locks->index, at);

	return wm_page_number(page, &locks->shown,
			      lock ? wm_table_id(&locks->index.locks, lock) : WM_NONE);
}

static void write_stretches(struct wm_page *page, struct locks *locks)
{
	const struct wm_timeline *timeline = &page->timeline;
	struct wm_page_table table = { { { "thread", true },
					 { "gap" },
					 { "length" },
					 { "state" },
					 { "stack" },
					 { "wakerThread" },
					 { "wakerStack" },
					 { "others" },
					 { "throttled" },
					 { "lock" } } };

	wm_vec_each(track, &timeline->tracks) {
		int64_t last_end = 0;

		wm_each_stretch(at, &timeline->shapes, &track->stretches, 0, UINT64_MAX) {
			const struct wm_stretch *stretch = at.shape;
			bool blocked = stretch->state == WM_STATE_BLOCKED;
			int64_t begin = wm_page_moment(page, at.begin);
			int64_t end = wm_page_moment(page, at.end);
			int64_t row[] = {
				wm_page_thread(page, wm_table_id(&timeline->tracks, track)),
				begin - last_end,
				end - begin,
				stretch->state,
				wm_page_stack(page, stretch->stack),
				wm_page_thread(page, blocked ? stretch->waker.thread : WM_NO_WAKER),
				wm_page_stack(page,
					      blocked ? stretch->waker.stack : WM_EMPTY_STACK),
				wm_page_others(stretch),
				stretch->throttled,
				number_of_lock(page, locks, &at),
			};

			wm_page_add_row(&table, row);
			last_end = end;
		}
	}
	wm_page_add_table(page, "stretches", &table);
}

static void write_unknown_states(struct wm_page *page)
{
	struct wm_page_table table = { { { "thread", true }, { "begin", true }, { "length" } } };

	wm_vec_each(track, &page->timeline.tracks)
		wm_vec_each(time, &track->unknown)
			wm_page_add_row(
				&table,
				(int64_t[]){
					wm_page_thread(page,
						       wm_table_id(&page->timeline.tracks, track)),
					wm_page_moment(page, time->begin),
					wm_page_bounded(time->end - time->begin) });
	wm_page_add_table(page, "unknowns", &table);
}

/* Those in the page's time, and the next, which tells who held the lock at its end. */
static void write_releases(struct wm_page *page, const struct locks *locks)
{
	struct wm_page_table table = { { { "lock", true }, { "time", true }, { "thread" } } };

	wm_vec_each(id, &locks->shown.ids) {
		wm_vec_each(release, &locks->index.locks.items[*id].releases) {
			if (release->time <= page->timeline.begin)
				continue;
			wm_page_add_row(&table,
					(int64_t[]){ id - locks->shown.ids.items,
						     wm_page_moment(page, release->time),
						     wm_page_thread(page, release->thread) });
			if (release->time >= page->timeline.end)
				break;
		}
	}
	wm_page_add_table(page, "releases", &table);
}

static void write_locks(struct wm_page *page, const struct locks *locks)
{
	WM_AUTO_OUT struct wm_out name = WM_OUT_MEMORY;
	struct wm_json *json = &page->json;

	wm_json_begin_array(json, "locks");
	wm_vec_each(id, &locks->shown.ids) {
		const struct wm_lock *lock = &locks->index.locks.items[*id];

		name.size = 0;
		wm_write_lock_name(lock, &name);
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "name", wm_out_string(&name));
		wm_json_i64(json, "pid", lock->key.pid);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
	page->exhausted |= name.error != 0;
}

static void write_instants(struct wm_page *page, const char *name, const wm_instant_vec *instants)
{
	struct wm_page_table table = { { { "site" },
					 { "thread" },
					 { "time", true },
					 { "stack" },
					 { "high" },
					 { "low" },
					 { "high2" },
					 { "low2" } } };

	wm_vec_each(instant, instants) {
		int64_t row[] = {
			instant->site,
			wm_page_emitter(page, instant->emitter, instant->time),
			wm_page_moment(page, instant->time),
			wm_page_stack(page, instant->stack),
			WM_HALVES(instant->args[0]),
			WM_HALVES(instant->args[1]),
		};

		wm_page_add_row(&table, row);
	}
	wm_page_add_table(page, name, &table);
}

static void write_losses(struct wm_page *page)
{
	const struct wm_timeline *timeline = &page->timeline;
	struct wm_page_table table = { { { "time", true }, { "count" } } };

	wm_vec_each(loss, &timeline->losses)
		if (loss->time >= timeline->begin && loss->time <= timeline->end)
			wm_page_add_row(&table, (int64_t[]){ wm_page_moment(page, loss->time),
							     wm_page_bounded(loss->count) });
	wm_page_add_table(page, "losses", &table);
}

int wm_page_write_timeline(struct wm_page *page)
{
	const struct wm_timeline *timeline = &page->timeline;
	const struct wm_signposts *signposts = wm_profile_signposts(page->profile);
	WM_CLEANUP(wm_wait_kinds_free) struct wm_wait_kinds kinds = { page->profile };
	WM_CLEANUP(free_locks) struct locks locks = {};

	if (wm_lock_index_build(&locks.index, timeline, &kinds) < 0)
		return -ENOMEM;
	wm_json_i64(&page->json, "begin",
		    timeline->end ? wm_page_moment(page, timeline->begin) : 0);
	wm_json_i64(&page->json, "end", timeline->end ? wm_page_moment(page, timeline->end) : 0);
	wm_json_u64(&page->json, "dropped", signposts->dropped);
	write_samples(page);
	write_stretches(page, &locks);
	write_unknown_states(page);
	write_locks(page, &locks);
	write_releases(page, &locks);
	write_instants(page, "marks", &signposts->marks);
	write_instants(page, "counters", &signposts->counters);
	write_losses(page);
	return 0;
}
