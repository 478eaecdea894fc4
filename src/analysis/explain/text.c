/* An explanation for people. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/explain/activity.h"
#include "analysis/explain/explain.h"
#include "base/strings.h"
#include "base/text/escape.h"
#include "base/text/grid.h"
#include "base/text/units.h"
#include "profile/threads/elapsed.h"

enum {
	MOST_PARTS = 3,
	LEAST_PART_PERCENT = 10, /* of its finding */
	MOST_FRAMES = 8,
	CALLERS_SHOWN = 2,
	ENOUGH_SAMPLES = 3,
};

struct page {
	const struct wm_explanation *explanation;
	size_t shown; /* findings */
	size_t width;
	struct wm_out *out;
};

static struct wm_short_text time_text(int64_t time)
{
	struct wm_short_text text;

	snprintf(text.text, sizeof(text.text), "%s%.30s", time < 0 ? "-" : "",
		 wm_duration_text((uint64_t)llabs(time)).text);
	return text;
}

static void write_heading(const struct wm_explanation *explanation, struct wm_out *out)
{
	const struct wm_question *question = &explanation->question;
	const struct wm_pool *slow = &explanation->pools[WM_SLOW];
	const struct wm_pool *typical = &explanation->pools[WM_TYPICAL];
	int64_t difference = wm_explanation_difference(explanation);

	wm_out_plain(out, question->span);
	wm_out_printf(out, ": %s span%s ", wm_count_text(slow->count).text, wm_plural(slow->count));
	if (question->has_id)
		wm_out_printf(out, "with the argument %" PRIu64, question->id);
	else
		wm_out_printf(out, "slower than %s", wm_duration_text(question->slower_than).text);
	if (slow->count)
		wm_out_printf(out, " took %s%s", time_text(slow->mean).text,
			      slow->count > 1 ? " on average" : "");
	wm_out_text(out, ".\n");
	if (!typical->count) {
		wm_out_text(out, slow->count ? "There is no typical one to compare with.\n" : "");
		return;
	}
	wm_out_printf(out, "%s typical one%s took %s", wm_count_text(typical->count).text,
		      wm_plural(typical->count), time_text(typical->mean).text);
	if (difference > 0)
		wm_out_printf(out, ", so there is %s to explain", time_text(difference).text);
	else if (slow->count)
		wm_out_text(out, ", which is no quicker");
	wm_out_text(out, ".\n");
}

static void begin_row(const struct page *page, struct wm_grid *grid, int64_t extra)
{
	double percent = wm_explanation_percent(page->explanation, extra);

	wm_grid_copy(grid, time_text(extra).text);
	wm_grid_printf(grid, "%.0f%%", percent < 0 && percent >= -0.5 ? 0 : percent);
}

/* Not yet escaped. */
static const char *title_of(const struct page *page, const struct wm_cause *finding,
			    struct wm_out *title)
{
	WM_AUTO_OUT struct wm_out origin = WM_OUT_MEMORY;

	wm_finding_write_origin(page->explanation, finding, page->shown, &origin);
	wm_out_text(title, wm_cause_name(page->explanation, finding) ?: "waiting for a CPU");
	if (origin.size)
		wm_out_printf(title, " (%s)", wm_out_string(&origin));
	if (origin.error || title->error)
		page->out->error = -ENOMEM;
	return wm_out_string(title);
}

static void add_finding(const struct page *page, struct wm_grid *grid,
			const struct wm_cause *finding)
{
	WM_AUTO_OUT struct wm_out title = WM_OUT_MEMORY;

	begin_row(page, grid, finding->extra);
	if (finding->key.state == WM_STATE_RUNNING)
		wm_grid_printf(grid, "±%s", time_text(finding->margin).text);
	else
		wm_grid_text(grid, "exact");
	if (finding->key.shared)
		wm_grid_text(grid, "shared");
	else
		wm_grid_copy(grid, wm_count_text(finding->spans).text);
	wm_grid_text(grid, wm_cause_kind(finding));
	wm_grid_copy(grid, title_of(page, finding, &title));
}

static void add_remainder(const struct page *page, struct wm_grid *grid, int64_t extra,
			  const char *name)
{
	begin_row(page, grid, extra);
	for (size_t i = 0; i < 3; i++)
		wm_grid_text(grid, "");
	wm_grid_text(grid, name);
}

