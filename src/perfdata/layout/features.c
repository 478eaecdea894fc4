#include "perfdata/layout/features.h"

#include <errno.h>

#include "base/text/units.h"

enum { STRING_ALIGN = 64, CLOCK_DATA_VERSION = 1 };

/* The field of a feature that is just a string, else NULL. */
static const char *const *string_field(const struct wm_header *header, uint32_t feature)
{
	const char *const *fields[] = {
		[WM_FEATURE_HOSTNAME] = &header->hostname,
		[WM_FEATURE_OSRELEASE] = &header->kernel_release,
		[WM_FEATURE_VERSION] = &header->tool_version,
		[WM_FEATURE_ARCH] = &header->arch,
		[WM_FEATURE_CPUDESC] = &header->cpu_name,
		[WM_FEATURE_CPUID] = &header->cpu_id,
	};

	return feature < WM_COUNT(fields) ? fields[feature] : NULL;
}

static const char *take_string(struct wm_cursor *cur)
{
	struct wm_cursor field = wm_cursor_part(cur, wm_cursor_u32(cur));
	const char *text = field.left ? wm_cursor_string(&field) : "";

	if (field.overrun)
		wm_cursor_fail(cur);
	return text;
}

static void put_string(struct wm_out *out, const char *text)
{
	size_t length = strlen(text), padded = WM_ALIGN_UP(length + 1, STRING_ALIGN);

	wm_out_u32(out, (uint32_t)padded);
	wm_out_bytes(out, text, length);
	wm_out_repeat(out, 0, padded - length);
}

static int decode_command_line(struct wm_header *header, struct wm_cursor *cur)
{
	for (uint32_t left = wm_cursor_u32(cur); left > 0; left--) {
		const char *word = take_string(cur);

		if (cur->overrun)
			break;
		if (!wm_vec_push(&header->command_line, word))
			return -ENOMEM;
	}
	return 0;
}

static int decode_build_ids(struct wm_header *header, struct wm_cursor *cur)
{
	for (struct wm_file_note note; cur->left;) {
		if (!wm_file_note_decode(cur, &note))
			return -EBADMSG;
		if (!wm_vec_push(&header->build_ids, note))
			return -ENOMEM;
	}
	return 0;
}

static void decode_event_names(struct wm_header *header, struct wm_cursor *cur)
{
	uint32_t count = wm_cursor_u32(cur), attr_size = wm_cursor_u32(cur);

	for (uint32_t i = 0; i < count && !cur->overrun; i++) {
		wm_cursor_take(cur, attr_size);
		uint32_t id_count = wm_cursor_u32(cur);
		const char *name = take_string(cur);
		struct wm_cursor ids = wm_cursor_part(cur, id_count * sizeof(uint64_t));
		uint32_t event =
			id_count ? wm_header_event_with_id(header, wm_cursor_u64(&ids)) : i;

		if (!cur->overrun && event < header->events.count && name[0]) {
			header->events.items[event].name = name;
			header->events.items[event].named = true;
		}
	}
}

/* Lines of "name,type,config". */
static int decode_event_kinds(struct wm_header *header, const char *lines)
{
	int rc = 0;

	while (*lines && rc == 0) {
		size_t length = strcspn(lines, ",\n");
		char *end = (char *)lines + length;
		struct wm_event_kind kind = {};

		if (*end == ',')
			kind.type = strtoull(end + 1, &end, 10);
		if (*end == ',') {
			kind.config = strtoull(end + 1, &end, 10);
			rc = wm_header_name_kind(header, kind, lines, length);
		}
		lines = end + strcspn(end, "\n");
		lines += *lines == '\n';
	}
	return rc;
}

/* simpleperf's keys and values. */
static int decode_meta_info(struct wm_header *header, struct wm_cursor *cur)
{
	int rc = 0;

	while (cur->left && rc == 0) {
		const char *key = wm_cursor_string(cur), *value = wm_cursor_string(cur);

		if (strcmp(key, "event_type_info") == 0)
			rc = decode_event_kinds(header, value);
		else if (strcmp(key, "simpleperf_version") == 0)
			header->tool_version = value;
	}
	return rc;
}

static int decode_groups(struct wm_header *header, struct wm_cursor *cur)
{
	for (uint32_t left = wm_cursor_u32(cur); left > 0 && !cur->overrun; left--) {
		struct wm_event_group group = { .name = take_string(cur) };

		group.leader = wm_cursor_u32(cur);
		group.size = wm_cursor_u32(cur);
		if (cur->overrun || (uint64_t)group.leader + group.size > header->events.count)
			return -EBADMSG;
		if (!wm_vec_push(&header->groups, group))
			return -ENOMEM;
		wm_header_share_branch_counters(header, &group);
	}
	return 0;
}

