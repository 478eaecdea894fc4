/*
 * A thread that is born while the recorder attaches may inherit events and be given them too, and
 * then reports everything twice. Only the first descriptor to speak for it on a CPU is heard.
 * Zero-initialised is ready.
 */
#pragma once

#include "abi/record.h"
#include "base/table.h"

struct wm_dedup {
	WM_TABLE(struct wm_dedup_entry {
		struct wm_dedup_key {
			int32_t tid;
			int32_t cpu;
			uint32_t event;
		} key;
		uint64_t id;
		uint64_t last_heard;
	}) entries;
	size_t kept_by_sweep;
};

void wm_dedup_free(struct wm_dedup *dedup);

/* Records must come in time order. Returns 1 for a repeat, else 0 or a failure. */
int wm_is_duplicate(struct wm_dedup *dedup, uint32_t event, const struct wm_sample *sample);
