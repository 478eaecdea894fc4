#include "record/drain/record_queue.h"

#include <sys/eventfd.h>

#include "ring/backward.h"

#define MAX_BACKLOG WM_MIB(256)
#define SLEEPING_INTERVAL (1 * WM_SECOND)

/* A second's samples that leave a thread mostly idle, so that it keeps up with bursts. */
enum { COPIES_PER_THREAD = 50000, CHAINS_PER_THREAD = 250000, CPUS_PER_THREAD = 4 };

size_t wm_threads_wanted(const struct wm_sampler *sampler)
{
	const struct wm_record_options *options = sampler->options;
	uint64_t cpus = sampler->target->cpus.count;
	uint64_t share = wm_call_graph_of(options) == WM_CALL_GRAPH_DWARF ? COPIES_PER_THREAD
									  : CHAINS_PER_THREAD;
	uint64_t most = WM_MIN(1 + (cpus - 1) / CPUS_PER_THREAD, (uint64_t)WM_MAX_THREADS);

	return options->threads ? options->threads : WM_MIN(1 + sampler->rate * cpus / share, most);
}

/* Gives a drain one of so many equal runs of a set's rings. Neighbours tend to share memory. */
static bool add_rings(struct wm_drain_options *options, const struct wm_ring_set *set, size_t part,
		      size_t parts)
{
	size_t count = set->backward ? 0 : set->rings.count;

	for (size_t i = part * count / parts; i < (part + 1) * count / parts; i++)
		if (!wm_vec_push(&options->rings, &set->rings.items[i]))
			return false;
	return true;
}

static int start_drain(struct wm_inflow *inflow, struct wm_drain_options *options, bool has_rings)
{
	if (!has_rings || !wm_vec_reserve(&inflow->drains, inflow->drains.count + 1)) {
		wm_vec_free(&options->rings);
		return -ENOMEM;
	}

	int rc = wm_drain_start(options, &inflow->drains.items[inflow->drains.count]);

	inflow->drains.count += rc == 0;
	return rc;
}

static bool add_sample_rings(struct wm_drain_options *options, const struct wm_sampler *sampler,
			     size_t part, size_t parts)
{
	return add_rings(options, &sampler->rings[WM_RINGS_SAMPLES], part, parts) &&
	       add_rings(options, &sampler->rings[WM_RINGS_FACTS], part, parts) &&
	       add_rings(options, &sampler->rings[WM_RINGS_STACKS_OF_FACTS], part, parts) &&
	       add_rings(options, &sampler->rings[WM_RINGS_WAIT_STACKS], part, parts);
}

int wm_inflow_start(struct wm_inflow *inflow, const struct wm_sampler *sampler,
		    const struct wm_drain_helper helpers[WM_DRAIN_HELPERS])
{
	const struct wm_record_options *asked = sampler->options;
	size_t parts = asked->overwrite
			       ? 1
			       : WM_MIN(wm_threads_wanted(sampler), sampler->target->cpus.count);

	*inflow = (struct wm_inflow){ sampler, .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	if (inflow->ready_fd < 0)
		return wm_negative(-errno);

	const struct wm_drain_options common = {
		.events = &sampler->events,
		.interval = asked->overwrite ? SLEEPING_INTERVAL : WM_DRAIN_INTERVAL,
		.flush_size = asked->flush_size,
		.affinity = asked->affinity,
		.max_backlog = MAX_BACKLOG / parts,
		.ready_fd = inflow->ready_fd,
	};
	struct wm_drain_options first = common;

	memcpy(first.helpers, helpers, sizeof(first.helpers));
	int rc = start_drain(inflow, &first,
			     add_rings(&first, &sampler->rings[WM_RINGS_TASKS], 0, 1) &&
				     add_rings(&first, &sampler->rings[WM_RINGS_SWITCHES], 0, 1) &&
				     add_rings(&first, &sampler->rings[WM_RINGS_TRACE], 0, 1) &&
				     (parts > 1 || add_sample_rings(&first, sampler, 0, 1)));

	for (size_t part = 0; parts > 1 && part < parts && rc == 0; part++) {
		struct wm_drain_options options = common;

		rc = start_drain(inflow, &options,
				 add_sample_rings(&options, sampler, part, parts));
	}
	return rc;
}

void wm_inflow_stop(struct wm_inflow *inflow)
{
	wm_vec_each(drain, &inflow->drains)
		wm_drain_stop(*drain);
}

void wm_inflow_close(struct wm_inflow *inflow)
{
	wm_vec_each(drain, &inflow->drains)
		wm_drain_free(*drain);
	wm_vec_free(&inflow->drains);
	wm_order_free(&inflow->order);
	wm_close_at(&inflow->ready_fd);
}

void wm_inflow_hurry(struct wm_inflow *inflow)
{
	wm_vec_each(drain, &inflow->drains)
		wm_drain_hurry(*drain);
}

void wm_inflow_pause(struct wm_inflow *inflow, bool paused)
{
	wm_vec_each(drain, &inflow->drains)
		wm_drain_pause(*drain, paused);
}

int wm_inflow_gather(struct wm_inflow *inflow)
{
	eventfd_read(inflow->ready_fd, &(eventfd_t){ 0 });
	inflow->settled = UINT64_MAX;
	wm_vec_each(drain, &inflow->drains) {
		struct wm_drained drained;
		int rc = wm_drain_take(*drain, &inflow->order, &drained);

		if (rc < 0)
			return rc;
		inflow->settled = WM_MIN(inflow->settled, drained.settled);
		inflow->dropped += drained.dropped;
	}
	return 0;
}

int wm_inflow_add(struct wm_inflow *inflow, struct wm_bytes record)
{
	struct wm_queued queued = wm_queue_copy(&inflow->sampler->events, record.data);

	return queued.data && wm_order_push(&inflow->order, queued) ? 0 : -ENOMEM;
}

static int dump_ring(struct wm_inflow *inflow, const struct wm_ring *ring, size_t largest,
		     uint64_t after)
{
	WM_CLEANUP(wm_queued_free) wm_queued_vec newest_first = {};
	WM_AUTO_FREE uint8_t *joined = malloc(WM_RECORD_MAX_SIZE);
	struct wm_backward_walk walk = wm_backward_begin(ring, largest);
	struct wm_bytes record;
	bool fits = joined;

	while (fits && wm_backward_next(&walk, joined, &record) &&
	       (fits = wm_vec_reserve(&newest_first, newest_first.count + 1))) {
		struct wm_queued queued = wm_queue_copy(&inflow->sampler->events, record.data);

		if (queued.data && queued.time > after)
			newest_first.items[newest_first.count++] = queued;
		else
			free((void *)queued.data);
	}
	while (fits && newest_first.count)
		fits = wm_order_push(&inflow->order, newest_first.items[--newest_first.count]);
	return fits ? 0 : -ENOMEM;
}

int wm_inflow_dump(struct wm_inflow *inflow, uint64_t after)
{
	const struct wm_ring_set *set = &inflow->sampler->rings[WM_RINGS_SAMPLES];
	size_t largest = 0;
	int rc = 0;

	wm_vec_each(event, &inflow->sampler->events.events)
		largest = WM_MAX(largest, wm_largest_record(&event->attr));
	wm_ring_set_pause(set, true);
	wm_vec_each(ring, &set->rings)
		if (rc == 0)
			rc = dump_ring(inflow, &ring->ring, largest, after);
	wm_ring_set_pause(set, false);
	return rc;
}
