#include "record/drain/dedup.h"

#include <errno.h>

/* After so long a silence, the tid may be another thread's. */
#define TENURE (2 * WM_SECOND)

enum { FEWEST_TO_SWEEP = 1024 };

void wm_repeats_free(struct wm_repeats *repeats)
{
	wm_table_free(&repeats->speakers);
}

static void sweep(struct wm_repeats *repeats, uint64_t now)
{
	for (size_t i = repeats->speakers.count; i-- > 0;)
		if (repeats->speakers.items[i].last_heard + TENURE < now)
			wm_table_remove(&repeats->speakers, &repeats->speakers.items[i]);
	repeats->kept_by_sweep = repeats->speakers.count;
}

int wm_is_repeat(struct wm_repeats *repeats, uint32_t event, const struct wm_sample *sample)
{
	struct wm_speaker_key key = { sample->tid, sample->cpu, event };

	if (repeats->speakers.count > 2 * repeats->kept_by_sweep + FEWEST_TO_SWEEP)
		sweep(repeats, sample->time);

	struct wm_speaker *speaker = wm_table_put(&repeats->speakers, &key);

	if (!speaker)
		return -ENOMEM;
	if (speaker->id && speaker->id != sample->id &&
	    sample->time <= speaker->last_heard + TENURE)
		return 1;
	*speaker = (struct wm_speaker){ key, sample->id, sample->time };
	return 0;
}
