#include "record/probes/storing.h"

static int by_thread(const void *first, const void *second)
{
	const struct wm_made_signpost *a = first, *b = second;

	return WM_COMPARE(a->tid, b->tid) ?: WM_COMPARE(a->order, b->order);
}

/* A batch is one thread's. */
static void turn_to(struct wm_writer_info *writer, int32_t pid, int32_t tid,
		    struct wm_batcher *batcher)
{
	if (writer->tid && writer->tid != tid)
		wm_batcher_flush(batcher, writer);
	writer->pid = pid;
	writer->tid = tid;
}

static uint32_t site_of(const struct wm_probe_spec *spec, const struct wm_writer_info *writer,
			struct wm_batcher *batcher)
{
	bool is_call = spec->begin.kind == WM_AT_FUNCTION && !spec->end.kind &&
		       strlen(spec->begin.name) <= WM_SITE_TEXT_MAX;

	return wm_batcher_site(
		batcher, writer,
		&(struct wm_site){ spec->name, "", is_call ? spec->begin.name : "" });
}

void wm_store_spans(struct wm_pairing *pairing, struct wm_batcher *batcher)
{
	uint32_t sites[WM_MAX_PROBES] = {};
	struct wm_writer_info writer = {};

	wm_vec_sort(&pairing->made, by_thread);
	wm_vec_each(made, &pairing->made) {
		struct wm_signpost *signpost = &made->signpost;
		uint32_t probe = signpost->site;

		turn_to(&writer, made->pid, made->tid, batcher);
		sites[probe] =
			sites[probe]
				?: site_of(&pairing->plan->specs->items[probe], &writer, batcher);
		signpost->site = sites[probe];
		wm_batcher_add(batcher, &writer, signpost);
		if (made->label)
			wm_batcher_add_label(batcher, &writer, signpost->span, signpost->time,
					     (struct wm_bytes){ (const uint8_t *)made->label,
								strlen(made->label) });
	}
	if (writer.tid)
		wm_batcher_flush(batcher, &writer);
	pairing->made.count = 0;
	wm_arena_free(&pairing->labels);
}

/* As the thread will be once the allocator has returned, but with its PC within the call. */
static void store_allocation(const struct wm_bpf_allocation *allocation,
			     const struct wm_writer_info *writer, struct wm_batcher *batcher)
{
	const struct wm_bpf_copy *copy = &allocation->copy;
	size_t popped = WM_ARCH_HOST == WM_ARCH_ARM64 ? 0 : sizeof(uint64_t);
	uint64_t registers[WM_STACK_REGS] = { allocation->frame_pointer };
	struct wm_snapshot snapshot = { WM_ARCH_HOST,
					WM_STACK_REGS_MASK,
					registers,
					{ (const uint8_t *)(allocation + 1) + popped,
					  copy->copied - WM_MIN(popped, copy->copied) } };

	registers[WM_STACK_SP] = copy->sp + popped;
	registers[WM_STACK_REGS - 1] = allocation->caller - 1;
	wm_batcher_add_heap(batcher, writer,
			    &(struct wm_heap_item){ WM_HEAP_ALLOCATED, copy->record.time,
						    copy->record.value, allocation->size,
						    allocation->interval },
			    &snapshot);
}

void wm_store_blocks(const struct wm_hits *hits, uint64_t lost, struct wm_batcher *batcher)
{
	struct wm_writer_info writer = { .is_heap = true, .is_probed = true };

	wm_batcher_drop(batcher, &writer, lost);
	wm_hits_each(record, hits) {
		if (record->kind == WM_BPF_HIT)
			continue;
		turn_to(&writer, record->pid, record->tid, batcher);
		if (record->kind == WM_BPF_ALLOCATION)
			store_allocation((const void *)record, &writer, batcher);
		else
			wm_batcher_add_heap(batcher, &writer,
					    &(struct wm_heap_item){ WM_HEAP_FREED, record->time,
								    record->value },
					    NULL);
	}
	if (writer.tid)
		wm_batcher_flush(batcher, &writer);
}

void wm_store_heap_start(int32_t pid, struct wm_batcher *batcher)
{
	struct wm_writer_info writer = { pid, pid, .is_heap = true };

	wm_batcher_add_heap(batcher, &writer,
			    &(struct wm_heap_item){ WM_HEAP_STARTED, batcher->now }, NULL);
	wm_batcher_flush(batcher, &writer);
}

void wm_store_skipped(int32_t pid, uint64_t signposts, struct wm_batcher *batcher)
{
	wm_batcher_note_skipped(batcher, signposts);
	wm_batcher_flush(batcher, &(struct wm_writer_info){ pid, pid });
}
