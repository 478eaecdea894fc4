/*
 * The spans, each with its trail: the legs that its time took from thread to thread, as explain
 * traces them. To find origins, the page has only to add up what each leg's thread did meanwhile.
 * So a span that never waited for another thread needs no leg at all.
 */
#include "analysis/explain/paths.h"
#include "formats/html/page.h"
#include "profile/origins/made_spans.h"
#include "profile/origins/span_trace.h"

/*
 * Spans that overlap follow the same waits again and again. These bound the page's size and the
 * time that it takes to add up one name's spans: so many, and so many more for each stretch or
 * sample.
 */
enum { FREE_LEGS = 1 << 19, LEGS_OF_A_STRETCH = 1, FREE_STEPS = 1 << 22, STEPS_OF_AN_ITEM = 4 };
enum { MOST_BUSY_SPANS = 100000, NOT_TRACED = -1 };

struct leg {
	uint64_t length;
	uint32_t thread;
	uint32_t path;
	unsigned kind;                 /* if the thread's stretches do not tell it; else 0 */
	const struct wm_stretch *wait; /* of a pending leg */
};

struct writer {
	struct wm_page *page;
	struct wm_page_table spans;
	struct wm_page_table legs;
	wm_hop_table hops;
	size_t most_legs;
	size_t most_steps;

	/* Of the spans that the profile has just now. */
	struct wm_span_tracer tracer;
	WM_VEC(struct leg) found;
	WM_VEC(struct trail {
		size_t first; /* in found */
		int64_t count;
	}) trails;
	WM_TABLE(struct effort {
		const char *key; /* a name */
		size_t steps;
	}) efforts;
	size_t first_leg; /* these two of the span that is being traced */
	struct effort *effort;
};

static void forget_trails(struct writer *writer)
{
	wm_span_tracer_free(&writer->tracer);
	writer->tracer = (struct wm_span_tracer){};
	wm_vec_free(&writer->found);
	wm_vec_free(&writer->trails);
	wm_table_free(&writer->efforts);
}

static unsigned special_kind(const struct wm_page *page, const struct wm_piece *piece)
{
	uint64_t ended = wm_profile_states(page->profile)->instances.items[piece->thread].ended;
	bool is_exit = piece->kind == WM_STATE_RUNNING && ended && piece->begin >= ended;

	return is_exit || piece->kind == WM_PENDING ? piece->kind : 0;
}

static size_t count_steps(const struct wm_page *page, const struct wm_piece *piece)
{
	const struct wm_track *track = &page->timeline.tracks.items[piece->thread];

	if (piece->shape)
		return 1 + piece->depth;
	return 1 + piece->depth + wm_vec_count_up_to(&track->samples, time, piece->end) -
	       wm_vec_count_up_to(&track->samples, time, piece->begin);
}

static int take_piece(void *context, const struct wm_piece *piece)
{
	struct writer *writer = context;
	struct leg *last =
		writer->found.count > writer->first_leg ? wm_vec_last(&writer->found) : NULL;
	struct leg leg = { piece->end - piece->begin, piece->thread,
			   wm_path_of(&writer->hops, &writer->tracer.tracer, piece),
			   special_kind(writer->page, piece),
			   piece->kind == WM_PENDING ? piece->shape : NULL };

	if (leg.path == WM_NONE)
		return -ENOMEM;
	writer->effort->steps += count_steps(writer->page, piece);
	if (writer->effort->steps > writer->most_steps ||
	    writer->legs.rows + writer->found.count > writer->most_legs)
		return -E2BIG;
	if (!last || last->thread != leg.thread || last->path != leg.path || last->kind || leg.kind)
		return wm_vec_push(&writer->found, leg) ? 0 : -ENOMEM;
	last->length += leg.length;
	return 0;
}

