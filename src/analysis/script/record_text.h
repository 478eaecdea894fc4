/* The text of a record of any type: its name and its own fields, without a newline after them. */
#pragma once

#include "perfdata/read/reader.h"

void wm_write_record(const struct wm_header *header, const struct wm_entry *entry,
		     struct wm_out *out);
