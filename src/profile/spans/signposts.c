#include "profile/spans/signposts.h"

#include <stdio.h>

void wm_signposts_free(struct wm_signposts *signposts)
{
	wm_vec_free(&signposts->spans);
	wm_vec_free(&signposts->halves);
	wm_vec_free(&signposts->marks);
	wm_vec_free(&signposts->counters);
	wm_vec_free(&signposts->sites);
	wm_table_free(&signposts->emitters);
	wm_strings_free(&signposts->strings);
	wm_vec_free(&signposts->site_by_number);
	wm_table_free(&signposts->op_sites);
	wm_table_free(&signposts->lone_ends);
	wm_table_free(&signposts->labels);
	wm_vec_free(&signposts->upcoming);
}

static bool append_site(struct wm_signposts *signposts, struct wm_site site)
{
	site.name = wm_strings_intern(&signposts->strings, site.name);
	site.file = wm_strings_intern(&signposts->strings, site.file);
	site.function = wm_strings_intern(&signposts->strings, site.function);
	return site.name && site.file && site.function && wm_vec_push(&signposts->sites, site);
}

static bool add_site(struct wm_signposts *signposts, uint32_t number, struct wm_site site)
{
	if (!wm_vec_extend_to(&signposts->site_by_number, number + 1) ||
	    !append_site(signposts, site))
		return false;
	signposts->site_by_number.items[number] = (uint32_t)signposts->sites.count - 1;
	return true;
}

static int add_sites(struct wm_signposts *signposts, struct wm_cursor *body)
{
	struct wm_site site;
	uint32_t number;
	int rc;

	while ((rc = wm_site_decode(body, &number, &site)) > 0)
		if (!add_site(signposts, number, site))
			return -ENOMEM;
	return rc;
}

static void fill_end(struct wm_paired_span *span, const struct wm_emitted_signpost *emitted)
{
	const struct wm_signpost *signpost = &emitted->signpost;

	if (signpost->kind == WM_SIGNPOST_BEGIN) {
		span->begin = signpost->time;
		span->arg = signpost->args[0];
		span->site = signpost->site;
		span->began_on = emitted->emitter;
	} else {
		span->end = signpost->time;
		span->ended_on = emitted->emitter;
	}
	/* Two CPUs may read the clock a few nanoseconds out of turn. */
	span->end = WM_MAX(span->end, span->begin);
}

/* Either end may come first, since batches of two threads overlap in time. */
static bool pair(struct wm_signposts *signposts, const struct wm_emitted_signpost *emitted)
{
	const struct wm_signpost *signpost = &emitted->signpost;
	struct wm_span_key key = { signpost->span,
				   wm_signposts_emitter(signposts, emitted->emitter)->pid };
	struct wm_lone_end *lone = wm_table_get(&signposts->lone_ends, &key);

	if (lone) {
		struct wm_paired_span *span = &signposts->spans.items[lone->span];

		if ((span->began_on == WM_NONE) == (signpost->kind == WM_SIGNPOST_BEGIN)) {
			fill_end(span, emitted);
			wm_table_remove(&signposts->lone_ends, lone);
			return true;
		}
	}

	struct wm_paired_span span = { .begin = signpost->time,
				       .site = signpost->site,
				       .began_on = WM_NONE,
				       .ended_on = WM_NONE,
				       .id = signpost->span };

	fill_end(&span, emitted);
	lone = wm_table_put(&signposts->lone_ends, &key);
	if (lone)
		lone->span = signposts->spans.count;
	return lone && wm_vec_push(&signposts->spans, span) &&
	       wm_vec_reserve(&signposts->halves, signposts->lone_ends.count);
}

static bool keep(struct wm_signposts *signposts, const struct wm_emitted_signpost *emitted)
{
	const struct wm_signpost *signpost = &emitted->signpost;

	if (signpost->kind == WM_SIGNPOST_BEGIN || signpost->kind == WM_SIGNPOST_END)
		return pair(signposts, emitted);

	wm_instant_vec *list =
		signpost->kind == WM_SIGNPOST_MARK ? &signposts->marks : &signposts->counters;

	return wm_vec_push(list, (struct wm_instant){ signpost->time,
						      { signpost->args[0], signpost->args[1] },
						      signpost->site,
						      emitted->emitter,
						      emitted->stack });
}

