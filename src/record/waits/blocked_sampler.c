#include "record/waits/blocked_sampler.h"

#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/proc.h"
#include "perfdata/payload/switches.h"

/* Together these catch every wait of over 3 ms or so. */
#define SHORTEST_WAIT (1 * WM_MS)
#define LOOK_INTERVAL (2 * WM_MS)
/* After so long without a switch, looking less often saves the wake-ups. */
#define QUIET_TIME (10 * WM_SECOND)
/* Records of one thread arrive through several rings, so a later one may be read first. */
#define MEMORY_TIME (50 * WM_MS)

/* At most 500 stacks a second, after a burst. Once half is spent, only longer waits get one. */
#define COST_OF_A_STACK (2 * WM_MS)
#define BURST (1 * WM_SECOND)
#define SHORTEST_WAIT_WHEN_BUSY (10 * WM_MS)
/* BPF takes a long wait's stack when it ends, so only one that may never end needs us. */
#define SHORTEST_WAIT_WITH_BPF (50 * WM_MS)

/* perf's numbers for SP and PC, in this order on both architectures. */
#define REGS_MASK (WM_ARCH_HOST == WM_ARCH_ARM64 ? WM_BIT(31) | WM_BIT(32) : WM_BIT(7) | WM_BIT(8))

enum { STACK_SIZE = 63 * 1024, SMALLEST_PAGE = 4096, STACKS_PER_PASS = 32 };

int wm_blocked_sampler_init(struct wm_blocked_sampler *blocked, struct wm_sampler *sampler)
{
	struct wm_attr attr = {
		.sample_type = WM_SAMPLE_REGS_USER | WM_SAMPLE_STACK_USER,
		.sample_regs_user = REGS_MASK,
	};

	*blocked = (struct wm_blocked_sampler){
		.sampler = sampler,
		.event = (uint32_t)sampler->context->plans.count,
		.last_switch = wm_record_time(),
		.record = WM_OUT_MEMORY,
		.stack = malloc(STACK_SIZE),
	};
	if (!blocked->stack)
		return -ENOMEM;
	return wm_context_add_event(sampler->context, attr, "blocked", WM_ROLE_STACKS_WHILE_BLOCKED,
				    &blocked->id);
}

static void free_request(struct wm_thread_set *request)
{
	if (request)
		wm_thread_set_free(request);
	free(request);
}

void wm_blocked_sampler_free(struct wm_blocked_sampler *blocked)
{
	free_request(wm_take(blocked->asked));
	wm_thread_set_free(&blocked->followed);
	wm_table_free(&blocked->threads);
	wm_out_free(&blocked->record);
	wm_reading_tools_free(&blocked->tools);
	free(wm_take(blocked->stack));
}

static int note(struct wm_blocked_sampler *blocked, int32_t pid, int32_t tid, uint64_t time,
		bool wanted)
{
	struct wm_watched_thread *thread = wm_table_put(&blocked->threads, &tid);

	if (thread && time >= thread->since)
		*thread = (struct wm_watched_thread){ tid, pid, time, wanted };
	return thread ? 0 : -ENOMEM;
}

int wm_blocked_sampler_follow(struct wm_blocked_sampler *blocked)
{
	const struct wm_sampler *sampler = blocked->sampler;

	return sampler->context->target->cpu_wide
		       ? 0
		       : wm_thread_set_add(&blocked->followed, &sampler->tids);
}

/* No record tells who joins a cgroup. With only some CPUs, the end of a wait may go unseen. */
static int list_cgroup(const struct wm_target *target, struct wm_thread_set *members)
{
	WM_AUTO_VEC wm_u64_vec pids = {}, tids = {};

	if (target->cgroup < 0 || target->cpus.count < target->online_cpus.count)
		return 0;
	if (wm_target_list_running(target, &pids) == -ENOMEM)
		return -ENOMEM;
	wm_vec_each(pid, &pids)
		if (wm_proc_list_threads((int32_t)*pid, &tids) == -ENOMEM)
			return -ENOMEM;
	return wm_thread_set_add(members, &tids);
}

