#include "analysis/script/script.h"

#include "analysis/activity_output.h"
#include "analysis/info/info.h"
#include "analysis/script/branches.h"
#include "analysis/script/frames.h"
#include "analysis/script/heading.h"
#include "analysis/script/notes.h"
#include "analysis/script/record_text.h"
#include "analysis/script/sample_text.h"
#include "analysis/script/tracepoints.h"
#include "base/text/escape.h"
#include "base/text/units.h"

#define PLACE_FIELDS (WM_FIELD(IP) | WM_FIELD(SYM) | WM_FIELD(DSO) | WM_FIELD(SRCLINE))
#define MEMORY_FIELDS (WM_FIELD(IP) - WM_FIELD(ADDR))
#define LAST_FIELDS (WM_FIELD(COUNT) - WM_FIELD(IREGS))
#define LIVE_DELAY (200 * WM_MS)

enum { PERIOD_WIDTH = 10, MAX_EVENT_WIDTH = 40 };

/* How one event's samples are written. */
struct style {
	uint64_t fields;
	bool has_stack;
	const char *name; /* that the label was made from */
	const char *label;
	size_t label_size;
	size_t label_width;
};

struct script {
	struct wm_profile *profile;
	const struct wm_script_options *options;
	struct wm_out *destination;
	struct wm_out *out; /* the destination; from the first tracepoint on, the batch's text */
	struct wm_trace_batch batch;
	struct wm_recent_number period;
	bool is_choosy;      /* about CPUs or functions */
	uint64_t next_flush; /* while reading a pipe, which someone may be watching; else 0 */

	WM_VEC(struct style) styles;
	size_t event_width;
	struct wm_arena labels;
	struct wm_headings headings;
	struct wm_frame_texts stack_lines;
	struct wm_frame_texts line_ends;
};

static void script_free(struct script *script)
{
	wm_trace_batch_free(&script->batch);
	wm_vec_free(&script->styles);
	wm_arena_free(&script->labels);
	wm_frame_texts_free(&script->stack_lines);
	wm_frame_texts_free(&script->line_ends);
}

/* The chosen fields of an event with the usual ones, which also serve for signposts. */
static uint64_t common_fields(const struct wm_script_options *options)
{
	return wm_fields_of(options->fields, &(struct wm_attr){ .sample_type = WM_SAMPLE_TIME });
}

void wm_script_prepare(const struct wm_script_options *options, struct wm_profile_options *asked)
{
	const struct wm_shown_records *show = &options->show;

	asked->as_recorded = true;
	asked->all_records =
		show->all || show->tasks || show->mappings || show->switches || show->losses;
	asked->payloads = show->all || show->switches;
	asked->names.lines = common_fields(options) & WM_FIELD(SRCLINE);
	if (!asked->filter.events.count && !asked->filter.dsos.count && !options->cpus.count &&
	    !options->functions.count)
		asked->signposts = WM_SIGNPOSTS_STREAM;
}

static bool make_style(struct script *script, uint32_t index)
{
	const struct wm_event *event = &wm_profile_header(script->profile)->events.items[index];
	const struct wm_attr *attr = &event->attr;
	uint64_t fields = wm_fields_of(script->options->fields, attr);
	WM_AUTO_OUT struct wm_out label = WM_OUT_MEMORY;

	wm_out_plain(&label, event->name);
	wm_out_text(&label, ": ");
	script->styles.items[index] = (struct style){
		.fields = fields,
		.has_stack =
			(attr->sample_type & WM_SAMPLE_CALLCHAIN || wm_has_stack_copies(attr)) &&
			fields & PLACE_FIELDS && !script->options->hide_stacks,
		.name = event->name,
		.label = wm_arena_printf(&script->labels, "%s", wm_out_string(&label)),
		.label_size = label.size,
		.label_width = wm_plain_width(event->name),
	};
	return script->styles.items[index].label && !label.error;
}

/* A pipe may add and rename events at any time. NULL when memory runs out. */
WM_INLINE const struct style *style_of(struct script *script, uint32_t index)
{
	const struct wm_header *header = wm_profile_header(script->profile);

	while (wm_unlikely(script->styles.count < header->events.count)) {
		const struct wm_event *event = &header->events.items[script->styles.count];
		size_t width = wm_event_is_auxiliary(event) ? 0 : wm_plain_width(event->name);

		if (width <= MAX_EVENT_WIDTH)
			script->event_width = WM_MAX(script->event_width, width);
		if (!wm_vec_push(&script->styles, (struct style){}))
			return NULL;
	}
	wm_invariant(script->styles.items);
	if (wm_unlikely(script->styles.items[index].name != header->events.items[index].name) &&
	    !make_style(script, index))
		return NULL;
	return &script->styles.items[index];
}

