/*
 * Keeps the time that the BPF programs take in the scheduler from being charged to the target. They
 * run with interrupts off, so a tick that falls due in them lands where the kernel turns interrupts
 * on again. As much time as the programs have measured is taken from the samples that land there.
 */
#pragma once

#include "record/bpf/protocol.h"
#include "symbols/symbolizer.h"

/* Zero-initialised is empty. */
struct wm_own_work {
	WM_VEC(struct wm_cpu_work { uint64_t taken[WM_BPF_SITES]; }) cpus;
};

/* Returns 1 if it has made the sample one of waymark's own work, which has no stack. */
int wm_own_work_take(struct wm_own_work *work, struct wm_symbolizer *symbolizer,
		     const struct wm_attr *attr, const struct wm_bpf_copy *copy,
		     struct wm_record *record);
