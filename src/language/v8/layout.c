#include "language/v8/layout.h"

#define MAJOR_VERSION "_ZN2v88internal7Version6major_E"
#define BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define DESCRIBED "v8dbg_"

/* Those of Node.js 20 and 26. */
enum { OLDEST = 11, NEWEST = 14 };

const char *const wm_v8_prefixes[] = { DESCRIBED, MAJOR_VERSION, BYTECODE_SIZES, NULL };

#define AT(member) offsetof(struct wm_v8_layout, member)

/* Names end in types, which change, so these are their beginnings. The first found counts. */
static const struct wanted {
	uint16_t member;
	const char *names[3];
	int32_t in_oldest; /* where V8 11 does not say */
} wanted[] = {
	{ AT(map_type), { "class_Map__instance_type__" } },
	{ AT(first_other_type), { "FirstNonstringType" } },
	{ AT(type_bytecode), { "type_BytecodeArray__" } },
	{ AT(type_code), { "type_Code__" } },
	{ AT(type_scope), { "type_ScopeInfo__" } },
	{ AT(type_script), { "type_Script__" } },
	{ AT(type_shared), { "type_SharedFunctionInfo__" } },
	{ AT(function_shared), { "class_JSFunction__shared__" } },
	{ AT(shared_name), { "class_SharedFunctionInfo__name_or_scope_info__" } },
	{ AT(shared_script), { "class_SharedFunctionInfo__script" } },
	{ AT(scope_variables), { "scopeinfo_idx_first_vars" } },
	{ AT(script_name), { "class_Script__name__" } },
	{ AT(script_source), { "class_Script__source__" } },
	{ AT(bytecode_data), { "class_BytecodeArray__data__" } },
	{ AT(stream_instructions), { "class_InstructionStream__instruction_start__" } },
	{ AT(code_stream), { "class_Code__instruction_stream__" }, 32 },
	{ AT(code_start), { "class_Code__instruction_start__" }, 40 },
	{ AT(code_flags), { "class_Code__flags__" }, 48 },
	{ AT(code_size), { "class_Code__instruction_size__" }, 56 },
	{ AT(kind_baseline), { "CodeKindBaseline" } },
	{ AT(details_literals), { "DeoptimizationDataLiteralArrayIndex" } },
	{ AT(details_shared),
	  { "DeoptimizationDataSharedFunctionInfo",
	    "DeoptimizationDataWrappedSharedFunctionInfo" } },
	{ AT(details_inlinings), { "DeoptimizationDataInliningPositionsIndex" } },
	{ AT(frame_function), { "off_fp_function" } },
	{ AT(frame_bytecode), { "off_fp_bytecode_array" } },
	{ AT(frame_offset), { "off_fp_bytecode_offset" } },
};

static int32_t value_of(const struct wm_export *export)
{
	int32_t value = 0;

	if (export && export->contents && export->size >= sizeof(value))
		memcpy(&value, export->contents, sizeof(value));
	return value;
}

static int32_t described(const struct wm_exports *exports, const char *const *names)
{
	for (; *names; names++)
		wm_vec_each(export, &exports->all)
			if (wm_starts_with(export->name, DESCRIBED) &&
			    wm_starts_with(export->name + strlen(DESCRIBED), *names))
				return value_of(export);
	return 0;
}

int wm_v8_layout_read(const struct wm_exports *exports, struct wm_v8_layout *layout,
		      struct wm_error *err)
{
	const struct wm_export *sizes = wm_exports_find(exports, BYTECODE_SIZES);
	int32_t version = value_of(wm_exports_find(exports, MAJOR_VERSION));

	if (WM_ARCH_HOST != WM_ARCH_X86_64) /* NOLINT(misc-redundant-expression) */
		return wm_fail(err, ENOTSUP, "V8's frames are known only on x86-64");
	if (version < OLDEST || version > NEWEST)
		return wm_fail(err, ENOTSUP, "V8 %d is not known to this waymark", version);
	if (described(exports, (const char *const[]){ "TaggedSizeLog2", NULL }) != 3)
		return wm_fail(err, ENOTSUP, "this V8 compresses its pointers");
	*layout = (struct wm_v8_layout){ version, .bytecode_positions = version == OLDEST ? 32 : 24,
					 .code_details = version == OLDEST ? 16 : 8,
					 .code_positions = version == OLDEST ? 24 : 16 };
	if (sizes && sizes->contents)
		layout->bytecode_sizes = (struct wm_bytes){ sizes->contents, sizes->size };
	for (const struct wanted *each = wanted; each < wanted + WM_COUNT(wanted); each++) {
		int32_t value = described(exports, each->names)
					?: version == OLDEST ? each->in_oldest
							     : 0;

		if (!value || value < INT16_MIN || value > INT16_MAX)
			return wm_fail(err, ENOTSUP,
				       "this V8 %d describes its layouts in another way", version);
		memcpy((char *)layout + each->member, &value, sizeof(value));
	}
	return 0;
}
