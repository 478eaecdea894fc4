#include "analysis/explain/paths.h"

#include "profile/summary.h"

/* A path whose stacks are all known says more, so it is chosen unless it is this much rarer. */
#define WORTH_OF_STACKS 100.0

uint32_t wm_path_extend(wm_hop_table *hops, const struct wm_timeline *timeline, uint32_t path,
			uint32_t thread, uint32_t stack, bool by_process)
{
	struct wm_path_hop *hop = wm_table_put(
		hops,
		&(struct wm_path_hop_key){ timeline->tracks.items[thread].name, path, stack,
					   by_process ? timeline->tracks.items[thread].pid : 0 });

	if (!hop)
		return WM_NONE;
	hop->thread = thread;
	hop->lacks_stacks = !stack || (path && hops->items[path - 1].lacks_stacks);
	return wm_table_id(hops, hop) + 1;
}

uint32_t wm_path_of(wm_hop_table *hops, struct wm_tracer *tracer, const struct wm_piece *piece)
{
	uint32_t path = 0, last_place = WM_NONE;

	for (const struct wm_hop *hop = piece->path;
	     hop < piece->path + piece->depth && path != WM_NONE; hop++) {
		uint32_t place = wm_wait_site_of(&tracer->kinds, hop->wait->stack).user_stack;

		if (path &&
		    hops->items[path - 1].key.comm ==
			    tracer->timeline->tracks.items[hop->thread].name &&
		    (place == last_place || !place))
			continue;
		last_place = place;
		path = wm_path_extend(hops, tracer->timeline, path, hop->thread, hop->wait->stack,
				      tracer->follows_lives);
	}
	return path;
}

int wm_name_paths(struct wm_explanation *explanation)
{
	uint32_t context = wm_call_tree_context_of(&explanation->tree, (struct wm_context_key){});
	WM_AUTO_VEC WM_VEC(struct wm_placement) places = {};

	wm_vec_each(hop, &explanation->hops)
		if (context == WM_NONE ||
		    !wm_vec_push(&places, (struct wm_placement){ context, hop->key.stack }))
			return -ENOMEM;
	if (wm_call_tree_locate(&explanation->tree, explanation->timeline->profile, places.items,
				places.count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < places.count; i++)
		explanation->hops.items[i].node = places.items[i].node;
	return 0;
}

int wm_choose_paths(const struct wm_explanation *explanation, const struct wm_portions *portions,
		    wm_cause_table *causes)
{
	WM_TABLE(struct vote {
		struct vote_key {
			uint32_t cause;
			uint32_t path;
		} key;
		double time;
	}) votes = {};
	WM_AUTO_FREE double *most = calloc(causes->count + 1, sizeof(*most));
	int rc = most ? 0 : -ENOMEM;

	wm_vec_each(portion, &portions->all) {
		if (!portion->path || rc < 0)
			continue;

		struct vote *vote =
			wm_table_put(&votes, &(struct vote_key){ portion->cause, portion->path });

		if (!vote) {
			rc = -ENOMEM;
			break;
		}
		vote->time +=
			portion->time[WM_SLOW] *
			(explanation->hops.items[portion->path - 1].lacks_stacks ? 1
										 : WORTH_OF_STACKS);
		if (vote->time > most[portion->cause]) {
			most[portion->cause] = vote->time;
			causes->items[portion->cause].path = portion->path;
		}
	}
	wm_table_free(&votes);
	return rc;
}

bool wm_path_hops(const wm_hop_table *all, uint32_t path, wm_u32_vec *hops)
{
	size_t depth = 0;

	for (uint32_t at = path; at; at = all->items[at - 1].key.before)
		depth++;
	if (!wm_vec_reserve(hops, depth))
		return false;
	for (hops->count = depth; depth-- > 0; path = all->items[path - 1].key.before)
		hops->items[depth] = path - 1;
	return true;
}
