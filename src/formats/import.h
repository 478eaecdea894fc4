/*
 * Other tools' formats as input. Give wm_find_importer to a reader, and it takes them all. A format
 * has a file that fills in a builder (perfdata_builder.h), and a line in import.c.
 */
#pragma once

#include "perfdata/read/importer.h"

/* The one thread of a text that names none. */
#define WM_NO_THREAD_NAME "[all threads]"

wm_importer_finder wm_find_importer;

bool wm_looks_bpftrace(struct wm_bytes preview);
wm_importer wm_import_bpftrace;
bool wm_looks_script(struct wm_bytes preview);
wm_importer wm_import_script;
bool wm_looks_unreadable(struct wm_bytes preview);
wm_importer wm_refuse_unreadable;
bool wm_looks_folded(struct wm_bytes preview);
wm_importer wm_import_folded;
bool wm_looks_perfcore(struct wm_bytes preview);
wm_importer wm_import_perfcore;
