#include "record/signposts/heap_queue.h"

#include <errno.h>

#include "signpost/protocol.h"

/* No thread uses a stack that has rested for so long, even if its records come late. */
#define LONGEST_REST (2 * WM_SERIES_LIFETIME)

void wm_heap_queue_free(struct wm_heap_queue *queue)
{
	wm_vec_each(batch, &queue->batches)
		free(batch->bytes);
	wm_vec_each(stack, &queue->stacks)
		free(stack->chain);
	wm_vec_free(&queue->batches);
	wm_table_free(&queue->stacks);
	wm_out_free(&queue->payload);
}

static void forget(struct wm_heap_queue *queue, struct wm_numbered_stack *stack)
{
	free(stack->chain);
	wm_table_remove(&queue->stacks, stack);
}

static void sweep(struct wm_heap_queue *queue, uint64_t now)
{
	if (now < queue->swept_at + WM_SERIES_LIFETIME)
		return;
	queue->swept_at = now;
	for (size_t i = queue->stacks.count; i-- > 0;)
		if (queue->stacks.items[i].last_used + LONGEST_REST < now)
			forget(queue, &queue->stacks.items[i]);
}

static int keep_stack(struct wm_heap_queue *queue, uint64_t number, const struct wm_sample *sample)
{
	size_t size = sample->callchain.count * sizeof(wm_word);

	if (!size)
		return 0;
	sweep(queue, sample->time);

	WM_AUTO_FREE wm_word *chain = malloc(size);
	struct wm_numbered_stack *stack = chain ? wm_table_put(&queue->stacks, &number) : NULL;

	if (!stack)
		return -ENOMEM;
	memcpy(chain, sample->callchain.items, size);
	free(stack->chain);
	*stack = (struct wm_numbered_stack){ number, sample->ip, wm_take(chain),
					     sample->callchain.count, sample->time };
	return 0;
}

static int hold(struct wm_heap_queue *queue, struct wm_held_batch batch)
{
	batch.bytes = malloc(batch.rest.left + 1);
	if (!batch.bytes)
		return -ENOMEM;
	batch.rest.at = memcpy(batch.bytes, batch.rest.at, batch.rest.left);
	if (wm_vec_push(&queue->batches, batch))
		return 0;
	free(batch.bytes);
	return -ENOMEM;
}

int wm_heap_queue_take(struct wm_heap_queue *queue, struct wm_record *record)
{
	const struct wm_sample *sample = &record->sample;
	struct wm_held_batch batch = { sample->pid, sample->tid,
				       .rest = wm_payload_of(sample->raw).body };

	if (wm_heap_decode(&batch.rest, &batch.next) <= 0)
		return 0;
	if (batch.next.kind == WM_HEAP_STACK)
		return keep_stack(queue, batch.next.stack, sample);
	if (!sample->callchain.count)
		return hold(queue, batch);

	int rc = wm_heap_queue_release(queue, sample->time);

	/* The stack is that of the last item, which may be long past. */
	while (wm_heap_decode(&batch.rest, &batch.next) > 0)
		continue;
	record->sample.time = batch.next.time;
	return rc ?: queue->sink.take(queue->sink.context, record);
}

static int give_out(struct wm_heap_queue *queue, const struct wm_held_batch *batch,
		    struct wm_out *payload, uint64_t time, const struct wm_numbered_stack *stack)
{
	struct wm_record record =
		wm_synthesize(WM_RECORD_SAMPLE, WM_MODE_USER, batch->pid, batch->tid, time);

	record.sample.raw = wm_payload_end(payload);
	if (stack) {
		record.sample.ip = stack->ip;
		record.sample.callchain = (struct wm_words){ stack->chain, stack->count };
	}
	return payload->error ?: queue->sink.take(queue->sink.context, &record);
}

/* Of the batch's next item, unless this file has it. Without segments it is not needed again. */
static int write_stack(struct wm_heap_queue *queue, const struct wm_held_batch *batch)
{
	const struct wm_heap_item *item = &batch->next;
	struct wm_numbered_stack *stack = wm_table_get(&queue->stacks, &item->stack);

	if (!stack)
		return 0;
	stack->last_used = WM_MAX(stack->last_used, item->time);
	if (stack->written_in > queue->past_segments)
		return 0;

	WM_AUTO_OUT struct wm_out payload = WM_OUT_MEMORY;

	wm_payload_begin(&payload, WM_PAYLOAD_HEAP, WM_HEAP_VERSION);
	wm_heap_encode(&payload, &(struct wm_heap_item){},
		       &(struct wm_heap_item){ WM_HEAP_STACK, item->time, .stack = item->stack });
	stack->written_in = queue->past_segments + 1;

	int rc = give_out(queue, batch, &payload, item->time, stack);

	if (!queue->has_segments)
		forget(queue, stack);
	return rc;
}

/* Whether the items that follow either of these are coded alike. */
static bool is_same_base(const struct wm_heap_item *a, const struct wm_heap_item *b)
{
	return a->time == b->time && a->address == b->address && a->stack == b->stack;
}

/* Only the first few items need to be coded anew. Frees the batch's bytes after its last item. */
static int release_part(struct wm_heap_queue *queue, struct wm_held_batch *batch, uint64_t until)
{
	struct wm_heap_item last = {}, *next = &batch->next;
	struct wm_bytes unchanged = {};
	bool has_more = true;
	int rc = 0;

	queue->payload.size = 0;
	wm_payload_begin(&queue->payload, WM_PAYLOAD_HEAP, WM_HEAP_VERSION);
	while (rc == 0 && has_more && next->time < until) {
		if (next->is_numbered)
			rc = write_stack(queue, batch);
		if (unchanged.data) {
			unchanged.size = (size_t)(batch->rest.at - unchanged.data);
			last.time = next->time;
		} else {
			wm_heap_encode(&queue->payload, &last, next);
			unchanged.data = is_same_base(&last, next) ? batch->rest.at : NULL;
		}
		has_more = wm_heap_decode(&batch->rest, next) > 0;
	}
	wm_out_bytes(&queue->payload, unchanged.data, unchanged.size);
	if (!has_more)
		free(wm_take(batch->bytes));
	return rc ?: give_out(queue, batch, &queue->payload, last.time, NULL);
}

int wm_heap_queue_release(struct wm_heap_queue *queue, uint64_t until)
{
	int rc = 0;

	queue->released_until = until;
	wm_vec_each(batch, &queue->batches)
		if (rc == 0 && batch->next.time < until)
			rc = release_part(queue, batch, until);
	wm_vec_keep(batch, &queue->batches, batch->bytes);
	return rc;
}
