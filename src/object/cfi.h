/* An object's unwind tables: .eh_frame and .debug_frame. Addresses are link-time addresses. */
#pragma once

#include "object/object.h"

struct wm_cfi;

/* Cheap: tables are read on first use. NULL if memory runs out. */
struct wm_cfi *wm_cfi_open(struct wm_object *object);
void wm_cfi_close(struct wm_cfi *cfi);

/* The bounds of the function around address, by which stripped code is grouped. */
bool wm_cfi_function_range(struct wm_cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end);
