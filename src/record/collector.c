#include "record/collector.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/proc.h"
#include "record/collector_batch.h"
#include "record/collector_link.h"
#include "record/collector_pages.h"

enum {
	MAX_RINGS = 32768,
	MAX_CALLERS = 256,      /* connections held open; others wait in the kernel's queue */
	ACCEPTS_PER_PASS = 512, /* these two bound the length of a pass */
	CHECKS_PER_PASS = 256,  /* of whether a process still lives */
	MAX_GENERATIONS = 64,
};

#define BYTES_PER_PASS WM_MIB(16)
#define HELLO_PATIENCE (5 * WM_SECOND)

struct listener {
	uint64_t network;
	int fd;
};

struct process {
	int32_t key;
	uint64_t found_dead; /* the start of that pass; 0 while it lives */
	uint64_t exec_time;
	uint64_t old_limit;
	bool attached; /* or that was tried */
};

/* A connection whose ring has yet to be accepted. */
struct caller {
	int fd;
	int32_t pid;
	uint64_t since;
};

struct wm_collector {
	uint32_t token;
	bool finished;
	uint64_t pass_start;
	uint64_t previous_pass_start;
	WM_VEC(struct listener) listeners;
	WM_TABLE(struct process) processes;
	size_t next_check;
	WM_VEC(struct caller) callers;
	WM_VEC(struct wm_held_ring) rings;
	size_t next_ring;
	size_t resident_rings;
	size_t refused_rings;
	size_t strangers;
	struct wm_batcher batcher;
};

static int listen_beside(struct wm_collector *collector, int32_t pid)
{
	struct listener listener = { .network = wm_link_network_of(pid) };

	wm_vec_each(existing, &collector->listeners)
		if (existing->network == listener.network || !listener.network)
			return 0;
	if (!wm_vec_reserve(&collector->listeners, collector->listeners.count + 1))
		return -ENOMEM;
	listener.fd = wm_link_listen(collector->token, pid);
	if (listener.fd < 0)
		return listener.fd;
	collector->listeners.items[collector->listeners.count++] = listener;
	return 0;
}

int wm_collector_create(struct wm_collector_sink sink, struct wm_collector **collector,
			struct wm_error *err)
{
	struct wm_collector *made = calloc(1, sizeof(*made));

	if (!made)
		return -ENOMEM;
	wm_batcher_init(&made->batcher, sink, wm_anchor_now());
	made->token = wm_link_new_token();
	made->pass_start = made->batcher.started;

	int rc = listen_beside(made, 0);

	if (rc < 0) {
		wm_collector_free(made);
		return wm_fail(err, -rc, "cannot listen on a local socket: %s", strerror(-rc));
	}
	*collector = made;
	return 0;
}

static struct process *admit(struct wm_collector *collector, int32_t pid)
{
	size_t before = collector->processes.count;
	struct process *process = wm_table_put(&collector->processes, &pid);

	if (process && collector->processes.count > before)
		process->old_limit = RLIM_INFINITY;
	if (process)
		process->found_dead = 0;
	return process;
}

void wm_collector_admit(struct wm_collector *collector, int32_t pid)
{
	if (pid > 0)
		admit(collector, pid);
}

int wm_collector_attach(struct wm_collector *collector, int32_t pid, struct wm_error *err)
{
	struct process *process = admit(collector, pid);
	int rc = process ? listen_beside(collector, pid) : -ENOMEM;

	if (process)
		process->attached = true;
	if (rc < 0)
		return wm_fail(err, -rc, "cannot listen in the network namespace of process %d: %s",
			       pid, strerror(-rc));
	return wm_link_switch_on(pid, collector->token, &process->old_limit, err);
}

bool wm_collector_lacks(const struct wm_collector *collector, int32_t pid)
{
	const struct process *process = wm_table_get(&collector->processes, &pid);

	return !process || !(process->attached || wm_link_has_token(pid, collector->token));
}

void wm_collector_note_exec(struct wm_collector *collector, int32_t pid, uint64_t time)
{
	struct process *process = wm_table_get(&collector->processes, &pid);

	if (process)
		process->exec_time = time;
}

