/*
 * Every switch and wake-up of the target's threads, with stacks. While a CPU is within its budget,
 * all get them. Beyond it, the chance of a stack grows with the length of the wait, and each stack
 * says how many waits it stands for. The length is known only at the end, but a thread's user stack
 * is unchanged when it comes back.
 */
#pragma once

#include "record/bpf/programs/other_stack.h"

enum {
	/* Of a CPU's time, in nanoseconds: 2,000 small stacks a second, after a burst. */
	COST_OF_A_STACK = 500000,
	COST_OF_A_BYTE = 16,
	BURST = 500000000,
	/* Each nanosecond of a wait's length outweighs so many of debt. */
	DEBT_PER_WAIT = 16,
	HEAVIEST = 0xffff,
	/* A prime, so as not to keep step with the target. More than the longest is the
	   hypervisor's time. */
	TIMED_ONE_IN = 31,
	LONGEST_WORK = 100000,
	TASK_WAKING = 0x200,
};

/* A wait at least this long is sure of its stacks just now. */
static __always_inline __u64 sure_length(const struct wm_bpf_ring *ring, __u64 now)
{
	if (settings.all_wait_stacks || ring->spent_until <= now + BURST)
		return 0;
	return least((ring->spent_until - now - BURST) / DEBT_PER_WAIT, WM_BPF_LONG_WAIT);
}

/* How many waits this one's stack is to stand for, or 0 if it is not taken. */
static __always_inline __u16 draw_weight(struct wm_bpf_ring *ring,
					 const struct wm_bpf_thread *thread, __u64 now)
{
	__u64 sure = sure_length(ring, now),
	      length = thread->is_running ? 0 : now - thread->left_at;

	if (!settings.wait_stacks || length >= sure)
		return settings.wait_stacks;

	__u32 weight = least(sure / (length + 1) + 1, HEAVIEST);

	/* Knuth's generator, since even calling the kernel's is a good part of a switch's cost. */
	ring->random = ring->random * 6364136223846793005 + 1442695040888963407;
	return (ring->random >> 32) * weight >> 32 ? 0 : weight;
}

static __always_inline void spend(struct wm_bpf_ring *ring, __u64 now, __u64 bytes)
{
	__u64 from = ring->spent_until > now ? ring->spent_until : now;

	ring->spent_until = least(from + COST_OF_A_STACK + bytes * COST_OF_A_BYTE,
				  now + BURST + (__u64)WM_BPF_LONG_WAIT * DEBT_PER_WAIT);
}

struct work {
	__u64 begin;
	__u64 spent_until;
};

static __always_inline struct work begin_work(struct wm_bpf_ring *ring)
{
	ring->is_working = true;
	return (struct work){ bpf_ktime_get_ns(), ring->spent_until };
}

/* The clock is slow to read, so of the runs that take no stack, only some are timed. */
static __always_inline void end_work(struct wm_bpf_ring *ring, struct work work,
				     enum wm_bpf_site site, bool is_in_target)
{
	bool took_stack = ring->spent_until != work.spent_until;

	if (is_in_target && (took_stack || ++ring->runs[site] == TIMED_ONE_IN)) {
		ring->worked[site] += least(bpf_ktime_get_ns() - work.begin, LONGEST_WORK) *
				      (took_stack ? 1 : TIMED_ONE_IN);
		ring->runs[site] *= took_stack;
	}
	ring->is_working = false;
}

/* Of the current thread. */
static __always_inline bool put_stack(void *context, struct wm_bpf_ring *ring,
				      struct wm_bpf_thread *thread, struct wm_bpf_record *record)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct extent extent = extent_of(task, thread);
	struct wm_other_stack other = other_stack_of(thread, extent);

	extent = shorten_to_fit(ring, extent);

	__u32 size = sizeof(struct wm_bpf_wait_stack) + extent.size + room_for(other);
	struct wm_bpf_wait_stack *stack = reserve_for_stack(ring, size);

	if (!stack)
		return false;
	stack->copy.record = *record;
	stack->copy.record.size = size;
	stack->kernel_size = bpf_get_stack(context, stack->kernel, sizeof(stack->kernel), 0);
	stack->user_size = task->mm ? bpf_get_stack(context, stack->user, sizeof(stack->user),
						    BPF_F_USER_STACK)
				    : -1;
	read_registers(task, stack->registers);
	copy_stack(&stack->copy, copy_other_stack(&stack->copy, stack + 1, other), extent);
	spend(ring, record->time, extent.size + other.size);
	commit(ring, size);
	return true;
}

