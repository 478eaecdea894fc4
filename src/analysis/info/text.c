#include <inttypes.h>

#include "abi/attr_names.h"
#include "analysis/info/info.h"
#include "base/text/escape.h"
#include "perfdata/payload/payload.h"

static void label(struct wm_out *out, const char *name)
{
	wm_out_printf(out, "%-14s", name);
}

static void line(struct wm_out *out, const char *name, const char *text)
{
	if (!text || !text[0])
		return;
	label(out, name);
	wm_out_plain(out, text);
	wm_out_char(out, '\n');
}

static void write_file(const struct wm_info *info, struct wm_out *out)
{
	const struct wm_reader_totals *totals = wm_reader_totals(info->reader);
	const struct wm_header *header = wm_reader_header(info->reader);

	line(out, "Recording", wm_reader_name(info->reader));
	label(out, "Format");
	wm_out_text(out, wm_info_container(totals));
	if (totals->size && !totals->imported)
		wm_out_printf(out, ", %s", wm_size_text(totals->size).text);
	if (header->swapped)
		wm_out_text(out, ", big-endian");
	if (header->compression_level)
		wm_out_printf(out, ", zstd level %" PRIu32, header->compression_level);
	if (wm_reader_trailer(info->reader, WM_TRAILER_NAMES).size)
		wm_out_text(out, ", with embedded names");
	wm_out_char(out, '\n');
	line(out, "Complete", totals->complete ? "yes" : "no");
	line(out, "Lost", wm_count_text(totals->lost).text);
}

static void write_topology(const struct wm_header *header, struct wm_out *out)
{
	wm_vec_each(kind, &header->core_kinds) {
		label(out, kind == header->core_kinds.items ? "Core kinds" : "");
		wm_out_plain(out, kind->name);
		wm_out_text(out, ": CPUs ");
		wm_out_plain(out, kind->cpus);
		wm_out_char(out, '\n');
	}
	if (header->numa_nodes.count < 2)
		return;
	wm_vec_each(node, &header->numa_nodes) {
		label(out, node == header->numa_nodes.items ? "NUMA nodes" : "");
		wm_out_printf(out, "%" PRIu32 ": %s, CPUs ", node->id,
			      wm_size_text(node->memory_kib * 1024).text);
		wm_out_plain(out, node->cpus[0] ? node->cpus : "none");
		wm_out_char(out, '\n');
	}
}

static void write_machine(const struct wm_header *header, struct wm_out *out)
{
	line(out, "Host", header->hostname);
	line(out, "Kernel", header->kernel_release);
	line(out, "Architecture", header->arch);
	line(out, "CPU", header->cpu_name);
	line(out, "CPU id", header->cpu_id);
	if (header->cpus_available) {
		label(out, "CPUs");
		wm_out_printf(out, "%" PRIu32 " online of %" PRIu32 "\n", header->cpus_online,
			      header->cpus_available);
	}
	if (header->memory_kib)
		line(out, "Memory", wm_size_text(header->memory_kib * 1024).text);
	write_topology(header, out);
	line(out, "Recorder", header->tool_version);
	if (header->command_line.count)
		label(out, "Command line");
	wm_vec_each(word, &header->command_line) {
		wm_out_plain(out, *word);
		wm_out_char(out, word == wm_vec_last(&header->command_line) ? '\n' : ' ');
	}
}

static void write_source(const struct wm_info *info, struct wm_out *out)
{
	const char *reason, *source = wm_info_source(info, &reason);

	if (!source)
		return;
	label(out, "Source");
	wm_out_text(out, reason ? "perf events, not BPF: " : "BPF");
	wm_out_plain(out, reason ?: "");
	wm_out_char(out, '\n');
}

static void write_clock(const struct wm_header *header, struct wm_out *out)
{
	const char *clock = wm_info_clock_name(header);
	uint64_t wall = header->clock.wall_time;

	label(out, "Clock");
	wm_out_text(out, clock ? clock : "the kernel's perf clock");
	if (wall)
		wm_out_printf(out, "; %s was %s.%06" PRIu64 " UTC",
			      wm_seconds_text(header->clock.sample_time).text,
			      wm_utc_text(wall).text, wall % WM_SECOND / WM_US);
	wm_out_char(out, '\n');
}

