/* An explanation for people. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/explain/activity.h"
#include "analysis/explain/explain.h"
#include "analysis/explain/paths.h"
#include "base/strings.h"
#include "base/text/escape.h"
#include "base/text/grid.h"
#include "base/text/units.h"
#include "perfdata/payload/unsampled.h"
#include "profile/threads/elapsed.h"

enum {
	MOST_PARTS = 3,
	LEAST_PART_PERCENT = 10, /* of its finding */
	TRUNK_PERCENT = 75,      /* likewise */
	LEAST_TRUNK_DEPTH = 4,
	MOST_HOPS = 6,
	LONGEST_ARGUMENTS = 100,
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

static const struct wm_states *states_of(const struct wm_explanation *explanation)
{
	return wm_profile_states(explanation->timeline->profile);
}

/* Of a long command: the program, and the base names of what look like files. Not yet escaped. */
static void write_arguments(const char *arguments, struct wm_out *out)
{
	bool is_long = strlen(arguments) > LONGEST_ARGUMENTS;
	size_t start = out->size;

	for (const char *word = arguments, *end; *word; word = end + strspn(end, " ")) {
		end = strchrnul(word, ' ');

		const char *slash = is_long || word == arguments
					    ? memrchr(word, '/', (size_t)(end - word))
					    : NULL;
		const char *name = slash ? slash + 1 : word;
		size_t length = (size_t)(end - name);

		if (is_long && word > arguments &&
		    (*word == '-' || !memchr(name, '.', length) ||
		     out->size - start + length > LONGEST_ARGUMENTS / 2 ||
		     memmem(wm_out_string(out) + start, out->size - start, name, length)))
			continue;
		wm_out_text(out, word > arguments ? " " : "");
		wm_out_bytes(out, name, length);
	}
	wm_out_text(out, is_long ? " ..." : "");
}

/* A command's threads go by their processes' arguments. Not yet escaped. */
static void write_thread(const struct wm_explanation *explanation, uint32_t thread,
			 struct wm_out *out)
{
	const struct wm_track *track = &explanation->timeline->tracks.items[thread];
	const char *arguments = wm_states_arguments(states_of(explanation), thread);

	if (explanation->question.subject == WM_OF_ELAPSED && arguments && track->tid == track->pid)
		write_arguments(arguments, out);
	else
		wm_out_text(out, explanation->threads.names.items[thread]);
}

static void write_thread_plainly(const struct page *page, uint32_t thread)
{
	WM_AUTO_OUT struct wm_out name = WM_OUT_MEMORY;

	write_thread(page->explanation, thread, &name);
	wm_out_plain(page->out, wm_out_string(&name));
	page->out->error = page->out->error ?: name.error;
}

