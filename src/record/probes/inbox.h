/* Probes' records, on their way from the thread that empties rings to the one that pairs them. */
#pragma once

#include <pthread.h>

#include "base/vec.h"
#include "record/bpf/protocol.h"

/* Zero-initialised is empty. */
struct wm_hits {
	wm_byte_vec records; /* as in bpf/protocol.h, in no order */
	uint64_t settled;    /* none up to this time is still to come */
	/* These count from the recording's start. */
	uint64_t lost;
	uint64_t lost_blocks;
	uint64_t heap_time;
	/* For want of room in this list, until its records are moved. */
	uint64_t refused;
	uint64_t refused_blocks;
};

void wm_hits_add(struct wm_hits *hits, const struct wm_bpf_record *record);

#define wm_hits_each(record, hits)                                                              \
	for (const struct wm_bpf_record *record = (const void *)(hits)->records.items;          \
	     record && (const uint8_t *)record < (hits)->records.items + (hits)->records.count; \
	     record = (const void *)((const uint8_t *)record + record->size))

struct wm_inbox {
	pthread_mutex_t lock;
	struct wm_hits hits;
};

/* Both move the records, to the end of the others, add what was refused, and replace the rest. */
void wm_inbox_put(struct wm_inbox *inbox, struct wm_hits *from);
void wm_inbox_take(struct wm_inbox *inbox, struct wm_hits *to);
