#include "record/signposts/pools.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "record/signposts/link.h"
#include "record/target/sandbox.h"

enum { MAX_POOLS = 8192, LONGEST_QUIET = 128, ABANDON_CHECKS_PER_PASS = 64 };

static void store(uint32_t *word, uint32_t value)
{
	__atomic_store_n(word, value, __ATOMIC_SEQ_CST);
}

static void switch_off(struct wm_signpost_switch *shared, uint32_t token)
{
	__atomic_compare_exchange_n(&shared->token, &token, 0, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_RELAXED);
}

static void wipe(const struct wm_held_pool *held)
{
	fallocate(held->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
		  (off_t)wm_pool_size(held->reader.units));
}

static void release(struct wm_held_pool *held)
{
	if (held->reader.pool)
		munmap(wm_take(held->reader.pool), wm_pool_size(held->reader.units));
	if (held->shared)
		munmap(wm_take(held->shared), sizeof(*held->shared));
	wm_vec_free(&held->reader.streams);
	wm_close_at(&held->fd);
}

static int map_pool(struct wm_held_pool *held, int switch_fd, int pool_fd)
{
	held->shared = wm_link_map(switch_fd, sizeof(*held->shared));
	if (!held->shared)
		return -EPROTO;

	struct wm_signpost_switch told = *held->shared;

	if (told.magic != WM_SIGNPOST_MAGIC || told.version != WM_SIGNPOST_VERSION || !told.units ||
	    told.units > WM_POOL_UNITS_MAX || told.units % WM_CHUNK_UNITS_MAX)
		return -EPROTO;
	held->fd = wm_link_reopen(pool_fd);
	held->reader.units = told.units;
	held->reader.finder.is_heap = told.is_heap;
	held->reader.pool = wm_link_map(held->fd, wm_pool_size(told.units));
	return held->reader.pool ? 0 : -EPROTO;
}

/* What an earlier recorder left in the pool belongs to streams that have ended with its token. */
static int switch_on(struct wm_held_pool *held, uint32_t token)
{
	uint32_t found = __atomic_load_n(&held->shared->token, __ATOMIC_SEQ_CST);

	if (found != token &&
	    (found || __atomic_load_n(&held->reader.pool->used, __ATOMIC_SEQ_CST))) {
		if (wm_link_is_anothers(held->reader.finder.pid, found, token))
			return -EBUSY;
		store(&held->shared->token, 0);
		wipe(held);
	}
	held->sandboxed = wm_process_is_sandboxed(held->reader.finder.pid);
	store(&held->shared->may_call, !held->sandboxed);
	if (!held->was_sent)
		store(&held->shared->token, token);
	return 0;
}

int wm_pools_add(struct wm_pools *pools, int switch_fd, int pool_fd, int32_t pid, int32_t own_pid,
		 bool was_sent)
{
	struct wm_held_pool held = {
		.reader = { .token = pools->token,
			    .finder = { pid, pid, own_pid,
					.ticks = pools->token & WM_TOKEN_TICKS } },
		.fd = -1,
		.was_sent = was_sent,
	};
	struct stat status;

	if (fstat(pool_fd, &status) < 0)
		return -EPROTO;
	wm_vec_each(other, &pools->all)
		if (other->inode == status.st_ino)
			return 0;
	if (pools->all.count == MAX_POOLS || !wm_vec_reserve(&pools->all, pools->all.count + 1))
		return -ENOMEM;
	held.inode = status.st_ino;
	held.reader.finder.clock_offset = wm_admitted_clock_offset(pools->processes, pid);

	int rc = map_pool(&held, switch_fd, pool_fd) ?: switch_on(&held, pools->token);

	if (rc < 0)
		release(&held);
	else
		pools->all.items[pools->all.count++] = held;
	return rc;
}

void wm_pools_refuse(const struct wm_pools *pools, int switch_fd)
{
	struct wm_signpost_switch *shared = wm_link_map(switch_fd, sizeof(*shared));

	if (!shared)
		return;
	switch_off(shared, pools->token);
	munmap(shared, sizeof(*shared));
}

static bool has_ended(const struct wm_writer_info *writer)
{
	return writer->tid <= 0 || (tgkill(writer->pid, writer->tid, 0) != 0 && errno == ESRCH);
}

