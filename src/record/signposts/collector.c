#include "record/signposts/collector.h"

#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/os/clock.h"
#include "base/os/proc.h"
#include "record/signposts/batcher.h"
#include "record/signposts/link.h"
#include "record/signposts/pools.h"
#include "record/signposts/rings_v1.h"
#include "record/target/sandbox.h"
#include "signpost/protocol_v1.h"

enum {
	MAX_RINGS = 32768,
	MAX_CALLERS = 256,      /* connections held open; others wait in the kernel's queue */
	ACCEPTS_PER_PASS = 512, /* these two bound the length of a pass */
	CHECKS_PER_PASS = 256,  /* of whether a process still lives */
	LAST_SEARCH = 256,      /* passes after an exec */
};

#define RING_SIZE_MAX WM_MIB(64)
#define BYTES_PER_PASS WM_MIB(16)
#define LAST_PASS_BYTES WM_MIB(2048)
#define HELLO_PATIENCE (5 * WM_SECOND)

struct listener {
	uint64_t network;
	int fd;
};

/* A connection whose greeting has yet to be accepted. */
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
	struct wm_admitted_set processes;
	struct wm_pools pools;
	WM_VEC(struct caller) callers;
	WM_VEC(struct wm_held_ring) rings;
	size_t next_ring;
	size_t passes;
	size_t refused;
	size_t silenced; /* processes of version 1 that entered a sandbox */
	size_t strangers;
	struct wm_batcher batcher;
};

static bool listens_in(const struct wm_collector *collector, uint64_t network)
{
	wm_vec_each(listener, &collector->listeners)
		if (listener->network == network || !network)
			return true;
	return false;
}

static int listen_in(struct wm_collector *collector, uint64_t network, int32_t pid)
{
	struct listener listener = { network };

	if (listens_in(collector, network))
		return 0;
	if (!wm_vec_reserve(&collector->listeners, collector->listeners.count + 1))
		return -ENOMEM;
	listener.fd = wm_link_listen(collector->token, pid);
	if (listener.fd < 0)
		return listener.fd;
	collector->listeners.items[collector->listeners.count++] = listener;
	return 0;
}

int wm_collector_create(struct wm_collector_sink sink, uint32_t token,
			struct wm_collector **collector, struct wm_error *err)
{
	struct wm_collector *made = calloc(1, sizeof(*made));

	if (!made)
		return -ENOMEM;
	wm_batcher_init(&made->batcher, sink, wm_anchor_now());
	made->token = token;
	made->pools = (struct wm_pools){ token, &made->processes };
	made->processes.clock_offset = wm_own_clock_offset();
	made->pass_start = made->batcher.started;

	int rc = listen_in(made, wm_link_network_of(0), 0);

	if (rc < 0) {
		wm_collector_free(made);
		return wm_fail(err, -rc, "cannot listen on a local socket: %s", strerror(-rc));
	}
	*collector = made;
	return 0;
}

void wm_collector_admit(struct wm_collector *collector, int32_t pid)
{
	if (pid > 0)
		wm_admit(&collector->processes, pid);
}

void wm_collector_attach_command(struct wm_collector *collector, int32_t pid)
{
	struct wm_admitted *process = wm_admit(&collector->processes, pid);

	if (process) {
		process->attached = true;
		wm_link_leave_token(pid, collector->token, &process->old_limit);
	}
}

static int find_pool_of(int switch_fd, const struct wm_memfds *pools)
{
	struct wm_signpost_switch told;
	struct stat status;

	if (pread(switch_fd, &told, sizeof(told), 0) == sizeof(told) && !told.is_heap)
		wm_vec_each(fd, &pools->fds)
			if (fstat(*fd, &status) == 0 && status.st_ino == told.pool_inode)
				return *fd;
	return -1;
}

static int fail_to_reach(int32_t pid, struct wm_error *err)
{
	return wm_fail(
		err, EACCES,
		"process %d has closed the descriptors of its signposts; only root can reach them",
		pid);
}

