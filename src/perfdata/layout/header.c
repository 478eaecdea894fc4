#include "perfdata/layout/header.h"

#include "event/names.h"
#include "perfdata/layout/extent.h"

void wm_header_free(struct wm_header *header)
{
	wm_vec_each(event, &header->events)
		wm_vec_free(&event->ids);
	wm_vec_free(&header->events);
	wm_table_free(&header->event_ids);
	wm_table_free(&header->kind_names);
	wm_table_free(&header->tracing.formats);
	wm_stored_symbols_free(&header->stored_symbols);
	wm_vec_free(&header->split_record);
	wm_vec_free(&header->groups);
	wm_vec_free(&header->core_kinds);
	wm_vec_free(&header->numa_nodes);
	wm_vec_free(&header->build_ids);
	wm_vec_free(&header->command_line);
	wm_arena_free(&header->arena);
}

int wm_header_add_event(struct wm_header *header, const struct wm_attr *attr, const char *name)
{
	if (header->events.count >= WM_MAX_EVENTS)
		return -E2BIG;

	struct wm_event event = {
		.attr = *attr,
		.layout = wm_layout_of(attr),
		.named = name,
		.name = name ? wm_arena_copy(&header->arena, name, strlen(name))
			     : wm_event_name(attr, &header->arena),
	};

	if (!event.name || !wm_vec_push(&header->events, event))
		return -ENOMEM;
	return (int)header->events.count - 1;
}

void wm_header_share_branch_counters(struct wm_header *header, const struct wm_event_group *group)
{
	uint64_t counters = 0;

	for (uint32_t i = 0; i < group->size; i++)
		counters |= header->events.items[group->leader + i].attr.branch_sample_type &
			    WM_BRANCH_COUNTERS;
	for (uint32_t i = 0; i < group->size; i++)
		header->events.items[group->leader + i].layout.branch_sample_type |= counters;
}

int wm_header_add_id(struct wm_header *header, uint32_t event, uint64_t id)
{
	if (wm_table_get(&header->event_ids, &id))
		return 0;

	struct wm_event_id *entry = wm_table_put(&header->event_ids, &id);

	if (!entry)
		return -ENOMEM;
	entry->event = event;
	return wm_vec_push(&header->events.items[event].ids, id) ? 0 : -ENOMEM;
}

int wm_header_name_kind(struct wm_header *header, struct wm_event_kind kind, const char *name,
			size_t length)
{
	const char *copy = wm_arena_copy(&header->arena, name, length);
	struct wm_kind_name *entry = copy ? wm_table_put(&header->kind_names, &kind) : NULL;

	if (!entry)
		return -ENOMEM;
	entry->name = copy;
	return 0;
}

/* NULL unless attr is of a tracepoint that the recording describes. */
static const struct wm_trace_format *trace_format_of(const struct wm_header *header,
						     const struct wm_attr *attr)
{
	if (attr->type != WM_TYPE_TRACEPOINT)
		return NULL;
	return wm_table_get(&header->tracing.formats, &attr->config);
}

void wm_header_name_events(struct wm_header *header)
{
	wm_vec_each(event, &header->events) {
		struct wm_event_kind kind = { event->attr.type, event->attr.config };
		const struct wm_kind_name *given = wm_table_get(&header->kind_names, &kind);
		const struct wm_trace_format *format = trace_format_of(header, &event->attr);

		if (!event->named && (format || (given && given->name[0])))
			event->name = format ? format->name : given->name;
	}
}

uint32_t wm_header_event_with_id(const struct wm_header *header, uint64_t id)
{
	const struct wm_event_id *entry = wm_table_get(&header->event_ids, &id);

	return entry ? entry->event : WM_NONE;
}

void wm_header_cover(struct wm_header *header, uint32_t event, const struct wm_record *record)
{
	if (record->header.type != WM_RECORD_SAMPLE ||
	    !wm_sample_is_timely(&header->events.items[event].attr, record->sample.raw,
				 header->start_time))
		return;
	header->start_time = header->start_time ?: record->sample.time;
	header->end_time = WM_MAX(header->end_time, record->sample.time);
}

enum wm_arch wm_header_arch(const struct wm_header *header)
{
	if (!header->arch)
		return WM_ARCH_HOST;
	if (strcmp(header->arch, "x86_64") == 0)
		return WM_ARCH_X86_64;
	if (strcmp(header->arch, "aarch64") == 0 || strcmp(header->arch, "arm64") == 0)
		return WM_ARCH_ARM64;
	return WM_ARCH_OTHER;
}
