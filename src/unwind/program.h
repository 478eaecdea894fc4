/*
 * A row of CFI in full: a DWARF expression for the CFA, and one for each saved register. It serves
 * the frames that no compact rule describes, and those beneath them that saved what they need.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/arena.h"
#include "unwind/isa.h"
#include "unwind/rule.h"
#include "unwind/stack.h"

struct wm_program;

/* The compact form of a row, or a rule of kind WM_RULE_PROGRAM if it has none. */
struct wm_rule wm_rule_from_row(const struct wm_isa *isa, Dwarf_Frame *row);
/* pc is the link-time address at which it will be run. NULL if memory runs out. */
const struct wm_program *wm_program_from_row(const struct wm_isa *isa, Dwarf_Frame *row,
					     uint64_t pc, struct wm_arena *arena);

enum wm_outcome {
	WM_STEPPED,
	WM_AT_ROOT,
	WM_NEEDS_STACK,    /* beyond the copy */
	WM_NEEDS_REGISTER, /* one that is not known */
	WM_NEEDS_RED_ZONE,
	WM_FAILED,
};

/*
 * Works out the caller's registers, with its PC in WM_PC. What stack lacks is sought in other. If
 * the CFA is found, it is the caller's SP even after a failure.
 */
enum wm_outcome wm_program_run(const struct wm_program *program, const struct wm_isa *isa,
			       const struct wm_stack_memory *stack,
			       const struct wm_stack_memory *other,
			       const struct wm_registers *callee, struct wm_registers *caller);
/* Whether the caller's PC is that of an interrupted instruction. */
bool wm_program_is_signal(const struct wm_program *program);
