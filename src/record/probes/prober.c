#include "record/probes/prober.h"

#include <math.h>

#include "base/os/clock.h"
#include "event/refusal.h"
#include "record/probes/budget.h"
#include "record/probes/landings.h"
#include "record/probes/runtime_hooks.h"
#include "record/probes/storing.h"
#include "record/probes/traps/placement.h"

#define ROLL_CALL_INTERVAL (250 * WM_MS)
/* A breakpoint can be set only once its file is mapped, so after an exec we look often. */
#define HURRY_FOR (100 * WM_MS)
#define HURRIED_INTERVAL (200 * WM_US)

struct wm_prober {
	struct wm_record_context *context;
	struct wm_error how_to_have_uprobes;
	struct wm_plan plan;
	struct wm_traps traps;
	struct wm_placement placement;
	struct wm_pairing pairing;
	struct wm_landings landings;
	struct wm_budget budgets[WM_PROBE_SLOTS];
	uint64_t begin; /* after the delay */
	uint64_t hurry_until;
	uint64_t last_roll_call;
	bool has_told_of_heap;
	int32_t some_pid;        /* of the target */
	struct wm_error trouble; /* the first since the start */

	struct wm_hits hits;
	uint64_t gap_until; /* hits are missing up to this time */
	uint64_t in_gaps;   /* hits that were passed over for that, and not yet told of */
	uint64_t lost;      /* these three as far as they have been stored */
	uint64_t lost_blocks;
	uint64_t skipped;
	wm_u64_vec costs; /* within a pass, by probe and then by CPU */
	size_t cpus;
};

static const char *how_to_have_uprobes(struct wm_prober *prober)
{
	if (prober->context->bpf)
		return NULL;
	if (!wm_permissions_read().privileged)
		return "root: use sudo";
	wm_error_set(&prober->how_to_have_uprobes,
		     "BPF, and this recording has only perf events: %s",
		     prober->context->why_no_bpf.message);
	return prober->how_to_have_uprobes.message;
}

static int make_plan(struct wm_prober *prober, struct wm_error *err)
{
	const struct wm_record_options *options = prober->context->options;
	struct wm_plan *plan = &prober->plan;

	*plan = (struct wm_plan){ &options->probes,
				  how_to_have_uprobes(prober),
				  { &options->lookup.search } };
	if (WM_ARCH_HOST == WM_ARCH_OTHER)
		return wm_fail(err, ENOTSUP, "probes need x86-64 or arm64");

	int rc = wm_file_set_add_target(&plan->files, prober->context->target, options->argv[0]);

	if (rc == 0 && !plan->files.own.count && prober->context->target->processes.count)
		return wm_fail(err, EACCES, "cannot read the target's program; %s",
			       plan->why_breakpoints ? "another user's needs root: use sudo"
						     : "probes need a 64-bit one");
	rc = rc ?: wm_plan_probes(plan, err) ?: wm_plan_unwinding(plan);
	if (rc == 0 && wm_wants_heap_probes(options))
		rc = wm_plan_heap(plan, err);
	return rc ?: wm_landings_begin(&prober->landings);
}

int wm_prober_create(struct wm_record_context *context, struct wm_prober **created,
		     struct wm_error *err)
{
	if (!context->options->probes.count && !wm_wants_heap_probes(context->options))
		return 0;

	struct wm_prober *prober = *created = calloc(1, sizeof(*prober));

	if (!prober)
		return -ENOMEM;
	prober->context = context;
	prober->placement = (struct wm_placement){ context, &prober->plan, &prober->traps };
	prober->pairing.plan = prober->landings.plan = &prober->plan;
	prober->cpus = (size_t)*wm_vec_last(&context->target->online_cpus) + 1;
	if (!wm_vec_extend_to(&prober->costs, WM_PROBE_SLOTS * prober->cpus))
		return -ENOMEM;
	return make_plan(prober, err)
		       ?: context->bpf
			  ? wm_uprobes_open(&prober->traps, context, &prober->plan)
			  : wm_breakpoints_open(&prober->traps, context, &prober->plan, err);
}

void wm_prober_free(struct wm_prober *prober)
{
	if (!prober)
		return;
	wm_placement_free(&prober->placement);
	if (prober->traps.ops)
		prober->traps.ops->close(prober->traps.state);
	wm_vec_free(&prober->traps.wake_fds);
	wm_pairing_free(&prober->pairing);
	wm_plan_free(&prober->plan);
	wm_vec_free(&prober->hits.records);
	wm_vec_free(&prober->costs);
	wm_landings_free(&prober->landings);
	free(prober);
}

