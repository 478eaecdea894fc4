#include "record/probes/inbox.h"

#define MOST_BYTES WM_MIB(128)

/* To lose a free is to invent a leak, so allocations are the first to be refused. */
void wm_hits_add(struct wm_hits *hits, const struct wm_bpf_record *record)
{
	size_t most = record->kind == WM_BPF_ALLOCATION ? MOST_BYTES / 2 : MOST_BYTES;

	if (hits->records.count >= most || !wm_vec_append(&hits->records, record, record->size))
		++*(record->kind == WM_BPF_HIT ? &hits->refused : &hits->refused_blocks);
}

static void move(struct wm_hits *from, struct wm_hits *to)
{
	wm_hits_each(record, from)
		wm_hits_add(to, record);
	to->settled = from->settled;
	to->lost = from->lost;
	to->lost_blocks = from->lost_blocks;
	to->heap_time = from->heap_time;
	to->refused += from->refused;
	to->refused_blocks += from->refused_blocks;
	from->records.count = from->refused = from->refused_blocks = 0;
}

void wm_inbox_put(struct wm_inbox *inbox, struct wm_hits *from)
{
	pthread_mutex_lock(&inbox->lock);
	move(from, &inbox->hits);
	pthread_mutex_unlock(&inbox->lock);
}

/* The lock is held for a moment only, since the rings fill while the other thread waits for it. */
void wm_inbox_take(struct wm_inbox *inbox, struct wm_hits *to)
{
	pthread_mutex_lock(&inbox->lock);

	struct wm_hits taken = inbox->hits;

	inbox->hits.records = (wm_byte_vec){};
	inbox->hits.refused = inbox->hits.refused_blocks = 0;
	pthread_mutex_unlock(&inbox->lock);
	move(&taken, to);
	wm_vec_free(&taken.records);
}
