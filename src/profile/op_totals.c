#include "profile/op_totals.h"

#include <errno.h>

void wm_op_totals_free(struct wm_op_totals *op_totals)
{
	wm_table_free(&op_totals->rows);
	wm_strings_free(&op_totals->strings);
}

int wm_op_totals_add(struct wm_op_totals *op_totals, struct wm_kernel_op op)
{
	op.name = wm_strings_intern(&op_totals->strings, op.name);
	op.file = wm_strings_intern(&op_totals->strings, op.file);

	struct wm_op_totals_key key = { { op.name, op.file, op.kind }, wm_op_error(&op), op.use };
	struct wm_op_totals_row *row =
		op.name && op.file ? wm_table_put(&op_totals->rows, &key) : NULL;

	if (!row)
		return -ENOMEM;
	row->count++;
	row->unfinished += op.unfinished;
	row->amount += op.amount;
	row->largest = WM_MAX(row->largest, op.amount);
	if ((op.use == WM_USE_READ || op.use == WM_USE_WRITE) && op.result > 0)
		row->bytes += (uint64_t)op.result;
	op_totals->last = op;
	op_totals->last_row = wm_table_id(&op_totals->rows, row);
	return 0;
}

static void add_row(struct wm_op_totals_sum *sum, const struct wm_op_totals_row *row)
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
			struct wm_op_totals_sum *sum)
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
	const struct wm_op_totals_sum *a = left, *b = right;

	return WM_COMPARE(b->amount, a->amount) ?: strcmp(a->key, b->key);
}

int wm_op_totals_sum(const struct wm_op_totals *op_totals, enum wm_op_kind kind, bool by_file,
		     wm_op_totals_sums *sums)
{
	error_counts errors = {};
	bool fits = true;

	wm_vec_each(row, &op_totals->rows) {
		const char *key = by_file ? row->key.topic.file : row->key.topic.name;

		if (!fits || row->key.topic.kind != kind || !key[0])
			continue;

		struct wm_op_totals_sum *sum = wm_table_put(sums, &key);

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