static int prepare_new_hooks(struct wm_prober *prober, struct wm_error *err)
{
	struct wm_plan *plan = &prober->plan;

	for (; plan->placed < plan->hooks.count; plan->placed++) {
		int rc = prober->traps.ops->prepare(prober->traps.state, (uint32_t)plan->placed,
						    err);

		if (rc < 0) {
			while (plan->hooks.count > plan->placed)
				free(plan->hooks.items[--plan->hooks.count].sites.items);
			return rc;
		}
	}
	return 0;
}

static uint64_t wanted_hooks(const struct wm_prober *prober)
{
	uint64_t wanted = 0;

	for (size_t i = 0; i < prober->plan.placed && wm_record_time() >= prober->begin; i++) {
		const struct wm_hook *hook = &prober->plan.hooks.items[i];
		enum wm_probe_state state = prober->budgets[hook->probe].state;

		if ((state == WM_PROBE_ON || (state == WM_PROBE_CLOSING && !wm_hook_opens(hook))) &&
		    wm_landings_want(&prober->landings, hook))
			wanted |= WM_BIT(i);
	}
	return wanted;
}

static int place(struct wm_prober *prober, struct wm_error *err)
{
	int rc = prepare_new_hooks(prober, err);

	if (prober->placement.processes.count)
		prober->some_pid = prober->placement.processes.items[0].key;
	rc = wm_placement_update(&prober->placement, wanted_hooks(prober), err) ?: rc;
	if (rc < 0)
		wm_landings_give_up(&prober->landings);
	wm_vec_each(hook, &prober->plan.hooks)
		hook->set_at = hook->set_at ?: wm_record_time();
	return rc;
}

int wm_prober_start(struct wm_prober *prober, struct wm_error *err)
{
	const struct wm_record_options *options = prober->context->options;
	double percent =
		options->probe_budget > 0 ? options->probe_budget : WM_DEFAULT_PROBE_BUDGET;
	int rc = prepare_new_hooks(prober, err) ?: wm_placement_find_processes(&prober->placement);
	uint64_t now = wm_record_time();

	prober->begin = now + options->delay;
	prober->hurry_until = now + HURRY_FOR;
	/* To take out the probes on the heap would be to miss frees. */
	for (size_t probe = 0; probe < WM_PROBE_SLOTS; probe++)
		prober->budgets[probe] =
			(struct wm_budget){ probe == WM_PROBE_OF_HEAP ? 1 : percent / 100, now,
					    now };
	return rc ?: place(prober, err);
}

static void note_trouble(struct wm_prober *prober, int rc, const struct wm_error *err)
{
	if (rc < 0 && !prober->trouble.message[0])
		wm_error_set(&prober->trouble, "%s", wm_error_text(err, rc));
}

static void watch(void *state, const struct wm_layout *layout, const uint8_t *bytes)
{
	struct wm_prober *prober = state;
	struct wm_record_header header = wm_header_at(bytes);
	struct wm_record record;

	if (!(header.type == WM_RECORD_FORK || header.type == WM_RECORD_EXIT ||
	      header.type == WM_RECORD_MMAP2 || wm_is_exec(header)) ||
	    !wm_record_decode(layout, bytes, &record))
		return;
	if (wm_is_exec(header))
		prober->hurry_until = wm_record_time() + HURRY_FOR;
	note_trouble(prober, wm_placement_follow(&prober->placement, &record),
		     &(struct wm_error){});
}

static uint64_t poll_prober(void *state, struct wm_drain *drain, enum wm_pass pass)
{
	struct wm_prober *prober = state;
	uint64_t now = wm_record_time();
	struct wm_error err = {};
	int rc = 0;

	(void)drain;
	if (prober->context->target->cgroup >= 0 &&
	    now - prober->last_roll_call >= ROLL_CALL_INTERVAL) {
		prober->last_roll_call = now;
		rc = wm_placement_find_processes(&prober->placement);
	}
	if (pass == WM_PASS_LAST)
		wm_placement_update(&prober->placement, 0, &err);
	else
		note_trouble(prober, rc ?: place(prober, &err), &err);
	prober->traps.ops->collect(prober->traps.state, &prober->hits);
	if (pass == WM_PASS_LAST)
		prober->begin = UINT64_MAX;
	return prober->traps.ops->go_by_address && now < prober->hurry_until &&
			       wm_placement_is_waiting(&prober->placement)
		       ? HURRIED_INTERVAL
		       : UINT64_MAX;
}

