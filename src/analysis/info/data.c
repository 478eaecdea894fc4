#include <inttypes.h>
#include <stdio.h>

#include "abi/attr_names.h"
#include "analysis/info/info.h"
#include "base/text/escape.h"
#include "base/text/json.h"

enum { MAX_DEPTH = 6 };

/* One description serves both formats. A key is NULL for an element of an array. */
struct document {
	struct wm_json json;
	bool is_csv;
	struct level {
		const char *key;
		size_t elements; /* so far */
	} levels[MAX_DEPTH];
	size_t depth;
};

static void step_to(struct document *doc, const char *key)
{
	doc->levels[doc->depth].key = key;
	doc->levels[doc->depth].elements++;
}

static void begin(struct document *doc, const char *key,
		  void (*begin_json)(struct wm_json *json, const char *key))
{
	step_to(doc, key);
	doc->levels[++doc->depth] = (struct level){};
	if (!doc->is_csv)
		begin_json(&doc->json, key);
}

static void end(struct document *doc, void (*end_json)(struct wm_json *json))
{
	doc->depth--;
	if (!doc->is_csv)
		end_json(&doc->json);
}

static void put_row(struct document *doc, const char *key, const char *value)
{
	struct wm_out *out = doc->json.out;

	step_to(doc, key);
	for (size_t i = 1; i <= doc->depth; i++) {
		if (doc->levels[i].key)
			wm_out_text(out, doc->levels[i].key);
		else
			wm_out_decimal(out, doc->levels[i].elements - 1, 0, ' ');
		wm_out_char(out, i < doc->depth ? '.' : ',');
	}
	wm_out_csv(out, value ? value : "");
	wm_out_char(out, '\n');
}

static void string(struct document *doc, const char *key, const char *text)
{
	if (doc->is_csv)
		put_row(doc, key, text);
	else
		wm_json_string(&doc->json, key, text);
}

static void number(struct document *doc, const char *key, uint64_t value)
{
	struct wm_short_text digits;

	snprintf(digits.text, sizeof(digits.text), "%" PRIu64, value);
	if (doc->is_csv)
		put_row(doc, key, digits.text);
	else
		wm_json_u64(&doc->json, key, value);
}

/* The header has 0 for what the recording does not say. */
static void number_if_known(struct document *doc, const char *key, uint64_t value)
{
	if (value)
		number(doc, key, value);
	else
		string(doc, key, NULL);
}

static void boolean(struct document *doc, const char *key, bool value)
{
	if (doc->is_csv)
		put_row(doc, key, value ? "true" : "false");
	else
		wm_json_bool(&doc->json, key, value);
}

static void describe_file(struct document *doc, const struct wm_info *info)
{
	const struct wm_reader_totals *totals = wm_reader_totals(info->reader);
	const struct wm_header *header = wm_reader_header(info->reader);

	boolean(doc, "complete", totals->complete);
	number(doc, "lost", totals->lost);
	begin(doc, "records", wm_json_begin_object);
	wm_vec_each(type, &info->records)
		number(doc, wm_record_name(type->key), type->count);
	end(doc, wm_json_end_object);
	number(doc, "unknown_records", info->unknown_records);
	number(doc, "malformed_records", totals->unreadable);
	string(doc, "format", wm_info_container(totals));
	string(doc, "byte_order", header->swapped ? "big" : "little");
	number_if_known(doc, "compression_level", header->compression_level);
	boolean(doc, "embedded_names", wm_reader_trailer(info->reader, WM_TRAILER_NAMES).size);
	begin(doc, "features", wm_json_begin_array);
	for (uint32_t feature = 0; feature < WM_FEATURE_BITS; feature++)
		if (header->features[feature].data && wm_feature_name(feature))
			string(doc, NULL, wm_feature_name(feature));
	end(doc, wm_json_end_array);
	number(doc, "unknown_features", info->unknown_features);
}

static void describe_topology(struct document *doc, const struct wm_header *header)
{
	begin(doc, "core_kinds", wm_json_begin_array);
	wm_vec_each(kind, &header->core_kinds) {
		begin(doc, NULL, wm_json_begin_object);
		string(doc, "name", kind->name);
		string(doc, "cpus", kind->cpus);
		end(doc, wm_json_end_object);
	}
	end(doc, wm_json_end_array);
	begin(doc, "numa_nodes", wm_json_begin_array);
	wm_vec_each(node, &header->numa_nodes) {
		begin(doc, NULL, wm_json_begin_object);
		number(doc, "id", node->id);
		number(doc, "memory_bytes", node->memory_kib * 1024);
		string(doc, "cpus", node->cpus);
		end(doc, wm_json_end_object);
	}
	end(doc, wm_json_end_array);
}

