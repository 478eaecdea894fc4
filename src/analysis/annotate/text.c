/* An annotation for people: the source, then the instructions of each body. */
#include <inttypes.h>

#include "analysis/annotate/output.h"
#include "base/text/escape.h"
#include "base/text/grid.h"
#include "base/text/units.h"

/* A listing longer than SHORT_LISTING shows only the rows within CONTEXT of a sample. */
enum { SHORT_LISTING = 40, CONTEXT = 4, NOTE_COLUMN = 36, MOST_BODIES = 6 };

struct listing {
	const struct wm_annotation *annotation;
	const struct wm_listing_options *options;
	struct wm_out *out;
	struct wm_grid grid;
	bool in_gap;
};

static void begin_table(struct listing *listing, const char *place, const char *text)
{
	wm_grid_column(&listing->grid, "Self", WM_COLUMN_NUMBER);
	wm_grid_column(&listing->grid, "Total", WM_COLUMN_NUMBER);
	wm_grid_column(&listing->grid, "Samples", WM_COLUMN_NUMBER);
	wm_grid_column(&listing->grid, place, WM_COLUMN_NUMBER);
	wm_grid_column(&listing->grid, text, WM_COLUMN_NAME);
	listing->in_gap = false;
}

static void end_table(struct listing *listing)
{
	wm_grid_print(&listing->grid, listing->options->width, listing->out);
	wm_grid_free(&listing->grid);
}

static void add_share(struct listing *listing, struct wm_weight part)
{
	if (part.samples)
		wm_grid_printf(&listing->grid, "%.1f%%",
			       wm_percent(part.period, listing->annotation->counts.total.period));
	else
		wm_grid_text(&listing->grid, "");
}

static void begin_row(struct listing *listing, struct wm_counts counts)
{
	add_share(listing, counts.self);
	add_share(listing, counts.total);
	wm_grid_copy(&listing->grid,
		     counts.total.samples ? wm_count_text(counts.total.samples).text : "");
	listing->in_gap = false;
}

static void add_gap(struct listing *listing)
{
	if (listing->in_gap)
		return;
	begin_row(listing, (struct wm_counts){});
	wm_grid_text(&listing->grid, "...");
	wm_grid_text(&listing->grid, "");
	listing->in_gap = true;
}

/* Whether row index of a vector whose items have counts is worth showing. */
#define is_shown(listing, rows, index)                                                  \
	({                                                                              \
		bool near_ = (listing)->options->all || (rows)->count <= SHORT_LISTING; \
		for (size_t i_ = (index)-WM_MIN(index, (size_t)CONTEXT);                \
		     !near_ && i_ <= (index) + CONTEXT && i_ < (rows)->count; i_++)     \
			near_ = (rows)->items[i_].counts.total.samples;                 \
		near_;                                                                  \
	})

static void write_file(struct listing *listing, const struct wm_source_file *file)
{
	wm_out_char(listing->out, '\n');
	wm_out_plain(listing->out, file->path);
	if (file->changed)
		wm_out_text(listing->out, " (changed since the build)");
	if (file->problem)
		wm_out_printf(listing->out, "\nNo source: %s. --source-dir says where to look.",
			      file->problem);
	wm_out_char(listing->out, '\n');
	begin_table(listing, "Line", file->problem ? "" : "Source");
	for (size_t i = 0; i < file->lines.count; i++) {
		const struct wm_source_line *line = &file->lines.items[i];

		if (!is_shown(listing, &file->lines, i)) {
			add_gap(listing);
			continue;
		}
		begin_row(listing, line->counts);
		wm_grid_printf(&listing->grid, "%u", line->number);
		wm_grid_text(&listing->grid, line->text ?: "");
	}
	end_table(listing);
}

static bool same_source(const struct wm_code_line *a, const struct wm_code_line *b)
{
	return a->file == b->file && a->line == b->line && a->inlined == b->inlined;
}

/* previous is the row above, if there is one: only a change of source line is noted. */
static void add_instruction(struct listing *listing, const struct wm_body *body,
			    const struct wm_code_line *code, const struct wm_code_line *previous)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;

	begin_row(listing, code->counts);
	if (code->text) {
		wm_grid_printf(&listing->grid, "%" PRIx64, body->address + code->offset);
		wm_out_printf(&text, "%c %s", code->is_target ? '>' : ' ', code->text);
	} else {
		wm_grid_printf(&listing->grid, "+0x%" PRIx64, code->offset);
	}
	if (code->target)
		wm_out_printf(&text, " <%s>", code->target);
	if (code->file && !(previous && code->text && same_source(code, previous))) {
		if (code->text)
			wm_out_repeat(&text, ' ',
				      2 + NOTE_COLUMN - WM_MIN(text.size, (size_t)NOTE_COLUMN));
		wm_out_printf(&text, "%s:%u", wm_base_name(code->file), code->line);
		if (code->inlined)
			wm_out_printf(&text, ", in %s", code->inlined);
	}
	wm_grid_copy_out(&listing->grid, &text);
}

