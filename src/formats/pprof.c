/*
 * pprof's profile.proto, gzipped. Every event is a sample type; a sample's thread and spans are its
 * labels. A location is a line of a function, named already.
 */
#include <libdeflate.h>

#include "base/text/escape.h"
#include "formats/export.h"
#include "formats/thread_samples.h"
#include "profile/spans/span_index.h"

/* The numbers of the fields, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_FIRST_FLAG = 7, MAPPING_LAST_FLAG = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_START_LINE };

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, WIRE_BITS = 3 };
enum { USUAL_LEVEL = 4, QUICKEST_LEVEL = 1, DEFLATE_WINDOW = 32 << 10 };

struct exporter {
	struct wm_thread_samples thread_samples;
	struct wm_span_index span_index;
	/* A node stands for the spans around a sample: its path has their names, outermost first.
	 */
	struct wm_tree span_sets;
	WM_TABLE(struct span_name {
		const char *key;
		struct wm_bytes label; /* as a field of a sample, once it has been written */
	}) span_names;
	struct wm_arena labels;
	/* Neighbouring samples are mostly inside the same spans. */
	uint64_t last_answer; /* of the index */
	uint32_t last_set;
	uint32_t written_set;
	struct wm_out set_labels; /* of written_set */
	bool repeats_too_far;     /* for deflate to find */
	WM_TABLE(struct row {
		struct row_key {
			uint32_t thread_log;
			uint32_t spans;
			uint32_t node;
			uint32_t event;
		} key;
		struct wm_weight weight;
	}) rows;
	WM_TABLE(struct column {
		uint32_t key; /* event */
	}) columns;
	WM_TABLE(struct function {
		struct function_key {
			const char *name;
			const char *file;
		} key;
	}) functions;
	WM_TABLE(struct mapping { const char *key; }) mappings;
	struct wm_strings strings;
	/* A message is built apart from the one that holds it, since its length comes first. */
	struct wm_out profile, message, part;
};

static void exporter_free(struct exporter *exporter)
{
	wm_span_index_free(&exporter->span_index);
	wm_tree_free(&exporter->span_sets);
	wm_table_free(&exporter->span_names);
	wm_arena_free(&exporter->labels);
	wm_thread_samples_free(&exporter->thread_samples);
	wm_table_free(&exporter->rows);
	wm_table_free(&exporter->columns);
	wm_table_free(&exporter->functions);
	wm_table_free(&exporter->mappings);
	wm_strings_free(&exporter->strings);
	wm_out_free(&exporter->profile);
	wm_out_free(&exporter->message);
	wm_out_free(&exporter->part);
	wm_out_free(&exporter->set_labels);
}

static void put_number(struct wm_out *out, unsigned field, uint64_t value)
{
	wm_out_varint(out, field << WIRE_BITS | WIRE_VARINT);
	wm_out_varint(out, value);
}

/* Moves inner into out as a field. */
static void put_bytes(struct wm_out *out, unsigned field, struct wm_out *inner)
{
	wm_out_varint(out, field << WIRE_BITS | WIRE_BYTES);
	wm_out_varint(out, inner->size);
	wm_out_bytes(out, inner->data, inner->size);
	out->error = out->error ?: inner->error;
	inner->size = 0;
}

static void put_string(struct exporter *exporter, struct wm_out *out, unsigned field,
		       const char *text)
{
	uint32_t id = wm_strings_id(&exporter->strings, text, strlen(text));

	if (id == WM_NONE)
		out->error = -ENOMEM;
	put_number(out, field, id);
}

/* A node of span_sets, whose root is the empty set. WM_NONE when memory runs out. */
static uint32_t span_set_at(struct exporter *exporter, int32_t tid, uint64_t time)
{
	const wm_window_vec *spans = wm_span_index_at(&exporter->span_index, tid, time);
	uint32_t id = 0;

	if (!spans || !wm_tree_plant(&exporter->span_sets))
		return WM_NONE;
	if (exporter->last_answer == exporter->span_index.answers)
		return exporter->last_set;
	wm_vec_each(span, spans) {
		const struct span_name *name = wm_table_put(&exporter->span_names, &span->name);

		if (!name)
			return WM_NONE;
		id = wm_tree_put(&exporter->span_sets,
				 (struct wm_edge){ id, wm_table_id(&exporter->span_names, name) });
		if (id == WM_NONE)
			break;
	}
	exporter->last_answer = exporter->span_index.answers;
	exporter->last_set = id;
	return id;
}

static int sum_rows(struct exporter *exporter)
{
	for (uint32_t i = 0; i < exporter->thread_samples.thread_logs.count; i++) {
		const struct wm_thread_log *log = &exporter->thread_samples.thread_logs.items[i];

		wm_vec_each(point, &log->points) {
			struct row_key key = { i, span_set_at(exporter, log->tid, point->time),
					       point->node, point->event };
			struct row *row = wm_table_put(&exporter->rows, &key);

			if (!row || key.spans == WM_NONE ||
			    !wm_table_put(&exporter->columns, &key.event))
				return -ENOMEM;
			wm_weight_add(&row->weight, point->weight);
		}
	}
	return 0;
}

