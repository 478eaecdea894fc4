/* Many small allocations that never move and are freed together. Zero-initialised is empty. */
#pragma once

#include <stdarg.h>

#include "base/macros.h"

struct wm_arena {
	struct wm_arena_block *blocks;
	char *next;
	size_t room;
};

/* Memory aligned to 8 bytes and not cleared, or NULL. */
void *wm_arena_alloc(struct wm_arena *arena, size_t size);
/* A copy with a NUL after it, or NULL. */
void *wm_arena_copy(struct wm_arena *arena, const void *data, size_t size);
WM_PRINTF(2, 3) char *wm_arena_printf(struct wm_arena *arena, const char *format, ...);
WM_PRINTF(2, 0) char *wm_arena_vprintf(struct wm_arena *arena, const char *format, va_list args);
void wm_arena_free(struct wm_arena *arena);
