/*
 * The names that a recording carries in its trailer: for each dso, the frames at each offset that
 * occurs. docs/file-format.md has the layout.
 */
#pragma once

#include "machine/dso.h"
#include "object/object.h"

/* Zero-initialised is empty. */
struct wm_embedded {
	WM_VEC(const char *) strings;
	WM_TABLE(struct wm_embedded_dso {
		struct wm_dso_key key;
		const char *problem; /* why it had no names, or NULL */
		WM_VEC(struct wm_embedded_place {
			uint64_t offset;
			uint64_t since; /* for generated code: from when it was there */
			struct wm_bytes encoded;
		}) places;
	}) dsos;
};

/* Borrows bytes. Interns the dsos' names in dso_names, so that keys compare with a machine's. */
int wm_embedded_read(struct wm_embedded *embedded, struct wm_bytes bytes,
		     struct wm_strings *dso_names);
void wm_embedded_free(struct wm_embedded *embedded);

/* What was at an offset at a time, or NULL. *until is when it was replaced, or UINT64_MAX. */
const struct wm_embedded_place *wm_embedded_find(const struct wm_embedded_dso *dso, uint64_t offset,
						 uint64_t time, uint64_t *until);
void wm_embedded_describe(const struct wm_embedded *embedded, const struct wm_embedded_place *found,
			  struct wm_place *place);

/* Takes each dso, followed by its places in order of offset and time. */
struct wm_embedder {
	struct wm_strings strings;
	struct wm_out body;
	uint64_t last_offset;
};

#define WM_EMBEDDER ((struct wm_embedder){ .body = WM_OUT_MEMORY })

void wm_embedder_begin_dso(struct wm_embedder *embedder, const struct wm_dso_key *key);
void wm_embedder_add_place(struct wm_embedder *embedder, uint64_t offset, uint64_t since,
			   const struct wm_place *place);
void wm_embedder_end_dso(struct wm_embedder *embedder, const char *problem);
/* Appends the whole to out, and frees the embedder. */
int wm_embedder_finish(struct wm_embedder *embedder, struct wm_out *out);