/* For a process whose FORK record was lost. */
static bool descends_from_admitted(const struct wm_collector *collector, int32_t pid)
{
	struct wm_proc_status status;

	for (int i = 0; i < MAX_GENERATIONS && wm_proc_read_status(pid, &status) == 0; i++) {
		pid = status.parent_pid;
		if (wm_table_get(&collector->processes, &pid))
			return true;
	}
	return false;
}

static int take_ring(struct wm_collector *collector, const struct caller *caller)
{
	struct wm_held_ring held = { .source.pid = caller->pid };
	struct wm_signpost_hello hello;

	if (collector->rings.count == MAX_RINGS ||
	    !wm_vec_reserve(&collector->rings, collector->rings.count + 1))
		return -ENOMEM;

	int rc = wm_link_receive(caller->fd, &hello, &held.source.ring);

	if (rc < 0)
		return rc;
	held.accepted = wm_now();
	held.source.own_pid = hello.pid;
	held.source.ticks = hello.clock == WM_CLOCK_TICKS;
	held.source.tid =
		wm_tid_map_find(&collector->batcher.tids, caller->pid, hello.pid, hello.tid);
	collector->rings.items[collector->rings.count++] = held;
	return 0;
}

/* False if the caller must wait for a later pass. */
static bool serve(struct wm_collector *collector, const struct caller *caller)
{
	if (!wm_table_get(&collector->processes, &caller->pid)) {
		/* Its FORK record may have come after the kernel's rings were read. */
		if (caller->since == collector->pass_start && !collector->finished)
			return false;
		if (!descends_from_admitted(collector, caller->pid) ||
		    !admit(collector, caller->pid)) {
			collector->strangers++;
			return true;
		}
	}

	int rc = take_ring(collector, caller);

	if (rc == -EAGAIN)
		return collector->pass_start - caller->since > HELLO_PATIENCE;
	if (rc < 0 && rc != -ECONNRESET)
		collector->refused_rings++;
	return true;
}

/* True if nobody is left in the queue. */
static bool accept_callers(struct wm_collector *collector, int listener)
{
	/* An accept makes a socket before it looks, which is dear for every pass. */
	if (poll(&(struct pollfd){ listener, POLLIN }, 1, 0) == 0)
		return true;
	for (int i = 0; i < ACCEPTS_PER_PASS && collector->callers.count < MAX_CALLERS; i++) {
		int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		struct ucred peer = {};

		if (fd < 0)
			return errno == EAGAIN;
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });

		struct caller caller = { fd, peer.pid, collector->pass_start };

		if (serve(collector, &caller) || !wm_vec_push(&collector->callers, caller))
			close(fd);
	}
	return false;
}

static bool accept_rings(struct wm_collector *collector)
{
	size_t waiting = 0;
	bool all = true;

	wm_vec_each(caller, &collector->callers) {
		if (serve(collector, caller))
			close(caller->fd);
		else
			collector->callers.items[waiting++] = *caller;
	}
	collector->callers.count = waiting;
	wm_vec_each(listener, &collector->listeners)
		all &= accept_callers(collector, listener->fd);
	return all;
}

/* False if some of it is left for a later pass. */
static bool read_ring(struct wm_collector *collector, struct wm_held_ring *held)
{
	struct wm_target_ring *source = &held->source;
	const struct process *process = wm_table_get(&collector->processes, &source->pid);

	source->exec_time = process ? process->exec_time : source->exec_time;

	bool emptied = wm_batcher_read(&collector->batcher, source);

	if (emptied && (!process || process->found_dead || process->exec_time > held->accepted))
		wm_held_ring_unmap(held, &collector->resident_rings);
	else
		wm_held_ring_release(held, &collector->resident_rings);
	return emptied;
}

/*
 * Each ring in turn, until the pass has done its share: the kernel's rings are waiting. The next
 * pass begins with the first that was left, or else with the oldest, whose sites others may use.
 */
