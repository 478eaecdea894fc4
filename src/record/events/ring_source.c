#include "record/events/ring_source.h"

#include "base/os/clock.h"
#include "record/drain/drain.h"
#include "record/drain/scheduling.h"
#include "ring/backward.h"

struct ring_source {
	const struct wm_sampler *sampler;
	WM_VEC(struct wm_cpu_ring *) rings;
	WM_VEC(int) fds;
	struct wm_affinity_state affinity;
	uint8_t scratch[WM_RECORD_MAX_SIZE];
};

/*
 * The kernel tells of a loss only once it is over. By then a reader has taken the missing ticks for
 * time in the kernel.
 */
static void note_full_ring(const struct wm_record_context *context, struct wm_drain *drain,
			   uint64_t since)
{
	struct wm_wait_note note = { WM_WAIT_RING_FULL, wm_record_time() - since };
	WM_AUTO_OUT struct wm_out record = WM_OUT_MEMORY;

	if (context->events.events.items[0].attr.flags & WM_ATTR_EXCLUDE_KERNEL &&
	    wm_context_find(context, WM_ROLE_PAYLOADS) != WM_NONE &&
	    wm_context_encode_note(context, -1, -1, since, note, &record) == 0)
		wm_drain_add(drain, wm_out_contents(&record));
}

static void empty_ring(struct ring_source *source, struct wm_drain *drain, struct wm_cpu_ring *from)
{
	const struct wm_record_context *context = source->sampler->context;
	struct wm_field_place time_place = context->events.events.items[0].layout.time;
	uint64_t since = 0;
	size_t largest = 0;

	for (struct wm_bytes record; wm_ring_next(&from->ring, source->scratch, &record) > 0;) {
		bool is_sample = wm_header_at(record.data).type == WM_RECORD_SAMPLE;

		since = since ?: wm_record_peek(record.data, time_place);
		largest = WM_MAX(largest, record.size);
		if (from->worth != WM_RING_SPARE || wm_drain_backlog(drain) < wm_drain_room(drain))
			wm_drain_put(drain, record.data,
				     is_sample && from->worth != WM_RING_PRECIOUS);
		wm_ring_release(&from->ring);
	}
	if (since && from->worth == WM_RING_USUAL && wm_ring_may_owe_loss(&from->ring, largest))
		note_full_ring(context, drain, since);
}

static uint64_t empty_rings(void *state, struct wm_drain *drain, enum wm_pass pass)
{
	struct ring_source *source = state;
	size_t least = pass == WM_PASS_QUICK ? source->sampler->context->options->flush_size : 0;

	wm_vec_each(each, &source->rings) {
		struct wm_ring *ring = &(*each)->ring;

		/* Half a ring is worth draining, whatever was asked. */
		if (wm_ring_look(ring) < WM_MAX(WM_MIN(least, ring->size / 2), (size_t)1))
			continue;
		if (pass != WM_PASS_CATCH_UP)
			wm_move_near(&source->affinity, (*each)->cpu);
		empty_ring(source, drain, *each);
	}
	return UINT64_MAX;
}

static void enable(void *state, uint64_t roles, bool on)
{
	const struct wm_sampler *sampler = ((struct ring_source *)state)->sampler;

	wm_vec_each(descriptor, &sampler->descriptors)
		if (roles & WM_BIT(wm_context_role(sampler->context, descriptor->event)))
			ioctl(descriptor->fd, on ? WM_IOC_ENABLE : WM_IOC_DISABLE, 0);
}

static uint64_t count_lost(const struct wm_sampler *sampler, uint64_t roles)
{
	uint64_t lost = 0;

	wm_vec_each(descriptor, &sampler->descriptors) {
		uint64_t format =
			sampler->context->events.events.items[descriptor->event].attr.read_format;
		const struct wm_event_plan *plan =
			&sampler->context->plans.items[descriptor->event];
		bool counts = roles & WM_BIT(plan->role) && plan->spec.attr.sample_period;
		uint8_t bytes[16 << 10]; /* the most that the kernel lets a group take */
		ssize_t size = counts ? read(descriptor->fd, bytes, sizeof(bytes)) : 0;
		struct wm_read values;

		if (size > 0 &&
		    wm_read_decode(format, (struct wm_bytes){ bytes, (size_t)size }, &values))
			lost += wm_read_value(&values, format, 0).lost;
	}
	return lost;
}

/*
 * The kernel reports a loss only with its next record, which may never have come. Its own count has
 * such losses, but in some kernels also each tick that a late timer skipped. So it is asked only if
 * a ring was left full.
 */
