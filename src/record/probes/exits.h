/*
 * Where a function's calls begin and end, read from its machine code.
 *
 * The kernel's own probe of a return replaces the return address, which cuts stacks and makes an
 * exception abort the program. So each instruction that returns is probed instead. A probe anywhere
 * but at the start of an instruction would corrupt the program, so only code is trusted that
 * decodes from a function's first byte exactly to its last.
 */
#pragma once

#include "record/probes/code_file.h"

struct wm_exits {
	uint64_t entry;        /* passed once for each call, with arguments and stack untouched */
	wm_u64_vec returns;    /* in the function, its parts, and the callees that were followed */
	wm_u64_vec tail_calls; /* the jumps to functions that were not followed */
	wm_u64_vec callees;    /* where its direct tail calls lead, and those of the followed */
	bool is_incomplete;    /* it may leave in yet other ways */
	bool loops_to_entry;   /* so passing the entry need not be a new call */
};

/*
 * exits starts zeroed; free it even on failure. Tail calls are followed into so many functions,
 * whose returns are also reached by other callers.
 */
int wm_find_exits(struct wm_code_file *file, uint64_t function, size_t most_callees,
		  struct wm_exits *exits);
void wm_exits_free(struct wm_exits *exits);

static inline bool wm_only_returns(const struct wm_exits *exits)
{
	return !exits->is_incomplete && !exits->tail_calls.count;
}

/* Past what a call may pass twice, or what would only make the kernel step. */
uint64_t wm_entry_of(struct wm_code_file *file, uint64_t start);
/* Whether an instruction is known to begin there. */
bool wm_begins_instruction(struct wm_code_file *file, uint64_t address);