static void write_heading(struct script *script, const struct wm_item *item, uint64_t fields,
			  bool above_stack)
{
	const struct wm_sample *sample = &item->entry.record.sample;
	struct wm_heading heading = {
		.comm = item->thread ? item->thread->name : ":-1",
		.fields = fields,
		.pid = sample->pid,
		.tid = sample->tid,
		.cpu = sample->cpu,
		.misc = fields & WM_FIELD(MISC) ? wm_misc_letters(item->entry.record.header) : 0,
		.above_stack = above_stack,
	};

	wm_write_heading(&script->headings, &heading, sample->time, script->out);
}

static void write_label(const struct script *script, const struct style *style)
{
	if (style->label_width < script->event_width)
		wm_out_repeat(script->out, ' ', script->event_width - style->label_width);
	wm_out_bytes(script->out, style->label, style->label_size);
}

static int write_stack(struct script *script, uint32_t stack)
{
	wm_out_char(script->out, '\n');
	return wm_frame_texts_write_stack(&script->stack_lines, stack,
					  script->options->max_stack ?: UINT64_MAX, script->out);
}

static int write_ip(struct script *script, const struct wm_item *item, uint64_t fields)
{
	if (fields & WM_FIELD(IP)) {
		wm_out_char(script->out, ' ');
		wm_out_hex(script->out, item->entry.record.sample.ip, 16, ' ');
	}
	if (!(fields & PLACE_FIELDS))
		return 0;
	return wm_frame_texts_write(
		&script->line_ends,
		wm_stack_top(wm_profile_stacks(script->profile), item->stack).location,
		script->out);
}

static int write_ending(struct script *script, const struct wm_item *item,
			const struct style *style)
{
	const struct wm_header *header = wm_profile_header(script->profile);
	const struct wm_attr *attr = &header->events.items[item->entry.event].attr;
	const struct wm_sample *sample = &item->entry.record.sample;
	struct wm_view view = wm_locations_view(wm_profile_locations(script->profile),
						item->thread->process, sample->time);

	wm_write_register_fields(sample, attr, header->arch, style->fields, script->out);

	int rc = wm_write_branches(&sample->branches, style->fields, script->profile, &view,
				   script->out);

	wm_write_last_fields(sample, attr, style->fields, script->out);
	/* Other tools know the end of a stack by an empty line. */
	if (style->has_stack)
		wm_out_char(script->out, '\n');
	return rc;
}

static int write_sample(struct script *script, const struct wm_item *item)
{
	const struct wm_header *header = wm_profile_header(script->profile);
	const struct wm_attr *attr = &header->events.items[item->entry.event].attr;
	const struct wm_sample *sample = &item->entry.record.sample;
	/* A group's members share their leader's sample, and differ only in name and period. */
	const struct style *member = style_of(script, item->event);
	const struct style *style = member ? style_of(script, item->entry.event) : NULL;

	if (!style)
		return -ENOMEM;
	write_heading(script, item, style->fields, style->has_stack);
	if (style->fields & WM_FIELD(PERIOD) ||
	    (member != style && member->fields & WM_FIELD(PERIOD))) {
		wm_write_recent_number(&script->period, item->weight, PERIOD_WIDTH, script->out);
		wm_out_char(script->out, ' ');
	}
	if (style->fields & WM_FIELD(EVENT))
		write_label(script, member);
	if (attr->type == WM_TYPE_TRACEPOINT && style->fields & WM_FIELD(TRACE) &&
	    sample->raw.size) {
		script->out = &script->batch.text;
		if (wm_trace_batch_add(&script->batch, attr, sample->raw) < 0)
			return -ENOMEM;
	}
	if (item->op && style->fields & WM_FIELD(TRACE))
		wm_write_op(item->op, script->out);
	if (style->fields & MEMORY_FIELDS)
		wm_write_memory_fields(sample, attr, style->fields, script->out);

	int rc = style->has_stack ? write_stack(script, item->stack)
				  : write_ip(script, item, style->fields);

	if (rc == 0 && style->fields & LAST_FIELDS)
		rc = write_ending(script, item, style);
	wm_out_char(script->out, '\n');
	return rc;
}

