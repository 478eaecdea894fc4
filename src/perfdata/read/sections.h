/* Finds the sections of a file, and fills a header from them. */
#pragma once

#include "base/error.h"
#include "perfdata/layout/header.h"

struct wm_sections {
	struct wm_bytes data;
	bool pipe_format;
	/* Why the file is not whole, as in "it is cut off"; or NULL. */
	const char *defect;
	size_t damaged_features;
};

int wm_sections_read(struct wm_bytes bytes, struct wm_header *header, struct wm_sections *sections,
		     struct wm_error *err);