int wm_prober_add_source(struct wm_prober *prober)
{
	static const struct wm_source_ops ops = { poll_prober, watch };

	return !prober || wm_vec_push(&prober->context->sources,
				      (struct wm_source){ &ops, prober, WM_INSPECTING_THREAD,
							  prober->traps.wake_fds.items,
							  prober->traps.wake_fds.count })
		       ? 0
		       : -ENOMEM;
}

/* Makes a hit look as it would have at the landing itself. Returns whether it needed stepping. */
static bool undo_slide(const struct wm_hook *hook, struct wm_bpf_hit *hit)
{
	const struct wm_probe_site *site = wm_hook_site_at(hook, hit->caller);

	if (!site)
		return true;
	hit->caller -= site->slide;
	hit->frame += (uint64_t)(int64_t)(hook->action.is_go ? site->sp_change : -site->sp_change);
	return site->needs_stepping;
}

static int take_hit(struct wm_prober *prober, struct wm_bpf_hit *hit)
{
	const struct wm_hook *hook = &prober->plan.hooks.items[hit->record.number];
	const struct wm_budget *budget = &prober->budgets[hook->probe];
	bool steps =
		prober->traps.ops->go_by_address ||
		(hook->action.role == WM_HOOK_LANDS ? undo_slide(hook, hit) : hook->needs_stepping);
	uint64_t cost = steps ? WM_COST_OF_STEP : WM_COST_OF_TRAP;

	prober->costs.items[hook->probe * prober->cpus + hit->cpu] += cost;
	prober->in_gaps += hit->record.time <= prober->gap_until;
	if (hit->record.time <= prober->gap_until ||
	    (budget->state != WM_PROBE_ON && prober->pairing.tallies[hook->probe].nests))
		return 0;
	return wm_pairing_take(&prober->pairing, hit, wm_landings_may_miss(&prober->landings, hit))
		       ?: wm_landings_take(&prober->landings, hit, cost);
}

static int by_time(const void *first, const void *second)
{
	const struct wm_bpf_record *a = *(const struct wm_bpf_record *const *)first;
	const struct wm_bpf_record *b = *(const struct wm_bpf_record *const *)second;

	return WM_COMPARE(a->time, b->time) ?: WM_COMPARE(a, b);
}

/* Leaves the hits that an earlier one may yet overtake. */
static int pair_hits(struct wm_prober *prober, uint64_t until)
{
	WM_AUTO_VEC WM_VEC(const struct wm_bpf_record *) due = {};
	struct wm_hits later = {};
	int rc = 0;

	wm_hits_each(record, &prober->hits) {
		if (record->kind == WM_BPF_HIT && record->time > until)
			wm_hits_add(&later, record);
		else if (record->kind == WM_BPF_HIT && !wm_vec_push(&due, record))
			rc = -ENOMEM;
	}
	wm_vec_sort(&due, by_time);
	/* To stop at an error would be to lose hits unnoticed. */
	wm_vec_each(record, &due)
		rc = take_hit(prober, (void *)*record) ?: rc;
	wm_vec_free(&prober->hits.records);
	prober->hits.records = later.records;
	return rc;
}

/* With one call's end and the next one's beginning lost, the two would pass for one long span. */
static void mind_losses(struct wm_prober *prober, struct wm_batcher *batcher)
{
	uint64_t lost = prober->hits.lost + prober->hits.refused;

	if (lost == prober->lost)
		return;
	wm_pairing_abandon(&prober->pairing, WM_NONE);
	prober->gap_until = wm_record_time();
	wm_batcher_drop(batcher, &(struct wm_writer_info){}, lost - prober->lost);
	prober->lost = lost;
}

static uint64_t take_cost(struct wm_prober *prober, uint32_t probe)
{
	uint64_t *costs = prober->costs.items + probe * prober->cpus, most = 0;

	for (size_t cpu = 0; cpu < prober->cpus; cpu++) {
		most = WM_MAX(most, costs[cpu]);
		costs[cpu] = 0;
	}
	return most;
}

static void settle_budget(struct wm_prober *prober, uint32_t probe, uint64_t now)
{
	struct wm_pairing *pairing = &prober->pairing;
	struct wm_budget *budget = &prober->budgets[probe];
	enum wm_probe_state before = budget->state;
	struct wm_probe_load load = { take_cost(prober, probe), pairing->tallies[probe].begun,
				      prober->hits.settled };

	load.awaits_ends = before == WM_PROBE_CLOSING && !pairing->tallies[probe].nests &&
			   wm_pairing_is_open(pairing, probe, budget->since);
	wm_budget_advance(budget, now, load);
	/* As it comes on too, for the spans whose beginnings came in after it went off. */
	if (budget->state != before && budget->state != WM_PROBE_CLOSING)
		wm_pairing_abandon(pairing, probe);
}

