#include "profile/heap.h"

#include <errno.h>

#include "profile/stacks.h"

static void forget_endings(struct wm_heap *heap)
{
	wm_vec_free(&heap->frees);
	wm_vec_free(&heap->exits);
	wm_table_free(&heap->tenants);
}

void wm_heap_free(struct wm_heap *heap)
{
	wm_vec_free(&heap->blocks);
	wm_table_free(&heap->emitters);
	wm_table_free(&heap->stacks);
	forget_endings(heap);
}

int wm_heap_note_stack(struct wm_heap *heap, struct wm_payload payload, uint32_t stack)
{
	struct wm_heap_item item = {};

	if (!wm_is_readable_heap(payload) || wm_heap_decode(&payload.body, &item) <= 0 ||
	    item.kind != WM_HEAP_STACK)
		return 0;

	struct wm_heap_stack *numbered = wm_table_put(&heap->stacks, &item.stack);

	if (!numbered)
		return -ENOMEM;
	numbered->stack = stack;
	return 0;
}

uint32_t wm_heap_stack_of(const struct wm_heap *heap, const struct wm_heap_item *item,
			  uint32_t of_sample)
{
	if (!item->is_numbered)
		return of_sample;

	const struct wm_heap_stack *numbered = wm_table_get(&heap->stacks, &item->stack);

	return numbered ? numbered->stack : WM_EMPTY_STACK;
}

static bool add_block(struct wm_heap *heap, const struct wm_heap_item *item,
		      struct wm_emitter_key key, uint32_t stack)
{
	const struct wm_emitter *emitter = wm_table_put(&heap->emitters, &key);

	heap->is_sampled |= item->interval > 1;
	return emitter && wm_vec_push(&heap->blocks,
				      ((struct wm_block){ item->time, UINT64_MAX, item->address,
							  item->size, item->interval, stack,
							  wm_table_id(&heap->emitters, emitter) }));
}

static void add_drops(struct wm_heap *heap, const struct wm_heap_item *item)
{
	heap->dropped += item->size;
	heap->last_drop = WM_MAX(heap->last_drop, item->time);
}

int wm_heap_add(struct wm_heap *heap, struct wm_payload payload, struct wm_emitter_key emitter,
		uint32_t stack)
{
	struct wm_heap_item item = {};
	bool added = wm_heap_note_stack(heap, payload, stack) == 0;
	int rc = -EBADMSG;

	heap->recorded = true;
	while (added && wm_is_readable_heap(payload) &&
	       (rc = wm_heap_decode(&payload.body, &item)) > 0) {
		struct wm_heap_ending freed = { item.time, item.address, emitter.pid,
						WM_BLOCK_FREED };

		heap->last_time = WM_MAX(heap->last_time, item.time);
		if (item.kind == WM_HEAP_ALLOCATED)
			added = add_block(heap, &item, emitter,
					  wm_heap_stack_of(heap, &item, stack));
		else if (item.kind == WM_HEAP_FREED)
			added = wm_vec_push(&heap->frees, freed);
		else if (item.kind == WM_HEAP_DROPPED)
			add_drops(heap, &item);
	}
	heap->unreadable += rc < 0;
	return added ? 0 : -ENOMEM;
}

int wm_heap_apply(struct wm_heap *heap, const struct wm_machine *machine,
		  const struct wm_record *record)
{
	struct wm_heap_ending ending = { record->sample.time };

	if (wm_is_exec(record->header)) {
		ending.pid = record->comm.pid;
		ending.fate = WM_BLOCK_EXECED;
	} else if (record->header.type == WM_RECORD_EXIT) {
		const struct wm_process *process = wm_machine_process(machine, record->task.pid);

		ending.pid = record->task.pid;
		ending.fate = process && process->live_threads ? WM_BLOCK_KEPT : WM_BLOCK_EXITED;
	}
	return ending.fate == WM_BLOCK_KEPT || wm_vec_push(&heap->exits, ending) ? 0 : -ENOMEM;
}

static int by_begin(const void *left, const void *right)
{
	const struct wm_block *a = left, *b = right;

	return WM_COMPARE(a->begin, b->begin);
}

static int by_time(const void *left, const void *right)
{
	const struct wm_heap_ending *a = left, *b = right;

	return WM_COMPARE(a->time, b->time);
}

static int by_process(const void *left, const void *right)
{
	const struct wm_heap_ending *a = left, *b = right;

	return WM_COMPARE(a->pid, b->pid) ?: by_time(a, b);
}

static void end_block(struct wm_block *block, uint64_t time, enum wm_block_fate fate)
{
	if (time < block->end) {
		block->end = time;
		block->fate = fate;
	}
}

/* Pids recur, so it is the first exit or exec of that pid after the block's birth. */
static void end_with_process(const struct wm_heap *heap, struct wm_block *block, int32_t pid)
{
	struct wm_heap_ending birth = { block->begin, .pid = pid };
	const struct wm_heap_ending *exits = heap->exits.items;
	size_t low = 0, high = heap->exits.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (by_process(&exits[middle], &birth) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < heap->exits.count && exits[low].pid == pid)
		end_block(block, exits[low].time, exits[low].fate);
}

/* A free may have no block: one from before the recording, or inherited through fork. */
static void vacate(struct wm_heap *heap, const struct wm_heap_ending *freed)
{
	struct wm_heap_place place = { freed->address, freed->pid };
	struct wm_heap_tenant *tenant = wm_table_get(&heap->tenants, &place);

	if (!tenant)
		return;
	end_block(tenant->block, freed->time, WM_BLOCK_FREED);
	tenant->block->is_doubtful = false;
	wm_table_remove(&heap->tenants, tenant);
}

static bool move_in(struct wm_heap *heap, struct wm_block *block)
{
	int32_t pid = wm_block_emitter(heap, block)->pid;
	struct wm_heap_place place = { block->address, pid };
	struct wm_heap_tenant *tenant = wm_table_put(&heap->tenants, &place);

	if (!tenant)
		return false;
	/* If its address is used again it was freed, though we did not hear of it. */
	if (tenant->block)
		end_block(tenant->block, block->begin, WM_BLOCK_FREED);
	tenant->block = block;
	block->is_doubtful = block->begin < heap->last_drop;
	end_with_process(heap, block, pid);
	return true;
}

int wm_heap_finish(struct wm_heap *heap)
{
	size_t next = 0;

	wm_vec_sort(&heap->blocks, by_begin);
	wm_vec_sort(&heap->frees, by_time);
	wm_vec_sort(&heap->exits, by_process);
	wm_vec_each(block, &heap->blocks) {
		while (next < heap->frees.count && heap->frees.items[next].time <= block->begin)
			vacate(heap, &heap->frees.items[next++]);
		if (!move_in(heap, block))
			return -ENOMEM;
	}
	while (next < heap->frees.count)
		vacate(heap, &heap->frees.items[next++]);
	forget_endings(heap);
	return 0;
}