static int decode_core_kinds(struct wm_header *header, struct wm_cursor *cur)
{
	for (uint32_t left = wm_cursor_u32(cur); left > 0 && !cur->overrun; left--) {
		struct wm_cpu_set kind = { .name = take_string(cur) };

		kind.cpus = take_string(cur);
		if (!cur->overrun && !wm_vec_push(&header->core_kinds, kind))
			return -ENOMEM;
	}
	return 0;
}

static int decode_numa_nodes(struct wm_header *header, struct wm_cursor *cur)
{
	for (uint32_t left = wm_cursor_u32(cur); left > 0 && !cur->overrun; left--) {
		struct wm_numa_node node = { .id = wm_cursor_u32(cur) };

		node.memory_kib = wm_cursor_u64(cur);
		wm_cursor_u64(cur); /* how much of it was free */
		node.cpus = take_string(cur);
		if (!cur->overrun && !wm_vec_push(&header->numa_nodes, node))
			return -ENOMEM;
	}
	return 0;
}

static void decode_capabilities(struct wm_header *header, struct wm_cursor *cur)
{
	for (uint32_t left = wm_cursor_u32(cur); left > 0 && !cur->overrun; left--) {
		const char *name = take_string(cur), *value = take_string(cur);
		uint64_t count = 0;

		if (strcmp(name, "branches") == 0 && wm_parse_count(value, &count) && count &&
		    count < (header->max_branches ?: UINT32_MAX))
			header->max_branches = (uint32_t)count;
	}
}

static void decode_numbers(struct wm_header *header, uint32_t feature, struct wm_cursor *cur)
{
	switch (feature) {
	case WM_FEATURE_NRCPUS:
		header->cpus_available = wm_cursor_u32(cur);
		header->cpus_online = wm_cursor_u32(cur);
		break;
	case WM_FEATURE_TOTAL_MEM:
		header->memory_kib = wm_cursor_u64(cur);
		break;
	case WM_FEATURE_SAMPLE_TIME:
		header->start_time = wm_cursor_u64(cur);
		header->end_time = wm_cursor_u64(cur);
		break;
	case WM_FEATURE_CLOCK_DATA:
		if (wm_cursor_u32(cur) != CLOCK_DATA_VERSION)
			break;
		header->clock.clock_id = wm_cursor_u32(cur);
		header->clock.wall_time = wm_cursor_u64(cur);
		header->clock.sample_time = wm_cursor_u64(cur);
		break;
	case WM_FEATURE_CPU_PMU_CAPS:
		decode_capabilities(header, cur);
		break;
	case WM_FEATURE_PMU_CAPS:
		for (uint32_t left = wm_cursor_u32(cur); left > 0 && !cur->overrun; left--) {
			decode_capabilities(header, cur);
			take_string(cur); /* the PMU's name */
		}
		break;
	case WM_FEATURE_COMPRESSED:
		wm_cursor_u64(cur); /* version and algorithm */
		header->compression_level = wm_cursor_u32(cur);
		break;
	}
}

int wm_feature_decode(struct wm_header *header, uint32_t feature, struct wm_bytes section)
{
	if (feature >= WM_FEATURE_BITS || header->features[feature].data)
		return 0;
	section.data = wm_arena_copy(&header->arena, section.data, section.size);
	if (!section.data)
		return -ENOMEM;
	header->features[feature] = section;
	/* perf leaves a section empty when it has nothing to say. */
	if (!section.size)
		return 0;

	struct wm_cursor cur = wm_cursor_over(section.data, section.size, header->swapped);
	const char **string = (const char **)string_field(header, feature);
	int rc = 0;

	if (string)
		*string = take_string(&cur);
	else if (feature == WM_FEATURE_CMDLINE)
		rc = decode_command_line(header, &cur);
	else if (feature == WM_FEATURE_BUILD_ID)
		rc = decode_build_ids(header, &cur);
	else if (feature == WM_FEATURE_EVENT_DESC)
		decode_event_names(header, &cur);
	else if (feature == WM_FEATURE_GROUP_DESC)
		rc = decode_groups(header, &cur);
	else if (feature == WM_FEATURE_HYBRID_TOPOLOGY)
		rc = decode_core_kinds(header, &cur);
	else if (feature == WM_FEATURE_NUMA_TOPOLOGY)
		rc = decode_numa_nodes(header, &cur);
	else if (feature == WM_FEATURE_TRACING_DATA)
		rc = wm_tracing_decode(&header->tracing, section, &header->arena);
	else if (feature == WM_FEATURE_SIMPLEPERF_META_INFO)
		rc = decode_meta_info(header, &cur);
	else if (feature == WM_FEATURE_SIMPLEPERF_FILE || feature == WM_FEATURE_SIMPLEPERF_FILE2)
		rc = wm_stored_symbols_decode(&header->stored_symbols, &cur,
					      feature == WM_FEATURE_SIMPLEPERF_FILE2);
	else
		decode_numbers(header, feature, &cur);
	if (feature == WM_FEATURE_TRACING_DATA || feature == WM_FEATURE_SIMPLEPERF_META_INFO)
		wm_header_name_events(header);
	return rc == 0 && cur.overrun ? -EBADMSG : rc;
}