static void settle_budgets(struct wm_prober *prober, struct wm_batcher *batcher)
{
	uint64_t now = wm_record_time(), skipped = 0;

	for (uint32_t probe = 0; probe < WM_PROBE_SLOTS; probe++) {
		settle_budget(prober, probe, now);
		skipped += (uint64_t)ceil(prober->budgets[probe].skipped);
	}
	wm_store_skipped(prober->some_pid, 2 * (skipped - prober->skipped), batcher);
	prober->skipped = skipped;
}

static void store_heap(struct wm_prober *prober, struct wm_batcher *batcher)
{
	uint64_t lost = prober->hits.lost_blocks + prober->hits.refused_blocks;

	if (!prober->has_told_of_heap && prober->some_pid && batcher->now >= batcher->not_before) {
		wm_store_heap_start(prober->some_pid, batcher);
		prober->has_told_of_heap = true;
	}
	wm_store_blocks(&prober->hits, lost - prober->lost_blocks, batcher);
	prober->lost_blocks = lost;
}

void wm_prober_store(struct wm_prober *prober, struct wm_batcher *batcher)
{
	bool is_last = prober->begin == UINT64_MAX;
	struct wm_error err = {};

	if (wm_wants_heap_probes(prober->context->options))
		store_heap(prober, batcher);
	mind_losses(prober, batcher);
	note_trouble(prober, pair_hits(prober, is_last ? UINT64_MAX : prober->hits.settled), &err);
	wm_batcher_drop(batcher, &(struct wm_writer_info){}, prober->in_gaps);
	prober->in_gaps = 0;
	wm_store_spans(&prober->pairing, batcher);
	settle_budgets(prober, batcher);
	if (is_last)
		return;
	note_trouble(prober, wm_landings_advance(&prober->landings, wm_record_time()), &err);
	note_trouble(prober, place(prober, &err), &err);
}

static void warn_of_strays(const struct wm_prober *prober, uint32_t probe)
{
	const struct wm_probe_tally *tally = &prober->pairing.tallies[probe];
	uint64_t unpaired = WM_MIN(tally->strays, tally->begun - tally->ended);

	/* A few are usual, from before the recording and at its end. */
	if (unpaired > tally->ended)
		wm_warn(prober->context->warnings,
			"--probe %s: %s beginnings and as many ends found no partner. %s",
			prober->plan.specs->items[probe].name, wm_count_text(unpaired).text,
			prober->plan.pairs_by_id[probe]
				? "Both points must be in one process, with the same value for id="
				: "If the points are passed by different threads, add id=argN, an "
				  "argument that has the same value at both");
}

static void warn_of_probe(const struct wm_prober *prober, uint32_t probe)
{
	const struct wm_probe_tally *tally = &prober->pairing.tallies[probe];
	const struct wm_budget *budget = &prober->budgets[probe];
	const char *name = prober->plan.specs->items[probe].name,
		   *how = prober->plan.why_breakpoints;
	struct wm_warnings *warnings = prober->context->warnings;

	if (!tally->begun)
		wm_warn(warnings, "--probe %s was never reached%s%s", name,
			how ? ", unless just after its file was loaded; to see those calls needs "
			    : "",
			how ?: "");
	warn_of_strays(prober, probe);
	if (budget->time_off)
		wm_warn(warnings,
			"--probe %s was too hot for %g%% of a CPU, so it was off for %.0f%% of the "
			"time, and skipped %s spans or more; raise --probe-budget, or probe "
			"something rarer",
			name, 100 * budget->share,
			wm_percent(budget->time_off, budget->time_on + budget->time_off),
			wm_count_text((uint64_t)ceil(budget->skipped)).text);
	if (prober->plan.needs_landings[probe] &&
	    tally->begun - tally->ended > tally->begun / 100 + 1)
		wm_warn(warnings,
			"--probe %s: %s spans have no end. They end in the callers, which are "
			"probed once they have been seen%s%s",
			name, wm_count_text(tally->begun - tally->ended).text,
			how ? " and while breakpoints last; more needs " : "", how ?: "");
}

void wm_prober_warn(const struct wm_prober *prober)
{
	if (!prober)
		return;
	if (prober->trouble.message[0])
		wm_warn(prober->context->warnings, "some probes are missing: %s",
			prober->trouble.message);
	for (uint32_t probe = 0; probe < prober->plan.specs->count; probe++)
		warn_of_probe(prober, probe);
}

uint64_t wm_prober_heap_time(const struct wm_prober *prober)
{
	return prober ? prober->hits.heap_time : 0;
}