static void write_table(const struct page *page)
{
	const struct wm_explanation *explanation = page->explanation;
	int64_t others = wm_explanation_difference(explanation) - explanation->unexplained;
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};

	wm_grid_column(&grid, "Extra", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Share", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Margin", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Spans", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Kind", WM_COLUMN_WORD);
	wm_grid_column(&grid, "Cause", WM_COLUMN_NAME);
	for (size_t i = 0; i < page->shown; i++) {
		add_finding(page, &grid, &explanation->findings.items[i]);
		others -= explanation->findings.items[i].extra;
	}
	if (page->shown < explanation->findings.count)
		add_remainder(page, &grid, others, "all other causes");
	add_remainder(page, &grid, explanation->unexplained, "unexplained");
	wm_out_char(page->out, '\n');
	wm_grid_print(&grid, page->width, page->out);
}

/* Every wait ends in the scheduler, so the frame that called it says more. */
static const char *kernel_function(const struct wm_call_tree *tree, const wm_u32_vec *path,
				   size_t first)
{
	size_t at = path->count - 1;

	while (at > first && strstr(wm_node_label(tree, path->items[at])->function, "schedule"))
		at--;
	return wm_node_label(tree, path->items[at])->function;
}

/* The frames from first up to end, less the middle of a long run. */
static void write_frames(const struct page *page, const wm_u32_vec *path, size_t first, size_t end)
{
	const struct wm_call_tree *tree = &page->explanation->tree;

	if (first && wm_node_label(tree, path->items[0])->is_cut)
		wm_out_text(page->out, WM_CUT_NAME " ... ");
	for (size_t i = first; i < end; i++) {
		wm_out_text(page->out, i > first ? " > " : "");
		if (i == first + MOST_FRAMES - 2 && end - first > MOST_FRAMES + 1) {
			wm_out_text(page->out, "... > ");
			i = end - 2;
		}
		wm_out_plain(page->out, wm_node_label(tree, path->items[i])->function);
	}
}

static struct wm_path_parts find_path(const struct page *page, uint32_t node, wm_u32_vec *path)
{
	if (!wm_explanation_path(page->explanation, node, path))
		page->out->error = -ENOMEM;
	return wm_explanation_divide(page->explanation, path);
}

/* From a little above the frame that names the cause, down to node. */
static void write_stack(const struct page *page, const struct wm_cause *cause, uint32_t node)
{
	WM_AUTO_VEC wm_u32_vec path = {};
	struct wm_path_parts parts = find_path(page, node, &path);
	size_t divergence = 0;

	if (!path.count)
		wm_out_text(page->out, WM_NO_STACK_NAME);
	while (divergence < parts.end && path.items[divergence] != cause->frame)
		divergence++;
	if (divergence > parts.first + CALLERS_SHOWN)
		parts.first = divergence - CALLERS_SHOWN;
	write_frames(page, &path, parts.first, parts.end);
	if (parts.kernel < path.count) {
		wm_out_text(page->out, parts.end ? " > [kernel] " : "[kernel] ");
		wm_out_plain(page->out,
			     kernel_function(&page->explanation->tree, &path, parts.kernel));
	}
	wm_out_char(page->out, '\n');
}

/* Work spreads over many stacks, so it goes by the function that did it. */
static void write_hot_spot(const struct page *page, const struct wm_cause *cause)
{
	const struct wm_label_key *label = wm_node_label(&page->explanation->tree, cause->key.node);

	wm_out_text(page->out, label->in_kernel ? "... > [kernel] " : "... > ");
	wm_out_plain(page->out, label->function);
	wm_out_char(page->out, '\n');
}

/* A finding's causes, summed by their lines: what a line leaves out must not split it. */
struct parts {
	struct wm_strings lines;
	WM_VEC(struct part {
		const char *line;
		int64_t time; /* in a slow span */
		int64_t rank;
	}) all;
};

static void parts_free(struct parts *parts)
{
	wm_strings_free(&parts->lines);
	wm_vec_free(&parts->all);
}

static bool sum_parts(const struct page *page, const struct wm_cause *finding, struct parts *parts)
{
	WM_AUTO_OUT struct wm_out line = WM_OUT_MEMORY;
	struct page draft = { page->explanation, .out = &line };
	bool is_work = finding->key.state == WM_STATE_RUNNING;

	wm_vec_each(cause, &page->explanation->causes) {
		if (!wm_finding_has(finding, cause) ||
		    (is_work && cause->key.node == finding->frame))
			continue;
		line.size = 0;
		if (is_work)
			write_hot_spot(&draft, cause);
		else
			write_stack(&draft, cause, cause->key.node);

		uint32_t id =
			line.error ? WM_NONE : wm_strings_id(&parts->lines, line.data, line.size);

		if (id == WM_NONE || !wm_vec_extend_to(&parts->all, (size_t)id + 1))
			return false;
		parts->all.items[id].line = parts->lines.all.items[id];
		parts->all.items[id].time += cause->mean[WM_SLOW];
		parts->all.items[id].rank += is_work ? cause->mean[WM_SLOW] : cause->extra;
	}
	return true;
}

