#include "record/drain/drain.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/os/clock.h"
#include "base/os/thread.h"
#include "record/drain/scheduling.h"

/* A record is stamped before it is published, and a virtual CPU may be stopped in between. */
#define SETTLING_TIME (8 * WM_MS)
/* How long records may lie in a ring for being too few to flush. */
#define LONGEST_FLUSH_WAIT (250 * WM_MS)

struct batch {
	wm_queued_vec records;
	size_t bytes;
	struct wm_drained state;
};

struct wm_drain {
	struct wm_drain_options options;
	pthread_t thread;
	bool running;
	int wake_fd;
	bool stopping;

	pthread_mutex_t passing; /* held for a pass, or to keep the next from starting */
	pthread_mutex_t lock;    /* held only to move pointers */
	struct batch shared;

	/* The thread's own. */
	struct pollfd *waits; /* the rings, then wake_fd */
	struct wm_placement placement;
	struct batch own;
	size_t shared_bytes; /* as last seen */
	uint64_t latest;
	uint64_t marked_at;
	uint64_t mark;
	uint8_t scratch[WM_RECORD_MAX_SIZE];
};

struct wm_queued wm_queue_copy(const struct wm_header *events, const uint8_t *record)
{
	uint32_t event = wm_header_event_of(events, record, false);

	if (event == WM_NONE)
		return (struct wm_queued){};

	const struct wm_layout *layout = &events->events.items[event].layout;
	const uint8_t *copy = wm_record_copy_trimmed(layout, record);

	return (struct wm_queued){ wm_record_peek(record, layout->time), copy,
				   copy ? wm_header_at(copy).size : 0, event, true };
}

size_t wm_drain_backlog(const struct wm_drain *drain)
{
	return drain->own.bytes + drain->shared_bytes;
}

size_t wm_drain_room(const struct wm_drain *drain)
{
	return drain->options.max_backlog -
	       WM_MIN(wm_drain_backlog(drain), drain->options.max_backlog);
}

static void queue(struct wm_drain *drain, struct wm_bytes record, bool is_expendable)
{
	const struct wm_drain_options *options = &drain->options;
	struct wm_queued queued = {};

	if (wm_drain_backlog(drain) < (is_expendable ? 1 : 2) * options->max_backlog)
		queued = wm_queue_copy(options->events, record.data);
	if (!queued.data || !wm_vec_push(&drain->own.records, queued)) {
		free((void *)queued.data);
		drain->own.state.dropped++;
		return;
	}
	drain->own.bytes += queued.size;
	drain->latest = WM_MAX(drain->latest, queued.time);
	if (wm_header_at(record.data).type == WM_RECORD_SAMPLE)
		return;
	for (const struct wm_drain_helper *helper = options->helpers;
	     helper < options->helpers + WM_DRAIN_HELPERS; helper++)
		if (helper->watch)
			helper->watch(helper->context,
				      &options->events->events.items[queued.event].layout,
				      queued.data);
}

void wm_drain_add(struct wm_drain *drain, struct wm_bytes records)
{
	for (size_t at = 0, size; at < records.size; at += size) {
		size = wm_header_at(records.data + at).size;
		queue(drain, (struct wm_bytes){ records.data + at, size }, false);
	}
}

bool wm_drain_add_untimed(struct wm_drain *drain, struct wm_out *record)
{
	struct wm_queued queued = { 0, (const uint8_t *)record->data, (uint32_t)record->size,
				    .owned = true };

	if (record->error || !wm_vec_push(&drain->own.records, queued)) {
		wm_out_free(record);
		return false;
	}
	drain->own.bytes += queued.size;
	return true;
}

static void empty_rings(struct wm_drain *drain, size_t least)
{
	wm_vec_each(each, &drain->options.rings) {
		struct wm_ring *ring = &(*each)->ring;
		enum wm_ring_worth worth = (*each)->worth;
		struct wm_bytes record;

		/* Half a ring is worth draining, whatever was asked. */
		if (wm_ring_look(ring) < WM_MAX(WM_MIN(least, ring->size / 2), (size_t)1))
			continue;
		wm_move_near(&drain->placement, (*each)->cpu);
		while (wm_ring_next(ring, drain->scratch, &record) > 0) {
			bool is_sample = wm_header_at(record.data).type == WM_RECORD_SAMPLE;

			if (worth != WM_RING_SPARE ||
			    wm_drain_backlog(drain) < drain->options.max_backlog / 2)
				queue(drain, record, is_sample && worth != WM_RING_PRECIOUS);
			wm_ring_release(ring);
		}
	}
}

void wm_drain_empty_rings(struct wm_drain *drain)
{
	empty_rings(drain, 0);
}

/* Without the lock at once, the batch waits for next time: its holder may be off the CPU. */
static void hand_over(struct wm_drain *drain, uint64_t settled, bool must)
{
	struct batch *own = &drain->own, *shared = &drain->shared;

	if ((must ? pthread_mutex_lock(&drain->lock) : pthread_mutex_trylock(&drain->lock)) != 0)
		return;

	bool news = own->records.count || shared->state.settled < drain->latest;

	if (wm_vec_append(&shared->records, own->records.items, own->records.count)) {
		shared->bytes += own->bytes;
		shared->state.dropped += own->state.dropped;
		shared->state.settled = settled;
		own->records.count = own->bytes = own->state.dropped = 0;
	}
	drain->shared_bytes = shared->bytes;
	pthread_mutex_unlock(&drain->lock);
	if (news && drain->options.ready_fd >= 0)
		eventfd_write(drain->options.ready_fd, 1);
}

