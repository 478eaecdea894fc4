/* An object's unwind tables: .eh_frame and .debug_frame. Addresses are link-time addresses. */
#pragma once

#include <elfutils/libdw.h>

#include "object/place.h"

struct wm_cfi;

/* Asking for .debug_frame may mean looking for a debug file, so it comes last. */
enum wm_cfi_table { WM_EH_FRAME, WM_DEBUG_FRAME };

/* Cheap: tables are read on first use. NULL if memory runs out. */
struct wm_cfi *wm_cfi_open(struct wm_object *object);
void wm_cfi_close(struct wm_cfi *cfi);

/* The bounds of the function around address, by which stripped code is grouped. */
bool wm_cfi_function_range(struct wm_cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end);
/* The same from one table. */
bool wm_cfi_range_in(struct wm_cfi *cfi, enum wm_cfi_table which, uint64_t address, uint64_t *start,
		     uint64_t *end);

/* A table's row for address, which the caller frees; or NULL. */
Dwarf_Frame *wm_cfi_row(struct wm_cfi *cfi, enum wm_cfi_table which, uint64_t address);
