#include "heap/series.h"

#include "heap/stack_key.h"

/*
 * All series share this cache, since each seeds its keys in its own way. A key's low bits choose
 * the set, and make room for the number in the entry. The newer entry is the first.
 */
static uint64_t sent[WM_SERIES_SIZE][2];

static WM_THREAD_LOCAL struct {
	uint64_t seed;
	uint64_t stream; /* its salt, which a forked child does not share */
	uint64_t began;
	uint32_t unloads;
	uint32_t count;
} series;

uint64_t wm_series_seed(uint64_t time)
{
	uint32_t unloads = WM_RELAXED_LOAD(wm_unloads);

	if (wm_unlikely(series.stream != wm_own_writer.salt || series.unloads != unloads ||
			series.count == WM_SERIES_SIZE - 1 ||
			time - series.began >= WM_SERIES_LIFETIME))
		series = (__typeof__(series)){ wm_key_mix(wm_own_writer.salt, time),
					       wm_own_writer.salt, time, unloads };
	return series.seed;
}

uint32_t wm_series_find(uint64_t key)
{
	const uint64_t *set = sent[key % WM_SERIES_SIZE];

	for (size_t i = 0; i < WM_COUNT(*sent); i++) {
		uint64_t entry = WM_RELAXED_LOAD(set[i]);

		if (entry / WM_SERIES_SIZE == key / WM_SERIES_SIZE)
			return entry % WM_SERIES_SIZE;
	}
	return 0;
}

uint32_t wm_series_next(void)
{
	return series.count + 1;
}

void wm_series_add(uint64_t key)
{
	uint64_t *set = sent[key % WM_SERIES_SIZE];

	WM_RELAXED_STORE(set[1], WM_RELAXED_LOAD(set[0]));
	WM_RELAXED_STORE(set[0], key - key % WM_SERIES_SIZE + ++series.count);
}
