#include "analysis/activity_output.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text/escape.h"
#include "base/text/grid.h"
#include "base/text/units.h"

/* The kernel's own, for a call that a signal interrupted. A program sees EINTR, or a new try. */
enum { FIRST_RESTART = 512, LAST_RESTART = 516 };

struct wm_short_text wm_op_error_text(int error)
{
	const char *name = error >= FIRST_RESTART && error <= LAST_RESTART ? "interrupted"
									   : strerrorname_np(error);
	struct wm_short_text text;

	if (name)
		wm_copy_text(text.text, sizeof(text.text), name);
	else
		snprintf(text.text, sizeof(text.text), "error %d", error);
	return text;
}

static void write_call(const struct wm_kernel_op *op, struct wm_out *out)
{
	wm_out_char(out, '(');
	if (op->use > WM_USE_OPEN)
		wm_out_printf(out, "%d, ", (int)op->address);
	wm_out_plain(out, op->file);
	if (op->unfinished)
		wm_out_text(out, ") unfinished");
	else if (wm_op_error(op))
		wm_out_printf(out, ") = %s", wm_op_error_text(wm_op_error(op)).text);
	else
		wm_out_printf(out, op->result > INT32_MAX ? ") = %#" PRIx64 : ") = %" PRId64,
			      op->result);
}

void wm_write_op(const struct wm_kernel_op *op, struct wm_out *out)
{
	wm_out_plain(out, op->name);
	if (op->kind == WM_OP_CALL) {
		write_call(op, out);
	} else if (op->file[0]) {
		wm_out_text(out, op->kind == WM_OP_FAULT ? " in " : " of ");
		wm_out_plain(out, op->file);
	}
	if (op->kind == WM_OP_TASK && op->result >= 0 && strcmp(op->name, WM_NEW_PROGRAM) != 0)
		wm_out_printf(out, " = %" PRId64, op->result);
	wm_out_char(out, ' ');
}

static struct wm_short_text amount_text(enum wm_op_kind kind, uint64_t amount)
{
	return wm_op_unit(kind) == WM_UNIT_BYTES ? wm_size_text(amount) : wm_duration_text(amount);
}

void wm_write_op_total(enum wm_op_kind kind, uint64_t count, uint64_t amount, struct wm_out *out)
{
	static const char *const nouns[WM_OP_KINDS] = {
		[WM_OP_CALL] = "call",   [WM_OP_FAULT] = "fault",   [WM_OP_MAP] = "range",
		[WM_OP_UNMAP] = "range", [WM_OP_KMALLOC] = "block", [WM_OP_KFREE] = "block",
		[WM_OP_TASK] = "change",
	};

	wm_out_printf(out, "%s %s%s", wm_count_text(count).text, nouns[kind], wm_plural(count));
	if (wm_op_unit(kind) != WM_UNIT_TIMES)
		wm_out_printf(out, ", %s in all", amount_text(kind, amount).text);
}

static void add_columns(struct wm_grid *grid, const char *const *titles, const char *last)
{
	for (; *titles; titles++)
		wm_grid_column(grid, *titles, WM_COLUMN_NUMBER);
	wm_grid_column(grid, last, WM_COLUMN_NAME);
}

static void add_unless_zero(struct wm_grid *grid, uint64_t value,
			    struct wm_short_text (*text)(uint64_t))
{
	wm_grid_copy(grid, value ? text(value).text : "-");
}

static void begin_calls(struct wm_grid *grid, bool by_file)
{
	if (by_file) {
		add_columns(grid,
			    (const char *[]){ "Time", "Calls", "Errors", "Opening", "Reading",
					      "Writing", "Read", "Written", NULL },
			    "File");
		return;
	}
	add_columns(grid, (const char *[]){ "Time", "Calls", "Errors", "Mean", "Longest", NULL },
		    "System call");
	wm_grid_column(grid, "Notes", WM_COLUMN_WORD);
}

static void add_notes(struct wm_grid *grid, const struct wm_op_totals_sum *sum)
{
	WM_AUTO_OUT struct wm_out notes = WM_OUT_MEMORY;

	if (sum->errors)
		wm_out_printf(&notes, "%s %s", wm_count_text(sum->chief_error_count).text,
			      wm_op_error_text(sum->chief_error).text);
	if (sum->unfinished)
		wm_out_printf(&notes, "%s%s unfinished", notes.size ? ", " : "",
			      wm_count_text(sum->unfinished).text);
	wm_grid_copy_out(grid, &notes);
}