static void write_times(const struct wm_info *info, struct wm_out *out)
{
	if (!info->end_time)
		return;
	label(out, "Time");
	wm_out_printf(out, "%s to %s (%s)\n", wm_seconds_text(info->start_time).text,
		      wm_seconds_text(info->end_time).text,
		      wm_duration_text(info->end_time - info->start_time).text);
}

static void write_features(const struct wm_info *info, struct wm_out *out)
{
	const struct wm_header *header = wm_reader_header(info->reader);
	size_t written = 0;

	label(out, "Features");
	for (uint32_t feature = 0; feature < WM_FEATURE_BITS; feature++)
		if (header->features[feature].data && wm_feature_name(feature))
			wm_out_printf(out, "%s%s", written++ ? " " : "", wm_feature_name(feature));
	if (info->unknown_features)
		wm_out_printf(out, "%s%" PRIu64 " unknown", written++ ? " and " : "",
			      info->unknown_features);
	wm_out_text(out, written ? "\n" : "none\n");
}

static void write_attr(const struct wm_attr *attr, struct wm_out *out)
{
	struct wm_attr_field fields[WM_ATTR_MAX_FIELDS];
	size_t count = wm_attr_fields(attr, fields);

	for (const struct wm_attr_field *field = fields; field < fields + count; field++) {
		wm_out_printf(out, "    %-19s", field->name);
		if (field->notation == WM_ATTR_DECIMAL)
			wm_out_printf(out, " %" PRIu64, field->value);
		else if (field->notation == WM_ATTR_HEX)
			wm_out_printf(out, " %#" PRIx64, field->value);
		else
			for (uint64_t bits = field->value; bits; bits &= bits - 1)
				wm_out_printf(out, " %s",
					      wm_attr_bit_name(field, __builtin_ctzll(bits)).text);
		wm_out_char(out, '\n');
	}
}

static void write_events(const struct wm_info *info, struct wm_out *out)
{
	const struct wm_header *header = wm_reader_header(info->reader);

	wm_out_text(out, "\nEvents\n");
	for (size_t i = 0; i < header->events.count; i++) {
		uint64_t samples = info->samples.items[i];

		wm_out_text(out, "  ");
		wm_out_plain(out, header->events.items[i].name);
		wm_out_printf(out, ": %s %s%s\n", wm_count_text(samples).text,
			      wm_attr_is_payload_event(&header->events.items[i].attr) ? "payload"
										      : "sample",
			      wm_plural(samples));
		write_attr(&header->events.items[i].attr, out);
	}
	if (header->groups.count)
		wm_out_text(out, "\nGroups\n");
	wm_vec_each(group, &header->groups) {
		wm_out_text(out, "  {");
		for (uint32_t i = 0; i < group->size; i++) {
			wm_out_text(out, i ? "," : "");
			wm_out_plain(out, header->events.items[group->leader + i].name);
		}
		wm_out_text(out, "}\n");
	}
}

static void write_count(struct wm_out *out, const char *name, uint64_t count)
{
	if (count)
		wm_out_printf(out, "  %-28s%12s\n", name, wm_count_text(count).text);
}

static void write_records(const struct wm_info *info, struct wm_out *out)
{
	wm_out_text(out, "\nRecords\n");
	wm_vec_each(type, &info->records)
		write_count(out, wm_record_name(type->key), type->count);
	write_count(out, "of unknown types", info->unknown_records);
	write_count(out, "malformed, among the above", wm_reader_totals(info->reader)->unreadable);
}

static void write_build_ids(const struct wm_header *header, struct wm_out *out)
{
	char id[WM_BUILD_ID_TEXT];

	if (header->build_ids.count)
		wm_out_text(out, "\nBuild ids\n");
	wm_vec_each(note, &header->build_ids) {
		wm_out_printf(out, "  %-42s",
			      note->build_id.size ? wm_build_id_text(&note->build_id, id) : "none");
		wm_out_plain(out, note->path);
		wm_out_char(out, '\n');
	}
}

void wm_info_write_text(const struct wm_info *info, struct wm_out *out)
{
	const struct wm_header *header = wm_reader_header(info->reader);

	write_file(info, out);
	write_machine(header, out);
	write_source(info, out);
	write_clock(header, out);
	write_times(info, out);
	write_features(info, out);
	write_events(info, out);
	write_records(info, out);
	write_build_ids(header, out);
}
