/*
 * The first page of an event's mapping: its counter, the clock's conversion, and the rings' ends.
 */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

/* capabilities */
enum {
	WM_CAP_BIT0_IS_DEPRECATED = 1 << 1,
	WM_CAP_USER_RDPMC = 1 << 2,
	WM_CAP_USER_TIME = 1 << 3,
	WM_CAP_USER_TIME_ZERO = 1 << 4,
	WM_CAP_USER_TIME_SHORT = 1 << 5,
};

struct wm_mmap_page {
	uint32_t version;
	uint32_t compat_version;

	/* A sequence lock over the fields from index to time_mask. */
	uint32_t lock;
	uint32_t index;
	int64_t offset;
	uint64_t time_enabled;
	uint64_t time_running;
	uint64_t capabilities;
	uint16_t pmc_width;
	uint16_t time_shift;
	uint32_t time_mult;
	uint64_t time_offset;
	uint64_t time_zero;
	uint32_t size;
	uint32_t reserved_1;
	uint64_t time_cycles;
	uint64_t time_mask;
	uint8_t reserved_2[116 * 8];

	/* Heads are the writer's, tails the reader's. They only grow; see ring/ring.h. */
	uint64_t data_head;
	uint64_t data_tail;
	uint64_t data_offset;
	uint64_t data_size;
	uint64_t aux_head;
	uint64_t aux_tail;
	uint64_t aux_offset;
	uint64_t aux_size;
};

static_assert(offsetof(struct wm_mmap_page, capabilities) == 40, "perf_event_mmap_page");
static_assert(offsetof(struct wm_mmap_page, time_zero) == 64, "perf_event_mmap_page");
static_assert(offsetof(struct wm_mmap_page, time_cycles) == 80, "perf_event_mmap_page");
static_assert(offsetof(struct wm_mmap_page, data_head) == 1024, "perf_event_mmap_page");
static_assert(offsetof(struct wm_mmap_page, aux_head) == 1056, "perf_event_mmap_page");
static_assert(sizeof(struct wm_mmap_page) == 1088, "perf_event_mmap_page");