static int switch_pools_on(struct wm_collector *collector, int32_t pid, struct wm_error *err)
{
	WM_CLEANUP(wm_memfds_close) struct wm_memfds switches, pools = {};
	struct wm_proc_status status;
	int rc = 0;

	wm_link_find_memfds(pid, WM_SWITCH_NAME, &switches);
	if (!switches.seen || wm_proc_read_status(pid, &status) < 0)
		return 0;
	if (wm_process_is_in_strict_mode(pid))
		return wm_fail(err, EPERM,
			       "process %d is in seccomp's strict mode, and may read no clock",
			       pid);
	wm_link_find_memfds(pid, WM_POOL_NAME, &pools);
	if (!switches.fds.count || !pools.fds.count)
		return fail_to_reach(pid, err);
	wm_vec_each(fd, &switches.fds) {
		int pool = find_pool_of(*fd, &pools);

		if (pool >= 0)
			rc = wm_pools_add(&collector->pools, *fd, pool, pid, status.own_pid, false)
				     ?: rc;
	}
	if (rc == -EBUSY)
		return wm_fail(err, EBUSY, "another recorder has those of process %d", pid);
	return rc < 0 ? wm_error_prefix(err, rc, "process %d", pid) : 0;
}

/*
 * Leaves the token for the programs that the process will start, and switches on a library of
 * version 1. In a sandbox neither is safe, since both lead to system calls.
 */
static int invite(struct wm_collector *collector, struct wm_admitted *process, struct wm_error *err)
{
	WM_CLEANUP(wm_memfds_close) struct wm_memfds switches;
	int32_t pid = process->key;
	bool is_taken = wm_link_is_anothers(pid, wm_link_token_of(pid), collector->token);
	bool is_sandboxed = wm_process_is_sandboxed(pid);
	uint64_t network = wm_link_network_of(pid);
	int rc = is_taken || is_sandboxed ? -EPERM : listen_in(collector, network, pid);

	if (rc == 0) {
		process->network = network;
		wm_link_leave_token(pid, collector->token, &process->old_limit);
	}
	wm_link_find_memfds(pid, WM_V1_SWITCH_NAME, &switches);
	if (!switches.seen)
		return 0;
	if (is_taken)
		return wm_fail(err, EBUSY, "another recorder has those of process %d", pid);
	if (is_sandboxed)
		return wm_fail(err, EPERM,
			       "process %d has a seccomp filter, which could kill it for what its "
			       "signpost library does; link it with the current library",
			       pid);
	if (rc < 0)
		return wm_error_prefix(err, rc,
				       "cannot listen in the network namespace of process %d", pid);
	wm_link_flip_v1(&switches, UINT32_MAX, collector->token);
	return switches.fds.count ? 0 : fail_to_reach(pid, err);
}

int wm_collector_attach(struct wm_collector *collector, int32_t pid, struct wm_error *err)
{
	struct wm_admitted *process = wm_admit(&collector->processes, pid);

	if (!process)
		return -ENOMEM;
	process->attached = true;

	int rc = invite(collector, process, err);

	return switch_pools_on(collector, pid, err) ?: rc;
}

bool wm_collector_lacks(const struct wm_collector *collector, int32_t pid)
{
	const struct wm_admitted *process = wm_table_get(&collector->processes.all, &pid);

	return !process || !(process->attached || wm_link_token_of(pid) == collector->token);
}

void wm_collector_note_exec(struct wm_collector *collector, int32_t pid, uint64_t time)
{
	struct wm_admitted *process = wm_table_get(&collector->processes.all, &pid);

	if (!process)
		return;
	process->exec_time = time;
	process->search_in = wm_link_token_of(pid) != collector->token ||
			     !listens_in(collector, wm_link_network_of(pid));
}

/* A program without the token, or in a new network namespace, cannot call us, so we look for its
 * pool a few times. */
static void search_for_pools(struct wm_collector *collector)
{
	wm_vec_each(process, &collector->processes.all) {
		uint32_t passes = process->search_in;

		if (!passes || process->found_dead)
			continue;
		if (!(passes & (passes - 1)))
			switch_pools_on(collector, process->key, &(struct wm_error){});
		process->search_in = passes < LAST_SEARCH ? passes + 1 : 0;
	}
}