int wm_blocked_sampler_look_at_all(struct wm_blocked_sampler *blocked)
{
	struct wm_thread_set *request = calloc(1, sizeof(*request));
	int rc = request ? list_cgroup(blocked->sampler->context->target, request) : -ENOMEM;

	if (rc == 0)
		request = __atomic_exchange_n(&blocked->asked, request, __ATOMIC_ACQ_REL);
	free_request(request);
	return rc;
}

void wm_blocked_sampler_stand_by(struct wm_blocked_sampler *blocked, bool kernel_has_stacks)
{
	__atomic_store_n(&blocked->kernel_has_stacks, kernel_has_stacks, __ATOMIC_RELAXED);
}

static bool is_standing_by(const struct wm_blocked_sampler *blocked)
{
	return __atomic_load_n(&blocked->kernel_has_stacks, __ATOMIC_RELAXED);
}

static void watch_batch(struct wm_blocked_sampler *blocked, const struct wm_sample *sample)
{
	bool wants_stacks = !is_standing_by(blocked);
	struct wm_switch_reader reader = {};

	wm_switch_reader_begin(&reader, sample);
	for (const struct wm_switch *item; (item = wm_switch_reader_next(&reader));)
		if (item->kind != WM_SWITCH_NOTE)
			note(blocked, item->pid, item->tid, item->time,
			     item->kind == WM_SWITCH_BLOCKS && wants_stacks);
}

static void watch(void *context, const struct wm_layout *layout, const uint8_t *bytes)
{
	struct wm_blocked_sampler *blocked = context;
	const struct wm_target *target = blocked->sampler->context->target;
	struct wm_record_header header = wm_header_at(bytes);
	struct wm_record record;

	if (wm_changes_thread_set(header) && !target->cpu_wide &&
	    wm_record_decode(layout, bytes, &record))
		wm_thread_set_apply(&blocked->followed, target->options, &record);
	if (header.type == WM_RECORD_SAMPLE && wm_record_decode(layout, bytes, &record))
		watch_batch(blocked, &record.sample);
	if (!wm_is_switch(header) || !wm_record_decode(layout, bytes, &record) ||
	    record.sample.tid <= 0)
		return;

	bool blocks =
		header.misc & WM_MISC_SWITCH_OUT && !(header.misc & WM_MISC_SWITCH_OUT_PREEMPT);

	blocked->last_switch = record.sample.time;
	note(blocked, record.sample.pid, record.sample.tid, record.sample.time, blocks);
}

struct call {
	long number; /* negative outside a system call */
	uint64_t arguments[3];
	uint64_t registers[2];
};

/* The line has the number, any arguments, and SP and PC; unless it is "running". */
static int read_call(int32_t pid, int32_t tid, struct call *call)
{
	char path[48], line[256], *at;
	uint64_t words[8];
	size_t count = 0;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/syscall", pid, tid);
	int rc = wm_read_line(path, line, sizeof(line));

	if (rc < 0)
		return rc;
	*call = (struct call){ strtol(line, &at, 10) };
	while (*at == ' ' && count < WM_COUNT(words))
		words[count++] = strtoull(at + 1, &at, 16);
	if (count < WM_COUNT(call->registers))
		return -EAGAIN;
	memcpy(call->registers, words + count - 2, sizeof(call->registers));
	if (count == WM_COUNT(words))
		memcpy(call->arguments, words, sizeof(call->arguments));
	return 0;
}

/* A read stops only between its pieces, so each page is a piece. */
static ssize_t read_stack(int32_t tid, uint64_t sp, uint8_t *stack)
{
	struct iovec pages[STACK_SIZE / SMALLEST_PAGE + 2];
	size_t count = 0;

	for (size_t done = 0, size; done < STACK_SIZE; done += size) {
		size = WM_MIN(SMALLEST_PAGE - (sp + done) % SMALLEST_PAGE, STACK_SIZE - done);
		pages[count++] = (struct iovec){ (void *)(sp + done), size };
	}

	ssize_t size =
		process_vm_readv(tid, &(struct iovec){ stack, STACK_SIZE }, 1, pages, count, 0);

	return size < 0 ? -errno : size;
}

