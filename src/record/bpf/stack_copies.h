/*
 * Gives each sample the stack that a BPF program copied for it. A copy can be far longer than a
 * record, so it travels apart, and comes just before its sample in time and on the same CPU.
 */
#pragma once

#include "abi/record.h"
#include "perfdata/read/order.h"
#include "record/bpf/protocol.h"

/* Zero-initialised is empty. */
struct wm_stack_copies {
	WM_VEC(const struct wm_bpf_copy *) latest; /* by CPU */
	WM_VEC(void *) kept;
};

void wm_stack_copies_free(struct wm_stack_copies *copies);

/* Borrows the copy, whose value is its CPU, until the next wm_stack_copies_keep. */
int wm_stack_copies_add(struct wm_stack_copies *copies, const struct wm_queued *queued);
/* Returns the copy that has become the sample's stack, or NULL. */
const struct wm_bpf_copy *wm_stack_copies_join(const struct wm_stack_copies *copies,
					       const struct wm_attr *attr,
					       struct wm_sample *sample);
/* Before the queue frees its records: keeps the copies whose samples may come after this time. */
int wm_stack_copies_keep(struct wm_stack_copies *copies, uint64_t time);
