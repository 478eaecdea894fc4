/* What can be told of a frame from the instructions alone, where no table describes them. */
#pragma once

#include "unwind/isa.h"
#include "unwind/rule.h"

/*
 * Runs ahead from at to a return, and works out from how SP moves on the way where the return
 * address is now. Unless exact, at is itself a return address.
 */
bool wm_infer_rule(const struct wm_isa *isa, struct wm_text *text, uint64_t at, bool exact,
		   struct wm_rule *rule);

/*
 * Before version 15, clang's tables for arm64 describe only the body of a function. Corrects such
 * a rule for an exact address in a prologue or an epilogue.
 */
void wm_infer_edges(const struct wm_isa *isa, struct wm_text *text, uint64_t at,
		    struct wm_rule *rule);

/* Whether at is in the straight run of instructions with which a program starts. */
bool wm_infer_in_entry(const struct wm_isa *isa, struct wm_text *text, uint64_t entry, uint64_t at);

struct wm_frame_size {
	uint64_t least; /* from SP to the CFA */
	bool fixed;     /* and no more than that, but for arguments on the stack */
};

/* The size of a function's frame by the time that it gets to at. */
struct wm_frame_size wm_infer_frame_size(const struct wm_isa *isa, struct wm_text *text,
					 uint64_t start, uint64_t end, uint64_t at);
