#include "record/drain/drain.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/os/clock.h"
#include "base/os/thread.h"
#include "record/drain/scheduling.h"

/* A record is stamped before it is published, and a virtual CPU may be stopped in between. */
#define SETTLING_TIME (8 * WM_MS)
/* A target can stall the thread that inspects it, and must not hold up all other records. */
#define LONGEST_STALL (3 * WM_SECOND)
#define MAX_FOR_FOLLOWER WM_MIB(32)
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

	/* For whoever holds passing. */
	WM_VEC(struct pollfd) waits; /* wake_fd, then the sources' */
	struct wm_out for_follower;
	struct wm_out from_leader;
	struct batch own;
	size_t shared_bytes; /* as last seen */
	uint64_t latest;
	uint64_t marked_at;
	uint64_t mark;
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

static void show_to_sources(const struct wm_drain *drain, uint32_t event, const uint8_t *record)
{
	wm_vec_each(source, &drain->options.sources)
		if (source->ops->watch)
			source->ops->watch(source->state,
					   &drain->options.events->events.items[event].layout,
					   record);
}

bool wm_drain_add_queued(struct wm_drain *drain, struct wm_queued queued)
{
	if (!queued.data || wm_drain_backlog(drain) >= 2 * drain->options.max_backlog ||
	    !wm_vec_push(&drain->own.records, queued)) {
		free((void *)queued.data);
		drain->own.state.dropped++;
		return false;
	}
	drain->own.bytes += queued.size;
	drain->latest = WM_MAX(drain->latest, queued.time);
	return true;
}

static void put(struct wm_drain *drain, const uint8_t *record, bool is_watched)
{
	struct wm_queued queued = wm_queue_copy(drain->options.events, record);

	if (!wm_drain_add_queued(drain, queued) || !is_watched)
		return;
	show_to_sources(drain, queued.event, queued.data);
	if (drain->options.has_follower && drain->for_follower.size < MAX_FOR_FOLLOWER)
		wm_out_bytes(&drain->for_follower, queued.data, queued.size);
}

void wm_drain_put(struct wm_drain *drain, const uint8_t *record, bool is_expendable)
{
	if (is_expendable && !wm_drain_room(drain))
		drain->own.state.dropped++;
	else
		put(drain, record, wm_header_at(record).type != WM_RECORD_SAMPLE);
}

void wm_drain_add(struct wm_drain *drain, struct wm_bytes records)
{
	for (size_t at = 0; at < records.size; at += wm_header_at(records.data + at).size)
		wm_drain_put(drain, records.data + at, false);
}

void wm_drain_add_block(struct wm_drain *drain, uint32_t event, struct wm_bytes samples)
{
	const struct wm_layout *layout = &drain->options.events->events.items[event].layout;
	wm_queued_vec *records = &drain->own.records;
	size_t count = 0;

	for (size_t at = 0; at < samples.size; at += wm_header_at(samples.data + at).size)
		count++;

	uint8_t *block = count && wm_vec_reserve(records, records->count + count + 1)
				 ? malloc(samples.size)
				 : NULL;
	struct wm_queued owner = { 0, block, (uint32_t)samples.size, WM_NO_EVENT, true };

	if (!block) {
		drain->own.state.dropped += count;
		return;
	}
	memcpy(block, samples.data, samples.size);
	for (size_t at = 0; at < samples.size; at += wm_vec_last(records)->size) {
		uint64_t time = wm_record_peek(samples.data + at, layout->time);

		records->items[records->count++] =
			(struct wm_queued){ time, block + at, wm_header_at(samples.data + at).size,
					    event };
		owner.time = WM_MAX(owner.time, time);
	}
	records->items[records->count++] = owner;
	drain->own.bytes += owner.size;
	drain->latest = WM_MAX(drain->latest, owner.time);
}

