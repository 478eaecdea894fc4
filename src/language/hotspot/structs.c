#include "language/hotspot/structs.h"

#include <stdio.h>

enum { OLDEST = 17, NEWEST = 25, MOST_ENTRIES = 1 << 14, LONGEST_NAME = 64 };

#define AT(member) offsetof(struct wm_hotspot_layout, member)

/* An empty field stands for the type's size. A member may have an entry for each release. */
static const struct wanted {
	uint16_t member;
	const char *type, *field;
} wanted[] = {
	{ AT(major_version), "Abstract_VM_Version", "_vm_major_version" },
	{ AT(heaps), "CodeCache", "_heaps" },
	{ AT(lowest_code), "CodeCache", "_low_bound" },
	{ AT(highest_code), "CodeCache", "_high_bound" },
	{ AT(call_stub_return), "StubRoutines", "_call_stub_return_address" },
	{ AT(array_length), "GrowableArrayBase", "_len" },
	{ AT(array_items), "GrowableArray<int>", "_data" },
	{ AT(heap_memory), "CodeHeap", "_memory" },
	{ AT(heap_map), "CodeHeap", "_segmap" },
	{ AT(heap_shift), "CodeHeap", "_log2_segment_size" },
	{ AT(space_low), "VirtualSpace", "_low" },
	{ AT(space_high), "VirtualSpace", "_high" },
	{ AT(block_used), "HeapBlock::Header", "_used" },
	{ AT(block_size), "HeapBlock", "" },
	{ AT(blob_name), "CodeBlob", "_name" },
	{ AT(blob_size), "CodeBlob", "_size" },
	{ AT(blob_frame_size), "CodeBlob", "_frame_size" },
	{ AT(blob_frame_complete), "CodeBlob", "_frame_complete_offset" },
	{ AT(blob_data), "CodeBlob", "_data_offset" },
	{ AT(nmethod_method), "CompiledMethod", "_method" },
	{ AT(nmethod_method), "nmethod", "_method" },
	{ AT(nmethod_id), "nmethod", "_compile_id" },
	{ AT(nmethod_pcs), "nmethod", "_scopes_pcs_offset" },
	{ AT(nmethod_original_pc), "nmethod", "_orig_pc_offset" },
	{ AT(pc_offset), "PcDesc", "_pc_offset" },
	{ AT(pc_scope), "PcDesc", "_scope_decode_offset" },
	{ AT(pc_size), "PcDesc", "" },
	{ AT(method_constant), "Method", "_constMethod" },
	{ AT(constant_pool), "ConstMethod", "_constants" },
	{ AT(constant_flags), "ConstMethod", "_flags" },
	{ AT(constant_flags), "ConstMethod", "_flags._flags" },
	{ AT(constant_code_size), "ConstMethod", "_code_size" },
	{ AT(constant_name), "ConstMethod", "_name_index" },
	{ AT(constant_size), "ConstMethod", "" },
	{ AT(pool_class), "ConstantPool", "_pool_holder" },
	{ AT(pool_source_file), "ConstantPool", "_source_file_name_index" },
	{ AT(pool_size), "ConstantPool", "" },
	{ AT(class_name), "Klass", "_name" },
	{ AT(symbol_length), "Symbol", "_length" },
	{ AT(symbol_text), "Symbol", "_body" },
	{ AT(blob_code_begin), "CodeBlob", "_code_begin" },
	{ AT(nmethod_scopes_begin), "CompiledMethod", "_scopes_data_begin" },
	{ AT(nmethod_pcs_end), "nmethod", "_dependencies_offset" },
	{ AT(nmethod_deopt_begin), "CompiledMethod", "_deopt_handler_begin" },
	{ AT(nmethod_metadata), "nmethod", "_metadata_offset" },
	{ AT(blob_code), "CodeBlob", "_code_offset" },
	{ AT(nmethod_immutable), "nmethod", "_immutable_data" },
	{ AT(nmethod_scopes), "nmethod", "_scopes_data_offset" },
	{ AT(nmethod_deopt), "nmethod", "_deopt_handler_offset" },
	{ AT(blob_mutable), "CodeBlob", "_mutable_data" },
	{ AT(blob_relocation_size), "CodeBlob", "_relocation_size" },
};

struct search {
	struct wm_vm *vm;
	struct wm_hotspot_layout *layout;
	uint64_t found; /* a bit for each member */
};

