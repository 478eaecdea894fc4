/*
 * A perf.data that an importer builds in memory. Events may be added at any time. Failures are
 * sticky, and wm_builder_write returns the first.
 */
#pragma once

#include "perfdata/layout/header.h"

/* A chain of this many addresses still fits a record. */
enum { WM_BUILDER_MAX_DEPTH = 8000 };

struct wm_perfdata_builder {
	struct wm_header header;
	struct wm_out prologue; /* records that go before all the others */
	struct wm_out records;
	struct wm_out names; /* for wm_embedder_finish; may stay empty */
	struct wm_out calls; /* for wm_embedder_put_call; likewise */
	uint64_t count;
};

#define WM_BUILDER                                                \
	((struct wm_perfdata_builder){ .prologue = WM_OUT_MEMORY, \
				       .records = WM_OUT_MEMORY,  \
				       .names = WM_OUT_MEMORY,    \
				       .calls = WM_OUT_MEMORY })

void wm_builder_free(struct wm_perfdata_builder *builder);

/*
 * Returns the event's index. Its samples get an ip, a thread, a period and a chain, besides what
 * attr asks for. Either all events have WM_SAMPLE_TIME or none.
 */
int wm_builder_event(struct wm_perfdata_builder *builder, struct wm_attr attr, const char *name);

/* Records must come in time order. A sample's ip and mode are taken from its chain. */
void wm_builder_add(struct wm_perfdata_builder *builder, uint32_t event, struct wm_record record);
void wm_builder_add_first(struct wm_perfdata_builder *builder, uint32_t event,
			  struct wm_record record);

/* fd is an empty file. */
int wm_builder_write(struct wm_perfdata_builder *builder, int fd);
