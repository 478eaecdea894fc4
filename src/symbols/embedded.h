/*
 * The names that a recording carries in its trailer: for each dso, the frames at each offset that
 * occurs. docs/file-format.md has the layout.
 */
#pragma once

#include "machine/dso.h"
#include "object/call_path.h"

/* A frame and the next one in, each by its dso and the offset of its location. */
struct wm_call_key {
	uint64_t caller_offset, callee_offset;
	uint32_t caller_dso, callee_dso;
};

/* A variant's place is stored under this offset, which no file is long enough to have. */
static inline uint64_t wm_embedded_offset(uint64_t offset, uint32_t variant)
{
	return offset | (uint64_t)variant << (64 - WM_VARIANT_BITS);
}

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
	WM_TABLE(struct wm_start_line {
		struct wm_source_function {
			const char *function;
			const char *file;
		} key;
		uint32_t line;
	}) start_lines;
	WM_TABLE(struct wm_embedded_call {
		struct wm_call_key key; /* its dsos are indices of the above */
		struct wm_bytes encoded;
	}) calls;
};

/* Borrows bytes. Interns the dsos' names in dso_names, so that keys compare with a machine's. */
int wm_embedded_read(struct wm_embedded *embedded, struct wm_bytes bytes,
		     struct wm_strings *dso_names);
/* Adds the two parts that follow the names, either of which may be empty. A failure frees all. */
int wm_embedded_read_more(struct wm_embedded *embedded, struct wm_bytes start_lines,
			  struct wm_bytes calls);
void wm_embedded_free(struct wm_embedded *embedded);

/* What was at an offset at a time, or NULL. *until is when it was replaced, or UINT64_MAX. */
const struct wm_embedded_place *wm_embedded_find(const struct wm_embedded_dso *dso, uint64_t offset,
						 uint64_t time, uint64_t *until);
void wm_embedded_describe(const struct wm_embedded *embedded, const struct wm_embedded_place *found,
			  struct wm_place *place);
void wm_embedded_add_start_lines(const struct wm_embedded *embedded, struct wm_place *place);
void wm_embedded_call_path(const struct wm_embedded *embedded, const struct wm_call_key *key,
			   struct wm_call_path *path);

/* Takes each dso, followed by its places in order of offset and time. */
struct wm_embedder {
	struct wm_strings strings;
	struct wm_out body;
	uint64_t last_offset;
	WM_TABLE(struct wm_stored_start_line {
		uint64_t key; /* the numbers of a function's string and a file's */
		uint32_t line;
	}) start_lines;
};

#define WM_EMBEDDER ((struct wm_embedder){ .body = WM_OUT_MEMORY })

void wm_embedder_begin_dso(struct wm_embedder *embedder, const struct wm_dso_key *key);
void wm_embedder_add_place(struct wm_embedder *embedder, uint64_t offset, uint64_t since,
			   const struct wm_place *place);
void wm_embedder_end_dso(struct wm_embedder *embedder, const char *problem);
/* These two append to parts of their own, which start out empty. */
void wm_embedder_put_start_lines(const struct wm_embedder *embedder, struct wm_out *part);
void wm_embedder_put_call(const struct wm_call_key *key, const struct wm_call_path *path,
			  struct wm_out *part);
/* Appends the whole to out, and frees the embedder. */
int wm_embedder_finish(struct wm_embedder *embedder, struct wm_out *out);
