#include "formats/perfcore/parser.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdio.h>
#include <yajl/yajl_parse.h>

#include "formats/import.h"

#define FIELD(name) offsetof(struct wm_perfcore_event, name)

/* Some 290 years, so that nanoseconds fit. */
#define LATEST_TIMESTAMP (INT64_MAX / WM_MS)

enum { MAX_DEPTH = 3 + 64 }; /* an event's, and that of a field which we do not know */

/* What a JSON value stands for. Values that are IGNORED may be of any type. */
enum role { IGNORED, ROOT, STRINGS, STRING, EVENTS, EVENT, STACK, ADDRESS, NUMBER, TEXT, ROLES };

static const enum role element_of[ROLES] = {
	[STRINGS] = STRING, [EVENTS] = EVENT, [STACK] = ADDRESS
};

static const struct field {
	const char *key;
	size_t offset;
	enum role role;
} fields[] = {
	{ "stack", FIELD(stack), STACK },
	{ "type", FIELD(type), TEXT },
	{ "pid", FIELD(pid), NUMBER },
	{ "tid", FIELD(tid), NUMBER },
	{ "timestamp", FIELD(timestamp), NUMBER },
	{ "lost_samples", FIELD(lost), NUMBER },
	{ "period", FIELD(period), NUMBER },
	{ "ptr", FIELD(ptr), NUMBER },
	{ "size", FIELD(size), NUMBER },
	{ "arg1", FIELD(arg1), NUMBER },
	{ "arg2", FIELD(arg2), NUMBER },
	{ "name", FIELD(name), TEXT },
	{ "executable", FIELD(name), TEXT },
	{ "parent_pid", FIELD(parent), NUMBER },
	{ "parent_tid", FIELD(parent), NUMBER },
	{ "fs_event_type", FIELD(operation), TEXT },
	{ "durationNs", FIELD(duration), NUMBER },
	{ "comm", FIELD(comm), TEXT },
	{ "event", FIELD(event), TEXT },
	{ "build_id", FIELD(build_id), TEXT },
	{ "offset", FIELD(offset), NUMBER },
};

/* What yajl's callbacks share. A callback returns 0 to stop the parse. */
struct state {
	struct wm_perfcore_parser *parser;
	wm_perfcore_sink *sink;
	void *context;
	enum role open[MAX_DEPTH + 1]; /* the objects and arrays that we are in, from index 1 */
	size_t depth;
	enum role next; /* of the coming value */
	void *field;    /* where a NUMBER or TEXT goes */
	uint64_t string_id;
	struct wm_perfcore_event event;
	bool had_events;
};

static bool is(const unsigned char *text, size_t size, const char *word)
{
	return size && text[0] == (unsigned char)word[0] && size == strlen(word) &&
	       memcmp(text, word, size) == 0;
}

bool wm_looks_perfcore(struct wm_bytes preview)
{
	struct wm_bytes text = wm_without_bom(preview);
	char start[sizeof("{\"strings\"")] = {};

	for (size_t i = 0, kept = 0; i < text.size && kept < sizeof(start) - 1; i++)
		if (!isspace(text.data[i]))
			start[kept++] = (char)text.data[i];
	return wm_starts_with(start, "{\"strings\"") || wm_starts_with(start, "{\"events\"") ||
	       (wm_starts_with(start, "{\"") &&
		memmem(text.data, text.size, "\"lost_samples\"", strlen("\"lost_samples\"")));
}

void wm_perfcore_parser_free(struct wm_perfcore_parser *parser)
{
	wm_strings_free(&parser->texts);
	wm_table_free(&parser->strings);
}

static int fail(struct state *state, const char *problem)
{
	snprintf(state->parser->problem, sizeof(state->parser->problem), "%s", problem);
	return 0;
}

static int fail_type(struct state *state)
{
	enum role next = state->next;

	if (next == ROOT || next == EVENT)
		return fail(state, "expected an object");
	if (next == STRING || next == TEXT)
		return fail(state, "expected a string");
	if (next == ADDRESS || next == NUMBER)
		return fail(state, "expected a whole number");
	return fail(state, "expected an array");
}

