#include "profile/op_totals.h"

#include <errno.h>

void wm_ledger_free(struct wm_ledger *ledger)
{
	wm_table_free(&ledger->rows);
	wm_strings_free(&ledger->strings);
}

int wm_ledger_add(struct wm_ledger *ledger, struct wm_act act)
{
	act.name = wm_strings_intern(&ledger->strings, act.name);
	act.file = wm_strings_intern(&ledger->strings, act.file);

	struct wm_ledger_key key = { { act.name, act.file, act.kind },
				     wm_act_error(&act),
				     act.use };
	struct wm_ledger_row *row = act.name && act.file ? wm_table_put(&ledger->rows, &key) : NULL;

	if (!row)
		return -ENOMEM;
	row->count++;
	row->unfinished += act.unfinished;
	row->amount += act.amount;
	row->largest = WM_MAX(row->largest, act.amount);
	if ((act.use == WM_USE_READ || act.use == WM_USE_WRITE) && act.result > 0)
		row->bytes += (uint64_t)act.result;
	ledger->last = act;
	ledger->last_row = wm_table_id(&ledger->rows, row);
	return 0;
}

static void add_row(struct wm_ledger_sum *sum, const struct wm_ledger_row *row)
{
	sum->count += row->count;
	sum->unfinished += row->unfinished;
	sum->errors += row->key.error ? row->count : 0;
	sum->amount += row->amount;
	sum->largest = WM_MAX(sum->largest, row->largest);
	sum->amount_by_use[row->key.use] += row->amount;
	sum->bytes_by_use[row->key.use] += row->bytes;
}

typedef WM_TABLE(struct error_count {
	struct error_key {
		uint32_t sum;
		int32_t error;
	} key;
	uint64_t count;
}) error_counts;

static bool count_error(error_counts *errors, struct error_key key, uint64_t count,
			struct wm_ledger_sum *sum)
{
	struct error_count *error = wm_table_put(errors, &key);

	if (error && (error->count += count) > sum->chief_error_count) {
		sum->chief_error = key.error;
		sum->chief_error_count = error->count;
	}
	return error;
}

static int largest_first(const void *left, const void *right)
{
	const struct wm_ledger_sum *a = left, *b = right;

	return WM_COMPARE(b->amount, a->amount) ?: strcmp(a->key, b->key);
}

int wm_ledger_sum(const struct wm_ledger *ledger, enum wm_act_kind kind, bool by_file,
		  wm_ledger_sums *sums)
{
	error_counts errors = {};
	bool fits = true;

	wm_vec_each(row, &ledger->rows) {
		const char *key = by_file ? row->key.topic.file : row->key.topic.name;

		if (!fits || row->key.topic.kind != kind || !key[0])
			continue;

		struct wm_ledger_sum *sum = wm_table_put(sums, &key);

		if (sum)
			add_row(sum, row);
		fits = sum &&
		       (!row->key.error ||
			count_error(&errors,
				    (struct error_key){ wm_table_id(sums, sum), row->key.error },
				    row->count, sum));
	}
	wm_table_free(&errors);
	wm_vec_sort(sums, largest_first);
	return fits ? 0 : -ENOMEM;
}
