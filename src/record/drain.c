#include "record/drain.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/units.h"

enum {
	/* Short enough that a mapped file is mostly still there when the worker looks for it. */
	POLL_MS = 10,
	MAX_BACKLOG = 128 << 20,
	MAX_BACKLOG_OF_OTHERS = 256 << 20,
};

/* A record is stamped before it is published, and a virtual CPU may be stopped in between. */
#define SETTLING_TIME (8 * WM_MS)

struct batch {
	wm_queued_vec records;
	size_t bytes;
	struct wm_drained state;
};

struct wm_drain {
	struct wm_sampler *sampler;
	struct wm_signpost_feed *signposts;
	pthread_t thread;
	bool running;
	int stop_fd;
	int ready_fd;

	pthread_mutex_t lock; /* held only to move pointers */
	struct batch shared;

	/* The thread's own. */
	struct pollfd *waits; /* the rings, then stop_fd */
	struct batch own;
	size_t shared_bytes; /* as last seen */
	uint64_t latest;
	uint64_t marked_at;
	uint64_t mark;
	struct wm_out trimmed;
	uint8_t scratch[WM_RECORD_MAX_SIZE];
};

static struct wm_bytes trim_stack(struct wm_drain *drain, const struct wm_layout *layout,
				  struct wm_bytes whole)
{
	struct wm_record record;

	drain->trimmed.size = 0;
	if (!(layout->sample_type & WM_SAMPLE_STACK_USER) ||
	    !wm_record_decode(layout, whole.data, &record))
		return whole;
	record.sample.stack.size = WM_ALIGN_UP(record.sample.stack_used, 8);
	if (wm_record_encode(layout, &record, &drain->trimmed) < 0)
		return whole;
	return (struct wm_bytes){ (const uint8_t *)drain->trimmed.data, drain->trimmed.size };
}

static size_t backlog(const struct wm_drain *drain)
{
	return drain->own.bytes + drain->shared_bytes;
}

static bool queue(struct wm_drain *drain, struct wm_bytes bytes, size_t sample_limit)
{
	const struct wm_header *events = &drain->sampler->events;
	uint32_t event = wm_header_event_of(events, bytes.data, false);
	bool is_sample = wm_header_at(bytes.data).type == WM_RECORD_SAMPLE;

	if (event == WM_NONE || backlog(drain) > (is_sample ? sample_limit : MAX_BACKLOG_OF_OTHERS))
		return false;

	const struct wm_layout *layout = &events->events.items[event].layout;

	if (is_sample)
		bytes = trim_stack(drain, layout, bytes);
	else
		wm_signpost_feed_watch(drain->signposts, layout, bytes.data);

	uint8_t *copy = malloc(bytes.size);
	struct wm_queued queued = { wm_record_peek(bytes.data, layout->time), copy,
				    (uint32_t)bytes.size, event, true };

	if (!copy || !wm_vec_push(&drain->own.records, queued)) {
		free(copy);
		return false;
	}
	memcpy(copy, bytes.data, bytes.size);
	drain->own.bytes += bytes.size;
	drain->latest = WM_MAX(drain->latest, queued.time);
	return true;
}

static void empty_rings(struct wm_drain *drain)
{
	wm_vec_each(cpu, &drain->sampler->rings) {
		struct wm_bytes record;

		wm_ring_look(&cpu->ring);
		while (wm_ring_next(&cpu->ring, drain->scratch, &record) > 0) {
			drain->own.state.dropped += !queue(drain, record, MAX_BACKLOG);
			wm_ring_release(&cpu->ring);
		}
	}
}

/* The feed keeps within its room, and itself counts what it drops. */
static void collect_signposts(struct wm_drain *drain, bool last)
{
	size_t limit = last ? MAX_BACKLOG_OF_OTHERS : MAX_BACKLOG;
	struct wm_bytes records = wm_signpost_feed_pass(
		drain->signposts, limit - WM_MIN(backlog(drain), limit), last);

	for (size_t at = 0, size; at < records.size; at += size) {
		size = wm_header_at(records.data + at).size;
		drain->own.state.dropped +=
			!queue(drain, (struct wm_bytes){ records.data + at, size }, SIZE_MAX);
	}
}

