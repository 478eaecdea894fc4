#include "profile/spans/windows.h"

#include "base/text/suggest.h"
#include "base/text/units.h"
#include "profile/spans/signposts.h"

enum { MOST_NAMES_LISTED = 8, HARVEST = 1024 };

struct search {
	struct wm_span_index *found;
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

static bool take_span(struct search *search, const struct wm_paired_span *span)
{
	const char *name = wm_signposts_site(&search->signposts, span->site)->name;

	search->name_occurs |= wm_filter_takes_span(search->filter, name, UINT64_MAX);
	if (!wm_filter_takes_span(search->filter, name, wm_span_duration(span)))
		return wm_table_put(&search->names, &name);
	return wm_span_index_add(search->found, &search->signposts, span);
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
	    !wm_attr_is_payload_event(
		    &wm_reader_header(search->reader)->events.items[entry->event].attr))
		return 0;

	int rc = wm_signposts_add(signposts, wm_payload_of(sample->raw),
				  (struct wm_emitter_key){ sample->pid, sample->tid }, 0);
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

int wm_span_windows_find(struct wm_span_index *found, const struct wm_reader *reader,
			 const struct wm_filter *filter, struct wm_warnings *warnings,
			 struct wm_error *err)
{
	WM_CLEANUP(search_free)
	struct search search = { found, filter,
				 .signposts.wanted = WM_SIGNPOSTS_KEEP | WM_SIGNPOSTS_UNLABELLED };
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
	wm_span_index_merge(found);
	return 0;
}