static int trace(struct writer *writer, const struct wm_paired_span *span, struct trail *trail)
{
	const struct wm_timeline *timeline = &writer->page->timeline;
	const char *name =
		wm_signposts_site(wm_profile_signposts(timeline->profile), span->site)->name;

	writer->first_leg = trail->first = writer->found.count;
	writer->effort = wm_table_put(&writer->efforts, &name);

	int rc = writer->effort ? wm_trace_span(&writer->tracer, span) : -ENOMEM;
	const struct leg *only =
		writer->found.count == trail->first + 1 ? wm_vec_last(&writer->found) : NULL;

	if (rc < 0 || (only && !only->path && !only->kind &&
		       only->thread == wm_timeline_thread_of(timeline, span->ended_on, span->end)))
		writer->found.count = trail->first;
	trail->count = rc < 0 ? NOT_TRACED : (int64_t)(writer->found.count - trail->first);
	return rc == -E2BIG ? 0 : rc;
}

struct turn {
	bool is_call;
	uint64_t duration;
	size_t span;
};

/* If not all can be traced, the slowest of the program's own are. */
static int most_wanted_first(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	return WM_COMPARE(a->is_call, b->is_call) ?: WM_COMPARE(b->duration, a->duration) ?: WM_COMPARE(a->span, b->span);
}

/* These filters take away time that origins have to account for. */
static bool can_trace(const struct wm_page *page)
{
	const struct wm_filter *filter = wm_profile_filter(page->profile);

	return !wm_filter_has_spans(filter) && !filter->dsos.count;
}

static bool has_all_threads(const struct wm_page *page)
{
	const struct wm_filter *filter = wm_profile_filter(page->profile);

	return !filter->pids.count && !filter->tids.count && !filter->comms.count;
}

static int find_trails(struct writer *writer, const struct wm_signposts *signposts)
{
	WM_AUTO_VEC WM_VEC(struct turn) turns = {};
	int rc = wm_span_tracer_init(&writer->tracer, &writer->page->timeline);

	writer->tracer.tracer.visit = take_piece;
	writer->tracer.tracer.context = writer;
	wm_vec_each(span, &signposts->spans) {
		struct turn turn = { wm_site_is_op(wm_signposts_site(signposts, span->site)),
				     wm_span_duration(span), writer->trails.count };

		if (!wm_vec_push(&writer->trails, (struct trail){ .count = NOT_TRACED }) ||
		    (wm_span_is_whole(span) && can_trace(writer->page) &&
		     !wm_vec_push(&turns, turn)))
			return -ENOMEM;
	}
	wm_vec_sort(&turns, most_wanted_first);
	wm_vec_each(turn, &turns)
		rc = rc
			     ?: trace(writer, &signposts->spans.items[turn->span],
				      &writer->trails.items[turn->span]);
	return rc;
}

static void add_leg(struct writer *writer, const struct leg *leg)
{
	int64_t row[] = {
		wm_page_bounded(leg->length),
		wm_page_thread(writer->page, leg->thread),
		(int64_t)leg->path - 1,
		leg->kind,
		leg->wait ? wm_page_stack(writer->page, leg->wait->stack) : 0,
		leg->wait ? wm_page_others(leg->wait) : 0,
	};

	wm_page_add_row(&writer->legs, row);
}

static void add_span(struct writer *writer, const struct wm_paired_span *span, struct trail trail)
{
	struct wm_page *page = writer->page;
	const char *label = wm_span_label_of(wm_profile_signposts(page->profile), span);
	int64_t row[] = {
		span->site,
		wm_page_emitter(page, span->began_on, span->begin),
		wm_page_emitter(page, span->ended_on, span->end),
		wm_page_moment(page, span->begin),
		wm_page_bounded(wm_span_duration(span)),
		WM_HALVES(span->site == page->busy_site && page->busy_site ? 0 : span->arg),
		label ? wm_page_intern(page, labels, &label) : -1,
		trail.count,
	};

	wm_page_add_row(&writer->spans, row);
	for (int64_t i = 0; i < trail.count; i++)
		add_leg(writer, &writer->found.items[trail.first + (size_t)i]);
}

static int add_spans(struct writer *writer)
{
	const struct wm_signposts *signposts = wm_profile_signposts(writer->page->profile);
	int rc = signposts->spans.count ? find_trails(writer, signposts) : 0;

	for (size_t i = 0; rc == 0 && i < signposts->spans.count; i++)
		add_span(writer, &signposts->spans.items[i], writer->trails.items[i]);
	forget_trails(writer);
	return rc;
}

