#include "formats/export.h"

const struct wm_export_format *wm_export_format(size_t index)
{
	static const struct wm_export_format formats[] = {
		{ "folded", ".folded", "a line for each stack, with its weight",
		  .write = wm_export_folded },
		{ "svg", ".svg", "a flame graph for a browser", .write = wm_export_svg },
	};

	return index < WM_COUNT(formats) ? &formats[index] : NULL;
}

/* CPU time comes before other events, and then the order of the header. */
static uint64_t rank(const struct wm_profile *profile, uint32_t index)
{
	const struct wm_event *event = &profile->header->events.items[index];
	bool is_cpu_time =
		wm_attr_is_clock(&event->attr) || (event->attr.type == WM_TYPE_HARDWARE &&
						   (uint32_t)event->attr.config == WM_HW_CYCLES);

	return (is_cpu_time ? 0 : WM_BIT(32)) + index;
}

uint32_t wm_export_choose_event(const struct wm_profile *profile, const struct wm_call_tree *tree)
{
	uint32_t chosen = WM_NONE;
	bool several = false;

	wm_vec_each(context, &tree->contexts) {
		uint32_t event = context->key.event;

		several |= chosen != WM_NONE && event != chosen;
		if (chosen == WM_NONE || rank(profile, event) < rank(profile, chosen))
			chosen = event;
	}
	if (several)
		wm_warn(profile->options.reader.warnings,
			"%s has several events; this is %s, and --event picks another",
			wm_reader_name(profile->reader),
			profile->header->events.items[chosen].name);
	return chosen;
}
