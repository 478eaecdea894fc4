#include "language/python/evaluator.h"

#include "base/strings.h"
#include "base/table.h"
#include "object/elf/cfi.h"
#include "object/elf/elf_file.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"

enum { SYMBOLS_WITHOUT_ROLE = 6, FEWEST_JUMPS = 16 };

const char *const wm_python_prefixes[] = {
	"Py_GetVersion",
	"Py_Version",
	"_PyRuntime",
	"Py_NewRef",
	"PyCMethod_New",
	"_Py_ForgetReference",
	"_PyEval_EvalFrame",
	"_PyEval_EvalCode",
	"_PyEval_Vector",
	"_PyFunction_Vectorcall",
	"PyObject_Vectorcall",
	"_PyObject_VectorcallTstate",
	"_TAIL_CALL_",
	"call_function",
	"function_code_fastcall",
	"method_vectorcall",
	"py_trampoline_evaluator",
	NULL,
};

/* The function that the code jumps into most often. Bytes that only look like jumps scatter. */
static int find_most_entered(struct wm_cfi *cfi, const uint8_t *code, struct wm_export function,
			     struct wm_export *most)
{
	enum { JUMP = 0xe9, ESCAPE = 0x0f, BRANCH = 0x80 };
	WM_TABLE(struct tally {
		uint64_t key;
		uint32_t jumps;
	}) tallies = {};
	uint32_t most_jumps = FEWEST_JUMPS;
	int32_t distance;
	int rc = 0;

	for (size_t at = 2; rc == 0 && at + sizeof(distance) <= function.size; at++) {
		if (code[at - 1] != JUMP &&
		    (code[at - 2] != ESCAPE || (code[at - 1] & 0xf0) != BRANCH))
			continue;
		memcpy(&distance, code + at, sizeof(distance));

		uint64_t target = at + sizeof(distance) + (uint64_t)distance, start, end;

		if (target < function.size ||
		    !wm_cfi_range_in(cfi, WM_EH_FRAME, function.address + target, &start, &end))
			continue;

		struct tally *tally = wm_table_put(&tallies, &start);

		if (!tally) {
			rc = -ENOMEM;
		} else if (++tally->jumps > most_jumps) {
			most_jumps = tally->jumps;
			*most = (struct wm_export){ EVALUATOR ".cold", start, end - start };
		}
	}
	wm_table_free(&tallies);
	return rc;
}

int wm_python_find_cold_part(struct wm_exports *exports, struct wm_object *object)
{
	const struct wm_export *evaluator = wm_exports_find(exports, EVALUATOR);
	struct wm_export cold = {};
	uint64_t start;

	if (!evaluator || wm_exports_find(exports, EVALUATOR ".cold") ||
	    wm_object_machine(object) != EM_X86_64)
		return 0;

	struct wm_bytes text = wm_object_section(object, ".text", &start);
	struct wm_cfi *cfi = wm_object_cfi(object);
	uint64_t into = evaluator->address - start;

	if (into > text.size || evaluator->size > text.size - into)
		return 0;
	if (!cfi || find_most_entered(cfi, text.data + into, *evaluator, &cold) < 0)
		return -ENOMEM;
	return cold.name ? wm_exports_add(exports, cold) : 0;
}

enum wm_python_role wm_python_role_at(const struct wm_exports *exports, uint64_t address)
{
	const struct wm_export *function = wm_exports_at(exports, address);

	for (size_t i = 0; function && i < SYMBOLS_WITHOUT_ROLE; i++)
		if (wm_starts_with(function->name, wm_python_prefixes[i]))
			return WM_PYTHON_OTHER;
	return !function                                   ? WM_PYTHON_OTHER
	       : wm_starts_with(function->name, EVALUATOR) ? WM_PYTHON_EVALUATOR
							   : WM_PYTHON_PLUMBING;
}
