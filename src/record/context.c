#include "record/context.h"

#include "record/synthesize.h"

/* The kernel counts its own ids up from 1. */
#define FIRST_UNOPENED_ID WM_BIT(62)

void wm_context_free(struct wm_record_context *context)
{
	while (context->sources.count) {
		struct wm_source source = context->sources.items[--context->sources.count];

		if (source.ops->close)
			source.ops->close(source.state);
	}
	wm_vec_free(&context->sources);
	wm_vec_free(&context->plans);
	wm_header_free(&context->events);
}

int wm_context_add_event(struct wm_record_context *context, struct wm_attr attr, const char *name,
			 enum wm_role role, uint64_t *id)
{
	const struct wm_attr *first = &context->events.events.items[0].attr;

	/* perf wants all events to agree in their read format, clock and sample ids. */
	attr.sample_type |= WM_SAMPLE_IDENTIFIER | WM_SAMPLE_IP | WM_SAMPLE_TID | WM_SAMPLE_TIME;
	attr.read_format = first->read_format;
	attr.flags |= WM_ATTR_SAMPLE_ID_ALL | (first->flags & WM_ATTR_USE_CLOCKID);
	attr.clockid = first->clockid;
	if (!wm_vec_reserve(&context->plans, context->plans.count + 1))
		return -ENOMEM;

	int event = wm_header_add_event(&context->events, &attr, name);

	if (event < 0)
		return event;
	context->plans.items[context->plans.count++] = (struct wm_event_plan){ .role = role };
	*id = FIRST_UNOPENED_ID + (uint64_t)event;
	return wm_header_add_id(&context->events, (uint32_t)event, *id);
}

uint32_t wm_context_find(const struct wm_record_context *context, enum wm_role role)
{
	wm_vec_each(plan, &context->plans)
		if (plan->role == role)
			return wm_table_id(&context->plans, plan);
	return WM_NONE;
}

int wm_context_encode_note(const struct wm_record_context *context, int32_t pid, int32_t tid,
			   uint64_t time, struct wm_wait_note note, struct wm_out *out)
{
	const struct wm_event *event =
		&context->events.events.items[wm_context_find(context, WM_ROLE_PAYLOADS)];
	WM_AUTO_OUT struct wm_out payload = WM_OUT_MEMORY;
	struct wm_record record = wm_synthesize(WM_RECORD_SAMPLE, WM_MODE_USER, pid, tid, time);

	record.sample.id = event->ids.items[0];
	record.sample.raw = wm_wait_note_encode(note, &payload);
	return wm_record_encode(&event->layout, &record, out);
}

void wm_context_enable(const struct wm_record_context *context, uint64_t roles, bool on)
{
	wm_vec_each(source, &context->sources)
		if (source->ops->enable)
			source->ops->enable(source->state, roles, on);
}

uint64_t wm_context_lost(const struct wm_record_context *context, uint64_t roles)
{
	uint64_t lost = 0;

	wm_vec_each(source, &context->sources)
		lost += source->ops->lost ? source->ops->lost(source->state, roles) : 0;
	return lost;
}

/* A second's samples that leave a thread mostly idle, so that it keeps up with bursts. */
enum { COPIES_PER_THREAD = 50000, CHAINS_PER_THREAD = 250000, CPUS_PER_THREAD = 4 };

size_t wm_threads_wanted(const struct wm_record_context *context)
{
	const struct wm_record_options *options = context->options;
	uint64_t cpus = context->target->cpus.count;
	uint64_t share = wm_call_graph_of(options) == WM_CALL_GRAPH_DWARF ? COPIES_PER_THREAD
									  : CHAINS_PER_THREAD;
	uint64_t most = WM_MIN(1 + (cpus - 1) / CPUS_PER_THREAD, (uint64_t)WM_MAX_THREADS);

	return options->threads ? options->threads : WM_MIN(1 + context->rate * cpus / share, most);
}
