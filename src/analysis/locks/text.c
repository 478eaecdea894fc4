/* Locks for people. */
#include <inttypes.h>

#include "analysis/explain/frames.h"
#include "analysis/locks/locks.h"
#include "base/text/escape.h"
#include "base/text/grid.h"
#include "base/text/units.h"
#include "profile/origins/trace.h"

#define LEAST_SHARE 0.05 /* of a lock's time, for a line; and of the worst lock's, for details */

/* Gives each frame down to the program's last call the time of all that is below it. */
static bool sum_up(const struct wm_call_tree *tree, const wm_lock_parties *parties,
		   wm_lock_parties *sums)
{
	WM_AUTO_VEC wm_u32_vec path = {};

	wm_vec_each(party, parties) {
		if (!wm_node_path(tree, party->key.node, &path))
			return false;

		size_t end = wm_divide_path(tree, &path).end;

		for (uint32_t node = end ? path.items[end - 1] : party->key.node;
		     node != WM_TREE_ROOT; node = wm_node_caller(tree, node)) {
			struct wm_lock_party *sum = wm_table_put(
				sums, &(struct wm_lock_party_key){ node, party->key.kind });

			if (!sum)
				return false;
			sum->time += party->time;
		}
	}
	return true;
}

static int callees_first(const void *left, const void *right)
{
	const struct wm_lock_party *a = left, *b = right;

	return WM_COMPARE(b->key.node, a->key.node);
}

/*
 * Work under a lock spreads over many stacks. A line is the deepest frame that has a fair share,
 * apart from the lines below it.
 */
static bool choose_lines(const struct wm_call_tree *tree, const wm_lock_parties *parties,
			 double least, wm_lock_parties *lines)
{
	wm_lock_parties sums = {};
	bool fits = sum_up(tree, parties, &sums);

	wm_vec_each(sum, &sums)
		fits = fits && (sum->time < least || wm_vec_push(lines, *sum));
	wm_vec_sort(lines, callees_first);
	wm_vec_each(line, lines) {
		struct wm_lock_party_key key = line->key;

		line->time = wm_table_get(&sums, &key)->time;
		while (line->time >= least &&
		       (key.node = wm_node_caller(tree, key.node)) != WM_TREE_ROOT)
			wm_table_get(&sums, &key)->time -= line->time;
	}
	wm_vec_keep(line, lines, line->time >= least);
	wm_vec_sort(lines, wm_lock_party_compare);
	wm_table_free(&sums);
	return fits;
}

static void add_line(struct wm_grid *grid, const char *role, double share, const char *comm,
		     const char *kind)
{
	wm_grid_text(grid, role);
	wm_grid_printf(grid, "%.0f%%", 100 * share);
	wm_grid_text(grid, comm);
	wm_grid_text(grid, kind);
}

static void add_lines(const struct wm_locks *locks, const struct wm_contention *contention,
		      enum wm_lock_role role, struct wm_grid *grid)
{
	const struct wm_call_tree *tree = &locks->tree;
	WM_AUTO_VEC wm_lock_parties lines = {};
	double whole = (double)contention->time;

	grid->failed |=
		!choose_lines(tree, &contention->parties[role], LEAST_SHARE * whole, &lines);
	wm_vec_each(line, &lines) {
		WM_AUTO_OUT struct wm_out stack = WM_OUT_MEMORY;

		add_line(grid, role == WM_WAITER ? "waited" : "held", line->time / whole,
			 wm_node_context(tree, wm_node_top(tree, line->key.node))->comm,
			 role == WM_WAITER ? "" : wm_origin_kind_name(line->key.kind));
		wm_write_short_stack(tree, line->key.node, WM_NONE, false, &stack);
		wm_grid_copy_out(grid, &stack);
	}
}

static void write_details(const struct wm_locks *locks, const struct wm_contention *contention,
			  size_t width, struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};
	double unknown = (double)contention->unattributed / (double)contention->time;

	wm_out_char(out, '\n');
	wm_out_plain(out, contention->name);
	wm_out_text(out, ":\n");
	wm_grid_column(&grid, "", WM_COLUMN_WORD);
	wm_grid_column(&grid, "Share", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Thread", WM_COLUMN_WORD);
	wm_grid_column(&grid, "Kind", WM_COLUMN_WORD);
	wm_grid_column(&grid, "Where", WM_COLUMN_NAME);
	for (enum wm_lock_role role = 0; role < WM_LOCK_ROLES; role++)
		add_lines(locks, contention, role, &grid);
	if (unknown >= LEAST_SHARE) {
		add_line(&grid, "held", unknown, "", "");
		wm_grid_text(&grid,
			     wm_profile_states(locks->timeline->profile)->has_wakers
				     ? "[holder unknown]: no recorded thread released it"
				     : "[holder unknown]: record as root to see who released it");
	}
	wm_grid_print(&grid, width, out);
}

static void write_table(const struct wm_locks *locks, size_t shown, size_t width,
			struct wm_out *out)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};

	wm_grid_column(&grid, "Waited", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Waits", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Longest", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Pid", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Lock", WM_COLUMN_NAME);
	for (const struct wm_contention *at = locks->all.items; at < locks->all.items + shown;
	     at++) {
		wm_grid_copy(&grid, wm_duration_text(at->time).text);
		wm_grid_copy(&grid, wm_count_text(at->waits).text);
		wm_grid_copy(&grid, wm_duration_text(at->longest).text);
		wm_grid_printf(&grid, "%.0" PRId64, at->lock.pid);
		wm_grid_text(&grid, at->name);
	}
	wm_grid_print(&grid, width, out);
	if (shown < locks->all.count)
		wm_out_printf(out, "... and %s more; --limit 0 shows all\n",
			      wm_count_text(locks->all.count - shown).text);
}

void wm_locks_write_text(const struct wm_locks *locks, size_t limit, size_t width,
			 struct wm_out *out)
{
	size_t shown = WM_MIN(limit ?: SIZE_MAX, locks->all.count);
	double least = shown ? LEAST_SHARE * (double)locks->all.items[0].time : 0;

	if (shown)
		write_table(locks, shown, width, out);
	else
		wm_out_text(out, "No thread was seen to sleep for a lock.\n");
	for (size_t i = 0; i < shown && (!limit || (double)locks->all.items[i].time >= least); i++)
		write_details(locks, &locks->all.items[i], width, out);
	if ((double)locks->unclassified > least)
		wm_out_printf(out,
			      "\nThreads were blocked for %s more in waits that have no stack, and "
			      "may have been for locks.%s\n",
			      wm_duration_text(locks->unclassified).text,
			      wm_profile_states(locks->timeline->profile)->has_wakers
				      ? ""
				      : " Record as root to see short waits.");
}
