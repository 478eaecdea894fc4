/*
 * Reads the memory of running processes, a page at a time, through a cache. The memory is untrusted
 * and changes meanwhile. What cannot be read gives zeros, so a chain of reads needs one check, at
 * its end.
 */
#pragma once

#include "base/macros.h"

/* Zero-initialised with a number of slots is ready. */
struct wm_memory {
	size_t slots;
	struct wm_cached_page *pages;

	int32_t pid;
	int32_t tid;    /* serves once the process's first thread has exited */
	uint64_t owner; /* tells apart the programs that have had the pid */
	uint64_t since; /* pages from before this time are read again, if they still can be */
	bool is_refused;
};

void wm_memory_free(struct wm_memory *memory);

bool wm_memory_read(struct wm_memory *memory, uint64_t address, void *to, size_t size);
/* A number of 1, 2, 4 or 8 bytes. */
uint64_t wm_memory_number(struct wm_memory *memory, uint64_t address, size_t size);
/* A NUL-terminated string, cut to fit. */
bool wm_memory_text(struct wm_memory *memory, uint64_t address, char *text, size_t size);
/* count characters of 1, 2 or 4 bytes each, as UTF-8, cut to fit. False for a NUL among them. */
bool wm_memory_characters(struct wm_memory *memory, uint64_t address, uint64_t count, size_t width,
			  char *text, size_t size);

static inline uint64_t wm_memory_word(struct wm_memory *memory, uint64_t address)
{
	return wm_memory_number(memory, address, sizeof(uint64_t));
}

static inline int32_t wm_memory_int(struct wm_memory *memory, uint64_t address)
{
	return (int32_t)wm_memory_number(memory, address, sizeof(int32_t));
}

static inline uint8_t wm_memory_byte(struct wm_memory *memory, uint64_t address)
{
	return (uint8_t)wm_memory_number(memory, address, 1);
}
