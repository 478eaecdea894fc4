/* All in the page that has a time: samples, stretches and signposts; and their threads. */
#include "formats/html/page.h"

enum { PAGE_INTERRUPT = -2 };

/* No real figure comes near this, and a damaged one must not turn negative. */
static int64_t bounded(uint64_t value)
{
	return (int64_t)WM_MIN(value, WM_BIT(61));
}

static int64_t page_time(const struct wm_page *page, uint64_t time)
{
	return bounded(time - page->timeline.begin);
}

static int64_t page_thread(struct wm_page *page, uint32_t track)
{
	if (wm_waker_is_interrupt(track))
		return PAGE_INTERRUPT;
	return wm_page_number(page, &page->threads, wm_waker_is_thread(track) ? track : WM_NONE);
}

static int64_t page_emitter(struct wm_page *page, uint32_t emitter, uint64_t time)
{
	return page_thread(page, wm_timeline_thread_of(&page->timeline, emitter, time));
}

/* JavaScript's numbers have 53 bits, so an argument goes in halves. */
#define HALVES(word) (int64_t)((word) >> 32), (int64_t)((word)&UINT32_MAX)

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
				page_thread(page, wm_table_id(&timeline->tracks, track)),
				page_time(page, sample->time),
				sample->event,
				wm_kept_is_gap(timeline, sample)
					? 0
					: bounded(wm_track_samples_in(track, sample)),
				bounded(sample->weight),
				bounded(wm_timeline_cpu_time(timeline, sample)),
				wm_page_stack(page, sample->stack),
				sample->cpu,
			};

			wm_page_add_row(&table, row);
		}
	}
	wm_page_add_table(page, "samples", &table);
}

static void write_stretches(struct wm_page *page)
{
	const struct wm_timeline *timeline = &page->timeline;
	struct wm_page_table table = { { { "thread", true },
					 { "gap" },
					 { "length" },
					 { "state" },
					 { "stack" },
					 { "wakerThread" },
					 { "wakerStack" },
					 { "others" } } };

	wm_vec_each(track, &timeline->tracks) {
		int64_t last_end = 0;

		wm_each_stretch(at, &timeline->shapes, &track->stretches, 0, UINT64_MAX) {
			const struct wm_stretch *stretch = at.shape;
			bool blocked = stretch->state == WM_STATE_BLOCKED;
			int64_t begin = page_time(page, at.begin);
			int64_t end = page_time(page, at.end);
			int64_t row[] = {
				page_thread(page, wm_table_id(&timeline->tracks, track)),
				begin - last_end,
				end - begin,
				stretch->state,
				wm_page_stack(page, stretch->stack),
				page_thread(page, blocked ? stretch->waker.thread : WM_NO_WAKER),
				wm_page_stack(page,
					      blocked ? stretch->waker.stack : WM_EMPTY_STACK),
				stretch->left_out ? -1 : stretch->others,
			};

			wm_page_add_row(&table, row);
			last_end = end;
		}
	}
	wm_page_add_table(page, "stretches", &table);
}

static void write_spans(struct wm_page *page)
{
	struct wm_page_table table = { { { "site" },
					 { "thread" },
					 { "endThread" },
					 { "begin", true },
					 { "length" },
					 { "high" },
					 { "low" } } };

	wm_vec_each(span, &wm_profile_signposts(page->profile)->spans) {
		int64_t row[] = {
			span->site,
			page_emitter(page, span->began_on, span->begin),
			page_emitter(page, span->ended_on, span->end),
			page_time(page, span->begin),
			bounded(wm_span_duration(span)),
			HALVES(span->arg),
		};

		wm_page_add_row(&table, row);
	}
	wm_page_add_table(page, "spans", &table);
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
			page_emitter(page, instant->emitter, instant->time),
			page_time(page, instant->time),
			wm_page_stack(page, instant->stack),
			HALVES(instant->args[0]),
			HALVES(instant->args[1]),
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
			wm_page_add_row(&table, (int64_t[]){ page_time(page, loss->time),
							     bounded(loss->count) });
	wm_page_add_table(page, "losses", &table);
}

static void write_sites(struct wm_page *page)
{
	struct wm_json *json = &page->json;

	wm_json_begin_array(json, "sites");
	wm_vec_each(site, &wm_profile_signposts(page->profile)->sites) {
		wm_json_begin_object(json, NULL);
		wm_json_i64(json, "name", wm_page_intern(page, span_names, &site->name));
		wm_json_string(json, "file", site->file);
		wm_json_u64(json, "line", site->line);
		wm_json_bool(json, "isAct", wm_site_is_op(site));
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

static void write_threads(struct wm_page *page)
{
	struct wm_json *json = &page->json;

	wm_json_begin_array(json, "threads");
	wm_vec_each(id, &page->threads.ids) {
		const struct wm_track *track = &page->timeline.tracks.items[*id];

		wm_json_begin_object(json, NULL);
		wm_json_i64(json, "pid", track->pid);
		wm_json_i64(json, "tid", track->tid);
		wm_json_string(json, "name", track->name ?: WM_UNKNOWN_NAME);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

void wm_page_write_timeline(struct wm_page *page)
{
	wm_page_stack(page, WM_EMPTY_STACK);
	wm_json_i64(&page->json, "duration", page_time(page, page->timeline.end));
	write_samples(page);
	write_stretches(page);
	write_spans(page);
	write_instants(page, "marks", &wm_profile_signposts(page->profile)->marks);
	write_instants(page, "counters", &wm_profile_signposts(page->profile)->counters);
	write_losses(page);
	write_sites(page);
	write_threads(page);
}