uint32_t wm_header_attr_size(const struct wm_header *header)
{
	uint32_t size = WM_ATTR_SIZE_COMMON;

	wm_vec_each(event, &header->events)
		size = WM_MAX(size, wm_attr_needed_size(&event->attr));
	return size;
}

static void encode_events(const struct wm_header *header, struct wm_out *out)
{
	uint32_t attr_size = wm_header_attr_size(header);

	wm_out_u32(out, (uint32_t)header->events.count);
	wm_out_u32(out, attr_size);
	wm_vec_each(event, &header->events) {
		wm_attr_encode(&event->attr, attr_size, out);
		wm_out_u32(out, (uint32_t)event->ids.count);
		put_string(out, event->name);
		wm_out_bytes(out, event->ids.items, event->ids.count * sizeof(uint64_t));
	}
}

static bool encode_numbers(const struct wm_header *header, uint32_t feature, struct wm_out *out)
{
	if (feature == WM_FEATURE_NRCPUS && header->cpus_available) {
		wm_out_u32(out, header->cpus_available);
		wm_out_u32(out, header->cpus_online);
	} else if (feature == WM_FEATURE_TOTAL_MEM && header->memory_kib) {
		wm_out_u64(out, header->memory_kib);
	} else if (feature == WM_FEATURE_SAMPLE_TIME && header->end_time) {
		wm_out_u64(out, header->start_time);
		wm_out_u64(out, header->end_time);
	} else if (feature == WM_FEATURE_CLOCK_DATA && header->clock.wall_time) {
		wm_out_u32(out, CLOCK_DATA_VERSION);
		wm_out_u32(out, header->clock.clock_id);
		wm_out_u64(out, header->clock.wall_time);
		wm_out_u64(out, header->clock.sample_time);
	} else {
		return false;
	}
	return true;
}

static bool encode_lists(const struct wm_header *header, uint32_t feature, struct wm_out *out)
{
	if (feature == WM_FEATURE_EVENT_DESC) {
		encode_events(header, out);
	} else if (feature == WM_FEATURE_CMDLINE && header->command_line.count) {
		wm_out_u32(out, (uint32_t)header->command_line.count);
		wm_vec_each(word, &header->command_line)
			put_string(out, *word);
	} else if (feature == WM_FEATURE_BUILD_ID && header->build_ids.count) {
		wm_vec_each(note, &header->build_ids)
			wm_file_note_encode(note, out);
	} else if (feature == WM_FEATURE_GROUP_DESC && header->groups.count) {
		wm_out_u32(out, (uint32_t)header->groups.count);
		wm_vec_each(group, &header->groups) {
			put_string(out, group->name);
			wm_out_u32(out, group->leader);
			wm_out_u32(out, group->size);
		}
	} else {
		return false;
	}
	return true;
}

bool wm_feature_encode(const struct wm_header *header, uint32_t feature, struct wm_out *out)
{
	const char *const *string = string_field(header, feature);
	struct wm_bytes section = header->features[feature];

	if (string && *string) {
		put_string(out, *string);
		return true;
	}
	if (encode_numbers(header, feature, out) || encode_lists(header, feature, out))
		return true;
	/*
	 * The rest pass through as they are, which needs our byte order. Tracing data say their
	 * own.
	 */
	if (!section.data || (header->swapped && feature != WM_FEATURE_TRACING_DATA))
		return false;
	wm_out_bytes(out, section.data, section.size);
	return true;
}