static void add_calls(struct wm_grid *grid, const struct wm_op_totals_sum *sum, bool by_file)
{
	add_unless_zero(grid, sum->amount, wm_duration_text);
	add_unless_zero(grid, sum->count, wm_count_text);
	add_unless_zero(grid, sum->errors, wm_count_text);
	if (by_file) {
		for (enum wm_file_use use = WM_USE_OPEN; use <= WM_USE_WRITE; use++)
			add_unless_zero(grid, sum->amount_by_use[use], wm_duration_text);
		for (enum wm_file_use use = WM_USE_READ; use <= WM_USE_WRITE; use++)
			add_unless_zero(grid, sum->bytes_by_use[use], wm_size_text);
	} else {
		add_unless_zero(grid, sum->amount / sum->count, wm_duration_text);
		add_unless_zero(grid, sum->largest, wm_duration_text);
	}
	wm_grid_text(grid, sum->key);
	if (!by_file)
		add_notes(grid, sum);
}

static void begin_others(struct wm_grid *grid, enum wm_op_kind kind, bool by_file)
{
	const char *const titles[] = { "Size", "Largest", "Count", NULL };

	add_columns(grid, titles + (wm_op_unit(kind) == WM_UNIT_BYTES ? 0 : 2),
		    !by_file             ? "Kind"
		    : kind == WM_OP_TASK ? "Thread"
					 : "Mapping");
}

static void add_others(struct wm_grid *grid, const struct wm_op_totals_sum *sum,
		       enum wm_op_kind kind)
{
	if (wm_op_unit(kind) == WM_UNIT_BYTES) {
		add_unless_zero(grid, sum->amount, wm_size_text);
		add_unless_zero(grid, sum->largest, wm_size_text);
	}
	add_unless_zero(grid, sum->count, wm_count_text);
	wm_grid_text(grid, sum->key);
}

static void write_table(const wm_op_totals_sums *sums, enum wm_op_kind kind, bool by_file,
			size_t width, size_t most_rows, struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};
	size_t shown = WM_MIN(most_rows ?: SIZE_MAX, sums->count);

	if (kind == WM_OP_CALL)
		begin_calls(&grid, by_file);
	else
		begin_others(&grid, kind, by_file);
	for (size_t i = 0; i < shown; i++) {
		if (kind == WM_OP_CALL)
			add_calls(&grid, &sums->items[i], by_file);
		else
			add_others(&grid, &sums->items[i], kind);
	}
	wm_grid_print(&grid, width, out);
	if (shown < sums->count)
		wm_out_printf(out, "... and %s more\n", wm_count_text(sums->count - shown).text);
	wm_out_char(out, '\n');
}

void wm_write_op_tables(const struct wm_op_totals *op_totals, enum wm_op_kind kind, size_t width,
			size_t most_rows, struct wm_out *out)
{
	for (int by_file = 0; by_file <= 1; by_file++) {
		wm_op_totals_sums sums = {};

		if (wm_op_totals_sum(op_totals, kind, by_file, &sums) < 0)
			out->error = -ENOMEM;
		/* A lone row that has the event's name would repeat its heading. */
		else if (sums.count > 1 ||
			 (sums.count && strcmp(sums.items[0].key, wm_op_kind_name(kind)) != 0))
			write_table(&sums, kind, by_file, width, most_rows, out);
		wm_table_free(&sums);
	}
}

static void write_json_calls(const struct wm_op_totals_sum *sum, bool by_file, struct wm_json *json)
{
	wm_json_u64(json, "errors", sum->errors);
	wm_json_string(json, "chief_error",
		       sum->errors ? wm_op_error_text(sum->chief_error).text : NULL);
	wm_json_u64(json, "unfinished", sum->unfinished);
	if (!by_file)
		return;
	wm_json_u64(json, "open_ns", sum->amount_by_use[WM_USE_OPEN]);
	wm_json_u64(json, "read_ns", sum->amount_by_use[WM_USE_READ]);
	wm_json_u64(json, "write_ns", sum->amount_by_use[WM_USE_WRITE]);
	wm_json_u64(json, "read_bytes", sum->bytes_by_use[WM_USE_READ]);
	wm_json_u64(json, "written_bytes", sum->bytes_by_use[WM_USE_WRITE]);
}

void wm_write_op_json(const struct wm_op_totals *op_totals, enum wm_op_kind kind,
		      struct wm_json *json)
{
	for (int by_file = 0; by_file <= 1; by_file++) {
		wm_op_totals_sums sums = {};

		if (wm_op_totals_sum(op_totals, kind, by_file, &sums) < 0)
			json->out->error = -ENOMEM;
		wm_json_begin_array(json, by_file ? "by_file" : "by_activity");
		wm_vec_each(sum, &sums) {
			wm_json_begin_object(json, NULL);
			wm_json_string(json, by_file ? "file" : "activity", sum->key);
			wm_json_u64(json, "samples", sum->count);
			wm_json_u64(json, "period", sum->amount);
			wm_json_u64(json, "largest", sum->largest);
			if (kind == WM_OP_CALL)
				write_json_calls(sum, by_file, json);
			wm_json_end_object(json);
		}
		wm_json_end_array(json);
		wm_table_free(&sums);
	}
}