static int on_null(void *context)
{
	struct state *state = context;

	return state->next == IGNORED || fail_type(state);
}

static int on_boolean(void *context, int value)
{
	(void)value;
	return on_null(context);
}

/* Any whole number that 64 bits hold; a negative one in two's complement. */
static int take_integer(struct state *state, const char *text, size_t size, uint64_t *integer)
{
	bool negative = text[0] == '-', overflows = false;
	uint64_t value = 0;

	for (size_t i = negative; i < size; i++) {
		if (text[i] < '0' || text[i] > '9')
			return fail(state, "expected a whole number");
		overflows |= __builtin_mul_overflow(value, 10, &value);
		overflows |= __builtin_add_overflow(value, text[i] - '0', &value);
	}
	if (overflows || (negative && value > (uint64_t)INT64_MAX + 1))
		return fail(state, "a number needs more than 64 bits");
	*integer = negative ? -value : value;
	return 1;
}

static int on_number(void *context, const char *text, size_t size)
{
	struct state *state = context;
	uint64_t address;

	if (state->next == NUMBER)
		return take_integer(state, text, size, state->field);
	if (state->next != ADDRESS)
		return on_null(state);
	return take_integer(state, text, size, &address) &&
	       wm_vec_push(&state->event.stack, address);
}

static int on_string(void *context, const unsigned char *bytes, size_t size)
{
	struct state *state = context;
	struct wm_perfcore_parser *parser = state->parser;
	const char *text = (const char *)bytes;

	if (state->next != TEXT && state->next != STRING)
		return on_null(state);

	uint32_t id = wm_strings_id(&parser->texts, text,
				    strnlen(text, WM_MIN(size, (size_t)WM_PERFCORE_LONGEST_NAME)));

	if (id == WM_NONE)
		return 0;
	if (state->next == STRING) {
		struct wm_perfcore_string *string =
			wm_table_put(&parser->strings, &state->string_id);

		if (!string)
			return 0;
		state->field = &string->text;
		state->string_id++;
	}
	*(const char **)state->field = parser->texts.all.items[id];
	return 1;
}

static enum role find_field(struct state *state, const unsigned char *key, size_t size)
{
	for (const struct field *field = fields; field < fields + WM_COUNT(fields); field++) {
		if (!is(key, size, field->key))
			continue;
		state->field = (char *)&state->event + field->offset;
		state->event.has_period |= field->offset == FIELD(period);
		state->event.has_offset |= field->offset == FIELD(offset);
		return field->role;
	}
	return IGNORED;
}

static int on_key(void *context, const unsigned char *key, size_t size)
{
	struct state *state = context;
	enum role object = state->open[state->depth];

	if (object == EVENT)
		state->next = find_field(state, key, size);
	else if (object == ROOT && is(key, size, "events"))
		state->next = EVENTS;
	else if (object == ROOT)
		state->next = is(key, size, "strings") ? STRINGS : IGNORED;
	else if (object == STRINGS &&
		 !(size && take_integer(state, (const char *)key, size, &state->string_id)))
		return fail(state, "the id of a string is not a number");
	return 1;
}

static int enter(struct state *state, bool allowed)
{
	enum role role = state->next;

	/* The strings are an array; or in the earliest files, an object whose keys are numbers. */
	if (!allowed && role != STRINGS && role != IGNORED)
		return fail_type(state);
	if (state->depth == MAX_DEPTH)
		return fail(state, "it is nested too deeply");
	if (role == EVENT)
		state->event = (struct wm_perfcore_event){ .stack = state->event.stack };
	if (role == EVENT || role == STACK)
		state->event.stack.count = 0;
	if (role == STRINGS)
		state->string_id = 0;
	state->had_events |= role == EVENTS;
	state->open[++state->depth] = role;
	state->next = element_of[role];
	return 1;
}

