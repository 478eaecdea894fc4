#include "formats/script/samples.h"

#include <errno.h>

#include "formats/script/heading.h"

enum { MAX_COMM = 255 };

struct parser {
	struct wm_script_samples *samples;
	struct wm_header *header;
	size_t line;
	enum {
		BETWEEN,  /* samples */
		UNSURE,   /* whether the last line was a heading; it is if a stack follows */
		IN_STACK, /* of the last sample */
		IN_LINE,  /* the last sample had its frame on its own line */
		IN_OTHER, /* a record that is no sample, or its stack */
	} state;
	bool has_times; /* so far; then a line without one begins nothing */
	struct wm_script_heading unsure;
	size_t unsure_line;
	bool interrupts; /* the unsure line came in the middle of a stack */
};

void wm_script_samples_free(struct wm_script_samples *samples)
{
	wm_vec_free(&samples->all);
	wm_vec_free(&samples->calls);
	wm_vec_free(&samples->frames);
	wm_vec_free(&samples->sources);
	wm_table_free(&samples->events);
	wm_strings_free(&samples->event_names);
	wm_strings_free(&samples->frame_texts);
	wm_strings_free(&samples->source_texts);
}

void wm_script_samples_skip(struct wm_script_samples *samples, size_t line)
{
	samples->first_skipped = samples->skipped++ ? WM_MIN(samples->first_skipped, line) : line;
}

static uint32_t text_id(struct wm_strings *strings, struct wm_bytes text)
{
	return wm_strings_id(strings, text.size ? (const char *)text.data : "", text.size);
}

static void leave_state(struct parser *parser)
{
	if (parser->state == UNSURE)
		wm_script_samples_skip(parser->samples, parser->unsure_line);
	parser->state = BETWEEN;
}

static int add_sample(struct parser *parser, const struct wm_script_heading *heading,
		      enum wm_script_kind kind, size_t line)
{
	struct wm_script_samples *samples = parser->samples;
	struct wm_script_event_key key = { text_id(&samples->event_names, heading->event),
					   heading->has_period, heading->cpu >= 0 };
	struct wm_script_event *event =
		key.name == WM_NONE ? NULL : wm_table_put(&samples->events, &key);

	if (!event)
		return -ENOMEM;

	struct wm_script_sample sample = {
		.time = heading->time,
		.period = heading->has_period ? heading->period : 1,
		.line = line,
		.first_call = samples->calls.count,
		.event = wm_table_id(&samples->events, event),
		.pid = heading->pid,
		.tid = heading->tid,
		.cpu = heading->cpu,
		.comm = heading->comm_and_ids.data,
		.comm_size = (uint16_t)WM_MIN(heading->comm.size, (size_t)MAX_COMM),
		.comm_and_ids_size = (uint16_t)WM_MIN(heading->comm_and_ids.size, (size_t)MAX_COMM),
		.kind = kind,
		.has_ids = heading->has_ids,
	};

	samples->counts[kind]++;
	parser->state = IN_STACK;
	return wm_vec_push(&samples->all, sample) ? 0 : -ENOMEM;
}

/* WM_NONE when memory runs out. */
static uint32_t frame_of(struct wm_script_samples *samples, struct wm_bytes text)
{
	uint32_t id = text_id(&samples->frame_texts, text);

	if (id != samples->frames.count)
		return id;

	struct wm_script_frame frame = { wm_printed_frame_parse(text) };

	frame.is_heading = wm_script_heading_parse(text).has_time;
	frame.in_kernel = wm_object_is_kernel(frame.printed.object);
	return wm_vec_push(&samples->frames, frame) ? id : WM_NONE;
}

static int add_call(struct wm_script_samples *samples, uint32_t frame)
{
	if (frame == WM_NONE ||
	    !wm_vec_push(&samples->calls, (struct wm_script_call){ frame, WM_NONE }))
		return -ENOMEM;
	wm_vec_last(&samples->all)->depth++;
	return 0;
}

/* Where samples have times, a line without one is a message that was printed amid a stack. */
static int begin_stack(struct parser *parser)
{
	if (parser->state != UNSURE)
		return add_sample(parser, &(struct wm_script_heading){ .cpu = -1 },
				  WM_SCRIPT_BARE_STACK, parser->line);
	if (!parser->interrupts || !parser->has_times)
		return add_sample(parser, &parser->unsure, WM_SCRIPT_UNTIMED, parser->unsure_line);
	leave_state(parser);
	parser->state = IN_STACK;
	return 0;
}

static int take_frame(struct parser *parser, uint32_t frame)
{
	struct wm_script_samples *samples = parser->samples;

	if (frame == WM_NONE)
		return -ENOMEM;
	if (parser->state == IN_OTHER)
		return 0;
	if (parser->state != IN_STACK && !samples->frames.items[frame].printed.has_address) {
		leave_state(parser);
		wm_script_samples_skip(samples, parser->line);
		return 0;
	}
	/* A sample with a stack has no frame on its own line, so that was its data address. */
	if (parser->state == IN_LINE) {
		samples->calls.count--;
		wm_vec_last(&samples->all)->depth--;
		parser->state = IN_STACK;
	}
	samples->known_lines++;
	return (parser->state == IN_STACK ? 0 : begin_stack(parser)) ?: add_call(samples, frame);
}

