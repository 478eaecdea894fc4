/*
 * Puts runs of whole records into a file or down a pipe, compressed if asked. After each run, a
 * file's header covers all that is in it.
 */
#pragma once

#include <zstd.h>

#include "base/out.h"
#include "perfdata/layout/format.h"

/* The most that one compressed record expands to. */
enum { WM_COMPRESSED_PIECE = 60 * 1024 };

struct wm_store {
	int fd;
	bool pipe;
	struct wm_file_header layout; /* of a pipe, only the size of the data counts */
	ZSTD_CCtx *compressor;        /* or NULL */
	struct wm_out packed;
};

/* Level 0 turns compression off. */
int wm_store_compress(struct wm_store *store, int level);
void wm_store_free(struct wm_store *store);

int wm_store_append(struct wm_store *store, struct wm_bytes records, bool ends_round);
int wm_store_put_layout(const struct wm_store *store);
