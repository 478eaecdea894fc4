/* HotSpot's layouts, from the tables that it exports for debuggers. */
#pragma once

#include "language/vm.h"

/*
 * Each is a field's offset, a static field's address or a type's size. Those in the second part are
 * 0 in the releases that lack them.
 */
struct wm_hotspot_layout {
	uint64_t major_version, heaps, lowest_code, highest_code, call_stub_return;
	uint64_t array_length, array_items;
	uint64_t heap_memory, heap_map, heap_shift, space_low, space_high, block_used, block_size;
	uint64_t blob_name, blob_size, blob_frame_size, blob_frame_complete, blob_data;
	uint64_t nmethod_method, nmethod_id, nmethod_pcs, nmethod_original_pc;
	uint64_t pc_offset, pc_scope, pc_size;
	uint64_t method_constant, constant_pool, constant_flags, constant_code_size, constant_name;
	uint64_t constant_size, pool_class, pool_source_file, pool_size;
	uint64_t class_name, symbol_length, symbol_text;

	/* Up to 22, all of a compiled method lies in its blob, which has pointers into itself. */
	uint64_t blob_code_begin, nmethod_scopes_begin, nmethod_pcs_end, nmethod_deopt_begin;
	uint64_t nmethod_metadata;
	uint64_t blob_code, nmethod_immutable, nmethod_scopes, nmethod_deopt;
	uint64_t blob_mutable, blob_relocation_size; /* from 25 */

	uint32_t version;
};

/* Fails as the open of wm_vm_ops does. */
int wm_hotspot_layout_read(struct wm_vm *vm, struct wm_hotspot_layout *layout,
			   struct wm_error *err);
