/*
 * Finds the virtual machines (language/vm.h) in the recorded processes, from their mappings, and
 * unwinds those processes' stacks with their help.
 */
#pragma once

#include "record/languages/pythons.h"
#include "tracker/tracker.h"

/* Zero-initialised finds none. */
struct wm_vms {
	const struct wm_record_context *context;
	struct wm_tracker *tracker;
	struct wm_record_sink sink;
	struct wm_pythons pythons;

	WM_TABLE(struct wm_vm_binary {
		uint32_t key;                /* its dso */
		const struct wm_vm_ops *ops; /* NULL for most */
		struct wm_exports *exports;
	}) binaries;
	WM_TABLE(struct wm_vm_process {
		int32_t key;
		uint64_t serial;
		struct wm_vm_slot {
			struct wm_vm vm; /* without ops if there is none */
			uint64_t next_try;
			uint64_t trusted_until; /* when it was last seen to be root's */
		} slots[WM_LANGUAGES];
	}) processes;
	uint64_t serials;
	struct wm_memory memory;

	/* Within one stack. */
	struct wm_vm_process *current;
	WM_VEC(struct wm_native_frame) frames;
	struct wm_native_stack stack;
	wm_u64_vec chain, translated;
};

/* Before sampling begins. The sink takes the names of threads. Free it even on failure. */
int wm_vms_begin(struct wm_vms *vms, struct wm_sampler *sampler, struct wm_tracker *tracker,
		 struct wm_record_sink sink);
void wm_vms_free(struct wm_vms *vms);

/* Before samples from this time on. */
int wm_vms_refresh(struct wm_vms *vms, uint64_t time);
/* Sees each record that is not a sample, after the machine has. */
int wm_vms_follow(struct wm_vms *vms, const struct wm_record *record);
/* As wm_tracker_unwind, which it is for most processes. */
int wm_vms_unwind(struct wm_vms *vms, const struct wm_view *view, const struct wm_attr *attr,
		  struct wm_record *record, struct wm_unwound *user);
/* Where the GIL is that a futex is part of, or 0. */
uint64_t wm_vms_gil_around(struct wm_vms *vms, int32_t pid, uint64_t futex);
