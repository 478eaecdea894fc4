/* Turns the stack of a wait or a waker, as a BPF program took it, into a sample like the kernel's.
 */
#pragma once

#include "record/bpf/protocol.h"
#include "record/options.h"

struct wm_attr wm_wait_stack_attr(const struct wm_record_options *options);

struct wm_wait_stack_room {
	uint64_t chain[2 * (1 + WM_BPF_FRAMES)];
	uint64_t registers[WM_BPF_REGISTERS];
};

/* The sample points into room, and into note for its raw data. It has no stack bytes yet. */
struct wm_record wm_wait_stack_sample(const struct wm_bpf_wait_stack *stack,
				      struct wm_wait_stack_room *room, struct wm_out *note);

/* Drops the innermost kernel frames, which only call the program. It rewrites the sample's bytes.
 */
int wm_wait_stack_trim(struct wm_symbolizer *symbolizer, struct wm_sample *sample);

/* Where the kernel saves the register that has this index in a sample with the unwinder's mask. */
size_t wm_saved_place(size_t sampled);
