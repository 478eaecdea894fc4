/*
 * A perf.data that an importer builds in memory. Events may be added at any time. Failures are
 * sticky, and wm_draft_write returns the first.
 */
#pragma once

#include "perfdata/layout/header.h"

/* A chain of this many addresses still fits a record. */
enum { WM_DRAFT_MAX_DEPTH = 8000 };

struct wm_draft {
	struct wm_header header;
	struct wm_out prologue; /* records that go before all the others */
	struct wm_out records;
	struct wm_out names; /* for wm_embedder_finish; may stay empty */
	uint64_t count;
};

#define WM_DRAFT            \
	((struct wm_draft){ \
		.prologue = WM_OUT_MEMORY, .records = WM_OUT_MEMORY, .names = WM_OUT_MEMORY })

void wm_draft_free(struct wm_draft *draft);

/*
 * Returns the event's index. Its samples get an ip, a thread, a period and a chain, besides what
 * attr asks for. Either all events have WM_SAMPLE_TIME or none.
 */
int wm_draft_event(struct wm_draft *draft, struct wm_attr attr, const char *name);

/* Records must come in time order. A sample's ip and mode are taken from its chain. */
void wm_draft_add(struct wm_draft *draft, uint32_t event, struct wm_record record);
void wm_draft_add_first(struct wm_draft *draft, uint32_t event, struct wm_record record);

/* fd is an empty file. */
int wm_draft_write(struct wm_draft *draft, int fd);