/* Without the lock at once, the batch waits for next time: its holder may be off the CPU. */
static void hand_over(struct wm_drain *drain, uint64_t settled, bool last)
{
	struct batch *own = &drain->own, *shared = &drain->shared;

	if ((last ? pthread_mutex_lock(&drain->lock) : pthread_mutex_trylock(&drain->lock)) != 0)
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
	if (news)
		eventfd_write(drain->ready_fd, 1);
}

static void pass(struct wm_drain *drain)
{
	bool our_clock = drain->sampler->events.events.items[0].attr.flags & WM_ATTR_USE_CLOCKID;
	bool mark_has_settled = wm_now() - drain->marked_at >= SETTLING_TIME;

	empty_rings(drain);
	if (!mark_has_settled)
		return;
	collect_signposts(drain, false);
	hand_over(drain, drain->mark, false);
	drain->marked_at = wm_now();
	drain->mark = our_clock ? drain->marked_at : drain->latest;
}

/*
 * On a busy machine a small ring fills before the running task's slice ends. A short slice of our
 * own lets us go first (since Linux 6.12), without privilege and without a larger share.
 */
static void ask_to_run_promptly(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = { sizeof(attr), .runtime = 100 * WM_US };

	setpriority(PRIO_PROCESS, (id_t)gettid(), -20);
	attr.nice = getpriority(PRIO_PROCESS, (id_t)gettid());
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void *run(void *argument)
{
	struct wm_drain *drain = argument;
	size_t rings = drain->sampler->rings.count;

	pthread_setname_np(pthread_self(), "waymark-drain");
	ask_to_run_promptly();
	while (!drain->waits[rings].revents) {
		poll(drain->waits, rings + 1, POLL_MS);
		/* A ring whose tasks have all gone would wake us for ever. */
		for (size_t i = 0; i < rings; i++)
			if (drain->waits[i].revents & ~POLLIN)
				drain->waits[i].fd = -1;
		pass(drain);
	}
	collect_signposts(drain, true);
	hand_over(drain, UINT64_MAX, true);
	return NULL;
}

static int start_thread(struct wm_drain *drain)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int rc = pthread_create(&drain->thread, NULL, run, drain);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	drain->running = rc == 0;
	return -rc;
}

int wm_drain_start(struct wm_sampler *sampler, struct wm_signpost_feed *signposts,
		   struct wm_drain **started)
{
	struct wm_drain *drain = calloc(1, sizeof(*drain));
	size_t rings = sampler->rings.count;

	if (!drain)
		return -ENOMEM;
	drain->sampler = sampler;
	drain->signposts = signposts;
	drain->trimmed = WM_OUT_MEMORY;
	pthread_mutex_init(&drain->lock, NULL);
	drain->stop_fd = eventfd(0, EFD_CLOEXEC);
	drain->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	drain->waits = calloc(rings + 1, sizeof(*drain->waits));

	int rc = drain->waits && drain->stop_fd >= 0 && drain->ready_fd >= 0 ? 0
									     : wm_negative(-errno);

	for (size_t i = 0; rc == 0 && i <= rings; i++)
		drain->waits[i] =
			(struct pollfd){ i < rings ? sampler->rings.items[i].fd : drain->stop_fd,
					 POLLIN };
	if (rc == 0)
		rc = start_thread(drain);
	if (rc < 0)
		wm_drain_free(drain);
	else
		*started = drain;
	return rc;
}

void wm_drain_stop(struct wm_drain *drain)
{
	if (drain->running) {
		eventfd_write(drain->stop_fd, 1);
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
	wm_out_free(&drain->trimmed);
	wm_close_at(&drain->stop_fd);
	wm_close_at(&drain->ready_fd);
	pthread_mutex_destroy(&drain->lock);
	free(drain->waits);
	free(drain);
}

int wm_drain_fd(const struct wm_drain *drain)
{
	return drain->ready_fd;
}

int wm_drain_take(struct wm_drain *drain, struct wm_order *order, struct wm_drained *drained)
{
	bool fits = true;

	eventfd_read(drain->ready_fd, &(eventfd_t){ 0 });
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