static void read_rings(struct wm_collector *collector)
{
	size_t count = collector->rings.count, first = collector->next_ring;
	bool all_read = true;
	uint64_t bytes = 0;

	/* The clocks are read after the look, so that they are later than all we are to convert. */
	wm_vec_each(held, &collector->rings)
		wm_ring_look(&held->source.ring);
	wm_batcher_advance(&collector->batcher, wm_anchor_now(), collector->previous_pass_start);

	collector->next_ring = 0;
	for (size_t i = 0; i < count; i++) {
		struct wm_held_ring *held = &collector->rings.items[(first + i) % count];
		const struct wm_ring *ring = &held->source.ring;
		bool has_time = bytes < BYTES_PER_PASS || collector->finished;

		bytes += WM_MIN(ring->head - ring->tail, ring->size);
		if (!(has_time && read_ring(collector, held)) && all_read) {
			collector->next_ring = (first + i) % count;
			all_read = false;
		}
	}
	wm_vec_keep(held, &collector->rings, held->source.ring.page);
}

/* A process that is found dead gets one more pass, for the rings that it left in the queue. */
static void forget_the_dead(struct wm_collector *collector, bool queue_empty)
{
	for (size_t left = WM_MIN(collector->processes.count, CHECKS_PER_PASS); left; left--) {
		struct process *process =
			&collector->processes
				 .items[collector->next_check % collector->processes.count];

		if (process->found_dead && process->found_dead != collector->pass_start &&
		    queue_empty) {
			wm_table_remove(&collector->processes, process);
			continue;
		}
		if (!process->found_dead && kill(process->key, 0) != 0 && errno == ESRCH)
			process->found_dead = collector->pass_start;
		collector->next_check++;
	}
}

static bool pass(struct wm_collector *collector)
{
	collector->previous_pass_start = collector->pass_start;
	collector->pass_start = wm_now();

	bool queue_empty = accept_rings(collector);

	read_rings(collector);
	forget_the_dead(collector, queue_empty);
	return queue_empty;
}

void wm_collector_pass(struct wm_collector *collector)
{
	pass(collector);
}

static void switch_off(struct wm_collector *collector)
{
	if (collector->finished)
		return;
	collector->finished = true;
	wm_vec_each(process, &collector->processes)
		if (!process->found_dead)
			wm_link_switch_off(process->key, collector->token, process->old_limit);
}

struct wm_collector_totals wm_collector_finish(struct wm_collector *collector,
					       struct wm_warnings *warnings)
{
	const struct wm_batcher *batcher = &collector->batcher;

	switch_off(collector);
	for (int i = 0; i < MAX_RINGS / ACCEPTS_PER_PASS && !pass(collector); i++)
		continue;
	if (batcher->too_many_sites)
		wm_warn(warnings,
			"signposts have over %s names and call sites; those with later ones were "
			"dropped: put what varies in an argument",
			wm_count_text(WM_MAX_SITES).text);
	if (batcher->totals.dropped)
		wm_warn(warnings, "%s of %s signposts were dropped",
			wm_count_text(batcher->totals.dropped).text,
			wm_count_text(batcher->totals.dropped + batcher->totals.signposts).text);
	if (batcher->totals.heap.dropped)
		wm_warn(warnings, "%s allocations and frees were dropped",
			wm_count_text(batcher->totals.heap.dropped).text);
	if (collector->refused_rings)
		wm_warn(warnings,
			"the signposts of %zu thread(s) are missing: their rings were invalid, too "
			"many, or from a later version of waymark",
			collector->refused_rings);
	if (collector->strangers)
		wm_warn(warnings,
			"the signposts of %zu thread(s) were turned away: their processes are not "
			"known to be recorded",
			collector->strangers);
	return batcher->totals;
}

void wm_collector_ignore_before(struct wm_collector *collector, uint64_t time)
{
	collector->batcher.not_before = time;
}

void wm_collector_free(struct wm_collector *collector)
{
	if (!collector)
		return;
	switch_off(collector);
	wm_vec_each(listener, &collector->listeners)
		close(listener->fd);
	wm_vec_each(caller, &collector->callers)
		close(caller->fd);
	wm_vec_each(held, &collector->rings) {
		wm_held_ring_close(held);
		wm_held_ring_unmap(held, &collector->resident_rings);
	}
	wm_vec_free(&collector->listeners);
	wm_table_free(&collector->processes);
	wm_vec_free(&collector->callers);
	wm_vec_free(&collector->rings);
	wm_batcher_free(&collector->batcher);
	free(collector);
}