static void describe_origin(struct document *doc, const struct wm_info *info)
{
	const struct wm_header *header = wm_reader_header(info->reader);
	const char *reason;

	string(doc, "host", header->hostname);
	string(doc, "kernel", header->kernel_release);
	string(doc, "arch", header->arch);
	string(doc, "cpu", header->cpu_name);
	string(doc, "cpu_id", header->cpu_id);
	number_if_known(doc, "cpus_online", header->cpus_online);
	number_if_known(doc, "cpus_available", header->cpus_available);
	number_if_known(doc, "memory_bytes", header->memory_kib * 1024);
	describe_topology(doc, header);
	string(doc, "recorder_version", header->tool_version);
	string(doc, "source", wm_info_source(info, &reason));
	string(doc, "source_reason", reason);
	begin(doc, "command_line", wm_json_begin_array);
	wm_vec_each(word, &header->command_line)
		string(doc, NULL, *word);
	end(doc, wm_json_end_array);
	number_if_known(doc, "start_ns", info->start_time);
	number_if_known(doc, "end_ns", info->end_time);
	begin(doc, "clock", wm_json_begin_object);
	string(doc, "name", wm_info_clock_name(header));
	number_if_known(doc, "reference_ns", header->clock.sample_time);
	number_if_known(doc, "wall_ns", header->clock.wall_time);
	end(doc, wm_json_end_object);
}

static void describe_attr(struct document *doc, const struct wm_attr *attr)
{
	struct wm_attr_field fields[WM_ATTR_MAX_FIELDS];
	size_t count = wm_attr_fields(attr, fields);

	begin(doc, "attr", wm_json_begin_object);
	for (const struct wm_attr_field *field = fields; field < fields + count; field++) {
		if (field->notation != WM_ATTR_BITS) {
			number(doc, field->name, field->value);
			continue;
		}
		begin(doc, field->name, wm_json_begin_array);
		for (uint64_t bits = field->value; bits; bits &= bits - 1)
			string(doc, NULL, wm_attr_bit_name(field, __builtin_ctzll(bits)).text);
		end(doc, wm_json_end_array);
	}
	end(doc, wm_json_end_object);
}

static void describe_events(struct document *doc, const struct wm_info *info)
{
	const struct wm_header *header = wm_reader_header(info->reader);

	begin(doc, "events", wm_json_begin_array);
	for (size_t i = 0; i < header->events.count; i++) {
		begin(doc, NULL, wm_json_begin_object);
		string(doc, "name", header->events.items[i].name);
		number(doc, "samples", info->samples.items[i]);
		describe_attr(doc, &header->events.items[i].attr);
		end(doc, wm_json_end_object);
	}
	end(doc, wm_json_end_array);
	begin(doc, "groups", wm_json_begin_array);
	wm_vec_each(group, &header->groups) {
		begin(doc, NULL, wm_json_begin_object);
		string(doc, "name", group->name);
		number(doc, "leader", group->leader);
		number(doc, "size", group->size);
		end(doc, wm_json_end_object);
	}
	end(doc, wm_json_end_array);
}

static void describe_build_ids(struct document *doc, const struct wm_info *info)
{
	char id[WM_BUILD_ID_TEXT];

	begin(doc, "build_ids", wm_json_begin_array);
	wm_vec_each(note, &wm_reader_header(info->reader)->build_ids) {
		begin(doc, NULL, wm_json_begin_object);
		string(doc, "path", note->path);
		string(doc, "build_id",
		       note->build_id.size ? wm_build_id_text(&note->build_id, id) : NULL);
		end(doc, wm_json_end_object);
	}
	end(doc, wm_json_end_array);
}

void wm_info_write_data(const struct wm_info *info, enum wm_table_format format, struct wm_out *out)
{
	struct document doc = { .json = { out }, .is_csv = format == WM_FORMAT_CSV };

	if (doc.is_csv)
		wm_out_text(out, "key,value\n");
	begin(&doc, NULL, wm_json_begin_object);
	describe_file(&doc, info);
	describe_origin(&doc, info);
	describe_events(&doc, info);
	describe_build_ids(&doc, info);
	end(&doc, wm_json_end_object);
}