/* Since Linux 6.18 a quota holds each thread back by itself; before, their whole queue. */
static __always_inline void note_queueing(struct wm_bpf_thread *thread, struct task_struct *task)
{
	if (bpf_core_field_exists(task->throttled)) {
		thread->throttled = task->throttled;
	} else if (bpf_core_field_exists(struct cfs_rq, throttle_count)) {
		struct cfs_rq *queue = task->se.cfs_rq;

		thread->throttled = queue->throttle_count > 0;
		thread->throttled_time = queue->throttled_clock_pelt_time;
		thread->run_queue = (__u64)BPF_CORE_READ(task, se.cfs_rq);
	}
}

static __always_inline bool was_throttled(const struct wm_bpf_thread *thread,
					  struct task_struct *task)
{
	if (thread->throttled || bpf_core_field_exists(task->throttled) ||
	    !bpf_core_field_exists(struct cfs_rq, throttle_count))
		return thread->throttled;
	return thread->run_queue == (__u64)BPF_CORE_READ(task, se.cfs_rq) &&
	       thread->throttled_time != task->se.cfs_rq->throttled_clock_pelt_time;
}

static __always_inline void describe_wait(struct wm_bpf_thread *thread, struct task_struct *task,
					  struct wm_bpf_record *record)
{
	const __u64 *registers = (const __u64 *)bpf_task_pt_regs(task);

	thread->in_disk_wait = BPF_CORE_READ_BITFIELD(task, in_iowait);
	record->kind = WM_BPF_BLOCKS;
	record->detail = (thread->in_disk_wait ? WM_BPF_ON_DISK : 0) |
			 (thread->has_stack ? WM_BPF_HAS_STACK : 0);
	record->number = task->mm && IS_64_BIT(registers)
				 ? least(*(const __u32 *)&registers[REGISTER_CALL], WM_BPF_NO_CALL)
				 : WM_BPF_NO_CALL;
	record->value = registers[REGISTER_ARGUMENT];
}

static __always_inline void leave(void *context, struct wm_bpf_ring *ring,
				  struct wm_bpf_thread *thread, struct task_struct *task,
				  bool is_preempted, __u64 now)
{
	struct wm_bpf_record record = record_of(thread, WM_BPF_STACK_AT_SWITCH, now - 1);

	record.number = 1;
	thread->has_stack = settings.wait_stacks && !sure_length(ring, now) &&
			    put_stack(context, ring, thread, &record);
	thread->left_at = now;
	thread->is_running = false;
	note_queueing(thread, task);
	record = record_of(thread, WM_BPF_PREEMPTED, now);
	if (!is_preempted && task->__state & ~TASK_WAKING)
		describe_wait(thread, task, &record);
	put_undisturbed(ring, &record, sizeof(record));
}

/* Completes the record of its entering, and gives the weight of the stack that it is then to take.
 */
static __always_inline __u16 enter(struct wm_bpf_ring *ring, struct wm_bpf_thread *thread,
				   struct task_struct *task, struct wm_bpf_record *record)
{
	__u16 weight = thread->has_stack || thread->is_running
			       ? 0
			       : draw_weight(ring, thread, record->time);

	record->detail = was_throttled(thread, task);
	thread->is_running = true;
	thread->in_disk_wait = false;
	return weight;
}

SEC("tp_btf/sched_switch")
int follow_switch(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	struct wm_bpf_ring *ring = this_ring();

	if (!ring)
		return 0;
	ring->sending = ring->return_weight = 0;
	ring->switched_to = next->pid;
	if (!ring->takes_switches)
		return 0;

	struct wm_bpf_thread *leaving = thread_of(previous), *entering = thread_of(next);

	if (!leaving && !entering)
		return 0;

	struct work work = begin_work(ring);

	if (leaving)
		leave(arguments, ring, leaving, previous, arguments[0], work.begin);
	if (entering) {
		struct wm_bpf_record record = record_of(entering, WM_BPF_ENTERS, work.begin);

		ring->return_weight = enter(ring, entering, next, &record);
		put_undisturbed(ring, &record, sizeof(record));
	}
	end_work(ring, work, WM_BPF_AT_SWITCH, entering);
	return 0;
}