static bool shows_stack(const struct script *script, uint32_t stack)
{
	return stack != WM_EMPTY_STACK && !script->options->hide_stacks &&
	       script->stack_lines.fields & PLACE_FIELDS;
}

static int end_note(struct script *script, uint32_t stack)
{
	int rc = shows_stack(script, stack) ? write_stack(script, stack) : 0;

	wm_out_char(script->out, '\n');
	return rc;
}

static int write_signposts_until(struct script *script, uint64_t time)
{
	const struct wm_signposts *signposts = wm_profile_signposts(script->profile);
	struct wm_emitted_signpost emitted;
	int rc = 0;

	while (rc == 0 && signposts->upcoming.count &&
	       wm_profile_next_signpost(script->profile, time, &emitted)) {
		const struct wm_emitter_key *emitter =
			wm_signposts_emitter(signposts, emitted.emitter);
		struct wm_heading heading = {
			.comm = emitter->comm,
			.fields = script->stack_lines.fields,
			.pid = emitter->pid,
			.tid = emitter->tid,
			.cpu = -1,
			.above_stack = shows_stack(script, emitted.stack),
		};

		wm_write_heading(&script->headings, &heading, emitted.signpost.time, script->out);
		wm_write_signpost(signposts, &emitted.signpost, script->out);
		rc = end_note(script, emitted.stack);
	}
	return rc;
}

static int write_heap_batch(struct script *script, const struct wm_item *item,
			    struct wm_cursor body)
{
	struct wm_heap_item each = {};
	int rc = 0;

	while (rc == 0 && wm_heap_decode(&body, &each) > 0) {
		if (each.kind == WM_HEAP_STACK ||
		    !wm_profile_takes_at(script->profile, item, each.time))
			continue;

		uint32_t stack = each.kind == WM_HEAP_ALLOCATED
					 ? wm_heap_stack_of(wm_profile_heap(script->profile), &each,
							    item->stack)
					 : WM_EMPTY_STACK;

		write_heading(script, item, script->stack_lines.fields, shows_stack(script, stack));
		wm_write_heap_item(&each, script->out);
		rc = end_note(script, stack);
	}
	return rc;
}

static int write_labels(struct script *script, const struct wm_item *item, struct wm_cursor body)
{
	struct wm_batch batch = {};
	struct wm_stored_label label;
	int rc = 0;

	while (rc == 0 && wm_label_decode(&body, &batch, &label) > 0) {
		write_heading(script, item, script->stack_lines.fields, false);
		wm_write_label(&label, script->out);
		rc = end_note(script, WM_EMPTY_STACK);
	}
	return rc;
}

static int write_carried(struct script *script, const struct wm_item *item)
{
	struct wm_payload payload = wm_payload_of(item->entry.record.sample.raw);
	struct wm_wait_note note;

	if (wm_is_readable_heap(payload) && script->options->show.all)
		return write_heap_batch(script, item, payload.body);
	if (payload.kind == WM_PAYLOAD_LABELS && payload.version == WM_SIGNPOSTS_VERSION &&
	    script->options->show.all)
		return write_labels(script, item, payload.body);
	if (!wm_wait_note_decode(payload, &note))
		return 0;
	write_heading(script, item, script->stack_lines.fields, shows_stack(script, item->stack));
	wm_write_wait_note(note, script->out);
	return end_note(script, item->stack);
}

static bool shows_record(const struct wm_shown_records *show, uint32_t type)
{
	switch (type) {
	case WM_RECORD_COMM:
	case WM_RECORD_FORK:
	case WM_RECORD_EXIT:
		return show->all || show->tasks;
	case WM_RECORD_MMAP:
	case WM_RECORD_MMAP2:
		return show->all || show->mappings;
	case WM_RECORD_SWITCH:
	case WM_RECORD_SWITCH_CPU_WIDE:
		return show->all || show->switches;
	case WM_RECORD_LOST:
	case WM_RECORD_LOST_SAMPLES:
		return show->all || show->losses;
	default:
		return show->all;
	}
}

