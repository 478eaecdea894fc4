#include "record/drain/record_queue.h"

#include <sys/eventfd.h>

#define MAX_BACKLOG WM_MIB(256)
#define SLEEPING_INTERVAL (1 * WM_SECOND)

static int start_thread(struct wm_record_queue *queue, uint32_t thread, size_t threads)
{
	const struct wm_record_context *context = queue->context;
	struct wm_drain_options options = {
		.events = &context->events,
		.leader = thread == WM_INSPECTING_THREAD ? queue->drains.items[0] : NULL,
		.interval = context->options->overwrite ? SLEEPING_INTERVAL : WM_DRAIN_INTERVAL,
		.flushes_late = context->options->flush_size,
		.max_backlog = MAX_BACKLOG / threads,
		.ready_fd = queue->ready_fd,
	};
	bool fits = wm_vec_reserve(&queue->drains, queue->drains.count + 1);

	wm_vec_each(source, &context->sources) {
		options.has_follower |= thread == 0 && source->thread == WM_INSPECTING_THREAD;
		if (source->thread == thread)
			fits &= wm_vec_push(&options.sources, *source);
	}
	if (!fits || !options.sources.count) {
		wm_vec_free(&options.sources);
		return fits ? 0 : -ENOMEM;
	}

	int rc = wm_drain_start(&options, &queue->drains.items[queue->drains.count]);

	queue->drains.count += rc == 0;
	return rc;
}

int wm_record_queue_start(struct wm_record_queue *queue, const struct wm_record_context *context)
{
	uint32_t last = 0;
	int rc = 0;

	*queue = (struct wm_record_queue){ context,
					   .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	if (queue->ready_fd < 0)
		return wm_negative(-errno);
	wm_vec_each(source, &context->sources)
		if (source->thread != WM_INSPECTING_THREAD)
			last = WM_MAX(last, source->thread);
	for (uint32_t thread = 0; thread <= last && rc == 0; thread++)
		rc = start_thread(queue, thread, WM_MAX(last, 1U));
	return rc ?: start_thread(queue, WM_INSPECTING_THREAD, 1);
}

/* The inspecting thread is the last, and comes first here, since it uses the first one. */
void wm_record_queue_stop(struct wm_record_queue *queue)
{
	for (size_t i = queue->drains.count; i-- > 0;)
		wm_drain_stop(queue->drains.items[i]);
}

void wm_record_queue_close(struct wm_record_queue *queue)
{
	wm_record_queue_stop(queue);
	wm_vec_each(drain, &queue->drains)
		wm_drain_free(*drain);
	wm_vec_free(&queue->drains);
	wm_order_free(&queue->order);
	wm_close_at(&queue->ready_fd);
}

void wm_record_queue_hurry(struct wm_record_queue *queue)
{
	wm_vec_each(drain, &queue->drains)
		wm_drain_hurry(*drain);
}

void wm_record_queue_pause(struct wm_record_queue *queue, bool paused)
{
	for (size_t i = queue->drains.count; i-- > 0;)
		wm_drain_pause(queue->drains.items[i], paused);
}

int wm_record_queue_gather(struct wm_record_queue *queue)
{
	eventfd_read(queue->ready_fd, &(eventfd_t){ 0 });
	queue->settled = UINT64_MAX;
	wm_vec_each(drain, &queue->drains) {
		struct wm_drained drained;
		int rc = wm_drain_take(*drain, &queue->order, &drained);

		if (rc < 0)
			return rc;
		queue->settled = WM_MIN(queue->settled, drained.settled);
		queue->dropped += drained.dropped;
	}
	return 0;
}

int wm_record_queue_add(struct wm_record_queue *queue, struct wm_bytes record)
{
	struct wm_queued queued = wm_queue_copy(&queue->context->events, record.data);

	return queued.data && wm_order_push(&queue->order, queued) ? 0 : -ENOMEM;
}

int wm_record_queue_dump(struct wm_record_queue *queue, uint64_t after)
{
	int rc = 0;

	wm_vec_each(source, &queue->context->sources)
		if (rc == 0 && source->ops->dump)
			rc = source->ops->dump(source->state, &queue->order, after);
	return rc;
}
