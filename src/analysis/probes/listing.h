/* What `waymark probes` shows. It borrows from its files. */
#pragma once

#include "record/probes/file_set.h"

/* Zero-initialised is empty. Each list is sorted by file, in their order, and then by name. */
struct wm_probe_listing {
	WM_VEC(struct wm_listed_usdt {
		const char *file;
		const char *provider;
		const char *name;
		unsigned arguments; /* the fewest of any site */
		unsigned sites;
		bool has_semaphore;
		const char *option; /* for the span that it begins, or NULL */
	}) usdt;
	WM_VEC(struct wm_listed_function {
		const char *file;
		const char *name;
		uint64_t address; /* the lowest, if several have the name */
	}) functions;
	struct wm_arena arena;
};

/* pattern may be NULL. Free the listing even on failure. */
int wm_list_probes(const wm_code_files *files, const char *pattern,
		   struct wm_probe_listing *listing);
void wm_probe_listing_free(struct wm_probe_listing *listing);

void wm_probe_listing_write_text(const struct wm_probe_listing *listing, size_t most_functions,
				 struct wm_out *out);
void wm_probe_listing_write_json(const struct wm_probe_listing *listing, struct wm_out *out);
void wm_probe_listing_write_csv(const struct wm_probe_listing *listing, struct wm_out *out);