static int write_record(struct script *script, const struct wm_item *item)
{
	uint32_t type = item->entry.record.header.type;

	if (type == WM_RECORD_SAMPLE)
		return write_carried(script, item);
	if (!shows_record(&script->options->show, type))
		return 0;
	if (wm_is_kernel_record(type)) {
		const struct style *style = style_of(script, item->entry.event);

		if (!style)
			return -ENOMEM;
		write_heading(script, item, style->fields, false);
	}
	wm_write_record(wm_profile_header(script->profile), &item->entry, script->out);
	wm_out_char(script->out, '\n');
	return 0;
}

static int flush(struct script *script)
{
	int rc = script->out == script->destination
			 ? 0
			 : wm_trace_batch_drain(&script->batch, script->destination);

	wm_out_flush(script->destination);
	if (script->next_flush)
		script->next_flush = wm_now() + LIVE_DELAY;
	return rc;
}

/* 1 if the options' CPUs and functions let it through. */
static int is_chosen(const struct script *script, const struct wm_item *item)
{
	const struct wm_script_options *options = script->options;
	const struct wm_attr *attr =
		&wm_profile_header(script->profile)->events.items[item->entry.event].attr;

	if (options->cpus.count && !(attr->sample_type & WM_SAMPLE_CPU))
		wm_warn(wm_profile_warnings(script->profile),
			"--cpu leaves out samples that do not note their CPU");
	if (options->cpus.count &&
	    !(attr->sample_type & WM_SAMPLE_CPU &&
	      wm_vec_has(&options->cpus, (uint32_t)item->entry.record.sample.cpu)))
		return 0;
	if (!options->functions.count)
		return 1;

	uint32_t leaf = wm_stack_top(wm_profile_stacks(script->profile), item->stack).location;
	const struct wm_frames *frames = wm_names_of(wm_profile_names(script->profile), leaf);

	if (!frames)
		return -ENOMEM;
	for (uint32_t i = 0; i < frames->count; i++)
		wm_vec_each(function, &options->functions)
			if (strcmp(*function, frames->items[i].function) == 0)
				return 1;
	return 0;
}

static int write_item(struct script *script, const struct wm_item *item)
{
	if (item->is_sample)
		wm_frame_texts_expect(&script->stack_lines,
				      wm_profile_guess_stack(script->profile));

	int rc = wm_unlikely(script->is_choosy) && item->is_sample ? is_chosen(script, item) : 1;

	if (rc <= 0)
		return rc;
	rc = write_signposts_until(script, item->entry.record.sample.time);
	if (rc == 0)
		rc = item->is_sample ? write_sample(script, item) : write_record(script, item);
	if (rc == 0 && wm_unlikely(wm_trace_batch_is_full(&script->batch) ||
				   (script->next_flush && wm_now() >= script->next_flush)))
		rc = flush(script);
	return rc;
}

int wm_script_write(struct wm_profile *profile, const struct wm_script_options *options,
		    struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(script_free)
	struct script script = {
		.profile = profile,
		.options = options,
		.destination = out,
		.out = out,
		.batch = { profile, WM_OUT_MEMORY },
		.is_choosy = options->cpus.count || options->functions.count,
		.next_flush = wm_reader_totals(wm_profile_reader(profile))->size ? 0 : wm_now(),
		.headings = { &wm_profile_header(profile)->clock, options->nanoseconds,
			      options->since_first, options->since_previous },
		.stack_lines = { profile, common_fields(options) },
		.line_ends = { profile, common_fields(options), .on_one_line = true },
	};
	const struct wm_item *item;
	int rc = wm_profile_next(profile, &item, err);

	/* Only now is a pipe's header known. */
	if (rc >= 0 && options->header)
		wm_info_write_comments(wm_profile_header(profile), out);
	while (rc > 0 && (rc = write_item(&script, item)) == 0 && !out->error)
		rc = wm_profile_next(profile, &item, err);
	if (rc == 0 && !out->error)
		rc = write_signposts_until(&script, UINT64_MAX);

	int flushed = flush(&script);

	if (common_fields(options) & WM_FIELD(TOD) && !wm_profile_header(profile)->clock.wall_time)
		wm_warn(wm_profile_warnings(profile),
			"%s: it has no time of day; perf records that only with -k",
			wm_reader_name(wm_profile_reader(profile)));
	return rc < 0 ? rc : flushed;
}
