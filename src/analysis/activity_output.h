/* How operations are shown: one by one, and summed by name and by file. */
#pragma once

#include "base/text/json.h"
#include "base/text/units.h"
#include "profile/op_totals.h"

/* As in: ENOENT */
struct wm_short_text wm_op_error_text(int error);

/* As in: read(3, /etc/hosts) = 158 */
void wm_write_op(const struct wm_kernel_op *op, struct wm_out *out);

/* As in: 12 calls, 1.25 ms in all */
void wm_write_op_total(enum wm_op_kind kind, uint64_t count, uint64_t amount, struct wm_out *out);
/* A blank line follows each table. Both width and most_rows may be 0 for no limit. */
void wm_write_op_tables(const struct wm_op_totals *op_totals, enum wm_op_kind kind, size_t width,
			size_t most_rows, struct wm_out *out);
/* Adds to the object that is open. */
void wm_write_op_json(const struct wm_op_totals *op_totals, enum wm_op_kind kind,
		      struct wm_json *json);
