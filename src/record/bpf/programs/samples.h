/*
 * Programs on perf events. The kernel still writes each sample, with all its fields, but without
 * the stack: that goes into our ring just before, at its true length.
 */
#pragma once

#include "record/bpf/programs/other_stack.h"

enum { SAMPLE_TIME = 4 };

/* Without room it is empty, so that no earlier copy is taken for this sample's. */
static __always_inline void put_copy(struct wm_bpf_ring *ring, struct wm_bpf_thread *thread,
				     __u64 time, bool is_own_work)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct extent extent = extent_of(task, thread);
	struct wm_other_stack other = other_stack_of(thread, extent);
	struct wm_bpf_copy empty = { { sizeof(empty), WM_BPF_COPY, is_own_work, .time = time,
				       .tid = thread ? thread->tid : 0 },
				     { ring->worked[WM_BPF_AT_SWITCH],
				       ring->worked[WM_BPF_AT_WAKE] },
				     extent.sp };

	extent = shorten_to_fit(ring, extent);

	__u32 size = sizeof(empty) + extent.size + room_for(other);
	struct wm_bpf_copy *copy = is_own_work ? NULL : reserve_for_stack(ring, size);

	if (!copy) {
		put(ring, &empty, sizeof(empty));
		return;
	}
	*copy = empty;
	copy->record.size = size;
	copy_stack(copy, copy_other_stack(copy, copy + 1, other), extent);
	commit(ring, size);
}

/* Newer kernels stamp a sample before they call us, and older ones after. */
static __always_inline __u64 time_before(struct perf_sample_data *data)
{
	return BPF_CORE_READ(data, sample_flags) & SAMPLE_TIME ? BPF_CORE_READ(data, time) - 1
							       : bpf_ktime_get_ns();
}

/* Returning 0 drops the sample. An event on a whole CPU fires in strangers too. */
SEC("perf_event")
int copy_at_sample(void *context)
{
	struct bpf_perf_event_data_kern sample;

	bpf_probe_read_kernel(&sample, sizeof(sample), context);

	struct task_struct *task = bpf_get_current_task_btf();
	struct perf_event *event = sample.event;
	struct wm_bpf_thread *thread = thread_of(task);
	struct wm_bpf_ring *ring = this_ring();

	if (settings.scope == WM_BPF_TASKS && !BPF_CORE_READ(event, hw.target) && !thread)
		return 0;
	if (ring && task->pid)
		put_copy(ring, thread, time_before(sample.data), ring->is_working);
	return 1;
}

/* These run for every task, and returning 0 would take the event from other profilers too. */
static __always_inline int copy_for_target(void)
{
	struct wm_bpf_thread *thread = thread_of(bpf_get_current_task_btf());
	struct wm_bpf_ring *ring = this_ring();

	if (thread && ring)
		put_copy(ring, thread, bpf_ktime_get_ns(), false);
	return 1;
}

SEC("tracepoint")
int copy_at_tracepoint(void *context __attribute__((unused)))
{
	return copy_for_target();
}

SEC("kprobe")
int copy_at_probe(void *context __attribute__((unused)))
{
	return copy_for_target();
}
