/* The events of ours that have types of their own in a perfcore. */
#include "formats/perfcore_writer.h"

static void begin_unloadable(struct wm_perfcore_writer *writer, const char *type,
			     struct wm_perfcore_task task)
{
	if (!wm_vec_has(&writer->warned_of, type) && wm_vec_push(&writer->warned_of, type))
		wm_warn(writer->profile->options.reader.warnings,
			"SerenityOS's Profiler cannot load a file with %s events", type);
	wm_perfcore_begin(writer, type, task);
}

void wm_perfcore_begin_switch(struct wm_perfcore_writer *writer, struct wm_perfcore_task task,
			      int32_t next_pid, int32_t next_tid)
{
	begin_unloadable(writer, "context_switch", task);
	wm_json_i64(&writer->json, "next_pid", next_pid);
	wm_json_i64(&writer->json, "next_tid", next_tid);
}

static bool is_software(const struct wm_attr *attr, enum wm_software_event config)
{
	return attr->type == WM_TYPE_SOFTWARE && attr->config == config;
}

enum wm_perfcore_fate wm_perfcore_begin_occurrence(struct wm_perfcore_writer *writer,
						   const struct wm_item *item,
						   struct wm_perfcore_task task)
{
	const struct wm_attr *attr = &writer->profile->header->events.items[item->event].attr;

	if (is_software(attr, WM_SW_PAGE_FAULTS) || is_software(attr, WM_SW_MINOR_FAULTS) ||
	    is_software(attr, WM_SW_MAJOR_FAULTS))
		begin_unloadable(writer, "page_fault", task);
	else if (is_software(attr, WM_SW_CONTEXT_SWITCHES))
		wm_perfcore_begin_switch(writer, task, 0, 0);
	else
		return WM_PERFCORE_NO_SUCH_TYPE;
	if (item->weight != 1)
		wm_json_u64(&writer->json, "period", item->weight);
	return WM_PERFCORE_BEGUN;
}