static void write_type(struct exporter *exporter, const char *name, const char *unit)
{
	put_string(exporter, &exporter->message, TYPE_NAME, name);
	put_string(exporter, &exporter->message, TYPE_UNIT, unit);
	put_bytes(&exporter->profile, PROFILE_SAMPLE_TYPE, &exporter->message);
}

/* First the count of the main event's samples, then each event's weight. Returns that event. */
static uint32_t write_types(struct exporter *exporter)
{
	const struct wm_profile *profile = exporter->thread_samples.profile;
	struct wm_event_choice choice = {};

	write_type(exporter, "samples", "count");
	wm_vec_each(column, &exporter->columns) {
		const struct wm_event *event =
			&wm_profile_header(profile)->events.items[column->key];

		wm_event_choice_offer(&choice, profile, column->key);
		write_type(exporter, event->name,
			   wm_export_unit(event, "nanoseconds", "bytes", "count"));
	}
	if (choice.offered)
		put_string(exporter, &exporter->profile, PROFILE_DEFAULT_SAMPLE_TYPE,
			   wm_profile_header(profile)->events.items[choice.event].name);
	return choice.event;
}

/* With text, or else with number. */
static void write_label(struct exporter *exporter, const char *key, const char *text,
			int64_t number)
{
	put_string(exporter, &exporter->part, LABEL_KEY, key);
	if (text)
		put_string(exporter, &exporter->part, LABEL_TEXT, text);
	else
		put_number(&exporter->part, LABEL_NUMBER, (uint64_t)number);
	put_bytes(&exporter->message, SAMPLE_LABEL, &exporter->part);
}

/* A sample may be inside thousands of spans, so each name is encoded just once. */
static void write_span_label(struct exporter *exporter, struct span_name *name)
{
	struct wm_out *message = &exporter->message;
	size_t start = message->size;

	if (name->label.data) {
		wm_out_bytes(message, name->label.data, name->label.size);
		return;
	}
	write_label(exporter, "span", name->key, 0);
	if (message->error)
		return;
	name->label.size = message->size - start;
	name->label.data = (const uint8_t *)wm_arena_copy(&exporter->labels, message->data + start,
							  name->label.size);
}

static void write_span_labels(struct exporter *exporter, uint32_t set)
{
	const struct wm_edge *sets = exporter->span_sets.items;
	struct wm_out *message = &exporter->message, *kept = &exporter->set_labels;
	size_t start = message->size;

	if (set == exporter->written_set && !kept->error) {
		wm_out_bytes(message, kept->data, kept->size);
		return;
	}
	exporter->written_set = set;
	for (; set; set = sets[set].parent)
		write_span_label(exporter, &exporter->span_names.items[sets[set].label]);
	kept->size = 0;
	if (!message->error)
		wm_out_bytes(kept, message->data + start, message->size - start);
	exporter->repeats_too_far |= kept->size > DEFLATE_WINDOW;
}

static void write_sample(struct exporter *exporter, const struct row *row, uint32_t main_event)
{
	const struct wm_thread_samples *thread_samples = &exporter->thread_samples;
	const struct wm_thread_log *thread_log =
		&thread_samples->thread_logs.items[row->key.thread_log];

	for (uint32_t node = row->key.node; wm_node_is_frame(&thread_samples->tree, node);
	     node = wm_node_caller(&thread_samples->tree, node))
		wm_out_varint(&exporter->part, wm_node_label_id(&thread_samples->tree, node) + 1);
	put_bytes(&exporter->message, SAMPLE_LOCATIONS, &exporter->part);

	wm_out_varint(&exporter->part, row->key.event == main_event ? row->weight.samples : 0);
	wm_vec_each(column, &exporter->columns)
		wm_out_varint(&exporter->part,
			      column->key == row->key.event ? row->weight.period : 0);
	put_bytes(&exporter->message, SAMPLE_VALUES, &exporter->part);

	write_label(exporter, "thread", thread_log->name, 0);
	write_label(exporter, "pid", NULL, thread_log->pid);
	write_label(exporter, "tid", NULL, thread_log->tid);
	write_span_labels(exporter, row->key.spans);
	put_bytes(&exporter->profile, PROFILE_SAMPLE, &exporter->message);
}

static int write_location(struct exporter *exporter, uint32_t id, const struct wm_label_key *label)
{
	struct function_key key = { label->function, label->file };
	const char *dso = label->dso ?: WM_UNKNOWN_NAME;
	const struct function *function = wm_table_put(&exporter->functions, &key);
	const struct mapping *mapping = wm_table_put(&exporter->mappings, &dso);

	if (!function || !mapping)
		return -ENOMEM;
	put_number(&exporter->message, LOCATION_ID, id + 1);
	put_number(&exporter->message, LOCATION_MAPPING,
		   wm_table_id(&exporter->mappings, mapping) + 1);
	put_number(&exporter->part, LINE_FUNCTION, wm_table_id(&exporter->functions, function) + 1);
	put_number(&exporter->part, LINE_NUMBER, label->line);
	put_bytes(&exporter->message, LOCATION_LINE, &exporter->part);
	put_bytes(&exporter->profile, PROFILE_LOCATION, &exporter->message);
	return 0;
}

