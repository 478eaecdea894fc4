#include "record/drain/dedup.h"

#include <errno.h>

/* After so long a silence, the tid may be another thread's. */
#define TENURE (2 * WM_SECOND)

enum { FEWEST_TO_SWEEP = 1024 };

void wm_dedup_free(struct wm_dedup *dedup)
{
	wm_table_free(&dedup->entries);
}

static void sweep(struct wm_dedup *dedup, uint64_t now)
{
	for (size_t i = dedup->entries.count; i-- > 0;)
		if (dedup->entries.items[i].last_heard + TENURE < now)
			wm_table_remove(&dedup->entries, &dedup->entries.items[i]);
	dedup->kept_by_sweep = dedup->entries.count;
}

int wm_is_duplicate(struct wm_dedup *dedup, uint32_t event, const struct wm_sample *sample)
{
	struct wm_dedup_key key = { sample->tid, sample->cpu, event };

	if (dedup->entries.count > 2 * dedup->kept_by_sweep + FEWEST_TO_SWEEP)
		sweep(dedup, sample->time);

	struct wm_dedup_entry *entry = wm_table_put(&dedup->entries, &key);

	if (!entry)
		return -ENOMEM;
	if (entry->id && entry->id != sample->id && sample->time <= entry->last_heard + TENURE)
		return 1;
	*entry = (struct wm_dedup_entry){ key, sample->id, sample->time };
	return 0;
}
