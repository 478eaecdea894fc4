/* The names of one address: its function, the calls inlined there, and their lines. */
#pragma once

#include "object/locate/search.h"

struct wm_object;

/* A function, or one level of inlining, at an address. Its strings last as long as the object. */
struct wm_source_frame {
	const char *function; /* as the linker knows it, else qualified; see
				 object/demangle/demangle.h */
	const char *file;     /* NULL if unknown */
	uint32_t line;        /* 0 if unknown; in an outer frame, the line of the call */
	uint32_t start_line;  /* of the function; 0 if unknown */
};

enum { WM_MAX_INLINES = 128 };

/* What is at one address. */
struct wm_place {
	uint64_t function_offset; /* from the start of the outermost function */
	uint32_t depth;           /* 0 if the code has no name */
	struct wm_source_frame frames[WM_MAX_INLINES]; /* outermost first */
};

/* How much of a place is wanted. Each adds to the one before, and to the time that it takes. */
enum wm_wanted { WM_WANT_FUNCTION, WM_WANT_INLINES, WM_WANT_LINES };

/*
 * How to name an address, where its caller has told more than the address does: twice the number of
 * one of the merged functions there, counting from 1, plus this bit if its lines are not to be
 * used.
 */
enum { WM_VARIANT_WITHOUT_SOURCE = 1, WM_VARIANT_BITS = 16 };