static void write_functions(struct exporter *exporter)
{
	struct wm_out *message = &exporter->message;

	wm_vec_each(function, &exporter->functions) {
		put_number(message, FUNCTION_ID, wm_table_id(&exporter->functions, function) + 1);
		put_string(exporter, message, FUNCTION_NAME, function->key.name);
		put_string(exporter, message, FUNCTION_FILE, function->key.file ?: "");
		put_number(message, FUNCTION_START_LINE,
			   wm_names_start_line(wm_profile_names(exporter->thread_samples.profile),
					       function->key.name, function->key.file));
		put_bytes(&exporter->profile, PROFILE_FUNCTION, message);
	}
}

/* The flags say that it has its functions, files, lines and inlines, so pprof opens no binary. */
static void write_mapping(struct exporter *exporter, const struct mapping *mapping)
{
	put_number(&exporter->message, MAPPING_ID, wm_table_id(&exporter->mappings, mapping) + 1);
	put_string(exporter, &exporter->message, MAPPING_FILE, mapping->key);
	for (unsigned flag = MAPPING_FIRST_FLAG; flag <= MAPPING_LAST_FLAG; flag++)
		put_number(&exporter->message, flag, true);
	put_bytes(&exporter->profile, PROFILE_MAPPING, &exporter->message);
}

/* pprof takes the first mapping for the program. */
static void write_mappings(struct exporter *exporter)
{
	const struct mapping *program = NULL;

	wm_vec_each(mapping, &exporter->mappings)
		if (!program && mapping->key[0] == '/' && !strstr(mapping->key, ".so"))
			write_mapping(exporter, program = mapping);
	wm_vec_each(mapping, &exporter->mappings)
		if (mapping != program)
			write_mapping(exporter, mapping);
}

static int write_profile(struct exporter *exporter)
{
	const struct wm_thread_samples *thread_samples = &exporter->thread_samples;

	if (wm_strings_id(&exporter->strings, "", 0) == WM_NONE)
		return -ENOMEM;

	uint32_t main_event = write_types(exporter);

	wm_vec_each(row, &exporter->rows)
		write_sample(exporter, row, main_event);
	wm_vec_each(label, &thread_samples->tree.labels)
		if (write_location(exporter, wm_table_id(&thread_samples->tree.labels, label),
				   &label->key) < 0)
			return -ENOMEM;
	write_functions(exporter);
	write_mappings(exporter);
	put_number(&exporter->profile, PROFILE_TIME, wm_thread_samples_wall_time(thread_samples));
	put_number(&exporter->profile, PROFILE_DURATION,
		   thread_samples->timeline.end - thread_samples->timeline.begin);
	/* The format wants UTF-8, and pprof prints names as they are. */
	wm_vec_each(text, &exporter->strings.all) {
		wm_out_plain(&exporter->message, *text);
		put_bytes(&exporter->profile, PROFILE_STRING, &exporter->message);
	}
	return exporter->profile.error;
}

static int write_gzip(const struct wm_out *data, int level, struct wm_out *out)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
	size_t room = compressor ? libdeflate_gzip_compress_bound(compressor, data->size) : 0;
	WM_AUTO_FREE void *packed = compressor ? malloc(room) : NULL;

	if (packed)
		wm_out_bytes(
			out, packed,
			libdeflate_gzip_compress(compressor, data->data, data->size, packed, room));
	libdeflate_free_compressor(compressor);
	return packed ? 0 : -ENOMEM;
}

int wm_export_pprof(struct wm_profile *profile, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(exporter_free)
	struct exporter exporter = { .profile = WM_OUT_MEMORY,
				     .message = WM_OUT_MEMORY,
				     .part = WM_OUT_MEMORY,
				     .set_labels = WM_OUT_MEMORY };
	int rc = wm_thread_samples_measure(profile, WM_BY(DSO) | WM_BY(SYMBOL) | WM_BY(SRCLINE),
					   &exporter.thread_samples, err);

	if (rc == 0)
		rc = exporter.thread_samples.timeline.profile
			     ? wm_span_index_add_all(&exporter.span_index,
						     wm_profile_signposts(profile))
			     : 0;
	if (rc == 0)
		rc = sum_rows(&exporter);
	if (rc == 0)
		rc = write_profile(&exporter);
	wm_tree_free(&exporter.span_sets);
	return rc < 0 ? rc
		      : write_gzip(&exporter.profile,
				   exporter.repeats_too_far ? QUICKEST_LEVEL : USUAL_LEVEL, out);
}
