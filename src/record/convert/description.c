#include "record/convert/description.h"

#include "record/events/attrs.h"
#include "record/events/tracepoint_formats.h"
#include "tracker/tracker.h"

static int describe_event(struct wm_header *header, const struct wm_event *event)
{
	struct wm_attr attr = wm_unwound_attr(&event->attr);

	attr.flags &= ~WM_ATTR_WRITE_BACKWARD;
	int index = wm_header_add_event(header, &attr, event->name), rc = WM_MIN(index, 0);

	for (size_t i = 0; rc == 0 && i < (wm_keeps_ids(&attr) ? event->ids.count : 1); i++)
		rc = wm_header_add_id(header, (uint32_t)index, event->ids.items[i]);
	return rc;
}

static int describe_groups(struct wm_header *header, const struct wm_record_context *context)
{
	wm_vec_each(plan, &context->plans) {
		struct wm_event_group group = { "{anon_group}", wm_table_id(&context->plans, plan),
						plan->members + 1 };

		if (plan->members && !wm_vec_push(&header->groups, group))
			return -ENOMEM;
	}
	return 0;
}

int wm_describe_events(struct wm_header *header, const struct wm_record_context *context)
{
	int rc = 0;

	for (uint32_t i = 0; i < context->events.events.count && rc == 0; i++) {
		const struct wm_event *event = &context->events.events.items[i];

		if (wm_context_role(context, i) <= WM_ROLE_PAYLOADS)
			rc = describe_event(header, event);
		else /* What helper events report is written as the first event's. */
			header->events.items[0].attr.flags |= event->attr.flags & WM_SIDE_BAND;
	}
	return rc ?: describe_groups(header, context) ?: wm_describe_tracepoints(header, context);
}
