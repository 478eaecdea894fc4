/*
 * One ELF file: what it is, and the names of its code. Opening reads only the headers; symbols and
 * debug information are found and loaded on first use. Code is addressed by file offset, which is
 * what a mapping gives. Not for use by two threads at once.
 */
#pragma once

#include "base/build_id.h"
#include "base/error.h"
#include "base/os/access.h"

struct wm_object;

/* Where to look for binaries and debug files, besides beside the binary and in /usr/lib/debug. */
struct wm_search {
	const char *symfs;          /* a directory to take as the root first; or NULL */
	const char *build_id_cache; /* perf's, as in ~/.debug; or NULL */
	const char
		*debuginfod_urls; /* $DEBUGINFOD_URLS; NULL or empty: the network is never used */
	struct wm_warnings *warnings; /* hears of debug files that do not match */
	bool *debuginfod_down;        /* set when the servers stall, to ask them no more; or NULL */
	/* For the files that a binary names; NULL if it is there by the user's own word. */
	const struct wm_access *target;
};

/*
 * Takes over fd, even on failure. path is where the file is, for messages and for finding debug
 * files beside it. search must outlive the object.
 */
int wm_object_open(int fd, const char *path, const struct wm_search *search,
		   struct wm_object **object, struct wm_error *err);
/* The same for an image in memory, such as the vdso. Copies it. */
int wm_object_open_memory(struct wm_bytes image, const char *name, const struct wm_search *search,
			  struct wm_object **object, struct wm_error *err);
/* Finds a binary by build id alone, in the caches and on debuginfod. -ENOENT if there is none. */
int wm_object_find(const struct wm_build_id *id, const char *path, const struct wm_search *search,
		   struct wm_object **object);
void wm_object_close(struct wm_object *object);

const struct wm_build_id *wm_object_build_id(const struct wm_object *object);

/*
 * Reads the file's own symbols now, and its DWARF unless large, to survive its being overwritten.
 */
int wm_object_keep_symbols(struct wm_object *object);

/* A function, or one level of inlining, at an address. Its strings last as long as the object. */
struct wm_source_frame {
	const char *function; /* as the linker knows it, else qualified; see
				 object/demangle/demangle.h */
	const char *file;     /* NULL if unknown */
	uint32_t line;        /* 0 if unknown; in an outer frame, the line of the call */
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

/* Names the code at a file offset, perhaps more fully than wanted. Fails only out of memory. */
int wm_object_describe(struct wm_object *object, uint64_t offset, enum wm_wanted wanted,
		       struct wm_place *place);