/* The tables describe their own entries too, in variables such as gHotSpotVMTypeEntrySizeOffset. */
static uint64_t variable(const struct search *search, const char *table, const char *suffix)
{
	char name[LONGEST_NAME];

	snprintf(name, sizeof(name), "gHotSpotVM%s%s", table, suffix);
	return wm_memory_word(search->vm->memory, wm_vm_symbol(search->vm, name));
}

static void take(struct search *search, const char *type, const char *field, uint64_t value)
{
	for (const struct wanted *each = wanted; each < wanted + WM_COUNT(wanted); each++) {
		if (strcmp(each->field, field) != 0 || strcmp(each->type, type) != 0)
			continue;
		memcpy((char *)search->layout + each->member, &value, sizeof(value));
		search->found |= WM_BIT(each->member / sizeof(value));
	}
}

static bool read_name(struct wm_memory *memory, uint64_t pointer, char *name)
{
	return wm_memory_text(memory, wm_memory_word(memory, pointer), name, LONGEST_NAME);
}

static void read_fields(struct search *search)
{
	struct wm_memory *memory = search->vm->memory;
	uint64_t entry = variable(search, "Struct", "s");
	uint64_t stride = variable(search, "Struct", "EntryArrayStride");
	uint64_t type_at = variable(search, "Struct", "EntryTypeNameOffset");
	uint64_t field_at = variable(search, "Struct", "EntryFieldNameOffset");
	uint64_t address_at = variable(search, "Struct", "EntryAddressOffset");
	uint64_t offset_at = variable(search, "Struct", "EntryOffsetOffset");
	char type[LONGEST_NAME], field[LONGEST_NAME];

	for (int i = 0; i < MOST_ENTRIES && stride && read_name(memory, entry + type_at, type) &&
			read_name(memory, entry + field_at, field);
	     i++, entry += stride)
		take(search, type, field,
		     wm_memory_word(memory, entry + address_at)
			     ?: wm_memory_word(memory, entry + offset_at));
}

static void read_sizes(struct search *search)
{
	struct wm_memory *memory = search->vm->memory;
	uint64_t entry = variable(search, "Type", "s");
	uint64_t stride = variable(search, "Type", "EntryArrayStride");
	uint64_t type_at = variable(search, "Type", "EntryTypeNameOffset");
	uint64_t size_at = variable(search, "Type", "EntrySizeOffset");
	char type[LONGEST_NAME];

	for (int i = 0; i < MOST_ENTRIES && stride && read_name(memory, entry + type_at, type);
	     i++, entry += stride)
		take(search, type, "", wm_memory_word(memory, entry + size_at));
}

static bool is_complete(const struct search *search)
{
	const struct wm_hotspot_layout *layout = search->layout;
	uint64_t needed = WM_BIT(AT(blob_code_begin) / sizeof(uint64_t)) - 1;
	bool finds_scopes = layout->nmethod_immutable
				    ? layout->blob_code && layout->nmethod_scopes
				    : layout->blob_code_begin && layout->nmethod_scopes_begin &&
					      layout->nmethod_pcs_end;

	return (search->found & needed) == needed && finds_scopes && layout->pc_size &&
	       (layout->nmethod_metadata || layout->blob_mutable);
}

int wm_hotspot_layout_read(struct wm_vm *vm, struct wm_hotspot_layout *layout, struct wm_error *err)
{
	struct search search = { vm, layout };

	if (WM_ARCH_HOST != WM_ARCH_X86_64) /* NOLINT(misc-redundant-expression) */
		return wm_fail(err, ENOTSUP, "HotSpot's frames are known only on x86-64");
	*layout = (struct wm_hotspot_layout){};
	read_fields(&search);
	layout->version = (uint32_t)wm_memory_int(vm->memory, layout->major_version);
	if (layout->version && (layout->version < OLDEST || layout->version > NEWEST))
		return wm_fail(err, ENOTSUP, "HotSpot %u is not known to this waymark",
			       layout->version);
	if (!layout->version || !wm_memory_word(vm->memory, layout->call_stub_return))
		return -EAGAIN;
	read_sizes(&search);
	return is_complete(&search)
		       ? 0
		       : wm_fail(err, ENOTSUP,
				 "this HotSpot %u describes its layouts in another way",
				 layout->version);
}
