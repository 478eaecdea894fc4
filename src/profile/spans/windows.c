#include "profile/spans/windows.h"

#include "base/text/suggest.h"
#include "base/text/units.h"
#include "profile/spans/signposts.h"

enum { MOST_NAMES_LISTED = 8, HARVEST = 1024 };

struct search {
	struct wm_span_windows *found;
	const struct wm_filter *filter;
	struct wm_reader *reader;
	struct wm_signposts signposts;
	size_t open_spans; /* after the last harvest */
	WM_TABLE(struct seen_name { const char *key; }) names;
	bool name_occurs;
};

static void search_free(struct search *search)
{
	wm_reader_close(search->reader);
	wm_signposts_free(&search->signposts);
	wm_table_free(&search->names);
}

void wm_span_windows_free(struct wm_span_windows *found)
{
	wm_vec_each(thread, &found->threads)
		wm_vec_free(&thread->windows);
	wm_table_free(&found->threads);
}

static int earlier_first(const void *left, const void *right)
{
	const struct wm_window *a = left, *b = right;

	return WM_COMPARE(a->begin, b->begin);
}

static void merge_windows(wm_window_vec *windows)
{
	size_t kept = 0;

	wm_vec_sort(windows, earlier_first);
	wm_vec_each(window, windows) {
		struct wm_window *last = kept ? &windows->items[kept - 1] : NULL;

		if (last && window->begin <= last->end)
			last->end = WM_MAX(last->end, window->end);
		else
			windows->items[kept++] = *window;
	}
	windows->count = kept;
}

const struct wm_window *wm_span_windows_next(const struct wm_span_windows *found, int32_t tid,
					     uint64_t time)
{
	const struct wm_thread_windows *thread = wm_table_get(&found->threads, &tid);

	if (!thread)
		return NULL;

	size_t past = time ? wm_vec_count_up_to(&thread->windows, end, time - 1) : 0;

	return past < thread->windows.count ? &thread->windows.items[past] : NULL;
}

static bool add_window(struct search *search, uint32_t poster, struct wm_window window)
{
	struct wm_thread_windows *thread = wm_table_put(
		&search->found->threads, &wm_signposts_poster(&search->signposts, poster)->tid);

	return thread && wm_vec_push(&thread->windows, window);
}

static bool take_span(struct search *search, const struct wm_paired_span *span)
{
	const char *name = wm_signposts_site(&search->signposts, span->site)->name;
	struct wm_window window = { span->begin, span->end };

	search->name_occurs |= wm_filter_takes_span(search->filter, name, UINT64_MAX);
	if (!wm_filter_takes_span(search->filter, name, window.end - window.begin))
		return wm_table_put(&search->names, &name);
	return add_window(search, span->began_on, window) &&
	       (span->ended_on == span->began_on || add_window(search, span->ended_on, window));
}

/* Takes the spans that have both ends, and forgets them. */
static int harvest(struct search *search)
{
	wm_vec_each(span, &search->signposts.spans)
		if (wm_span_is_whole(span) && !take_span(search, span))
			return -ENOMEM;
	search->open_spans = search->signposts.lone_ends.count;
	return wm_signposts_keep_only_open(&search->signposts);
}

static int take_entry(struct search *search, const struct wm_entry *entry)
{
	const struct wm_sample *sample = &entry->record.sample;
	struct wm_signposts *signposts = &search->signposts;

	if (entry->record.header.type != WM_RECORD_SAMPLE ||
	    !wm_attr_is_carrier(&wm_reader_header(search->reader)->events.items[entry->event].attr))
		return 0;

	int rc = wm_signposts_add(signposts, wm_payload_of(sample->raw),
				  (struct wm_poster_key){ sample->pid, sample->tid }, 0);
	size_t held = signposts->spans.count + signposts->marks.count + signposts->counters.count;

	return rc == 0 && held >= HARVEST + 2 * search->open_spans ? harvest(search) : rc;
}

int wm_fail_for_span_name(const char *typed, const wm_word_vec *names, struct wm_error *err)
{
	struct wm_suggestion suggestion = { typed };
	WM_AUTO_OUT struct wm_out list = WM_OUT_MEMORY;

	if (!names->count)
		return wm_fail(
			err, ESRCH,
			"it has no finished spans; see 'waymark spans --help' for how to add them");
	for (size_t i = 0; i < names->count; i++) {
		if (typed)
			wm_suggest(&suggestion, names->items[i]);
		if (i < MOST_NAMES_LISTED)
			wm_out_printf(&list, "%s'%s'", i ? ", " : "", names->items[i]);
	}
	if (suggestion.best)
		return wm_fail(err, ESRCH, "no finished span is named '%s'; did you mean '%s'?",
			       typed, suggestion.best);
	wm_out_text(&list, names->count > MOST_NAMES_LISTED ? " and more" : "");
	if (!typed)
		return wm_fail(err, ESRCH, "choose a name with --span; it has %s",
			       wm_out_string(&list));
	return wm_fail(err, ESRCH, "no finished span is named '%s'; it has %s", typed,
		       wm_out_string(&list));
}

static int fail_for_name(const struct search *search, struct wm_error *err)
{
	WM_AUTO_VEC wm_word_vec names = {};

	wm_vec_each(name, &search->names)
		if (!wm_vec_push(&names, name->key))
			return -ENOMEM;
	return wm_fail_for_span_name(search->filter->span, &names, err);
}

int wm_span_windows_find(struct wm_span_windows *found, const struct wm_reader *reader,
			 const struct wm_filter *filter, struct wm_warnings *warnings,
			 struct wm_error *err)
{
	WM_CLEANUP(search_free)
	struct search search = { found, filter, .signposts.wanted = WM_SIGNPOSTS_KEEP };
	struct wm_entry entry;
	int rc = wm_reader_twin(reader, &search.reader, err);

	while (rc == 0 && (rc = wm_reader_next(search.reader, &entry, err)) > 0)
		rc = take_entry(&search, &entry);
	if (rc < 0 || (rc = harvest(&search)) < 0)
		return rc;
	if (!search.name_occurs)
		return fail_for_name(&search, err);
	if (!found->threads.count)
		wm_warn(warnings, "no such span is slower than %s",
			wm_duration_text(filter->slower_than).text);
	wm_vec_each(thread, &found->threads)
		merge_windows(&thread->windows);
	return 0;
}
