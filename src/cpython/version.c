#include "cpython/version.h"

#include <errno.h>
#include <string.h>

enum { OLDEST = 9, FIRST_DESCRIBED = 13, NEWEST = 15, LARGEST_BLOCK = 248 };

/* Addresses count from _PyRuntime here. */
static const struct wm_python_version tables[FIRST_DESCRIBED - OLDEST] = {
	{ { 32, WM_PYTHON_ONE_EACH, .interpreter_threads = 8, .thread_next = 8, .thread_id = 176,
	    .thread_frame = 24, .frame_size = 112, .frame_previous = 24, .frame_code = 32,
	    .frame_instruction = 104, .code_first_line = 40, .code_file = 104, .code_lines = 120 },
	  .major = 3,
	  .minor = 9,
	  .header = 16,
	  .frame_locals = 360,
	  .code_name = 112,
	  .string_size = 48,
	  .gil = 352 },
	{ { 32, WM_PYTHON_ONE_EACH, .interpreter_threads = 8, .thread_next = 8, .thread_id = 176,
	    .thread_frame = 24, .frame_size = 104, .frame_previous = 24, .frame_code = 32,
	    .frame_instruction = 96, .instruction_shift = 1, .code_first_line = 40,
	    .code_file = 104, .code_lines = 120 },
	  .major = 3,
	  .minor = 10,
	  .header = 16,
	  .frame_locals = 352,
	  .code_name = 112,
	  .string_size = 48,
	  .gil = 352 },
	{ { 40, WM_PYTHON_CFRAMES, .interpreter_threads = 16, .thread_next = 8, .thread_id = 152,
	    .thread_native_id = 160, .thread_frame = 56, .has_cframes = true, .cframe_frame = 8,
	    .cframe_previous = 16, .frame_size = 72, .frame_previous = 48, .frame_code = 32,
	    .frame_instruction = 56, .frame_entry = 68, .code_first_line = 72, .code_file = 112,
	    .code_lines = 136, .code_bytecode = 184 },
	  .major = 3,
	  .minor = 11,
	  .header = 16,
	  .frame_locals = 72,
	  .code_name = 128,
	  .string_size = 48,
	  .type_keys = 872,
	  .gil = 360 },
	{ { 40, WM_PYTHON_SHIMS, .interpreter_threads = 72, .thread_next = 8, .thread_id = 136,
	    .thread_native_id = 144, .thread_frame = 56, .has_cframes = true, .frame_size = 72,
	    .frame_previous = 8, .frame_instruction = 56, .frame_entry = 70, .code_first_line = 68,
	    .code_file = 112, .code_lines = 136, .code_bytecode = 192 },
	  .major = 3,
	  .minor = 12,
	  .header = 16,
	  .frame_locals = 72,
	  .code_name = 128,
	  .string_size = 40,
	  .type_keys = 880,
	  .interpreter_gil = 384 },
};

#define COOKIE UINT64_C(0x7970677562656478) /* "xdebugpy" */
#define AT(member) offsetof(struct wm_python_version, member)

/* Where _Py_DebugOffsets has each offset, in 3.13, 3.14 and 3.15. */
static const struct {
	uint16_t member;
	uint16_t places[NEWEST - FIRST_DESCRIBED + 1];
} described[] = {
	{ AT(layout.interpreter_next), { 64, 64, 64 } },
	{ AT(layout.interpreter_threads), { 72, 72, 72 } },
	{ AT(interpreter_gil), { 112, 120, 120 } },
	{ AT(layout.thread_next), { 168, 192, 192 } },
	{ AT(layout.thread_frame), { 184, 208, 208 } },
	{ AT(layout.thread_id), { 192, 216, 240 } },
	{ AT(layout.thread_native_id), { 200, 224, 248 } },
	{ AT(layout.frame_previous), { 232, 256, 320 } },
	{ AT(layout.frame_code), { 240, 264, 328 } },
	{ AT(layout.frame_instruction), { 248, 272, 336 } },
	{ AT(frame_locals), { 256, 280, 344 } },
	{ AT(layout.frame_entry), { 264, 288, 352 } },
	{ AT(layout.frame_copy), { 0, 304, 368 } },
	{ AT(layout.code_file), { 280, 320, 384 } },
	{ AT(code_name), { 296, 336, 400 } },
	{ AT(layout.code_lines), { 304, 344, 408 } },
	{ AT(layout.code_first_line), { 312, 352, 416 } },
	{ AT(layout.code_bytecode), { 344, 384, 448 } },
	{ AT(layout.code_copies), { 0, 392, 456 } },
	{ AT(header), { 360, 408, 472 } },
	{ AT(string_size), { 560, 640, 736 } },
};