/* Drops the record if the thread has run meanwhile: it may be torn, or of another wait. */
static bool post(struct wm_blocked_sampler *blocked, struct wm_drain *drain,
		 struct wm_watched_thread thread, uint32_t event, const struct wm_record *record)
{
	wm_drain_catch_up(drain);
	const struct wm_watched_thread *now = wm_table_get(&blocked->threads, &thread.key);

	blocked->record.size = 0;
	if (!now || now->since != thread.since || !wm_drain_room(drain) ||
	    wm_record_encode(&blocked->sampler->context->events.events.items[event].layout, record,
			     &blocked->record) < 0)
		return false;
	wm_drain_add(drain, wm_out_contents(&blocked->record));
	return true;
}

/* No switch tells of a thread that was blocked before, so its wait must not hang on its stack. */
static void sample_without_stack(struct wm_blocked_sampler *blocked, struct wm_drain *drain,
				 struct wm_watched_thread thread)
{
	struct call call;

	/* The state in its stat file would not do: that is "sleeping" in calls that never block. */
	if (read_call(thread.pid, thread.key, &call) == 0)
		post(blocked, drain, thread, blocked->event,
		     &(struct wm_record){
			     .header = { WM_RECORD_SAMPLE, WM_MODE_USER },
			     .sample = { thread.pid, thread.key, wm_record_time(), blocked->id } });
}

