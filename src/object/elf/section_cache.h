/*
 * Unpacked sections in memory that a process shares with those that it forks, so that only the
 * first to want a section unpacks it, and all of them hold one copy.
 */
#pragma once

#include "base/cursor.h"

/* Zero-initialised is closed, and holds nothing. */
struct wm_section_cache {
	bool is_open;
	int fd;
};

struct wm_section_key {
	uint64_t device;
	uint64_t inode;
	uint64_t changed;
	uint64_t offset;
	uint64_t size; /* unpacked */
};

/* It stays closed if that fails, and as it is if it is open. */
void wm_section_cache_open(struct wm_section_cache *cache);
/* What has been mapped stays, and so does the cache in other processes. */
void wm_section_cache_close(struct wm_section_cache *cache);
uint64_t wm_section_cache_size(const struct wm_section_cache *cache);

/*
 * A section's bytes, followed by a NUL; data is NULL on any failure. Calls unpack if no process has
 * done that yet, and waits for one that is at it.
 */
struct wm_bytes wm_section_cache_map(const struct wm_section_cache *cache,
				     const struct wm_section_key *key,
				     int (*unpack)(const void *context, uint8_t *to),
				     const void *context);
void wm_section_cache_unmap(struct wm_bytes contents);
