/* Reads a thread's Python frames beside each copy of its stack, before it runs on. */
#pragma once

#include "record/bpf/programs/threads.h"

static __always_inline bool python_read(void *source __attribute__((unused)), __u64 address,
					void *to, __u32 size)
{
	return bpf_probe_read_user(to, size, (void *)address) == 0;
}

#include "cpython/walk.h"

/* The recorder adds each program that it finds to be CPython. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct wm_python_program);
	__type(value, struct wm_python_layout);
} pythons SEC(".maps");

struct python_room {
	__u64 is_taken; /* by a program that this one has interrupted */
	struct python_walk walk;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct python_room));
} python_rooms SEC(".maps");

static long search_threads(__u32 step __attribute__((unused)), struct python_walk **walk)
{
	return !python_search(*walk);
}

static long read_frame(__u32 step __attribute__((unused)), struct python_walk **walk)
{
	return !python_step(*walk);
}

static long take_fingerprint(__u32 step, struct python_walk **walk)
{
	__u64 i = python_opaque(step);

	if (i >= WM_PYTHON_MOST_FRAMES)
		return 1;
	(*walk)->frames[i].fingerprint = python_fingerprint(*walk, (*walk)->frames[i].code);
	return 0;
}

static __always_inline void put_reading(struct wm_bpf_ring *ring, struct wm_bpf_record record,
					const struct python_walk *walk)
{
	__u64 count = python_opaque(walk->reading.count);

	if (count > WM_PYTHON_MOST_FRAMES)
		return;

	__u32 size = sizeof(walk->reading) + count * sizeof(walk->frames[0]);
	struct wm_bpf_record *room = reserve_for_stack(ring, sizeof(record) + size);

	if (!room)
		return;
	record.size += size;
	*room = record;
	bpf_probe_read_kernel(room + 1, size, &walk->reading);
	commit(ring, record.size);
}

/* It is global, so that the verifier goes through it once, and not for each way that leads to it.
 */
__attribute__((noinline)) int put_python_frames(__u64 time, __u64 sp)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct wm_python_program program = { task->mm->start_stack, task->mm->start_code };
	const struct wm_python_layout *layout = bpf_map_lookup_elem(&pythons, &program);

	if (!layout)
		return 0;

	struct python_room *room = bpf_map_lookup_elem(&python_rooms, &(__u32){ 0 });
	struct wm_bpf_thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	struct wm_bpf_ring *ring = this_ring();

	if (!room || !thread || !ring || __sync_val_compare_and_swap(&room->is_taken, 0, 1))
		return 0;

	struct python_walk *walk = &room->walk;

	walk->layout = *layout;
	if (!python_begin(walk, THREAD_POINTER(task), thread->python_thread))
		bpf_loop(WM_PYTHON_MOST_THREADS, search_threads, &walk, 0);
	bpf_loop(2 * WM_PYTHON_MOST_FRAMES, read_frame, &walk, 0);
	bpf_loop(walk->reading.count, take_fingerprint, &walk, 0);
	thread->python_thread = walk->reading.count ? walk->thread : 0;
	walk->reading.sp = sp;
	put_reading(ring, record_of(thread, WM_BPF_PYTHON, time), walk);
	*(volatile __u64 *)&room->is_taken = 0;
	return 0;
}
