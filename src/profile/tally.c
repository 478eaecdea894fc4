#include "profile/tally.h"

bool wm_tally_add_any(struct wm_tally *tally, struct wm_cell_key key, struct wm_weight weight)
{
	if (!wm_vec_extend_to(&tally->by_stack, (size_t)key.stack + 1))
		return false;

	uint32_t *place = &tally->by_stack.items[key.stack];

	if (!*place) {
		if (!wm_vec_push(&tally->firsts, (struct wm_first_cell){}))
			return false;
		*place = (uint32_t)tally->firsts.count;
	}

	struct wm_first_cell *first = &tally->firsts.items[*place - 1];

	if (!wm_weighs(first->weight)) {
		*first = (struct wm_first_cell){ weight, key.context };
		return true;
	}

	struct wm_cell *cell = wm_table_put(&tally->others, &key);

	if (cell)
		wm_weight_add(&cell->weight, weight);
	return cell;
}
