/* Reads V8's objects. A collection may have moved any, so each is first asked for its type. */
#pragma once

#include "language/v8/layout.h"

struct wm_v8_heap {
	struct wm_memory *memory;
	const struct wm_v8_layout *layout;
};

/* Arrays of all kinds have their length, and then their items. */
enum { WM_V8_LENGTH = 8, WM_V8_ITEMS = 16 };

static inline bool wm_v8_is_object(uint64_t word)
{
	return word % 8 == 1 && word > UINT16_MAX && !(word >> 47);
}

/* A small integer is the upper half of its word. */
static inline int32_t wm_v8_integer(uint64_t word)
{
	return (int32_t)(word >> 32);
}

/* 0 unless object is one. */
static inline uint64_t wm_v8_field(struct wm_v8_heap heap, uint64_t object, int64_t offset)
{
	return wm_v8_is_object(object) ? wm_memory_word(heap.memory, object - 1 + (uint64_t)offset)
				       : 0;
}

/* -1 unless object is one. */
int32_t wm_v8_type(struct wm_v8_heap heap, uint64_t object);
/* 0 beyond the array's end. */
uint64_t wm_v8_item(struct wm_v8_heap heap, uint64_t array, int64_t index);

/* Some of a string's characters, which lie in a row. */
struct wm_v8_piece {
	uint64_t address;
	uint32_t count;
	uint32_t width;
};

/* Calls visit for each piece in order, while it returns true. False unless it got through them. */
bool wm_v8_visit_string(struct wm_v8_heap heap, uint64_t string,
			bool (*visit)(struct wm_memory *memory, struct wm_v8_piece piece,
				      void *context),
			void *context);
/* As UTF-8, cut to WM_LONGEST_VM_NAME. False if it is empty, or no string. */
bool wm_v8_string(struct wm_v8_heap heap, uint64_t string, char *text);
uint32_t wm_v8_string_length(struct wm_v8_heap heap, uint64_t string);