static uint64_t lost(void *state, uint64_t roles)
{
	const struct wm_sampler *sampler = ((struct ring_source *)state)->sampler;

	for (size_t set = 0; set < WM_RING_USES; set++)
		wm_vec_each(each, &sampler->rings[set].rings)
			if (wm_ring_may_owe_loss(&each->ring, WM_RECORD_MAX_SIZE))
				return count_lost(sampler, roles);
	return 0;
}

static int dump_ring(const struct wm_header *events, struct wm_order *order,
		     const struct wm_ring *ring, size_t largest, uint64_t after)
{
	WM_CLEANUP(wm_queued_free) wm_queued_vec newest_first = {};
	WM_AUTO_FREE uint8_t *joined = malloc(WM_RECORD_MAX_SIZE);
	struct wm_backward_walk walk = wm_backward_begin(ring, largest);
	struct wm_bytes record;
	bool fits = joined;

	while (fits && wm_backward_next(&walk, joined, &record) &&
	       (fits = wm_vec_reserve(&newest_first, newest_first.count + 1))) {
		struct wm_queued queued = wm_queue_copy(events, record.data);

		if (queued.data && queued.time > after)
			newest_first.items[newest_first.count++] = queued;
		else
			free((void *)queued.data);
	}
	while (fits && newest_first.count)
		fits = wm_order_push(order, newest_first.items[--newest_first.count]);
	return fits ? 0 : -ENOMEM;
}

static int dump(void *state, struct wm_order *order, uint64_t after)
{
	const struct wm_sampler *sampler = ((struct ring_source *)state)->sampler;
	const struct wm_ring_set *set = &sampler->rings[WM_RINGS_SAMPLES];
	const struct wm_header *events = &sampler->context->events;
	size_t largest = 0;
	int rc = 0;

	wm_vec_each(event, &events->events)
		largest = WM_MAX(largest, wm_largest_record(&event->attr));
	wm_ring_set_pause(set, true);
	wm_vec_each(ring, &set->rings)
		rc = rc ?: dump_ring(events, order, &ring->ring, largest, after);
	wm_ring_set_pause(set, false);
	return rc;
}

static void close_source(void *state)
{
	struct ring_source *source = state;

	wm_affinity_state_free(&source->affinity);
	wm_vec_free(&source->rings);
	wm_vec_free(&source->fds);
	free(source);
}

/* Takes one of so many equal runs of a set's rings. Neighbours tend to share memory. */
static bool take_rings(struct ring_source *source, enum wm_ring_use use, size_t part, size_t parts)
{
	const struct wm_ring_set *set = &source->sampler->rings[use];
	size_t count = set->backward ? 0 : set->rings.count;

	for (size_t i = part * count / parts; i < (part + 1) * count / parts; i++)
		if (!wm_vec_push(&source->rings, &set->rings.items[i]) ||
		    !wm_vec_push(&source->fds, set->rings.items[i].fd))
			return false;
	return true;
}

/* Thread 0 has the rings of tasks. With several parts, each of the others has a part of the
 * samples. */
static int add_source(const struct wm_sampler *sampler, uint32_t thread, size_t parts)
{
	static const struct wm_source_ops first = { empty_rings, NULL, enable,
						    lost,        dump, close_source };
	static const struct wm_source_ops others = { empty_rings, .close = close_source };
	struct wm_record_context *context = sampler->context;
	struct ring_source *source = calloc(1, sizeof(*source));

	if (!source)
		return -ENOMEM;
	source->sampler = sampler;

	int rc = wm_affinity_state_init(&source->affinity, context->options->affinity);

	for (enum wm_ring_use use = 0; use < WM_RING_USES && rc == 0; use++) {
		bool is_shared = parts > 1 && use != WM_RINGS_TASKS && use != WM_RINGS_SWITCHES &&
				 use != WM_RINGS_TRACE;

		if (is_shared == (thread > 0) &&
		    !take_rings(source, use, thread - is_shared, is_shared ? parts : 1))
			rc = -ENOMEM;
	}

	struct wm_source added = { thread ? &others : &first, source, thread, source->fds.items,
				   source->fds.count };

	if (rc == 0 && wm_vec_push(&context->sources, added))
		return 0;
	close_source(source);
	return rc ?: -ENOMEM;
}

int wm_ring_sources_add(struct wm_sampler *sampler)
{
	const struct wm_record_context *context = sampler->context;
	size_t parts = context->options->overwrite
			       ? 1
			       : WM_MIN(wm_threads_wanted(context), context->target->cpus.count);
	int rc = 0;

	for (uint32_t thread = 0; thread <= (parts > 1 ? parts : 0) && rc == 0; thread++)
		rc = add_source(sampler, thread, parts);
	return rc;
}