/* glibc's mutex waits while its first word is 2, and has its owner's tid in the third. Else 0. */
static int32_t holder_of(struct wm_watched_thread thread, const struct call *call)
{
	enum { CONTENDED = 2 };
	int32_t mutex[3];
	struct iovec local = { mutex, sizeof(mutex) },
		     remote = { (void *)call->arguments[0], sizeof(mutex) };

	if (call->number != SYS_futex || (call->arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT ||
	    (uint32_t)call->arguments[2] != CONTENDED ||
	    process_vm_readv(thread.key, &local, 1, &remote, 1, 0) != sizeof(mutex))
		return 0;
	return mutex[0] == CONTENDED ? WM_MAX(mutex[2], 0) : 0;
}

static void post_note(struct wm_blocked_sampler *blocked, struct wm_drain *drain,
		      struct wm_watched_thread thread, struct wm_wait_note note)
{
	const struct wm_record_context *context = blocked->sampler->context;
	uint32_t event = wm_context_find(context, WM_ROLE_PAYLOADS);
	WM_AUTO_OUT struct wm_out payload = WM_OUT_MEMORY;

	post(blocked, drain, thread, event,
	     &(struct wm_record){ .header = { WM_RECORD_SAMPLE, WM_MODE_USER },
				  .sample = { thread.pid, thread.key, wm_record_time(),
					      context->events.events.items[event].ids.items[0],
					      .raw = wm_wait_note_encode(note, &payload) } });
}

static void note_futex(struct wm_blocked_sampler *blocked, struct wm_drain *drain,
		       struct wm_watched_thread thread, const struct call *call, int32_t holder)
{
	if (call->number == SYS_futex)
		post_note(blocked, drain, thread,
			  (struct wm_wait_note){ WM_WAIT_ON, call->arguments[0], WM_ON_FUTEX });
	if (holder)
		post_note(blocked, drain, thread,
			  (struct wm_wait_note){ WM_WAIT_HELD_BY, (uint64_t)holder });
}

static void take_stack(struct wm_blocked_sampler *blocked, struct wm_drain *drain,
		       struct wm_watched_thread thread)
{
	struct call call = {};
	int rc = read_call(thread.pid, thread.key, &call);

	/* The kernel's stack at a switch does not say what the wait is on. */
	if (thread.since && is_standing_by(blocked) && !blocked->sampler->context->bpf) {
		note_futex(blocked, drain, thread, &call, 0);
		return;
	}

	int32_t holder = holder_of(thread, &call);
	ssize_t size = rc < 0 ? rc : read_stack(thread.key, call.registers[0], blocked->stack);

	blocked->refused += size == -EPERM || size == -EACCES;
	if (rc == -ENOENT && !thread.since)
		wm_thread_set_forget(&blocked->followed, thread.key);
	else if (rc == 0 && size <= 0 && !thread.since && !thread.has_stackless_sample)
		sample_without_stack(blocked, drain, thread);
	if (size <= 0)
		return;

	size_t whole_words = (size_t)size & ~(size_t)7;
	bool is_32_bit = (call.registers[0] | call.registers[1]) <= UINT32_MAX;
	struct wm_record record = {
		.header = { WM_RECORD_SAMPLE, WM_MODE_USER },
		.sample = { thread.pid, thread.key, wm_record_time(), blocked->id,
			    .ip = call.registers[1],
			    .regs_user = { is_32_bit ? WM_REGS_32 : WM_REGS_64,
					   { call.registers, WM_COUNT(call.registers) } },
			    .stack = { blocked->stack, whole_words }, .stack_used = whole_words },
	};

	struct wm_readings *readings = blocked->sampler->context->readings;

	wm_readings_take(readings, &blocked->tools, &record.sample, call.registers[0], true);
	if (!holder && call.number == SYS_futex)
		holder = wm_readings_gil_holder(readings, &blocked->tools, thread.pid,
						call.arguments[0]);
	if (post(blocked, drain, thread, blocked->event, &record)) {
		blocked->taken++;
		note_futex(blocked, drain, thread, &call, holder);
	}
}

static bool can_afford(struct wm_blocked_sampler *blocked, uint64_t waited, uint64_t now)
{
	uint64_t debt = blocked->spent_until > now ? blocked->spent_until - now : 0;

	if (blocked->sampler->context->bpf && waited < SHORTEST_WAIT_WITH_BPF)
		return false;
	if (debt > BURST || waited < (debt > BURST / 2 ? SHORTEST_WAIT_WHEN_BUSY : SHORTEST_WAIT))
		return false;
	blocked->spent_until = now + debt + COST_OF_A_STACK;
	return true;
}

/* A switch that has been seen lately says more, and so prevails. */
static void expect(struct wm_blocked_sampler *blocked, const struct wm_thread_set *followed)
{
	wm_vec_each(thread, &followed->threads)
		if (!thread->exited)
			note(blocked, thread->pid, thread->key, 0, true);
}

static void serve_request(struct wm_blocked_sampler *blocked)
{
	struct wm_thread_set *request =
		__atomic_exchange_n(&blocked->asked, NULL, __ATOMIC_ACQ_REL);

	if (!request)
		return;
	expect(blocked, &blocked->followed);
	expect(blocked, request);
	free_request(request);
}

static uint64_t work(void *context, struct wm_drain *drain, enum wm_pass pass)
{
	struct wm_blocked_sampler *blocked = context;
	uint64_t now = wm_record_time();
	size_t left = pass == WM_PASS_LAST ? 0 : STACKS_PER_PASS;

	serve_request(blocked);
	/* Downwards, since entries come and go at the end. */
	for (size_t i = blocked->threads.count; i-- > 0;) {
		struct wm_watched_thread *thread = &blocked->threads.items[i];
		uint64_t age = now - WM_MIN(thread->since, now);

		if (!thread->wanted && age > MEMORY_TIME) {
			wm_table_remove(&blocked->threads, thread);
		} else if (thread->wanted && left && can_afford(blocked, age, now)) {
			left--;
			thread->wanted = false;
			take_stack(blocked, drain, *thread);
		} else if (thread->wanted && !thread->since && !thread->has_stackless_sample) {
			thread->has_stackless_sample = true;
			sample_without_stack(blocked, drain, *thread);
		}
	}
	return blocked->sampler->context->bpf || now > blocked->last_switch + QUIET_TIME
		       ? UINT64_MAX
		       : LOOK_INTERVAL;
}

int wm_blocked_sampler_add_source(struct wm_blocked_sampler *blocked,
				  struct wm_record_context *context)
{
	static const struct wm_source_ops ops = { work, watch };

	return !blocked->stack || wm_vec_push(
					  &context->sources,
					  (struct wm_source){ &ops, blocked, WM_INSPECTING_THREAD })
		       ? 0
		       : -ENOMEM;
}