static void identify(struct wm_pools *pools, const struct wm_held_pool *held,
		     struct wm_pool_stream *stream, struct wm_tid_map *tids, bool may_wait)
{
	const struct wm_writer_info *finder = &held->reader.finder;
	struct wm_writer_info *writer = &stream->writer;
	int32_t pid =
		wm_find_relative(pools->processes, finder->pid, finder->own_pid, writer->own_pid);

	/* Its FORK record may have come after the kernel's rings were read. */
	if (may_wait && !wm_table_get(&pools->processes->all, &pid))
		return;
	/* Of a process that died in another pid namespace, only its family is known. */
	writer->pid = pid ?: finder->pid;
	writer->tid = pid ? wm_tid_map_find(tids, pid, writer->own_pid, stream->own_tid) : -1;
	if (pid && !stream->own_tid)
		writer->tid = pid;
	if (pid ? wm_is_admitted(pools->processes, pid) : !writer->is_heap) {
		stream->state = WM_STREAM_WANTED;
		return;
	}
	pools->strangers += held->was_sent;
	stream->state = WM_STREAM_UNWANTED;
}

/* Ever more rarely, since most quiet threads only sleep. */
static bool is_due_for_check(const struct wm_pool_stream *stream)
{
	uint32_t quiet = stream->quiet_passes;

	return quiet && (!(quiet & (quiet - 1)) || quiet % LONGEST_QUIET == 0);
}

static void follow_stream(struct wm_pools *pools, struct wm_pool_stream *stream)
{
	const struct wm_admitted *process =
		wm_table_get(&pools->processes->all, &stream->writer.pid);

	if (process) {
		stream->writer.exec_time = process->exec_time;
		if (stream->state == WM_STREAM_UNWANTED && stream->writer.tid > 0)
			stream->state = WM_STREAM_WANTED;
	}
	if (stream->state != WM_STREAM_NEW && is_due_for_check(stream))
		stream->ended |= has_ended(&stream->writer);
}

static bool is_abandoned(const struct wm_held_pool *held)
{
	struct flock lock = { .l_type = F_WRLCK };

	return fcntl(held->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

/* One thread in each pass, since a look costs as much as all else. */
static void watch_for_sandbox(struct wm_pools *pools)
{
	struct wm_held_pool *held = &pools->all.items[pools->passes % pools->all.count];
	size_t turn = pools->passes / pools->all.count, count = held->reader.streams.count;

	if (held->sandboxed || !count)
		return;
	held->sandboxed =
		wm_thread_is_sandboxed(held->reader.streams.items[turn % count].writer.tid);
	if (held->sandboxed)
		store(&held->shared->may_call, false);
}

void wm_pools_look(struct wm_pools *pools, struct wm_tid_map *tids, bool is_last)
{
	size_t rounds = pools->all.count / ABANDON_CHECKS_PER_PASS + 1;

	pools->passes++;
	wm_vec_each(held, &pools->all) {
		size_t known = held->reader.streams.count;

		/* Whatever is found to have ended, is so before the look at what it wrote. */
		if ((pools->passes + wm_table_id(&pools->all, held)) % rounds == 0)
			held->abandoned = is_abandoned(held);
		wm_pool_take_newcomers(&held->reader);
		wm_tid_map_next_pass(tids);
		wm_vec_each(stream, &held->reader.streams) {
			if (stream->state == WM_STREAM_NEW)
				identify(pools, held, stream, tids,
					 !is_last && wm_table_id(&held->reader.streams, stream) >=
							     known);
			follow_stream(pools, stream);
		}
		wm_pool_look(&held->reader);
	}
	if (pools->all.count)
		watch_for_sandbox(pools);
}

void wm_pools_read(struct wm_pools *pools, struct wm_batcher *batcher, uint64_t bytes)
{
	for (size_t i = 0; i < pools->all.count; i++) {
		struct wm_held_pool *held =
			&pools->all.items[(pools->passes + i) % pools->all.count];

		if (wm_pool_read(&held->reader, batcher, &bytes) && held->abandoned)
			release(held);
	}
	wm_vec_keep(held, &pools->all, held->shared);
}

void wm_pools_switch_off(struct wm_pools *pools)
{
	wm_vec_each(held, &pools->all)
		switch_off(held->shared, pools->token);
}

void wm_pools_free(struct wm_pools *pools)
{
	wm_vec_each(held, &pools->all) {
		if (!__atomic_load_n(&held->shared->token, __ATOMIC_SEQ_CST))
			wipe(held);
		release(held);
	}
	wm_vec_free(&pools->all);
}