static int on_object(void *context)
{
	struct state *state = context;

	return enter(state, state->next == ROOT || state->next == EVENT);
}

static int on_array(void *context)
{
	struct state *state = context;

	return enter(state, state->next == EVENTS || state->next == STACK);
}

static bool is_id(uint64_t value)
{
	return value == (uint64_t)(int32_t)value;
}

static int finish_event(struct state *state)
{
	const struct wm_perfcore_event *event = &state->event;

	if (!event->type)
		return fail(state, "an event has no type");
	if (!is_id(event->pid) || !is_id(event->tid) || !is_id(event->parent))
		return fail(state, "a pid or tid is out of range");
	if (event->timestamp > LATEST_TIMESTAMP)
		return fail(state, "a timestamp is out of range");
	return state->sink(state->context, event);
}

static int on_end(void *context)
{
	struct state *state = context;
	enum role ended = state->open[state->depth--];

	state->next = element_of[state->open[state->depth]];
	if (ended == ROOT && !state->had_events)
		return fail(state, "it has no events");
	return ended != EVENT || finish_event(state);
}

/*
 * yajl uses what it allocates unchecked, so a failure jumps out of it. Its few blocks come from an
 * arena, each after its size, and go all at once.
 */
struct yajl_memory {
	struct wm_arena arena;
	jmp_buf exhausted;
};

static void *reallocate(void *context, void *old, size_t size)
{
	struct yajl_memory *memory = context;
	size_t *block = wm_arena_alloc(&memory->arena, sizeof(*block) + size);

	if (!block)
		longjmp(memory->exhausted, 1);
	*block = size;
	return old ? memcpy(block + 1, old, WM_MIN(size, ((size_t *)old)[-1])) : block + 1;
}

static void *allocate(void *context, size_t size)
{
	return reallocate(context, NULL, size);
}

static void keep(void *context, void *block)
{
	(void)context, (void)block;
}

/* yajl's words, as in "parse error: trailing garbage\n". */
static void fail_syntax(struct state *state, yajl_handle json)
{
	char *message = (char *)yajl_get_error(json, 0, NULL, 0);

	message[strcspn(message, "\n")] = 0;
	if (wm_ends_with(message, "."))
		message[strlen(message) - 1] = 0;
	fail(state, message);
}

static int parse(struct state *state, struct wm_bytes file, struct yajl_memory *memory)
{
	/* Numbers come as text, because a kernel address fits neither a double nor an int64_t. */
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_end,
	};
	yajl_alloc_funcs allocator = { allocate, reallocate, keep, memory };
	struct wm_bytes text = wm_without_bom(file);
	yajl_handle json = yajl_alloc(&callbacks, &allocator, state);

	yajl_config(json, yajl_dont_validate_strings, 1); /* a path need not be UTF-8 */

	yajl_status status = yajl_parse(json, text.data, text.size);

	state->parser->problem_at = file.size - text.size + yajl_get_bytes_consumed(json);
	if (status == yajl_status_error)
		fail_syntax(state, json);
	else if (status == yajl_status_ok && yajl_complete_parse(json) != yajl_status_ok)
		fail(state, state->depth ? "it ends too soon" : "something follows its end");
	return status == yajl_status_ok || state->parser->problem[0] ? 0 : -ENOMEM;
}

static int parse_guarded(struct state *state, struct wm_bytes file, struct yajl_memory *memory)
{
	if (setjmp(memory->exhausted))
		return -ENOMEM;
	return parse(state, file, memory);
}

int wm_perfcore_parse(struct wm_perfcore_parser *parser, struct wm_bytes file,
		      wm_perfcore_sink *sink, void *context)
{
	struct state state = { parser, sink, context, .next = ROOT };
	struct yajl_memory memory = {};
	int rc = parse_guarded(&state, file, &memory);

	wm_arena_free(&memory.arena);
	wm_vec_free(&state.event.stack);
	return rc;
}