static void write_heading(const struct wm_explanation *explanation, struct wm_out *out)
{
	const struct wm_question *question = &explanation->question;
	const struct wm_pool *slow = &explanation->pools[WM_SLOW];
	const struct wm_pool *typical = &explanation->pools[WM_TYPICAL];
	int64_t difference = wm_explanation_difference(explanation);

	if (question->was_chosen)
		wm_out_text(out, question->subject == WM_OF_BUSY
					 ? "There are no spans, so this explains each time from a "
					   "thread's waking until it slept (--busy).\n"
					 : "There are no spans, so this explains the command's "
					   "duration (--elapsed).\n");
	if (question->subject == WM_OF_ELAPSED) {
		wm_out_printf(out,
			      "The command %s %s. This is the work and the waiting that its end "
			      "had to follow.\n",
			      states_of(explanation)
					      ->instances.items[states_of(explanation)->command]
					      .ended
				      ? "took"
				      : "was recorded for",
			      time_text(slow->mean).text);
		return;
	}
	wm_out_plain(out, question->span);
	wm_out_printf(out, ": %s span%s ", wm_count_text(slow->count).text, wm_plural(slow->count));
	if (question->label) {
		wm_out_text(out, "labelled '");
		wm_out_plain(out, question->label);
		wm_out_text(out, question->slower_than ? "' and " : "'");
	}
	if (question->has_id)
		wm_out_printf(out, "with the argument %" PRIu64, question->id);
	else if (!question->label || question->slower_than)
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

static const char *title_without_place(unsigned kind)
{
	static const char *const titles[WM_ORIGIN_KINDS] = {
		[WM_STATE_UNKNOWN] = "time whose switches were not recorded",
		[WM_STATE_RUNNABLE] = "waiting for a CPU",
		[WM_THROTTLED] = "held back by a cgroup's CPU quota",
		[WM_PENDING] = "something outside the event loop",
	};

	return titles[kind];
}

/* Not yet escaped. */
static const char *title_of(const struct page *page, const struct wm_cause *finding,
			    struct wm_out *title)
{
	const struct wm_explanation *explanation = page->explanation;
	WM_AUTO_OUT struct wm_out callers = WM_OUT_MEMORY;
	bool is_process = explanation->question.subject == WM_OF_ELAPSED &&
			  !wm_node_is_frame(&explanation->tree, finding->frame);

	if (!wm_kind_has_place(finding->key.kind))
		return title_without_place(finding->key.kind);
	if (!is_process) {
		wm_finding_write_callers(explanation, &explanation->origins.findings, finding,
					 page->shown, &callers);
		wm_out_text(title, wm_cause_name(explanation, finding));
	}
	if (callers.size)
		wm_out_printf(title, " (%s)", wm_out_string(&callers));
	if (is_process || finding->key.apart) {
		wm_out_text(title, is_process ? "" : ", on ");
		write_thread(explanation, finding->thread, title);
	}
	if (callers.error || title->error)
		page->out->error = -ENOMEM;
	return wm_out_string(title);
}

static bool counts_spans(const struct page *page)
{
	return page->explanation->question.subject < WM_OF_ELAPSED;
}

static void add_finding(const struct page *page, struct wm_grid *grid,
			const struct wm_cause *finding)
{
	WM_AUTO_OUT struct wm_out title = WM_OUT_MEMORY;
	bool is_measured =
		!finding->margin || (finding->key.kind == WM_STATE_RUNNING &&
				     !wm_node_is_frame(&page->explanation->tree, finding->frame));

	begin_row(page, grid, finding->extra);
	if (is_measured)
		wm_grid_text(grid, "exact");
	else
		wm_grid_printf(grid, "±%s", time_text(finding->margin).text);
	if (counts_spans(page))
		wm_grid_copy(grid, finding->spans ? wm_count_text(finding->spans).text : "");
	wm_grid_text(grid, wm_cause_kind(finding));
	wm_grid_copy(grid, title_of(page, finding, &title));
}

static void add_remainder(const struct page *page, struct wm_grid *grid, int64_t extra)
{
	begin_row(page, grid, extra);
	for (int i = 0; i < 2 + counts_spans(page); i++)
		wm_grid_text(grid, "");
	wm_grid_text(grid, "all other origins");
}

static void write_table(const struct page *page)
{
	const struct wm_explanation *explanation = page->explanation;
	int64_t others = wm_explanation_difference(explanation);
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};

	wm_grid_column(&grid, explanation->question.subject == WM_OF_ELAPSED ? "Time" : "Extra",
		       WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Share", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Margin", WM_COLUMN_NUMBER);
	if (counts_spans(page))
		wm_grid_column(&grid, "Spans", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Kind", WM_COLUMN_WORD);
	wm_grid_column(&grid, "Origin", WM_COLUMN_NAME);
	for (size_t i = 0; i < page->shown; i++) {
		add_finding(page, &grid, &explanation->origins.findings.items[i]);
		others -= explanation->origins.findings.items[i].extra;
	}
	if (page->shown < explanation->origins.findings.count)
		add_remainder(page, &grid, others);
	wm_out_char(page->out, '\n');
	wm_grid_print(&grid, page->width, page->out);
}

static void write_stack(const struct page *page, const struct wm_cause *cause, uint32_t node)
{
	wm_write_short_stack(&page->explanation->tree, node, cause->frame, true, page->out);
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
	bool is_work = finding->key.kind == WM_STATE_RUNNING;

	wm_vec_each(cause, &page->explanation->origins.causes) {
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
	size_t fewest = finding->key.kind != WM_STATE_RUNNING;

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

/*
 * The innermost of the program's frames that has nearly all of a finding's work. With few samples
 * in typical spans, the finding's own frame may be far above it, in a framework.
 */
static void write_trunk(const struct page *page, const struct wm_cause *finding)
{
	const struct wm_call_tree *tree = &page->explanation->tree;
	WM_TABLE(struct branch {
		uint32_t key; /* a node */
		int64_t time;
	}) branches = {};
	struct branch trunk = { finding->frame };
	size_t depth = 0;

	wm_vec_each(cause, &page->explanation->origins.causes)
		for (uint32_t node = cause->key.node;
		     wm_finding_has(finding, cause) && node > finding->frame;
		     node = wm_node_caller(tree, node)) {
			struct branch *branch = wm_table_put(&branches, &node);

			if (branch)
				branch->time += cause->mean[WM_SLOW];
			else
				page->out->error = -ENOMEM;
		}
	/* A node's id is higher than its caller's. */
	wm_vec_each(branch, &branches)
		if (100 * branch->time > TRUNK_PERCENT * finding->mean[WM_SLOW] &&
		    !wm_node_label(tree, branch->key)->in_kernel &&
		    !wm_is_library_frame(tree, branch->key) &&
		    !wm_is_unnamed_frame(tree, branch->key)) {
			depth++;
			trunk = branch->key > trunk.key ? *branch : trunk;
		}
	wm_table_free(&branches);
	if (depth < LEAST_TRUNK_DEPTH)
		return;
	wm_out_printf(page->out, "  %3.0f%% in ... > ",
		      wm_percent((uint64_t)trunk.time, (uint64_t)finding->mean[WM_SLOW]));
	wm_write_short_stack(tree, trunk.key, trunk.key, false, page->out);
	wm_out_char(page->out, '\n');
}

static void write_waker(const struct page *page, const struct wm_chief_waker *waker)
{
	if (!waker->comm || wm_waker_is_thread(waker->thread))
		return;
	wm_out_printf(page->out, "  %3.0f%% ended by ", 100 * waker->share);
	wm_write_foreign_waker(states_of(page->explanation), waker->thread, page->out);
	wm_out_char(page->out, '\n');
}

/* From the origin back to the span: each of these waited for the one above. */
static void write_way(const struct page *page, const struct wm_cause *finding)
{
	WM_AUTO_VEC wm_u32_vec hops = {};

	if (!wm_path_hops(&page->explanation->hops, finding->path, &hops))
		page->out->error = -ENOMEM;
	for (size_t i = hops.count; i-- > 0;) {
		const struct wm_path_hop *hop = &page->explanation->hops.items[hops.items[i]];

		if (hops.count - i == MOST_HOPS && i > 1) {
			wm_out_printf(page->out, "       ... and %zu more waits\n", i);
			i = 1;
			continue;
		}
		wm_out_text(page->out, "       kept ");
		write_thread_plainly(page, hop->thread);
		wm_out_text(page->out, " waiting in ");
		wm_write_short_stack(&page->explanation->tree, hop->node, WM_NONE, false,
				     page->out);
		wm_out_char(page->out, '\n');
	}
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

static void write_label(const struct wm_signposts *signposts, size_t index, struct wm_out *out)
{
	const char *label = wm_span_label_of(signposts, &signposts->spans.items[index]);

	if (!label)
		return;
	wm_out_text(out, "  most in the span labelled: ");
	wm_out_plain(out, label);
	wm_out_char(out, '\n');
}

static void write_details(const struct page *page, const struct wm_cause *finding)
{
	const struct wm_explanation *explanation = page->explanation;
	double slow_spans = (double)explanation->pools[WM_SLOW].count;
	WM_AUTO_OUT struct wm_out title = WM_OUT_MEMORY;
	struct wm_out *out = page->out;

	if (!finding->seen || !wm_kind_has_place(finding->key.kind))
		return;

	bool is_unsampled = wm_unsampled_ip_named(wm_cause_name(explanation, finding));

	wm_out_printf(out, "\n%s in ", wm_cause_kind(finding));
	wm_out_plain(out, title_of(page, finding, &title));
	if (is_unsampled)
		wm_out_text(out, ": CPU time that no sample covers");
	else
		wm_out_printf(out, ": %s %s%s", wm_count_text(finding->seen).text,
			      finding->key.kind == WM_STATE_RUNNING ? "sample" : "wait",
			      wm_plural(finding->seen));
	/* With a sample or so in each, it is not known how many spans have it. */
	if (finding->spans > 1 && (finding->key.kind != WM_STATE_RUNNING ||
				   finding->seen >= ENOUGH_SAMPLES * finding->spans))
		wm_out_printf(out, ", %s for each span that has it",
			      time_text((int64_t)((double)finding->mean[WM_SLOW] * slow_spans /
						  (double)finding->spans))
				      .text);
	if (finding->spans && slow_spans > 1)
		write_example(wm_profile_signposts(explanation->timeline->profile),
			      finding->example, out);
	wm_out_char(out, '\n');
	if (finding->spans && finding->example != WM_NONE)
		write_label(wm_profile_signposts(explanation->timeline->profile), finding->example,
			    out);
	if (finding->key.kind == WM_STATE_RUNNING && !is_unsampled &&
	    wm_node_is_frame(&explanation->tree, finding->frame)) {
		wm_out_text(out, "  100% in ");
		write_stack(page, finding, finding->frame);
		write_trunk(page, finding);
	}
	write_parts(page, finding);
	write_waker(page, &finding->waker);
	write_way(page, finding);
}

static void write_story(const struct page *page)
{
	const struct wm_explanation *explanation = page->explanation;
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};

	wm_grid_column(&grid, "At", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "For", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Kind", WM_COLUMN_WORD);
	wm_grid_column(&grid, "Origin", WM_COLUMN_NAME);
	wm_vec_each(step, &explanation->story) {
		WM_AUTO_OUT struct wm_out title = WM_OUT_MEMORY;

		wm_grid_copy(&grid, wm_duration_text(step->offset).text);
		wm_grid_copy(&grid, wm_duration_text(step->duration).text);
		wm_grid_text(&grid, wm_cause_kind(&step->finding));
		wm_grid_copy(&grid, title_of(page, &step->finding, &title));
	}
	if (!explanation->story.count)
		return;
	wm_out_printf(page->out, "\nIn time order, without the steps of under %d%%:\n\n",
		      WM_LEAST_STEP_PERCENT);
	wm_grid_print(&grid, page->width, page->out);
}

void wm_explanation_write_text(const struct wm_explanation *explanation, size_t limit, size_t width,
			       struct wm_out *out)
{
	struct page page = { explanation,
			     wm_findings_shown(explanation, &explanation->origins, limit), width,
			     out };

	write_heading(explanation, out);
	if (!explanation->pools[WM_SLOW].count)
		return;
	write_table(&page);
	for (size_t i = 0; i < page.shown; i++)
		write_details(&page, &explanation->origins.findings.items[i]);
	write_story(&page);
	wm_activity_differences_text(explanation, width, out);
	wm_explanation_write_notes(explanation, &explanation->origins, page.shown, out);
}