static int take_ring(struct wm_collector *collector, const struct wm_greeting *greeting,
		     int32_t pid)
{
	const struct wm_signpost_hello *hello = &greeting->hello;
	size_t size = hello->ring_size, page = (size_t)getpagesize();
	struct wm_held_ring held = {
		.writer = { pid,
			    wm_tid_map_find(&collector->batcher.tids, pid, hello->pid, hello->tid),
			    hello->pid, hello->clock == WM_CLOCK_TICKS,
			    .clock_offset = wm_admitted_clock_offset(&collector->processes, pid) },
		.seccomp_filters = wm_seccomp_filters_of(pid),
		.accepted = wm_record_time(),
	};

	if (hello->clock > WM_CLOCK_TICKS || size & (size - 1) || size < page ||
	    size > RING_SIZE_MAX || !wm_link_is_safe_to_map(greeting->fds[0], page + size))
		return -EPROTO;
	if (collector->rings.count == MAX_RINGS ||
	    !wm_vec_reserve(&collector->rings, collector->rings.count + 1))
		return -ENOMEM;

	int rc = wm_ring_map(&held.ring, greeting->fds[0], size);

	if (rc == 0)
		collector->rings.items[collector->rings.count++] = held;
	return rc;
}

static int take_greeting(struct wm_collector *collector, const struct wm_greeting *greeting,
			 int32_t pid)
{
	if (greeting->hello.version == 1)
		return take_ring(collector, greeting, pid);
	if (greeting->hello.version != WM_SIGNPOST_VERSION)
		return -EPROTO;
	return wm_pools_add(&collector->pools, greeting->fds[0], greeting->fds[1], pid,
			    greeting->hello.pid, true);
}

/* False if the caller must wait for a later pass. */
static bool serve(struct wm_collector *collector, const struct caller *caller)
{
	/* Its FORK record may have come after the kernel's rings were read. */
	if (!wm_table_get(&collector->processes.all, &caller->pid) &&
	    caller->since == collector->pass_start && !collector->finished)
		return false;

	WM_CLEANUP(wm_greeting_close) struct wm_greeting greeting;
	int rc = wm_link_receive(caller->fd, &greeting);

	if (rc == -EAGAIN)
		return collector->pass_start - caller->since > HELLO_PATIENCE;
	if (rc < 0) {
		collector->refused += rc != -ECONNRESET;
		return true;
	}

	bool is_ours = wm_is_admitted(&collector->processes, caller->pid);

	rc = is_ours ? take_greeting(collector, &greeting, caller->pid) : 0;
	collector->strangers += !is_ours;
	collector->refused += rc < 0;
	if ((rc < 0 || !is_ours || collector->finished) &&
	    greeting.hello.version == WM_SIGNPOST_VERSION)
		wm_pools_refuse(&collector->pools, greeting.fds[0]);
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

static bool accept_all(struct wm_collector *collector)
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
	const struct wm_admitted *process =
		wm_table_get(&collector->processes.all, &held->writer.pid);

	held->writer.exec_time = process ? process->exec_time : held->writer.exec_time;

	bool emptied = wm_held_ring_read(held, &collector->batcher);

	if (emptied && (!process || process->found_dead || process->exec_time > held->accepted))
		wm_ring_unmap(&held->ring);
	else
		wm_held_ring_release(held);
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

	collector->next_ring = 0;
	for (size_t i = 0; i < count; i++) {
		struct wm_held_ring *held = &collector->rings.items[(first + i) % count];
		const struct wm_ring *ring = &held->ring;
		bool has_time = bytes < BYTES_PER_PASS || collector->finished;

		bytes += WM_MIN(ring->head - ring->tail, ring->size);
		if (!(has_time && read_ring(collector, held)) && all_read) {
			collector->next_ring = (first + i) % count;
			all_read = false;
		}
	}
	wm_vec_keep(held, &collector->rings, held->ring.page);
}

static void switch_process_off(const struct wm_collector *collector,
			       const struct wm_admitted *process)
{
	WM_CLEANUP(wm_memfds_close) struct wm_memfds switches;

	wm_link_remove_token(process->key, collector->token, process->old_limit);
	wm_link_find_memfds(process->key, WM_V1_SWITCH_NAME, &switches);
	wm_link_flip_v1(&switches, collector->token, 0);
}

