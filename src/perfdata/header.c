#include "perfdata/header.h"

#include "event/names.h"

void wm_header_free(struct wm_header *header)
{
	wm_vec_each(event, &header->events)
		wm_vec_free(&event->ids);
	wm_vec_free(&header->events);
	wm_table_free(&header->event_ids);
	wm_vec_free(&header->groups);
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
		.name = name ? wm_arena_copy(&header->arena, name, strlen(name))
			     : wm_event_name(attr, &header->arena),
	};

	if (!event.name || !wm_vec_push(&header->events, event))
		return -ENOMEM;
	return (int)header->events.count - 1;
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

uint32_t wm_header_event_with_id(const struct wm_header *header, uint64_t id)
{
	const struct wm_event_id *entry = wm_table_get(&header->event_ids, &id);

	return entry ? entry->event : WM_NONE;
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
