/*
 * The kernel carries out a few kinds of probed instruction itself: jumps, calls and pushes. It must
 * step over any other, which takes a second trap and, in a virtual machine, ten times as long. So a
 * probe slides forward to one of those if it can.
 */
#pragma once

#include "record/bpf/protocol.h"
#include "record/probes/code_file.h"

bool wm_needs_stepping(struct wm_code_file *file, uint64_t address);

/* The bytes that a landing can slide, and what SP gains on the way. */
uint32_t wm_slide_landing(struct wm_code_file *file, uint64_t landing, int32_t *sp_change);
/* Where a function's entry can slide to, with the stack and the hook's operands as they were. */
uint64_t wm_slide_entry(struct wm_code_file *file, uint64_t entry, const struct wm_bpf_hook *hook);

/* Whether the function has a jump to any instruction from first to last. */
bool wm_is_jumped_into(struct wm_code_file *file, uint64_t first, uint64_t last);
