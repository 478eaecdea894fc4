#include "record/probes/budget.h"

#define BURST (200 * WM_MS)
/* Putting a probe back has a cost too, so it waits until it can stay for so long. */
#define SHORTEST_STAY (50 * WM_MS)
#define LONGEST_CLOSING WM_SECOND
/* Long enough to even out a busy pass, and short enough to forget a quiet start. */
#define RATE_WINDOW (100 * WM_MS)

static void count_time(struct wm_budget *budget, uint64_t elapsed, uint64_t begun)
{
	if (budget->state == WM_PROBE_ON) {
		double weight = (double)WM_MIN(budget->now - budget->since, RATE_WINDOW);

		budget->rate =
			(budget->rate * weight + (double)begun) / (weight + (double)elapsed + 1);
		budget->time_on += elapsed;
	} else {
		budget->skipped += budget->rate * (double)elapsed;
		budget->time_off += elapsed;
	}
}

void wm_budget_advance(struct wm_budget *budget, uint64_t now, struct wm_probe_load load)
{
	uint64_t elapsed = now - budget->now, earned = (uint64_t)((double)elapsed * budget->share);

	count_time(budget, elapsed, load.begun - budget->begun);
	budget->begun = load.begun;
	budget->now = now;
	budget->debt += WM_MIN(load.cost, elapsed);
	budget->debt -= WM_MIN(earned, budget->debt);
	if (budget->state == WM_PROBE_ON && budget->debt > BURST) {
		budget->state = WM_PROBE_CLOSING;
		budget->closed_at = now;
	} else if (budget->state == WM_PROBE_CLOSING && load.settled > budget->closed_at &&
		   (!load.awaits_ends || now - budget->closed_at > LONGEST_CLOSING)) {
		budget->state = WM_PROBE_OFF;
	} else if (budget->state == WM_PROBE_OFF && budget->debt <= BURST - SHORTEST_STAY) {
		budget->state = WM_PROBE_ON;
		budget->since = now;
	}
}
