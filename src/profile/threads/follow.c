#include "profile/threads/follow.h"

#include "profile/selection.h"

bool wm_event_is_off_cpu(const struct wm_event *event)
{
	return event->attr.type == WM_TYPE_SOFTWARE && event->attr.config == WM_SW_BPF_OUTPUT &&
	       wm_starts_with(event->name, "offcpu-time");
}

void wm_unpack_off_cpu(struct wm_record *record)
{
	struct wm_sample sample = record->sample;
	struct wm_cursor cur = wm_cursor_over(sample.raw.data, sample.raw.size, false);

	sample.pid = (int32_t)wm_cursor_u32(&cur);
	sample.tid = (int32_t)wm_cursor_u32(&cur);
	sample.period = wm_cursor_u64(&cur);
	sample.callchain.count = wm_cursor_u64(&cur);
	sample.callchain.items =
		wm_cursor_take_array(&cur, sample.callchain.count, sizeof(wm_word));
	if (cur.overrun)
		return;
	/* The first word says that the rest are in user space. */
	sample.ip = sample.callchain.count > 1 ? sample.callchain.items[1] : 0;
	record->sample = sample;
	record->header.misc = WM_MODE_USER;
}

static bool samples_switches(const struct wm_event *event)
{
	if (event->attr.type == WM_TYPE_TRACEPOINT)
		return wm_starts_with(event->name, "sched:sched_switch");
	return event->attr.type == WM_TYPE_SOFTWARE && event->attr.config == WM_SW_CONTEXT_SWITCHES;
}

uint32_t wm_profile_cpu_event(const struct wm_profile *profile)
{
	uint32_t cycles = WM_NONE;

	wm_vec_each(event, &profile->header->events) {
		const struct wm_attr *attr = &event->attr;

		if (!attr->sample_period ||
		    !wm_filter_takes_event(&profile->options.filter, event->name))
			continue;
		if (wm_attr_is_clock(attr))
			return wm_table_id(&profile->header->events, event);
		if (cycles == WM_NONE && wm_attr_is_cycles(attr) && attr->flags & WM_ATTR_FREQ)
			cycles = wm_table_id(&profile->header->events, event);
	}
	return wm_profile_whole_event(profile, cycles);
}

static void look_for_switches(struct wm_profile *profile)
{
	for (; profile->events_seen < profile->header->events.count; profile->events_seen++)
		if (profile->header->events.items[profile->events_seen].attr.flags &
		    WM_ATTR_CONTEXT_SWITCH)
			profile->states.has_switches = true;
}

int wm_profile_follow_sample(struct wm_profile *profile, const struct wm_item *item)
{
	const struct wm_event *event = &profile->header->events.items[item->entry.event];
	uint64_t time = item->entry.record.sample.time;

	/* A pipe's events come as it is read. */
	look_for_switches(profile);
	if (wm_event_is_off_cpu(event))
		return 0;
	if (samples_switches(event))
		return wm_states_note(&profile->states, item->thread, time,
				      (struct wm_wait_note){ WM_WAIT_STACK_AT_SWITCH },
				      item->stack);
	return wm_states_sampled(&profile->states, item->thread, time);
}

static int pass_inside_spans(struct wm_profile *profile, uint32_t instance,
			     const struct wm_stretch *stretch)
{
	int32_t tid = profile->states.instances.items[instance].tid;
	struct wm_stretch part = { .end = stretch->begin };
	const struct wm_window *window;
	int rc = 0;

	while (rc == 0 && part.end < stretch->end &&
	       (window = wm_span_index_next(&profile->span_windows, tid, part.end + 1)) &&
	       window->begin < stretch->end) {
		part = *stretch;
		part.begin = WM_MAX(stretch->begin, window->begin);
		part.end = WM_MIN(stretch->end, window->end);
		if (part.begin < part.end)
			rc = profile->stretch_sink(profile->stretch_context, instance, &part);
	}
	return rc;
}

static int pass_filtered(void *context, uint32_t id, const struct wm_stretch *stretch)
{
	struct wm_profile *profile = context;
	const struct wm_filter *filter = &profile->options.filter;
	const struct wm_thread_instance *instance = &profile->states.instances.items[id];
	struct wm_window window = { NULL, profile->window_start, profile->window_end };
	struct wm_stretch part = *stretch;
	struct wm_error ignored;
	int rc = profile->unfiltered_sink
			 ? profile->unfiltered_sink(profile->stretch_context, id, stretch)
			 : 0;

	if (rc < 0)
		return rc;
	/* Until the first sample the window is provisional. Placing it then reports any failure. */
	if (!profile->start_time)
		wm_time_range_resolve(&filter->time, profile->header, stretch->end, &window.begin,
				      &window.end, &ignored);
	else if (profile->options.threads_choose_spans)
		window = (struct wm_window){ .end = UINT64_MAX };
	part.begin = WM_MAX(part.begin, window.begin);
	part.end = WM_MIN(part.end, window.end);
	if (part.begin >= part.end ||
	    !wm_filter_takes_thread(filter, instance->pid, instance->tid, instance->name) ||
	    !wm_profile_takes_dso(profile, part.stack))
		return 0;
	return wm_filter_has_spans(filter)
		       ? pass_inside_spans(profile, id, &part)
		       : profile->stretch_sink(profile->stretch_context, id, &part);
}

void wm_profile_follow_unfiltered(struct wm_profile *profile, wm_stretch_sink *sink)
{
	profile->unfiltered_sink = sink;
}

void wm_profile_follow_states(struct wm_profile *profile, wm_stretch_sink *sink, void *context)
{
	profile->stretch_sink = sink;
	profile->stretch_context = context;
	profile->states.sink = profile->filtered ? pass_filtered : sink;
	profile->states.context = profile->filtered ? profile : context;
	look_for_switches(profile);
}
