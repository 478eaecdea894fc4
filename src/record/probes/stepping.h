/*
 * Which instructions a uprobe may be on, and which are cheap.
 *
 * The kernel carries out a few kinds of probed instruction itself: jumps, calls and pushes. It must
 * step over any other, which takes a second trap and, in a virtual machine, ten times as long. So a
 * probe slides forward to one of those if it can.
 *
 * It must slide past two other kinds. The kernel refuses a lock or segment prefix, and says nothing
 * of that if the file is mapped later. And many kernels, 6.1 among them, overlook the prefix of an
 * AVX instruction: they take vmovq or vmovdqu for a branch, and the target goes on without it.
 */
#pragma once

#include "record/bpf/protocol.h"
#include "record/probes/code_file.h"

bool wm_can_trap(struct wm_code_file *file, uint64_t address);
bool wm_needs_stepping(struct wm_code_file *file, uint64_t address);

enum wm_slide_goal { WM_SAFE_PLACE, WM_CHEAP_PLACE /* or else a safe one */ };

struct wm_slide {
	uint64_t to; /* 0 if no place is safe */
	int32_t sp_change;
};

struct wm_slide wm_slide_landing(struct wm_code_file *file, uint64_t landing,
				 enum wm_slide_goal goal);
/*
 * A place that is passed just when the point is, with the stack and the hook's operands as they
 * were; or 0.
 */
uint64_t wm_slide_point(struct wm_code_file *file, uint64_t point, const struct wm_bpf_hook *hook,
			enum wm_slide_goal goal);

/* Whether the function has a jump to any instruction from first to last. */
bool wm_is_jumped_into(struct wm_code_file *file, uint64_t first, uint64_t last);
