/*
 * How the reader takes a file of another format: an importer translates it into a perf.data, which
 * is then read like any other. formats/import.h has the importers.
 */
#pragma once

#include "base/error.h"

/* How much of a file's start its format is recognised by. */
enum { WM_IMPORT_PREVIEW = 64 << 10 };

struct wm_import {
	struct wm_bytes source; /* all of it */
	const char *name;       /* for warnings; a failure's message leaves it to the caller */
	struct wm_warnings *warnings;
	int fd; /* an empty file, for the result */
};

typedef int wm_importer(const struct wm_import *import, struct wm_error *err);
/* The importer for a file that starts so, or NULL. */
typedef wm_importer *wm_importer_finder(struct wm_bytes preview);
