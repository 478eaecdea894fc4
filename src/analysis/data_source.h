/* A sample's data source in words: the kind of access, and what in the memory system served it. */
#pragma once

#include "base/out.h"

void wm_write_data_source(uint64_t word, struct wm_out *out);
