/* The threads that the page refers to, their processes, and the wakers that are neither. */
#include "formats/html/page.h"

/* Pids recur, so a process goes by its first thread. */
static uint32_t first_thread_of(const struct wm_states *states, uint32_t thread)
{
	const struct wm_thread_instance *instance = &states->instances.items[thread];
	uint32_t first = wm_states_instance_at(states, instance->pid, instance->born);

	return instance->tid == instance->pid || first == WM_NONE ? thread : first;
}

static void write_processes(struct wm_page *page, const struct wm_states *states)
{
	struct wm_json *json = &page->json;

	wm_json_begin_array(json, "processes");
	wm_vec_each(id, &page->processes.ids) {
		const struct wm_thread_instance *first = &states->instances.items[*id];
		const char *name = first->name ?: WM_UNKNOWN_NAME;
		bool is_taken = wm_filter_takes_thread(wm_profile_filter(page->profile), first->pid,
						       first->tid, name);

		wm_json_begin_object(json, NULL);
		wm_json_i64(json, "pid", first->pid);
		wm_json_string(json, "name", name);
		wm_json_string(json, "command", is_taken ? first->arguments : NULL);
		if (first->born)
			wm_json_i64(json, "born", wm_page_moment(page, first->born));
		if (first->ended)
			wm_json_i64(json, "ended", wm_page_moment(page, first->ended));
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

static void write_wakers(struct wm_page *page, const struct wm_states *states)
{
	WM_AUTO_OUT struct wm_out name = WM_OUT_MEMORY;

	wm_json_begin_array(&page->json, "wakers");
	wm_vec_each(waker, &page->wakers) {
		name.size = 0;
		wm_write_foreign_waker(states, waker->key, &name);
		wm_json_string(&page->json, NULL, wm_out_string(&name));
	}
	wm_json_end_array(&page->json);
	page->exhausted |= name.error != 0;
}

void wm_page_write_threads(struct wm_page *page)
{
	const struct wm_states *states = wm_profile_states(page->profile);
	struct wm_json *json = &page->json;

	wm_json_begin_array(json, "threads");
	wm_vec_each(id, &page->threads.ids) {
		const struct wm_track *track = &page->timeline.tracks.items[*id];

		wm_json_begin_object(json, NULL);
		wm_json_i64(json, "pid", track->pid);
		wm_json_i64(json, "tid", track->tid);
		wm_json_string(json, "name", track->name ?: WM_UNKNOWN_NAME);
		wm_json_i64(json, "process",
			    wm_page_number(page, &page->processes, first_thread_of(states, *id)));
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
	write_processes(page, states);
	write_wakers(page, states);
}
