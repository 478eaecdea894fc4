/*
 * Loads the BPF programs, and attaches them. Only our descriptors hold them in the kernel, so
 * nothing stays attached once this process has ended, however it ends.
 */
#pragma once

#include "cpython/reading.h"
#include "record/bpf/protocol.h"
#include "record/target/target.h"

struct wm_bpf;

/* Fails with the reason that the perf_event source must serve. */
int wm_bpf_load(const struct wm_record_options *options, const struct wm_target *target,
		struct wm_bpf **loaded, struct wm_error *err);
void wm_bpf_free(struct wm_bpf *bpf);

/* Adds running threads to the target. Those that they start are followed from then on. */
int wm_bpf_enroll(struct wm_bpf *bpf, const uint64_t *tids, size_t count, struct wm_error *err);
/* Has stacks copied for the samples of a perf event. */
int wm_bpf_attach_to_event(struct wm_bpf *bpf, const struct wm_attr *attr, int fd);
/* Has a uprobe's hits treated as a hook says, until the descriptor that it returns is closed. */
int wm_bpf_attach_hook(struct wm_bpf *bpf, uint32_t number, const struct wm_bpf_hook *hook, int fd);
/* Has Python's frames read beside each stack of a program, and of the children that it forks. */
void wm_bpf_add_python(struct wm_bpf *bpf, const struct wm_python_program *program,
		       const struct wm_python_layout *layout);

/* NULL beyond the last CPU. */
struct wm_bpf_ring *wm_bpf_ring(const struct wm_bpf *bpf, uint32_t cpu);
size_t wm_bpf_ring_size(const struct wm_bpf *bpf);