/* Inlined code lies in many pieces, most of them cold. */
static bool piece_has_samples_near(const struct wm_body *body, size_t index)
{
	const struct wm_code_line *code = body->code.items;
	size_t first = index, last = index;

	while (index - first < CONTEXT && first > 0 && !code[first].after_gap)
		first--;
	while (last - index < CONTEXT && last + 1 < body->code.count && !code[last + 1].after_gap)
		last++;
	for (size_t i = first; i <= last; i++)
		if (code[i].counts.total.samples)
			return true;
	return false;
}

static bool shows_instruction(const struct listing *listing, const struct wm_body *body,
			      size_t index)
{
	if (body->inlined && !listing->options->all && body->code.count > SHORT_LISTING / 2)
		return piece_has_samples_near(body, index);
	return is_shown(listing, &body->code, index);
}

static void write_body(struct listing *listing, const struct wm_body *body)
{
	wm_out_text(listing->out, body->inlined ? "\nInlined into " : "\nCode of ");
	wm_out_plain(listing->out, body->symbol);
	if (body->problem) {
		wm_out_text(listing->out, "\nNo instructions from ");
		wm_out_plain(listing->out, listing->annotation->function.dso);
		wm_out_printf(listing->out, ": %s.", body->problem);
	}
	wm_out_char(listing->out, '\n');
	begin_table(listing, body->problem ? "Offset" : "Address",
		    body->problem ? "" : "  Instruction");
	for (size_t i = 0; i < body->code.count; i++) {
		const struct wm_code_line *code = &body->code.items[i];
		bool shown = shows_instruction(listing, body, i);

		if (!shown || code->after_gap)
			add_gap(listing);
		if (shown)
			add_instruction(listing, body, code,
					i && !listing->in_gap ? code - 1 : NULL);
	}
	end_table(listing);
}

static const char *how_to_get_lines(const char *dso)
{
	if (wm_starts_with(dso, "/tmp/perf-"))
		return "its runtime gave none";
	if (dso[0] != '/' || strstr(dso, ".ko"))
		return "only its name is known";
	return "build with -g, or install its debug file";
}

static void write_heading(const struct listing *listing)
{
	const struct wm_annotation *annotation = listing->annotation;
	struct wm_counts counts = annotation->counts;
	uint64_t whole = annotation->annotator->total.period;
	struct wm_out *out = listing->out;

	wm_out_plain(out, annotation->function.name);
	wm_out_text(out, " in ");
	wm_out_plain(out, annotation->function.dso);
	wm_out_printf(out, "\nSelf %.2f%% (%s sample%s), total %.2f%% (%s) of ",
		      wm_percent(counts.self.period, whole),
		      wm_count_text(counts.self.samples).text, wm_plural(counts.self.samples),
		      wm_percent(counts.total.period, whole),
		      wm_count_text(counts.total.samples).text);
	wm_out_plain(out, listing->options->event->name);
	wm_out_text(out, ". Shares below are of that total.\n");
	if (listing->options->lines && !annotation->files.count)
		wm_out_printf(out, "It has no source lines: %s.\n",
			      how_to_get_lines(annotation->function.dso));
	else if (listing->options->lines && annotation->lineless.samples)
		wm_out_printf(out, "%.1f%% is in code that has no source line.\n",
			      wm_percent(annotation->lineless.period, counts.total.period));
}

static void write_bodies(struct listing *listing)
{
	const struct wm_annotation *annotation = listing->annotation;
	uint64_t hidden = 0;

	wm_vec_each(body, &annotation->bodies) {
		if (listing->options->all || body - annotation->bodies.items < MOST_BODIES)
			write_body(listing, body);
		else
			hidden += body->weight.period;
	}
	if (hidden)
		wm_out_printf(listing->out,
			      "\n... and %.1f%% in %zu more places; --all shows them\n",
			      wm_percent(hidden, annotation->counts.total.period),
			      annotation->bodies.count - MOST_BODIES);
}

void wm_annotation_write_text(const struct wm_annotation *annotation,
			      const struct wm_listing_options *options, struct wm_out *out)
{
	struct listing listing = { annotation, options, out };

	write_heading(&listing);
	wm_vec_each(file, &annotation->files)
		if (options->lines)
			write_file(&listing, file);
	write_bodies(&listing);
}