static int highest_rank_first(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return WM_COMPARE(b->rank, a->rank) ?: strcmp(a->line, b->line);
}

static void write_parts(const struct page *page, const struct wm_cause *finding)
{
	WM_CLEANUP(parts_free) struct parts parts = {};
	/* A wait has no other line to say where it was. */
	size_t fewest = finding->key.state != WM_STATE_RUNNING;

	if (!sum_parts(page, finding, &parts)) {
		page->out->error = -ENOMEM;
		return;
	}
	wm_vec_sort(&parts.all, highest_rank_first);
	for (size_t i = 0; i < WM_MIN(parts.all.count, MOST_PARTS); i++) {
		const struct part *part = &parts.all.items[i];
		double percent = wm_percent((uint64_t)part->time, (uint64_t)finding->mean[WM_SLOW]);

		if (i >= fewest && percent < LEAST_PART_PERCENT)
			break;
		wm_out_printf(page->out, "  %3.0f%% in %s", percent, part->line);
	}
}

static void write_waker(const struct page *page, const struct wm_chief_waker *waker)
{
	WM_AUTO_VEC wm_u32_vec path = {};
	struct wm_path_parts parts = find_path(page, waker->node, &path);

	wm_out_printf(page->out, "  %3.0f%% woken by ", 100 * waker->share);
	if (!wm_waker_is_thread(waker->thread)) {
		wm_write_foreign_waker(wm_profile_states(page->explanation->timeline->profile),
				       waker->thread, page->out);
		wm_out_char(page->out, '\n');
		return;
	}
	wm_out_text(page->out, "thread ");
	wm_out_plain(page->out, waker->comm);
	wm_out_text(page->out, parts.end ? " in " : "");
	if (parts.end > parts.first + MOST_FRAMES)
		parts.first = parts.end - MOST_FRAMES;
	write_frames(page, &path, parts.first, parts.end);
	wm_out_char(page->out, '\n');
}

/* Only if its argument picks the span out: those of WM_SCOPE are all 0. */
static void write_example(const struct wm_signposts *signposts, size_t index, struct wm_out *out)
{
	const struct wm_paired_span *example = &signposts->spans.items[index];

	wm_vec_each(span, &signposts->spans)
		if (span != example && span->site == example->site && span->arg == example->arg)
			return;
	wm_out_printf(out, " (as in --id %" PRIu64 ")", example->arg);
}

static void write_details(const struct page *page, const struct wm_cause *finding)
{
	const struct wm_explanation *explanation = page->explanation;
	const char *name = wm_cause_name(explanation, finding);
	double slow_spans = (double)explanation->pools[WM_SLOW].count;
	WM_AUTO_OUT struct wm_out title = WM_OUT_MEMORY;
	struct wm_out *out = page->out;

	wm_out_printf(out, "\n%s%s%s", finding->key.shared ? "shared " : "", wm_cause_kind(finding),
		      name ? " in " : "");
	wm_out_plain(out, name ? title_of(page, finding, &title) : " while others had the CPUs");
	wm_out_printf(out, ": %s %s%s", wm_count_text(finding->seen).text,
		      finding->key.state == WM_STATE_RUNNING ? "sample" : "wait",
		      wm_plural(finding->seen));
	/* With a sample or so in each, it is not known how many spans have it. */
	if (finding->spans > 1 && (finding->key.state != WM_STATE_RUNNING ||
				   finding->seen >= ENOUGH_SAMPLES * finding->spans))
		wm_out_printf(out, ", %s for each span that has it",
			      time_text((int64_t)((double)finding->mean[WM_SLOW] * slow_spans /
						  (double)finding->spans))
				      .text);
	if (finding->spans && slow_spans > 1)
		write_example(wm_profile_signposts(explanation->timeline->profile),
			      finding->example, out);
	wm_out_char(out, '\n');
	if (finding->key.state == WM_STATE_RUNNING) {
		wm_out_text(out, "  100% in ");
		write_stack(page, finding, finding->frame);
	}
	write_parts(page, finding);
	if (finding->waker.comm)
		write_waker(page, &finding->waker);
}

void wm_explanation_write_text(const struct wm_explanation *explanation, size_t limit, size_t width,
			       struct wm_out *out)
{
	struct page page = { explanation, wm_findings_shown(explanation, limit), width, out };

	write_heading(explanation, out);
	if (!explanation->pools[WM_SLOW].count)
		return;
	write_table(&page);
	for (size_t i = 0; i < page.shown; i++)
		write_details(&page, &explanation->findings.items[i]);
	wm_activity_differences_text(explanation, width, out);
	wm_explanation_write_notes(explanation, page.shown, out);
}