/* Returns how long the next may wait. */
static uint64_t pass(struct wm_drain *drain, bool last)
{
	const struct wm_drain_options *options = &drain->options;
	bool our_clock = options->events->events.items[0].attr.flags & WM_ATTR_USE_CLOCKID;
	bool settles = wm_record_time() - drain->marked_at >=
		       (options->flush_size ? LONGEST_FLUSH_WAIT : SETTLING_TIME);
	enum wm_pass kind = last ? WM_PASS_LAST : settles ? WM_PASS_SETTLING : WM_PASS_QUICK;
	uint64_t wait = options->interval;

	pthread_mutex_lock(&drain->passing);
	empty_rings(drain, kind == WM_PASS_QUICK ? options->flush_size : 0);
	for (const struct wm_drain_helper *helper = options->helpers;
	     helper < options->helpers + WM_DRAIN_HELPERS; helper++) {
		uint64_t its_wait =
			helper->work ? helper->work(helper->context, drain, kind) : wait;

		wait = WM_MIN(wait, its_wait);
	}
	if (kind != WM_PASS_QUICK) {
		hand_over(drain, last ? UINT64_MAX : drain->mark, last);
		drain->marked_at = wm_record_time();
		drain->mark = our_clock ? drain->marked_at : drain->latest;
	}
	pthread_mutex_unlock(&drain->passing);
	return wait;
}

static void *run(void *argument)
{
	struct wm_drain *drain = argument;
	size_t rings = drain->options.rings.count;

	wm_ask_to_run_promptly();
	for (uint64_t wait = pass(drain, false);
	     !__atomic_load_n(&drain->stopping, __ATOMIC_ACQUIRE);) {
		struct timespec timeout = wm_timespec(wait);

		if (ppoll(drain->waits, rings + 1, &timeout, NULL) > 0 &&
		    drain->waits[rings].revents)
			eventfd_read(drain->wake_fd, &(eventfd_t){ 0 });
		wait = pass(drain, false);
	}
	pass(drain, true);
	return NULL;
}

static int prepare(struct wm_drain *drain)
{
	size_t rings = drain->options.rings.count;

	drain->wake_fd = eventfd(0, EFD_CLOEXEC);
	drain->waits = calloc(rings + 1, sizeof(*drain->waits));
	if (!drain->waits || drain->wake_fd < 0)
		return wm_negative(-errno);
	for (size_t i = 0; i <= rings; i++)
		drain->waits[i] = (struct pollfd){ i < rings ? drain->options.rings.items[i]->fd
							     : drain->wake_fd,
						   POLLIN };

	int rc = wm_placement_init(&drain->placement, drain->options.affinity);

	if (rc == 0)
		rc = wm_thread_start(&drain->thread, "waymark-drain", run, drain);
	drain->running = rc == 0;
	return rc;
}

int wm_drain_start(const struct wm_drain_options *options, struct wm_drain **started)
{
	struct wm_drain *drain = calloc(1, sizeof(*drain));

	if (!drain) {
		free(options->rings.items);
		return -ENOMEM;
	}
	drain->options = *options;
	pthread_mutex_init(&drain->passing, NULL);
	pthread_mutex_init(&drain->lock, NULL);

	int rc = prepare(drain);

	if (rc < 0)
		wm_drain_free(drain);
	else
		*started = drain;
	return rc;
}

void wm_drain_hurry(struct wm_drain *drain)
{
	eventfd_write(drain->wake_fd, 1);
}

void wm_drain_pause(struct wm_drain *drain, bool paused)
{
	if (paused)
		pthread_mutex_lock(&drain->passing);
	else
		pthread_mutex_unlock(&drain->passing);
}

void wm_drain_stop(struct wm_drain *drain)
{
	if (drain->running) {
		__atomic_store_n(&drain->stopping, true, __ATOMIC_RELEASE);
		wm_drain_hurry(drain);
		pthread_join(drain->thread, NULL);
	}
	drain->running = false;
}

void wm_drain_free(struct wm_drain *drain)
{
	if (!drain)
		return;
	wm_drain_stop(drain);
	wm_queued_free(&drain->own.records);
	wm_queued_free(&drain->shared.records);
	wm_vec_free(&drain->options.rings);
	wm_placement_free(&drain->placement);
	wm_close_at(&drain->wake_fd);
	pthread_mutex_destroy(&drain->passing);
	pthread_mutex_destroy(&drain->lock);
	free(drain->waits);
	free(drain);
}

int wm_drain_take(struct wm_drain *drain, struct wm_order *order, struct wm_drained *drained)
{
	bool fits = true;

	pthread_mutex_lock(&drain->lock);
	struct batch batch = drain->shared;

	drain->shared = (struct batch){ .state.settled = batch.state.settled };
	pthread_mutex_unlock(&drain->lock);
	wm_vec_each(record, &batch.records)
		fits &= wm_order_push(order, *record);
	wm_vec_free(&batch.records);
	*drained = batch.state;
	return fits ? 0 : -ENOMEM;
}
