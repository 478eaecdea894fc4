/* V8's layouts, from the constants that it exports for debuggers, or else by version. */
#pragma once

#include "language/vm.h"

/* Offsets count from the start of an object, which is one below its tagged address. */
struct wm_v8_layout {
	int32_t version;
	int32_t map_type, first_other_type; /* types below that are strings */
	int32_t type_bytecode, type_code, type_scope, type_script, type_shared;
	int32_t function_shared, shared_name, shared_script, scope_variables;
	int32_t script_name, script_source;
	int32_t bytecode_data, bytecode_positions;
	int32_t stream_instructions;
	int32_t code_details, code_positions, code_stream, code_start, code_flags, code_size;
	int32_t kind_baseline;
	int32_t details_literals, details_shared, details_inlinings; /* indices */
	int32_t frame_function, frame_bytecode, frame_offset;        /* from FP */
	struct wm_bytes bytecode_sizes; /* by operands' width and then opcode; may be empty */
};

extern const char *const wm_v8_prefixes[];

/* Fails as the open of wm_vm_ops does. */
int wm_v8_layout_read(const struct wm_exports *exports, struct wm_v8_layout *layout,
		      struct wm_error *err);
