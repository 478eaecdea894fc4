#include "base/text/suggest.h"

#include "base/strings.h"

enum { LONGEST = 48 };

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[LONGEST + 1][LONGEST + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			size_t least = i + j;

			if (i && j) {
				least = WM_MIN(cost[i - 1][j], cost[i][j - 1]) + 1U;
				least = WM_MIN(least,
					       (size_t)cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = WM_MIN(least, cost[i - 2][j - 2] + 1U);
			cost[i][j] = (uint8_t)least;
		}
	}
	return cost[a_length][b_length];
}

void wm_suggest(struct wm_suggestion *suggestion, const char *candidate)
{
	size_t typed = strlen(suggestion->typed), length = strlen(candidate);

	if (typed > LONGEST || length > LONGEST)
		return;

	size_t distance = edit_distance(suggestion->typed, typed, candidate, length);
	bool near = distance <= (typed + 2) / 3 ||
		    (typed >= 3 && wm_starts_with(candidate, suggestion->typed));

	if (near && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
