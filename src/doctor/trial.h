/*
 * Small experiments on this process and a child of its own, which show what the kernel really
 * allows. Each leaves nothing behind, and takes a few milliseconds.
 */
#pragma once

#include "event/open.h"

/* What came of sampling an event on this thread, as a recording would. */
struct wm_sampling_trial {
	struct wm_event_spec spec;
	struct wm_opener opener;
	int refusal; /* 0 if the event opened */
	int ring_refusal;
	bool sampled;
	bool kernel_frames;
	bool stack_copy;
	bool switch_records;
};

/* Fails only if there is no such event name, or no memory. */
int wm_try_sampling(const char *event, struct wm_sampling_trial *trial, struct wm_error *err);

/* The largest ring, up to wanted, that can be mapped on each of the CPUs at once; or 0. */
size_t wm_try_rings(const wm_u32_vec *cpus, size_t wanted);

/* These give 0, or why it cannot be done. */
int wm_try_bpf(const wm_u32_vec *cpus, struct wm_error *err); /* the programs follow no thread */
int wm_try_frequency(uint64_t frequency);
int wm_try_whole_cpu(uint32_t cpu);       /* the event is never enabled */
int wm_try_reading_memory(bool of_child); /* else of a process that is no descendant */
