/* A code object's table of lines, in the three formats that it has had. */
#pragma once

#include "base/macros.h"

enum { WM_PYTHON_NO_INSTRUCTION = INT32_MAX };

/* The line of the instruction so many bytes into the bytecode, or 0 if it has none. */
uint32_t wm_python_line(unsigned minor, struct wm_bytes table, uint32_t first_line,
			int32_t instruction);
