#include "record/probes/pairing.h"

#include <inttypes.h>

/* Spans that never end would pile up. Beyond these, the older half is abandoned. */
enum { MOST_OPEN = 1 << 18, MOST_NESTED = 1 << 14 };

/* The signpost library's ids have this bit clear. */
#define PROBED_SPAN WM_BIT(63)

void wm_pairing_free(struct wm_pairing *pairing)
{
	wm_pairing_abandon(pairing, WM_NONE);
	wm_table_free(&pairing->open);
	wm_vec_free(&pairing->made);
	wm_arena_free(&pairing->labels);
}

static void forget(struct wm_pairing *pairing, struct wm_open_spans *open)
{
	wm_vec_free(&open->outer);
	wm_table_remove(&pairing->open, open);
}

void wm_pairing_abandon(struct wm_pairing *pairing, uint32_t probe)
{
	for (size_t i = pairing->open.count; i-- > 0;)
		if (probe == WM_NONE || pairing->open.items[i].key.probe == probe)
			forget(pairing, &pairing->open.items[i]);
}

bool wm_pairing_is_open(const struct wm_pairing *pairing, uint32_t probe, uint64_t after)
{
	wm_vec_each(open, &pairing->open)
		if (open->key.probe == probe && open->begin > after)
			return true;
	return false;
}

static void abandon_older_half(struct wm_pairing *pairing)
{
	uint64_t mean = 0;

	wm_vec_each(open, &pairing->open)
		mean += open->begin / pairing->open.count + 1;
	for (size_t i = pairing->open.count; i-- > 0;)
		if (pairing->open.items[i].begin <= mean)
			forget(pairing, &pairing->open.items[i]);
}

static bool is_of_call(const struct wm_hook *hook)
{
	return hook->action.role <= WM_HOOK_LANDS;
}

static struct wm_pairing_key key_of(const struct wm_pairing *pairing, const struct wm_hook *hook,
				    const struct wm_bpf_hit *hit)
{
	struct wm_pairing_key key = { hit->record.pid, hook->probe, hit->goroutine };

	if (is_of_call(hook)) {
		key.frame = hit->frame;
		key.caller = hit->caller;
	} else if (pairing->plan->pairs_by_id[hook->probe]) {
		key.owner = hit->record.value;
	} else if (!hook->action.is_go) {
		key.owner = (uint64_t)hit->record.tid;
	}
	return key;
}

static int emit(struct wm_pairing *pairing, const struct wm_bpf_hit *hit,
		struct wm_signpost signpost, const char *label)
{
	struct wm_made_signpost made = { hit->record.pid, hit->record.tid, pairing->made.count,
					 signpost, label };

	made.signpost.time = hit->record.time;
	return wm_vec_push(&pairing->made, made) ? 0 : -ENOMEM;
}

/* NULL without one, and when memory runs out. */
static const char *label_of(struct wm_pairing *pairing, const struct wm_hook *hook,
			    const struct wm_bpf_hit *hit)
{
	const struct wm_bpf_operand *operand = &hook->action.operands[WM_HOOK_LABEL];
	size_t room = hit->record.size - sizeof(*hit);
	const char *text = (const char *)(hit + 1);

	if (operand->is_text)
		return room ? wm_arena_copy(&pairing->labels, text, strnlen(text, room)) : NULL;
	if (operand->is_signed)
		return wm_arena_printf(&pairing->labels, "%" PRId64, (int64_t)hit->label);
	return operand->size ? wm_arena_printf(&pairing->labels, "%" PRIu64, (uint64_t)hit->label)
			     : NULL;
}

static bool nest(struct wm_open_spans *open)
{
	if (open->outer.count == MOST_NESTED)
		wm_vec_erase(&open->outer, 0, MOST_NESTED / 2);
	return wm_vec_push(&open->outer, open->span);
}

/* Without an id, a span's argument counts the probe's spans, so that each can be asked about. */
static int begin(struct wm_pairing *pairing, const struct wm_hook *hook,
		 const struct wm_bpf_hit *hit, bool may_return_unseen)
{
	struct wm_pairing_key key = key_of(pairing, hook, hit);

	if (pairing->open.count == MOST_OPEN)
		abandon_older_half(pairing);

	struct wm_open_spans *open = wm_table_put(&pairing->open, &key);

	if (!open || (open->span && !key.frame && !nest(open)))
		return -ENOMEM;

	bool is_same_call = open->span && key.frame &&
			    (hook->loops_to_entry || hook->namesakes_ahead < open->namesakes_ahead);

	open->namesakes_ahead = hook->namesakes_ahead;
	if (is_same_call)
		return 0;
	open->unwinder =
		hook->action.role == WM_HOOK_ENTERS && !may_return_unseen ? hit->record.tid : 0;
	open->span = PROBED_SPAN | ++pairing->last_span;
	open->begin = hit->record.time;

	uint64_t count = ++pairing->tallies[hook->probe].begun;
	uint64_t argument = hook->action.operands[WM_HOOK_ID].size ? hit->record.value : count;

	return emit(pairing, hit,
		    (struct wm_signpost){
			    WM_SIGNPOST_BEGIN, hook->probe, .span = open->span, { argument } },
		    label_of(pairing, hook, hit));
}

static int end(struct wm_pairing *pairing, struct wm_open_spans *open, const struct wm_bpf_hit *hit)
{
	struct wm_signpost signpost = { WM_SIGNPOST_END, open->key.probe, .span = open->span };
	struct wm_probe_tally *tally = &pairing->tallies[open->key.probe];

	tally->ended++;
	tally->nests |= open->outer.count > 0;
	if (open->outer.count)
		open->span = open->outer.items[--open->outer.count];
	else
		forget(pairing, open);
	return emit(pairing, hit, signpost, NULL);
}

static int end_unwound_calls(struct wm_pairing *pairing, const struct wm_bpf_hit *hit)
{
	int rc = 0;

	for (size_t i = pairing->open.count; i-- > 0 && rc == 0;) {
		struct wm_open_spans *open = &pairing->open.items[i];

		if (open->unwinder == hit->record.tid && !open->key.owner &&
		    open->key.frame >= hit->deepest_frame && open->key.frame <= hit->frame)
			rc = end(pairing, open, hit);
	}
	return rc;
}

int wm_pairing_take(struct wm_pairing *pairing, const struct wm_bpf_hit *hit,
		    bool may_return_unseen)
{
	const struct wm_hook *hook = &pairing->plan->hooks.items[hit->record.number];
	uint32_t role = hook->action.role;

	if (role == WM_HOOK_CATCHES || role == WM_HOOK_JUMPS)
		return end_unwound_calls(pairing, hit);
	if (role == WM_HOOK_ENTERS || role == WM_HOOK_BEGINS)
		return begin(pairing, hook, hit, may_return_unseen);

	struct wm_pairing_key key = key_of(pairing, hook, hit);
	struct wm_open_spans *open = wm_table_get(&pairing->open, &key);

	if (open && hook->is_shared_and_late && open->begin < hook->set_at) {
		forget(pairing, open);
		return 0;
	}

	int rc = open ? end(pairing, open, hit) : 0;

	pairing->tallies[hook->probe].strays += !open && role == WM_HOOK_ENDS;
	return rc == 0 && role == WM_HOOK_LAPS ? begin(pairing, hook, hit, false) : rc;
}
