#include "formats/perfcore_parser.h"

#include "base/units.h"
#include "formats/import.h"

#define FIELD(name) offsetof(struct wm_perfcore_event, name)

/* Some 290 years, so that nanoseconds fit. */
#define LATEST_TIMESTAMP (INT64_MAX / WM_MS)

bool wm_looks_perfcore(struct wm_bytes preview)
{
	WM_CLEANUP(wm_json_reader_free)
	struct wm_json_reader json = wm_json_reader_over(wm_without_bom(preview));
	const char *key;

	wm_json_enter(&json, '{');
	key = wm_json_next_key(&json);
	if (key && (strcmp(key, "strings") == 0 || strcmp(key, "events") == 0))
		return true;
	return key &&
	       memmem(preview.data, preview.size, "\"lost_samples\"", strlen("\"lost_samples\""));
}

struct wm_perfcore_parser wm_perfcore_parser_over(struct wm_bytes text)
{
	struct wm_perfcore_parser parser = { wm_json_reader_over(wm_without_bom(text)) };

	parser.json.size = text.size;
	wm_json_enter(&parser.json, '{');
	return parser;
}

void wm_perfcore_parser_free(struct wm_perfcore_parser *parser)
{
	wm_json_reader_free(&parser->json);
	wm_vec_free(&parser->event.stack);
	wm_strings_free(&parser->texts);
	wm_table_free(&parser->strings);
}

static const char *take_text(struct wm_perfcore_parser *parser)
{
	const char *text = wm_json_text(&parser->json);
	uint32_t id = wm_strings_id(&parser->texts, text, strnlen(text, WM_PERFCORE_LONGEST_NAME));

	if (id != WM_NONE)
		return parser->texts.all.items[id];
	wm_json_exhausted(&parser->json);
	return "";
}

static void take_string(struct wm_perfcore_parser *parser, uint64_t id)
{
	const char *text = take_text(parser);
	struct wm_perfcore_string *string = wm_table_put(&parser->strings, &id);

	if (string)
		string->text = text;
	else
		wm_json_exhausted(&parser->json);
}

/* An array; or in the earliest files, an object whose keys are numbers. */
static void take_strings(struct wm_perfcore_parser *parser)
{
	struct wm_json_reader *json = &parser->json;
	uint64_t id = 0;

	if (wm_json_peek(json) != '{') {
		for (wm_json_enter(json, '['); wm_json_next_element(json);)
			take_string(parser, id++);
		return;
	}
	wm_json_enter(json, '{');
	for (const char *key; (key = wm_json_next_key(json));) {
		if (!wm_parse_count(key, &id))
			wm_json_fail(json, "the id of a string is not a number");
		take_string(parser, id);
	}
}

static void take_stack(struct wm_perfcore_parser *parser)
{
	struct wm_json_reader *json = &parser->json;

	parser->event.stack.count = 0;
	for (wm_json_enter(json, '['); wm_json_next_element(json);)
		if (!wm_vec_push(&parser->event.stack, wm_json_integer(json)))
			wm_json_exhausted(json);
}

static void take_field(struct wm_perfcore_parser *parser, const char *key)
{
	static const struct field {
		const char *key;
		size_t offset;
		bool is_text;
	} fields[] = {
		{ "type", FIELD(type), true },
		{ "pid", FIELD(pid) },
		{ "tid", FIELD(tid) },
		{ "timestamp", FIELD(timestamp) },
		{ "lost_samples", FIELD(lost) },
		{ "period", FIELD(period) },
		{ "ptr", FIELD(ptr) },
		{ "size", FIELD(size) },
		{ "arg1", FIELD(arg1) },
		{ "arg2", FIELD(arg2) },
		{ "name", FIELD(name), true },
		{ "executable", FIELD(name), true },
		{ "parent_pid", FIELD(parent) },
		{ "parent_tid", FIELD(parent) },
		{ "fs_event_type", FIELD(operation), true },
		{ "durationNs", FIELD(duration) },
		{ "comm", FIELD(comm), true },
		{ "event", FIELD(event), true },
		{ "build_id", FIELD(build_id), true },
		{ "offset", FIELD(offset) },
	};

	for (const struct field *field = fields; field < fields + WM_COUNT(fields); field++) {
		void *place = (char *)&parser->event + field->offset;

		if (key[0] != field->key[0] || strcmp(key, field->key) != 0)
			continue;
		if (field->is_text)
			*(const char **)place = take_text(parser);
		else
			*(uint64_t *)place = wm_json_integer(&parser->json);
		parser->event.has_period |= field->offset == FIELD(period);
		parser->event.has_offset |= field->offset == FIELD(offset);
		return;
	}
	wm_json_skip(&parser->json);
}

static bool is_id(uint64_t value)
{
	return value == (uint64_t)(int32_t)value;
}

static const struct wm_perfcore_event *take_event(struct wm_perfcore_parser *parser)
{
	struct wm_perfcore_event *event = &parser->event;
	struct wm_json_reader *json = &parser->json;

	*event = (struct wm_perfcore_event){ .stack = event->stack };
	event->stack.count = 0;
	wm_json_enter(json, '{');
	for (const char *key; (key = wm_json_next_key(json));) {
		if (strcmp(key, "stack") == 0)
			take_stack(parser);
		else
			take_field(parser, key);
	}
	if (!event->type)
		wm_json_fail(json, "an event has no type");
	if (!is_id(event->pid) || !is_id(event->tid) || !is_id(event->parent))
		wm_json_fail(json, "a pid or tid is out of range");
	if (event->timestamp > LATEST_TIMESTAMP)
		wm_json_fail(json, "a timestamp is out of range");
	return json->problem ? NULL : event;
}

const struct wm_perfcore_event *wm_perfcore_next(struct wm_perfcore_parser *parser)
{
	struct wm_json_reader *json = &parser->json;

	for (const char *key;;) {
		if (parser->in_events && wm_json_next_element(json))
			return take_event(parser);
		parser->in_events = false;
		if (!(key = wm_json_next_key(json)))
			break;
		if (strcmp(key, "events") == 0) {
			wm_json_enter(json, '[');
			parser->in_events = parser->had_events = true;
		} else if (strcmp(key, "strings") == 0) {
			take_strings(parser);
		} else {
			wm_json_skip(json);
		}
	}
	if (!parser->had_events)
		wm_json_fail(json, "it has no events");
	if (wm_json_peek(json))
		wm_json_fail(json, "something follows its end");
	return NULL;
}
