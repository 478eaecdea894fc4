/* Sums samples by stack, and finds the functions in them. */
#include "analysis/annotate/annotate.h"

typedef WM_TABLE(struct wm_sampled_function) function_table;

bool wm_annotator_add(struct wm_annotator *annotator, uint32_t stack, struct wm_weight weight)
{
	if (!wm_vec_extend_to(&annotator->stacks, (size_t)stack + 1))
		return false;
	wm_weight_add(&annotator->stacks.items[stack].self, weight);
	wm_weight_add(&annotator->total, weight);
	return true;
}

/* Callers have lower ids, so one pass downwards sums the totals. */
static void link_stacks(struct wm_annotator *annotator)
{
	struct wm_stack_sums *counts = annotator->stacks.items;

	for (size_t stack = annotator->stacks.count; stack-- > WM_EMPTY_STACK + 1;) {
		struct wm_stack_key top = wm_stack_top(annotator->tree, stack);

		wm_weight_add(&counts[stack].total, counts[stack].self);
		wm_weight_add(&counts[top.caller].total, counts[stack].total);
		if (counts[stack].total.samples) {
			counts[stack].next = annotator->first_stack.items[top.location];
			annotator->first_stack.items[top.location] = (uint32_t)stack;
		}
	}
}

static int list_location(struct wm_annotator *annotator, uint32_t location,
			 function_table *functions)
{
	const struct wm_frames *frames =
		wm_names_of(wm_profile_names(annotator->profile), location);
	struct wm_sampled_function *function = NULL;

	if (!frames)
		return -ENOMEM;
	for (uint32_t i = 0; frames->known && i < frames->count; i++) {
		struct wm_function_key key = {
			frames->items[i].function,
			wm_profile_dso_at(annotator->profile, location)->key.name
		};

		function = wm_table_put(functions, &key);
		if (!function)
			return -ENOMEM;
		if ((!function->locations.count ||
		     *wm_vec_last(&function->locations) != location) &&
		    !wm_vec_push(&function->locations, location))
			return -ENOMEM;
	}
	for (uint32_t stack = annotator->first_stack.items[location]; stack && function;
	     stack = annotator->stacks.items[stack].next)
		wm_weight_add(&function->self, annotator->stacks.items[stack].self);
	return 0;
}

static int heavier_first(const void *left, const void *right)
{
	const struct wm_sampled_function *a = left, *b = right;

	return WM_COMPARE(b->self.period, a->self.period)
		       ?: strcmp(a->key.name, b->key.name) ?: strcmp(a->key.dso, b->key.dso);
}

int wm_annotator_finish(struct wm_annotator *annotator)
{
	size_t locations = wm_profile_locations(annotator->profile)->all.count;
	function_table functions = {};
	int rc = 0;

	if (!wm_vec_extend_to(&annotator->first_stack, locations) ||
	    !wm_vec_extend_to(&annotator->site_of, locations))
		return -ENOMEM;
	annotator->tree = annotator->tree ?: wm_profile_stacks(annotator->profile);
	link_stacks(annotator);
	for (uint32_t location = 0; location < locations && rc == 0; location++)
		if (annotator->first_stack.items[location])
			rc = list_location(annotator, location, &functions);
	annotator->functions.count = annotator->functions.capacity = functions.count;
	annotator->functions.items = wm_take(functions.items);
	wm_table_free(&functions);
	wm_vec_sort(&annotator->functions, heavier_first);
	return rc;
}

int wm_annotator_take_tally(struct wm_annotator *annotator, const struct wm_call_tree *tree,
			    const struct wm_tally *tally, uint32_t event)
{
	struct wm_cell cell;

	for (size_t position = 0; wm_tally_next(tally, &position, &cell);)
		if (tree->contexts.items[cell.key.context].key.event == event &&
		    !wm_annotator_add(annotator, cell.key.stack, cell.weight))
			return -ENOMEM;
	return wm_annotator_finish(annotator);
}

void wm_annotator_free(struct wm_annotator *annotator)
{
	wm_vec_each(function, &annotator->functions)
		wm_vec_free(&function->locations);
	wm_vec_free(&annotator->functions);
	wm_vec_free(&annotator->stacks);
	wm_vec_free(&annotator->first_stack);
	wm_vec_free(&annotator->site_of);
	for (size_t i = 0; i < WM_COUNT(annotator->disassemblers); i++)
		wm_disassembler_close(wm_take(annotator->disassemblers[i]));
}
