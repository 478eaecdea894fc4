/*
 * Asks the right source for the names at an offset of a dso: the trailer, a binary, kallsyms or a
 * runtime.
 */
#pragma once

#include "symbols/binaries.h"
#include "symbols/embedded.h"
#include "symbols/kernel.h"
#include "symbols/language_frames.h"
#include "symbols/runtimes.h"

struct wm_symbolizer {
	struct wm_machine *machine;
	struct wm_origin origin;
	struct wm_search search;

	struct wm_embedded embedded;
	struct wm_binaries binaries;
	struct wm_kernel_names kernel;
	struct wm_runtimes runtimes;
	struct wm_language_frames language_frames;
};

/* sources must not move afterwards. kallsyms_path may be NULL. */
void wm_symbolizer_init(struct wm_symbolizer *symbolizer, struct wm_machine *machine,
			const struct wm_origin *origin, const struct wm_search *search,
			const char *kallsyms_path);
void wm_symbolizer_free(struct wm_symbolizer *symbolizer);

/* A byte of code. Only for generated code does the time matter. */
struct wm_code_point {
	uint32_t dso;
	uint64_t offset; /* in a file; for kernel and generated code, the address */
	uint64_t time;
	uint32_t variant; /* see object/place.h */
};

/* Sets *problem to why the dso has no names, or to NULL. */
int wm_symbolizer_describe(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			   enum wm_wanted wanted, struct wm_place *place, const char **problem);

/* The function at an address of the kernel, or "". */
int wm_symbolizer_kernel_function(struct wm_symbolizer *symbolizer, uint64_t address,
				  const char **name);

/* For generated code: the first time after point's at which other code was there, or UINT64_MAX. */
int wm_symbolizer_replaced_at(struct wm_symbolizer *symbolizer, struct wm_code_point point,
			      uint64_t *until);
/* Whether one address of a dso can have several names in turn. Only then ask when it was replaced.
 */
bool wm_symbolizer_names_change(const struct wm_symbolizer *symbolizer, uint32_t dso);
