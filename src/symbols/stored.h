/* Names from the symbols that simpleperf stored in a recording. */
#pragma once

#include "machine/dso.h"
#include "object/object.h"
#include "perfdata/layout/simpleperf.h"

/* False, with place untouched, if they have nothing at this offset of the dso. */
bool wm_stored_describe(const struct wm_stored_symbols *stored, const struct wm_dso *dso,
			uint64_t offset, struct wm_place *place);
