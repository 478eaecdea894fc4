/*
 * A recording's heap: the blocks that were sampled, each with its lifetime. A profile whose options
 * ask for it fills one in as it is read; once wm_profile_next has returned 0, blocks is complete
 * and in the order of allocation. It is not filtered.
 */
#pragma once

#include "machine/machine.h"
#include "perfdata/payload/heap.h"
#include "profile/spans/signposts.h"

enum wm_block_fate {
	WM_BLOCK_KEPT, /* to the end of the recording */
	WM_BLOCK_FREED,
	WM_BLOCK_EXITED, /* with its process */
	WM_BLOCK_EXECED, /* its program made way for another */
};

struct wm_block {
	uint64_t begin;
	uint64_t end; /* UINT64_MAX if it was kept */
	uint64_t address;
	uint64_t size;
	uint64_t interval;
	uint32_t stack;
	uint32_t emitter : 29; /* the thread that allocated it, in the heap's emitters */
	uint32_t fate : 2;
	uint32_t is_doubtful : 1; /* its free may be among the records that were dropped */
};

/* The end of a block, or of all of a process's. */
struct wm_heap_ending {
	uint64_t time;
	uint64_t address;
	int32_t pid;
	enum wm_block_fate fate;
};

/* Zero-initialised is empty. */
struct wm_heap {
	WM_VEC(struct wm_block) blocks;
	WM_TABLE(struct wm_emitter) emitters;
	bool recorded;
	bool is_sampled;     /* not every allocation is a block here */
	uint64_t last_time;  /* of all items; 0 without any */
	uint64_t dropped;    /* allocations and frees, while recording */
	uint64_t last_drop;  /* none was dropped later than this */
	uint64_t unreadable; /* payloads that are damaged, or from a later waymark */

	WM_TABLE(struct wm_heap_stack {
		uint64_t key; /* its number in the file */
		uint32_t stack;
	}) stacks;
	WM_VEC(struct wm_heap_ending) frees;
	WM_VEC(struct wm_heap_ending) exits;
	WM_TABLE(struct wm_heap_tenant {
		struct wm_heap_place {
			uint64_t address;
			int64_t pid;
		} key;
		struct wm_block *block;
	}) tenants;
};

void wm_heap_free(struct wm_heap *heap);

/* Takes in a heap payload only if it gives its sample's stack a number. */
int wm_heap_note_stack(struct wm_heap *heap, struct wm_payload payload, uint32_t stack);
/* The stack of an allocation, given that of its sample. Empty if it is not known. */
uint32_t wm_heap_stack_of(const struct wm_heap *heap, const struct wm_heap_item *item,
			  uint32_t of_sample);

/* Takes in any heap payload. */
int wm_heap_add(struct wm_heap *heap, struct wm_payload payload, struct wm_emitter_key emitter,
		uint32_t stack);
/* For each record that the machine has just applied. */
int wm_heap_apply(struct wm_heap *heap, const struct wm_machine *machine,
		  const struct wm_record *record);
/* Gives each block its end. */
int wm_heap_finish(struct wm_heap *heap);

static inline const struct wm_emitter_key *wm_block_emitter(const struct wm_heap *heap,
							    const struct wm_block *block)
{
	return &heap->emitters.items[block->emitter].key;
}

static inline uint64_t wm_block_bytes(const struct wm_block *block)
{
	return wm_bytes_sampled(block->size, block->interval);
}