void wm_drain_add_watched(struct wm_drain *drain, struct wm_bytes sample)
{
	if (sample.size)
		put(drain, sample.data, true);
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

/* Returns how long the next call may wait. */
static uint64_t poll_sources(struct wm_drain *drain, enum wm_pass pass)
{
	uint64_t wait = drain->options.interval;

	wm_vec_each(source, &drain->options.sources) {
		uint64_t its_wait = source->ops->poll(source->state, drain, pass);

		wait = WM_MIN(wait, its_wait);
	}
	return wait;
}

/* The leader is held only while its sources are polled, so what stalls us never stalls it. */
void wm_drain_catch_up(struct wm_drain *drain)
{
	struct wm_drain *leader = drain->options.leader;
	struct wm_out emptied = { drain->from_leader.data, 0, drain->from_leader.capacity, -1 };

	if (!leader)
		return;
	pthread_mutex_lock(&leader->passing);
	poll_sources(leader, WM_PASS_CATCH_UP);
	drain->from_leader = leader->for_follower;
	leader->for_follower = emptied;
	pthread_mutex_unlock(&leader->passing);

	struct wm_bytes records = wm_out_contents(&drain->from_leader);

	for (size_t at = 0; at < records.size; at += wm_header_at(records.data + at).size)
		show_to_sources(drain,
				wm_header_event_of(drain->options.events, records.data + at, false),
				records.data + at);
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
		       (options->flushes_late ? LONGEST_FLUSH_WAIT : SETTLING_TIME);
	enum wm_pass kind = last ? WM_PASS_LAST : settles ? WM_PASS_SETTLING : WM_PASS_QUICK;

	pthread_mutex_lock(&drain->passing);
	wm_drain_catch_up(drain);

	uint64_t wait = poll_sources(drain, kind);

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

	wm_ask_to_run_promptly();
	for (uint64_t wait = pass(drain, false);
	     !__atomic_load_n(&drain->stopping, __ATOMIC_ACQUIRE);) {
		struct timespec timeout = wm_timespec(wait);

		if (ppoll(drain->waits.items, drain->waits.count, &timeout, NULL) > 0 &&
		    drain->waits.items[0].revents)
			eventfd_read(drain->wake_fd, &(eventfd_t){ 0 });
		wait = pass(drain, false);
	}
	pass(drain, true);
	return NULL;
}

static int prepare(struct wm_drain *drain)
{
	drain->for_follower = drain->from_leader = WM_OUT_MEMORY;
	drain->wake_fd = eventfd(0, EFD_CLOEXEC);
	if (drain->wake_fd < 0)
		return wm_negative(-errno);

	bool fits = wm_vec_push(&drain->waits, (struct pollfd){ drain->wake_fd, POLLIN });

	wm_vec_each(source, &drain->options.sources)
		for (size_t i = 0; i < source->wake_fd_count; i++)
			fits &= wm_vec_push(&drain->waits,
					    (struct pollfd){ source->wake_fds[i], POLLIN });

	const char *name = drain->options.leader ? "waymark-inspect" : "waymark-drain";
	int rc = fits ? wm_thread_start(&drain->thread, name, run, drain) : -ENOMEM;

	drain->running = rc == 0;
	return rc;
}

int wm_drain_start(const struct wm_drain_options *options, struct wm_drain **started)
{
	struct wm_drain *drain = calloc(1, sizeof(*drain));

	if (!drain) {
		free(options->sources.items);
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
	wm_vec_free(&drain->options.sources);
	wm_out_free(&drain->for_follower);
	wm_out_free(&drain->from_leader);
	wm_close_at(&drain->wake_fd);
	pthread_mutex_destroy(&drain->passing);
	pthread_mutex_destroy(&drain->lock);
	wm_vec_free(&drain->waits);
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
	if (drain->options.leader)
		drained->settled =
			WM_MAX(drained->settled,
			       wm_record_time() - WM_MIN(wm_record_time(), LONGEST_STALL));
	return fits ? 0 : -ENOMEM;
}
