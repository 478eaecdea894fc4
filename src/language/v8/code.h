/* V8's compiled code and bytecode, and the places in the source that they come from. */
#pragma once

#include "language/v8/functions.h"

/* The InstructionStream that holds an instruction, or 0. */
uint64_t wm_v8_stream_around(struct wm_v8_heap heap, uint64_t instruction);
/* The Code that describes it; 0 if it is no longer a stream. */
uint64_t wm_v8_code_of(struct wm_v8_heap heap, uint64_t stream);

/* These two take the offset of an instruction in its code. The first gives 0 if it cannot tell. */
uint32_t wm_v8_name_optimized(struct wm_v8_namer *namer, uint64_t code, uint32_t offset);
/* The offset of the bytecode that baseline code is carrying out, or -1. */
int32_t wm_v8_baseline_offset(struct wm_v8_heap heap, uint64_t code, uint32_t offset);

/* That of baseline code, or of what a SharedFunctionInfo runs. */
uint64_t wm_v8_bytecode_of(struct wm_v8_heap heap, uint64_t data);
/* Whether a SharedFunctionInfo has this bytecode now. */
bool wm_v8_has_bytecode(struct wm_v8_heap heap, uint64_t shared, uint64_t bytecode);
/* The position in its script of an offset in a bytecode array, or -1. */
int32_t wm_v8_bytecode_position(struct wm_v8_heap heap, uint64_t bytecode, int32_t offset);
