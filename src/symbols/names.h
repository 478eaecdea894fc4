/* The frames of each location, as people read them. Worked out on first use. */
#pragma once

#include "object/demangle/demangle.h"
#include "symbols/locations.h"

#define WM_UNKNOWN_NAME "[unknown]"
#define WM_CUT_NAME "[truncated]"

struct wm_name_options {
	bool inlines; /* inlined functions are frames, and so are those that made a tail call */
	bool lines;
	enum wm_name_style style;
	bool unused; /* no name will be asked for, so stacks can be made without reading symbols */
};

/* Equal strings have equal pointers, and last as long as the names. */
struct wm_frame {
	const char *function;
	const char *file; /* NULL if unknown, or not asked for */
	uint32_t line;
};

struct wm_frames {
	const struct wm_frame *items; /* outermost first */
	uint32_t count;               /* at least 1 */
	bool known;
	uint64_t function_offset; /* of the location in the outermost */
};

struct wm_names {
	struct wm_locations *locations;
	struct wm_name_options options;

	WM_VEC(struct wm_frames) by_location;
	WM_TABLE(struct wm_spelling {
		const char *key; /* as a source gave it */
		const char *text;
	}) functions,
		files;
	WM_TABLE(struct wm_start_line) start_lines; /* by the spelt names */
	struct wm_strings strings;
	struct wm_arena arena;
	struct wm_out scratch;
};

void wm_names_init(struct wm_names *names, struct wm_locations *locations,
		   struct wm_name_options options);
void wm_names_free(struct wm_names *names);

/* NULL when memory runs out. The result lasts until the next call; its items as long as names. */
const struct wm_frames *wm_names_of(struct wm_names *names, uint32_t location);
/* The same for code that no sample need have touched. Worked out each time. */
int wm_names_at(struct wm_names *names, struct wm_code_point point, struct wm_frames *frames);
/* The first line of a function that has been named with lines; 0 if that is not known. */
uint32_t wm_names_start_line(const struct wm_names *names, const char *function, const char *file);

/* Does nothing if problem is NULL. */
void wm_warn_of_no_names(const struct wm_symbolizer *symbolizer, const struct wm_dso *dso,
			 const char *problem);