static bool precedes(const struct wm_emitted_signpost *a, const struct wm_emitted_signpost *b)
{
	return a->signpost.time != b->signpost.time ? a->signpost.time < b->signpost.time
						    : a->arrival < b->arrival;
}

static bool schedule(struct wm_signposts *signposts, const struct wm_emitted_signpost *emitted)
{
	size_t at = signposts->upcoming.count;

	if (!wm_vec_push(&signposts->upcoming, *emitted))
		return false;

	struct wm_emitted_signpost *heap = signposts->upcoming.items;

	for (; at && precedes(emitted, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = *emitted;
	return true;
}

bool wm_signposts_next(struct wm_signposts *signposts, uint64_t time,
		       struct wm_emitted_signpost *emitted)
{
	struct wm_emitted_signpost *heap = signposts->upcoming.items;

	if (!signposts->upcoming.count || heap[0].signpost.time > time)
		return false;
	*emitted = heap[0];

	size_t count = --signposts->upcoming.count, at = 0;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &heap[count]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
	return true;
}

static int add_batch(struct wm_signposts *signposts, struct wm_cursor *body, uint32_t emitter,
		     uint32_t stack)
{
	const wm_u32_vec *sites = &signposts->site_by_number;
	struct wm_emitted_signpost emitted = { .emitter = emitter, .stack = stack };
	struct wm_signpost *signpost = &emitted.signpost;
	struct wm_batch batch = {};
	int rc;

	while ((rc = wm_signpost_decode(body, &batch, signpost)) > 0) {
		if (signpost->kind == WM_SIGNPOST_DROPPED) {
			signposts->dropped += signpost->args[0];
			continue;
		}
		signpost->site = signpost->site < sites->count ? sites->items[signpost->site] : 0;
		emitted.arrival = signposts->total++;
		if ((signposts->wanted & WM_SIGNPOSTS_KEEP && !keep(signposts, &emitted)) ||
		    (signposts->wanted & WM_SIGNPOSTS_STREAM && !schedule(signposts, &emitted)))
			return -ENOMEM;
	}
	return rc;
}

static int add_labels(struct wm_signposts *signposts, struct wm_cursor *body, int32_t pid)
{
	struct wm_batch batch = {};
	struct wm_stored_label label;
	int rc;

	while ((rc = wm_label_decode(body, &batch, &label)) > 0) {
		uint32_t text = wm_strings_id(&signposts->strings, label.text, strlen(label.text));
		struct wm_given_label *given =
			wm_table_put(&signposts->labels, &(struct wm_span_key){ label.span, pid });

		if (!given || text == WM_NONE)
			return -ENOMEM;
		if (label.time >= given->time)
			*given = (struct wm_given_label){ given->key, label.time, text + 1 };
	}
	return rc;
}

static bool has_first_site(struct wm_signposts *signposts)
{
	return signposts->sites.count ||
	       add_site(signposts, 0, (struct wm_site){ "[unknown]", "", "" });
}

/* WM_NONE when memory runs out. */
static uint32_t enrol(struct wm_signposts *signposts, struct wm_emitter_key emitter)
{
	const struct wm_emitter *known = wm_table_put(&signposts->emitters, &emitter);

	if (!known || !has_first_site(signposts))
		return WM_NONE;
	return wm_table_id(&signposts->emitters, known);
}

/* 0 when memory runs out. */
static uint32_t site_of_op(struct wm_signposts *signposts, const struct wm_kernel_op *op)
{
	struct wm_op_site_key key = { op->name, op->file, op->kind };
	struct wm_op_site *known = wm_table_put(&signposts->op_sites, &key);
	char name[64];

	if (!known || known->site)
		return known ? known->site : 0;
	snprintf(name, sizeof(name), op->kind == WM_OP_CALL ? "%s()" : "%s", op->name);
	if (append_site(signposts, (struct wm_site){ name, op->file, WM_SITE_OF_OP }))
		known->site = (uint32_t)signposts->sites.count - 1;
	return known->site;
}

uint32_t wm_signposts_begin_making(struct wm_signposts *signposts, const char *name)
{
	signposts->spans.count = signposts->marks.count = signposts->counters.count = 0;
	signposts->dropped = 0;
	wm_vec_each(emitter, &signposts->emitters)
		emitter->spans_cross = false;
	if (!has_first_site(signposts) || !append_site(signposts, (struct wm_site){ name, "", "" }))
		return 0;
	return (uint32_t)signposts->sites.count - 1;
}

int wm_signposts_make_span(struct wm_signposts *signposts, uint32_t site,
			   struct wm_emitter_key emitter, uint64_t begin, uint64_t end)
{
	uint32_t id = enrol(signposts, emitter);

	signposts->total += 2;
	return id != WM_NONE && wm_vec_push(&signposts->spans,
					    (struct wm_paired_span){ begin, end, 0, site, id, id })
		       ? 0
		       : -ENOMEM;
}

int wm_signposts_add_op(struct wm_signposts *signposts, const struct wm_kernel_op *op,
			uint64_t time, struct wm_emitter_key emitter, uint32_t stack)
{
	bool is_common = op->kind == WM_OP_KMALLOC || op->kind == WM_OP_KFREE ||
			 (op->kind == WM_OP_FAULT && strcmp(op->name, WM_MAJOR_FAULT) != 0);

	if (!(signposts->wanted & WM_SIGNPOSTS_OF_OPS) || is_common)
		return 0;

	uint32_t id = enrol(signposts, emitter),
		 site = id == WM_NONE ? 0 : site_of_op(signposts, op);
	uint64_t result = (uint64_t)op->result;
	struct wm_paired_span span = { time - WM_MIN(time, op->amount), time, result, site, id,
				       op->unfinished ? WM_NONE : id };
	struct wm_instant mark = {
		time, { op->kind == WM_OP_TASK ? result : op->address, op->amount }, site, id, stack
	};

	if (op->unfinished)
		span.end = span.begin;
	return site && (op->kind == WM_OP_CALL ? wm_vec_push(&signposts->spans, span)
					       : wm_vec_push(&signposts->marks, mark))
		       ? 0
		       : -ENOMEM;
}

int wm_signposts_add(struct wm_signposts *signposts, struct wm_payload payload,
		     struct wm_emitter_key emitter, uint32_t stack)
{
	bool wants_labels = signposts->wanted & WM_SIGNPOSTS_KEEP &&
			    !(signposts->wanted & WM_SIGNPOSTS_UNLABELLED);

	if (payload.kind != WM_PAYLOAD_SITES && payload.kind != WM_PAYLOAD_SIGNPOSTS &&
	    !(payload.kind == WM_PAYLOAD_LABELS && wants_labels))
		return 0;

	uint32_t id = enrol(signposts, emitter);
	int rc = -EBADMSG;

	if (id == WM_NONE)
		return -ENOMEM;
	if (payload.version == WM_SIGNPOSTS_VERSION)
		rc = payload.kind == WM_PAYLOAD_SITES ? add_sites(signposts, &payload.body)
		     : payload.kind == WM_PAYLOAD_LABELS
			     ? add_labels(signposts, &payload.body, emitter.pid)
			     : add_batch(signposts, &payload.body, id, stack);
	signposts->unreadable += rc == -EBADMSG;
	return rc == -EBADMSG ? 0 : rc;
}

int wm_signposts_keep_only_open(struct wm_signposts *signposts)
{
	WM_AUTO_VEC WM_VEC(struct wm_paired_span) open = {};

	if (!wm_vec_reserve(&open, signposts->lone_ends.count))
		return -ENOMEM;
	wm_vec_each(lone, &signposts->lone_ends) {
		open.items[open.count] = signposts->spans.items[lone->span];
		lone->span = open.count++;
	}
	signposts->spans.count = signposts->marks.count = signposts->counters.count = 0;
	return wm_vec_append(&signposts->spans, open.items, open.count) ? 0 : -ENOMEM;
}

static bool takes_emitter(const struct wm_filter *filter, const struct wm_signposts *signposts,
			  uint32_t emitter)
{
	if (emitter == WM_NONE)
		return false;

	const struct wm_emitter_key *key = wm_signposts_emitter(signposts, emitter);

	return wm_filter_takes_thread(filter, key->pid, key->tid, key->comm);
}

/* An outer span comes before one that begins with it. */
static int compare_spans(const void *first, const void *second)
{
	const struct wm_paired_span *a = first, *b = second;

	return WM_COMPARE(a->begin, b->begin) ?: WM_COMPARE(b->end, a->end);
}

static int compare_instants(const void *first, const void *second)
{
	const struct wm_instant *a = first, *b = second;

	return WM_COMPARE(a->time, b->time);
}

static void finish_instants(const struct wm_signposts *signposts, wm_instant_vec *list,
			    const struct wm_filter *filter, uint64_t start, uint64_t end)
{
	wm_vec_keep(instant, list,
		    instant->time >= start && instant->time <= end &&
			    takes_emitter(filter, signposts, instant->emitter));
	wm_vec_sort(list, compare_instants);
}

/* Only now, since a label may come from any thread, and so after both ends. */
static void attach_labels(struct wm_signposts *signposts)
{
	wm_vec_each(span, &signposts->spans) {
		uint32_t emitter = span->began_on != WM_NONE ? span->began_on : span->ended_on;
		struct wm_span_key key = { span->id,
					   wm_signposts_emitter(signposts, emitter)->pid };
		const struct wm_given_label *given = wm_table_get(&signposts->labels, &key);

		if (given && span->id)
			span->label = given->label;
	}
	wm_table_free(&signposts->labels);
}

static void sort_spans(struct wm_signposts *signposts)
{
	const struct wm_paired_span *spans = signposts->spans.items;

	for (size_t i = 1; i < signposts->spans.count; i++)
		if (compare_spans(&spans[i - 1], &spans[i]) > 0) {
			wm_vec_sort(&signposts->spans, compare_spans);
			return;
		}
}

/* Spans come by their beginnings. open has the ends of those around the latest, by emitter. */
static int find_crossings(struct wm_signposts *signposts)
{
	WM_AUTO_VEC WM_VEC(wm_u64_vec) open = {};
	bool fits = wm_vec_extend_to(&open, signposts->emitters.count);

	wm_vec_each(span, &signposts->spans) {
		if (!fits || span->began_on != span->ended_on || span->began_on == WM_NONE)
			continue;

		struct wm_emitter *emitter = &signposts->emitters.items[span->began_on];
		wm_u64_vec *ends = &open.items[span->began_on];

		while (ends->count && *wm_vec_last(ends) <= span->begin)
			ends->count--;
		emitter->spans_cross |= ends->count && *wm_vec_last(ends) < span->end;
		fits = emitter->spans_cross || wm_vec_push(ends, span->end);
	}
	wm_vec_each(ends, &open)
		wm_vec_free(ends);
	return fits ? 0 : -ENOMEM;
}

int wm_signposts_finish(struct wm_signposts *signposts, const struct wm_filter *filter,
			uint64_t start, uint64_t end)
{
	if (signposts->labels.count)
		attach_labels(signposts);
	wm_vec_each(lone, &signposts->lone_ends)
		signposts->halves.items[signposts->halves.count++] =
			(struct wm_half_span){ signposts->spans.items[lone->span], lone->key.id };
	wm_table_free(&signposts->lone_ends);
	sort_spans(signposts);

	int rc = find_crossings(signposts);

	wm_vec_keep(span, &signposts->spans,
		    (span->began_on == WM_NONE || span->begin <= end) &&
			    (span->ended_on == WM_NONE || span->end >= start) &&
			    (takes_emitter(filter, signposts, span->began_on) ||
			     takes_emitter(filter, signposts, span->ended_on)));
	finish_instants(signposts, &signposts->marks, filter, start, end);
	finish_instants(signposts, &signposts->counters, filter, start, end);
	return rc;
}

struct wm_label_choice wm_choose_label(const struct wm_signposts *signposts, const char *text)
{
	struct wm_label_choice choice = { text, true };

	for (size_t i = 0; text && i < signposts->spans.count; i++)
		if (wm_has_label(signposts, &signposts->spans.items[i], choice))
			return choice;
	return (struct wm_label_choice){ text, false };
}

bool wm_has_label(const struct wm_signposts *signposts, const struct wm_paired_span *span,
		  struct wm_label_choice choice)
{
	const char *label = choice.text ? wm_span_label_of(signposts, span) : NULL;

	return label && (choice.is_whole ? strcmp(label, choice.text) == 0
					 : strstr(label, choice.text) != NULL);
}
