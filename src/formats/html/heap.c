/* The heap's blocks, in the order of their allocation. Every measure is a sum of some of them. */
#include "formats/html/page.h"

static void write_blocks(struct wm_page *page, const struct wm_heap *heap)
{
	struct wm_page_table table = { { { "thread" },
					 { "time", true },
					 { "life" },
					 { "weight" },
					 { "size" },
					 { "leaked" },
					 { "stack" } } };

	wm_vec_each(block, &heap->blocks) {
		uint32_t thread =
			wm_states_instance_at(wm_profile_states(page->profile),
					      wm_block_emitter(heap, block)->tid, block->begin);
		int64_t row[] = {
			wm_page_thread(page, thread),
			wm_page_moment(page, block->begin),
			block->fate == WM_BLOCK_KEPT ? -1
						     : wm_page_bounded(block->end - block->begin),
			wm_page_bounded(wm_block_bytes(block)),
			wm_page_bounded(block->size),
			block->fate == WM_BLOCK_KEPT || block->fate == WM_BLOCK_EXITED,
			wm_page_stack(page, block->stack),
		};

		wm_page_add_row(&table, row);
	}
	wm_page_add_table(page, "blocks", &table);
}

void wm_page_write_heap(struct wm_page *page)
{
	const struct wm_heap *heap = wm_profile_heap(page->profile);
	struct wm_json *json = &page->json;

	wm_json_begin_object(json, "heap");
	wm_json_bool(json, "recorded", heap->recorded);
	wm_json_u64(json, "dropped", heap->dropped);
	wm_json_end_object(json);
	write_blocks(page, heap);
}