/* Some kernels run no program for a switch away from certain tasks. The wait then ends here. */
static __always_inline int come_back(void *context)
{
	struct wm_bpf_ring *ring = this_ring();

	if (!ring)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	bool saw_switch = ring->switched_to == task->pid;

	if (saw_switch ? !ring->return_weight : !ring->takes_switches)
		return 0;

	struct wm_bpf_thread *thread = thread_of(task);

	if (!thread)
		return 0;

	struct wm_bpf_record record = record_of(thread, WM_BPF_ENTERS, begin_work(ring).begin);

	if (!saw_switch) {
		ring->return_weight = enter(ring, thread, task, &record);
		put(ring, &record, sizeof(record));
	}
	record = record_of(thread, WM_BPF_STACK_AT_RETURN, record.time + 1);
	record.number = ring->return_weight;
	if (record.number)
		put_stack(context, ring, thread, &record);
	ring->is_working = false;
	return 0;
}

/* The loader takes one of these two. The tracepoint came with Linux 6.16. */
SEC("raw_tp")
int return_by_tracepoint(__u64 *arguments)
{
	bool has_switched = (__u8)arguments[0];

	return has_switched ? come_back(arguments) : 0;
}

SEC("kprobe")
int return_by_kprobe(void *context)
{
	return come_back(context);
}

static __always_inline enum wm_bpf_cause interrupt_cause(const struct wm_bpf_ring *ring,
							 const struct wm_bpf_thread *woken,
							 struct task_struct *current)
{
	enum wm_bpf_cause cause = ring->hard_cause ?: ring->soft_cause;

	if (!cause && current->pid)
		return WM_BPF_NO_CAUSE;
	return woken->in_disk_wait ? WM_BPF_DISK : cause ?: WM_BPF_DEVICE;
}

/* Of a waker outside the target, only its name and pid leave the kernel. */
static __always_inline void put_outside_wake(struct wm_bpf_ring *ring,
					     const struct wm_bpf_thread *woken,
					     struct task_struct *waker, __u64 now)
{
	struct wm_bpf_outside_wake wake = { record_of(woken, WM_BPF_WOKEN, now) };

	wake.record.size = sizeof(wake);
	wake.record.value = tid_of(waker->group_leader);
	bpf_get_current_comm(wake.name, sizeof(wake.name));
	put_undisturbed(ring, &wake, sizeof(wake));
}

/* Returns whether the waker is one of the target's threads. */
static __always_inline bool put_wake(void *context, struct wm_bpf_ring *ring,
				     const struct wm_bpf_thread *woken, __u64 now)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct wm_bpf_record record = record_of(woken, WM_BPF_INTERRUPTED, now);

	record.detail = interrupt_cause(ring, woken, current);
	if (!record.detail) {
		struct wm_bpf_thread *waker = thread_of(current);

		if (!waker) {
			put_outside_wake(ring, woken, current, now);
			return false;
		}
		record = record_of(waker, WM_BPF_STACK_OF_WAKER, now);
		record.value = woken->tid;
		record.number = draw_weight(ring, woken, now);
		if (record.number && put_stack(context, ring, waker, &record))
			return true;
		record.kind = WM_BPF_WAKES;
	}
	put_undisturbed(ring, &record, sizeof(record));
	return !record.detail;
}

SEC("tp_btf/sched_waking")
int follow_waking(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct wm_bpf_ring *ring = this_ring();
	struct wm_bpf_thread *woken = ring && ring->takes_switches ? thread_of(task) : NULL;

	/* A thread that has not left the CPU has no wait to end, and interrupts may be on. */
	if (!woken || task == bpf_get_current_task_btf())
		return 0;

	struct work work = begin_work(ring);

	note_queueing(woken, task);
	end_work(ring, work, WM_BPF_AT_WAKE, put_wake(arguments, ring, woken, work.begin));
	return 0;
}
