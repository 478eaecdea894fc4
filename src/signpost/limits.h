/* What the program's limits and habits leave room for. */
#pragma once

#include "base/macros.h"

/* Whether the executable calls this function of a shared library. */
bool wm_program_imports(const char *function);
/* At most wanted: how many bytes of addresses the library can take without harm to the program. */
size_t wm_spare_addresses(size_t wanted);