/* "main.c:12", or for code without lines "??:0" and "libc.so.6[2724a]". */
static bool parse_source(struct wm_bytes line, struct wm_script_source *source)
{
	struct wm_bytes text = wm_text_trimmed(line), file, digits;
	uint64_t number;

	*source = (struct wm_script_source){ .inlined = wm_text_drop_end(&text, " (inlined)") };
	text.size = wm_text_find(text, " (discriminator ");
	if (wm_text_ends(text, ":?") || (wm_text_ends(text, "]") && !wm_text_has(text, " ")))
		return true;
	if (!wm_text_split_last(text, ':', &file, &digits) || !wm_text_number(digits, 10, &number))
		return false;
	if (number && !wm_text_is(file, "??")) {
		source->file = file;
		source->line = (uint32_t)number;
	}
	return true;
}

static int take_source(struct parser *parser, struct wm_bytes line, struct wm_script_source source)
{
	struct wm_script_samples *samples = parser->samples;

	if (parser->state == IN_OTHER || !wm_vec_last(&samples->all)->depth)
		return 0;

	uint32_t id = text_id(&samples->source_texts, line);

	if (id == WM_NONE ||
	    (id == samples->sources.count && !wm_vec_push(&samples->sources, source)))
		return -ENOMEM;
	wm_vec_last(&samples->calls)->source = id;
	return 0;
}

static int take_heading(struct parser *parser, const struct wm_script_heading *heading)
{
	struct wm_script_samples *samples = parser->samples;
	bool was_in_stack =
		parser->state == IN_STACK || (parser->state == UNSURE && parser->interrupts);

	leave_state(parser);
	if (!heading->has_time && !heading->frame.size && !heading->is_other_record) {
		parser->state = UNSURE;
		parser->unsure = *heading;
		parser->unsure_line = parser->line;
		parser->interrupts = was_in_stack;
		return 0;
	}
	samples->known_lines++;
	parser->has_times |= heading->has_time;
	if (heading->is_other_record) {
		parser->state = IN_OTHER;
		return 0;
	}

	int rc = add_sample(parser, heading,
			    heading->has_time ? WM_SCRIPT_TIMED : WM_SCRIPT_UNTIMED, parser->line);

	if (rc < 0 || !heading->frame.size)
		return rc;
	parser->state = IN_LINE;
	return add_call(samples, frame_of(samples, heading->frame));
}

/* As in "# hostname : web1". */
static int take_comment(struct wm_header *header, struct wm_bytes line)
{
	static const struct {
		const char *name;
		size_t field;
	} facts[] = {
		{ "# hostname", offsetof(struct wm_header, hostname) },
		{ "# os release", offsetof(struct wm_header, kernel_release) },
		{ "# perf version", offsetof(struct wm_header, tool_version) },
		{ "# arch", offsetof(struct wm_header, arch) },
		{ "# cpudesc", offsetof(struct wm_header, cpu_name) },
	};
	struct wm_bytes name = wm_text_take_until(&line, " : ");
	const char **field = NULL;

	for (size_t i = 0; i < WM_COUNT(facts); i++)
		if (wm_text_is(name, facts[i].name))
			field = (const char **)((char *)header + facts[i].field);
	if (wm_text_is(name, "# cmdline") && wm_vec_extend_to(&header->command_line, 1))
		field = header->command_line.items;
	if (field)
		*field = wm_arena_copy(&header->arena, line.data, line.size);
	return field && !*field ? -ENOMEM : 0;
}

/* A frame whose tab has become spaces, as in a mail. A thread may be called cc1, too. */
static bool is_frame_without_tab(const struct parser *parser, struct wm_bytes line,
				 const struct wm_script_heading *heading)
{
	bool awaits_frames = parser->state != BETWEEN && parser->state != IN_LINE;

	return awaits_frames && !(heading->event.size && heading->frame.size) &&
	       wm_printed_frame_parse(line).has_address;
}

static int take_line(struct parser *parser, struct wm_bytes line)
{
	struct wm_script_samples *samples = parser->samples;
	size_t indent = wm_text_indent(line);
	bool is_comment = line.data[indent] == '#';
	struct wm_script_source source;

	if (memchr(line.data, '\t', indent) && !(is_comment && parser->state == BETWEEN)) {
		uint32_t frame = frame_of(samples, line);

		if (frame == WM_NONE || !samples->frames.items[frame].is_heading)
			return take_frame(parser, frame);
	}

	struct wm_script_heading heading = wm_script_heading_parse(line);

	if (heading.has_time)
		return take_heading(parser, &heading);
	if (is_comment)
		return parser->header ? take_comment(parser->header, wm_text_from(line, indent))
				      : 0;
	if (is_frame_without_tab(parser, line, &heading))
		return take_frame(parser, frame_of(samples, line));
	if (indent && parser->state >= IN_STACK && !heading.frame.size &&
	    parse_source(line, &source))
		return take_source(parser, line, source);
	/* Registers and branches follow a stack on a line of their own, and bytes other records. */
	if (parser->has_times &&
	    (parser->state == IN_OTHER ? indent > 0 : indent == 1 && parser->state == IN_STACK))
		return 0;
	return take_heading(parser, &heading);
}

int wm_script_samples_parse(struct wm_script_samples *samples, struct wm_bytes text,
			    struct wm_header *header)
{
	struct parser parser = { samples, header };
	struct wm_text_lines lines = { text };
	int rc = 0;

	for (struct wm_bytes line; rc == 0 && wm_text_next_line(&lines, &line);) {
		parser.line = lines.number;
		if (wm_text_has_nul(line))
			wm_script_samples_skip(samples, parser.line);
		else if (line.size)
			rc = take_line(&parser, line);
		/* Times show where samples begin, so such a text may even be double-spaced. */
		else if (parser.state == UNSURE || !parser.has_times)
			leave_state(&parser);
	}
	leave_state(&parser);
	return rc;
}