/* Those of explain --elapsed and --busy, where the recording allows them. */
static int add_made_spans(struct writer *writer,
			  int (*make)(struct wm_timeline *, struct wm_error *), uint32_t *site)
{
	const struct wm_signposts *signposts = wm_profile_signposts(writer->page->profile);
	int rc = can_trace(writer->page) ? make(&writer->page->timeline, &(struct wm_error){})
					 : -ENODATA;

	if (rc < 0 || signposts->spans.count > MOST_BUSY_SPANS)
		return rc == -ENODATA ? 0 : rc;
	*site = (uint32_t)signposts->sites.count - 1;
	writer->tracer.tracer.follows_lives = site == &writer->page->elapsed_site;
	return add_spans(writer);
}

static void write_hops(struct wm_page *page, const wm_hop_table *hops)
{
	struct wm_page_table table = { { { "before" }, { "thread" }, { "stack" } } };

	wm_vec_each(hop, hops)
		wm_page_add_row(&table, (int64_t[]){ (int64_t)hop->key.before - 1,
						     wm_page_thread(page, hop->thread),
						     wm_page_stack(page, hop->key.stack) });
	wm_page_add_table(page, "hops", &table);
}

static void write_site(struct wm_page *page, uint32_t id, const struct wm_site *site)
{
	struct wm_json *json = &page->json;
	const char *made = id == page->elapsed_site ? WM_ELAPSED_NAME
			   : id == page->busy_site  ? WM_BUSY_NAME
						    : NULL;
	/* Names go by their addresses, so a made one stays apart from the program's own. */
	const char *name = id && made ? made : site->name;

	wm_json_begin_object(json, NULL);
	wm_json_i64(json, "name", wm_page_intern(page, span_names, &name));
	wm_json_string(json, "kind", id && made ? made : wm_site_is_op(site) ? "act" : "own");
	wm_json_string(json, "file", site->file);
	wm_json_u64(json, "line", site->line);
	wm_json_string(json, "home", site->function);
	wm_json_end_object(json);
}

static void set_limits(struct writer *writer)
{
	writer->most_legs = FREE_LEGS;
	writer->most_steps = FREE_STEPS;
	wm_vec_each(track, &writer->page->timeline.tracks) {
		writer->most_legs += LEGS_OF_A_STRETCH * track->stretches.count;
		writer->most_steps +=
			STEPS_OF_AN_ITEM * (track->stretches.count + track->samples.count);
	}
}

int wm_page_write_spans(struct wm_page *page)
{
	const struct wm_signposts *signposts = wm_profile_signposts(page->profile);
	struct writer writer = {
		page,
		{ { { "site" },
		    { "thread" },
		    { "endThread" },
		    { "begin", true },
		    { "length" },
		    { "high" },
		    { "low" },
		    { "label" },
		    { "legs" } } },
		{ { { "length" },
		    { "thread" },
		    { "hop" },
		    { "kind" },
		    { "stack" },
		    { "others" } } },
	};

	set_limits(&writer);

	int rc = add_spans(&writer);

	wm_json_bool(&page->json, "isJob", wm_timeline_is_of_a_job(&page->timeline));
	wm_json_u64(&page->json, "firstMadeSpan", writer.spans.rows);
	if (has_all_threads(page))
		rc = rc
			     ?: add_made_spans(&writer, wm_timeline_make_elapsed_span,
					       &page->elapsed_site);
	rc = rc ?: add_made_spans(&writer, wm_timeline_make_busy_spans, &page->busy_site);
	wm_page_add_table(page, "spans", &writer.spans);
	wm_page_add_table(page, "legs", &writer.legs);
	write_hops(page, &writer.hops);
	wm_table_free(&writer.hops);
	wm_json_begin_array(&page->json, "sites");
	wm_vec_each(site, &signposts->sites)
		write_site(page, wm_table_id(&signposts->sites, site), site);
	wm_json_end_array(&page->json);
	return rc;
}