/* Its next new thread would make a ring, under a filter that may not allow that. */
static void watch_for_sandbox(struct wm_collector *collector)
{
	struct wm_held_ring *held =
		&collector->rings.items[collector->passes % collector->rings.count];
	const struct wm_admitted *process =
		wm_table_get(&collector->processes.all, &held->writer.pid);
	uint32_t filters = process ? wm_seccomp_filters_of(process->key) : 0;

	if (filters <= held->seccomp_filters)
		return;
	switch_process_off(collector, process);
	collector->silenced++;
	wm_vec_each(other, &collector->rings)
		if (other->writer.pid == process->key)
			other->seccomp_filters = filters;
}

/* A socket would keep a dead container's network namespace alive. The first listener is in ours. */
static void leave_network(struct wm_collector *collector, uint64_t network)
{
	if (!network || network == collector->listeners.items[0].network)
		return;
	wm_vec_each(process, &collector->processes.all)
		if (process->network == network)
			return;
	wm_vec_each(process, &collector->processes.all)
		if (!process->network && wm_link_network_of(process->key) == network) {
			process->network = network;
			return;
		}
	wm_vec_keep(listener, &collector->listeners,
		    listener->network != network || (close(listener->fd), false));
}

/* A process that is found dead gets two more passes, for what it left in the queue and its pool. */
static void forget_the_dead(struct wm_collector *collector, bool queue_empty)
{
	struct wm_admitted_set *set = &collector->processes;

	for (size_t left = WM_MIN(set->all.count, CHECKS_PER_PASS); left; left--) {
		struct wm_admitted *process = &set->all.items[set->next_check % set->all.count];
		uint64_t network = process->network;

		if (process->found_dead && process->found_dead < collector->previous_pass_start &&
		    queue_empty) {
			wm_table_remove(&set->all, process);
			leave_network(collector, network);
			continue;
		}
		if (!process->found_dead && kill(process->key, 0) != 0 && errno == ESRCH)
			process->found_dead = collector->pass_start;
		set->next_check++;
	}
}

static bool pass(struct wm_collector *collector)
{
	collector->previous_pass_start = collector->pass_start;
	collector->pass_start = wm_record_time();
	collector->passes++;

	bool queue_empty = accept_all(collector);

	if (!collector->finished)
		search_for_pools(collector);
	if (collector->rings.count)
		watch_for_sandbox(collector);
	/* The clocks are read after the look, so that they are later than all we are to convert. */
	wm_vec_each(held, &collector->rings)
		wm_ring_look(&held->ring);
	wm_pools_look(&collector->pools, &collector->batcher.tids, collector->finished);
	wm_batcher_advance(&collector->batcher, wm_anchor_now(), collector->previous_pass_start);
	wm_pools_read(&collector->pools, &collector->batcher,
		      collector->finished ? LAST_PASS_BYTES : BYTES_PER_PASS);
	read_rings(collector);
	forget_the_dead(collector, queue_empty);
	return queue_empty;
}

void wm_collector_pass(struct wm_collector *collector)
{
	pass(collector);
}

struct wm_batcher *wm_collector_batcher(struct wm_collector *collector)
{
	return &collector->batcher;
}

static void switch_off(struct wm_collector *collector)
{
	if (collector->finished)
		return;
	collector->finished = true;
	wm_pools_switch_off(&collector->pools);
	wm_vec_each(process, &collector->processes.all)
		if (!process->found_dead)
			switch_process_off(collector, process);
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
	if (collector->refused)
		wm_warn(warnings,
			"the signposts of %zu thread(s) are missing: their shared memory was "
			"invalid, "
			"too much, or from a later version of waymark",
			collector->refused);
	if (collector->strangers + collector->pools.strangers)
		wm_warn(warnings,
			"the signposts of %zu thread(s) were turned away: their processes are not "
			"known to be recorded",
			collector->strangers + collector->pools.strangers);
	if (collector->silenced)
		wm_warn(warnings,
			"signposts were switched off in %zu process(es) that entered a seccomp "
			"sandbox; link them with the current signpost library",
			collector->silenced);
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
		wm_ring_unmap(&held->ring);
	}
	wm_vec_free(&collector->listeners);
	wm_pools_free(&collector->pools);
	wm_table_free(&collector->processes.all);
	wm_vec_free(&collector->callers);
	wm_vec_free(&collector->rings);
	wm_batcher_free(&collector->batcher);
	free(collector);
}