static bool read_description(struct wm_python_binary binary, uint64_t runtime,
			     struct wm_python_version *version)
{
	enum { IS_FREE_THREADED = 16, INTERPRETERS = 40 };
	static const uint16_t type_keys[] = { 864, 864, 872 }; /* past the header */
	struct wm_python_layout *layout = &version->layout;
	size_t column = version->minor - FIRST_DESCRIBED;
	bool fits = binary.word(binary.context, runtime) == COOKIE;

	for (size_t i = 0; i < WM_COUNT(described); i++) {
		uint16_t place = described[i].places[column];
		uint64_t offset = place ? binary.word(binary.context, runtime + place) : 0;

		fits &= offset <= INT16_MAX;
		memcpy((char *)version + described[i].member, &(uint16_t){ (uint16_t)offset },
		       sizeof(uint16_t));
	}
	version->is_free_threaded = binary.word(binary.context, runtime + IS_FREE_THREADED);
	version->header += sizeof(uint64_t);
	version->type_keys = type_keys[column] + version->header;
	layout->interpreters = binary.word(binary.context, runtime + INTERPRETERS);
	layout->style = WM_PYTHON_SHIMS;
	layout->frame_size = version->frame_locals;
	return fits && layout->frame_entry < layout->frame_size &&
	       layout->frame_size <= LARGEST_BLOCK && layout->code_lines <= LARGEST_BLOCK &&
	       layout->code_first_line < layout->code_lines;
}

/* As PY_VERSION_HEX. Before 3.11 only the functions that a release added tell it. */
static uint32_t number_of(struct wm_python_binary binary)
{
	uint64_t number = binary.symbol(binary.context, "Py_Version");

	if (number)
		return (uint32_t)binary.word(binary.context, number);
	return binary.symbol(binary.context, "Py_NewRef")       ? 0x030a00f0
	       : binary.symbol(binary.context, "PyCMethod_New") ? 0x030900f0
								: 0x030800f0;
}

/* Layouts change up to the last beta, and tracing references once added to every object. */
static const char *problem_of(struct wm_python_binary binary, uint32_t number)
{
	enum { RELEASE_CANDIDATE = 0xc0 };
	uint32_t major = number >> 24, minor = number >> 16 & 0xff;

	if (major != 3 || minor > NEWEST)
		return "is not known to this waymark";
	if (minor < OLDEST)
		return "or older is not supported";
	if ((number & 0xffff) < RELEASE_CANDIDATE)
		return "is an alpha or a beta";
	return minor < FIRST_DESCRIBED && binary.symbol(binary.context, "_Py_ForgetReference")
		       ? "traces its references"
		       : NULL;
}

int wm_python_version_read(struct wm_python_binary binary, struct wm_python_version *version,
			   const char **problem)
{
	uint64_t runtime = binary.symbol(binary.context, "_PyRuntime");
	uint32_t number = number_of(binary);
	uint16_t minor = number >> 16 & 0xff;

	*version = (struct wm_python_version){ .major = number >> 24, minor };
	if (!number)
		return -EAGAIN;
	if ((*problem = problem_of(binary, number)))
		return -ENOTSUP;
	if (minor < FIRST_DESCRIBED) {
		*version = tables[minor - OLDEST];
	} else if (!binary.word(binary.context, runtime)) {
		return -EAGAIN;
	} else if (!read_description(binary, runtime, version)) {
		*problem = "describes its layouts in another way";
		return -ENOTSUP;
	}
	version->layout.interpreters += runtime;
	version->gil += runtime;
	return 0;
}
