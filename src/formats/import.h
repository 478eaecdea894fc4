/*
 * Other tools' formats as input. Give wm_find_importer to a reader, and it takes them all. A format
 * has a file that fills in a builder (perfdata_builder.h), and a line in import.c.
 */
#pragma once

#include "perfdata/read/importer.h"

/* The one thread of folded stacks that name none. */
#define WM_NO_THREAD_NAME "[all threads]"

wm_importer_finder wm_find_importer;

bool wm_looks_folded(struct wm_bytes preview);
wm_importer wm_import_folded;
bool wm_looks_perfcore(struct wm_bytes preview);
wm_importer wm_import_perfcore;
