/* Counts one function's samples by line and by instruction. */
#include "analysis/annotate/parts.h"

/* A sampled location in the function. */
struct site {
	uint32_t location;
	struct wm_location_key at;
	struct wm_frames frames;
	const struct wm_frame *frame; /* the function's */

	/* The totals leave out samples that an outer site of the same kind has counted. */
	struct wm_weight self;
	struct wm_weight function_total;
	struct wm_weight line_total;
	struct wm_weight own_total;
};

typedef WM_VEC(struct site) site_vec;

const struct wm_frame *wm_frame_named(const struct wm_frames *frames, const char *name)
{
	for (uint32_t i = frames->count; i-- > 0;)
		if (frames->items[i].function == name)
			return &frames->items[i];
	return NULL;
}

static int find_sites(struct wm_profile *profile, const struct wm_sampled_function *function,
		      site_vec *sites)
{
	wm_vec_each(location, &function->locations) {
		const struct wm_frames *frames = wm_names_of(wm_profile_names(profile), *location);

		if (!frames ||
		    !wm_vec_push(
			    sites,
			    (struct site){ *location, wm_profile_location(profile, *location)->key,
					   *frames, wm_frame_named(frames, function->key.name) }))
			return -ENOMEM;
	}
	return 0;
}

static int by_line(const void *left, const void *right)
{
	const struct wm_frame *a = ((const struct site *)left)->frame,
			      *b = ((const struct site *)right)->frame;

	return (a->file == b->file ? 0 : strcmp(a->file ?: "", b->file ?: ""))
		       ?: WM_COMPARE(a->line, b->line);
}

static int by_offset(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return WM_COMPARE(a->at.dso, b->at.dso)
		       ?: WM_COMPARE(a->at.offset - a->frames.function_offset,
				     b->at.offset - b->frames.function_offset)
			  ?: WM_COMPARE(a->at.offset, b->at.offset);
}

static void count_stack(const struct wm_annotator *annotator, const site_vec *sites,
			struct site *site, uint32_t stack)
{
	const struct wm_stacks *stacks = annotator->tree;
	const struct wm_stack_sums *count = &annotator->stacks.items[stack];
	bool in_function = false, in_line = false, in_site = false;

	while (!in_site && (stack = wm_stack_top(stacks, stack).caller) != WM_EMPTY_STACK) {
		uint32_t outer = annotator->site_of.items[wm_stack_top(stacks, stack).location];

		if (outer) {
			in_function = true;
			in_line |= by_line(&sites->items[outer - 1], site) == 0;
			in_site = &sites->items[outer - 1] == site;
		}
	}
	wm_weight_add(&site->self, count->self);
	if (!in_function)
		wm_weight_add(&site->function_total, count->total);
	if (!in_line)
		wm_weight_add(&site->line_total, count->total);
	if (!in_site)
		wm_weight_add(&site->own_total, count->total);
}

static void count_sites(struct wm_annotator *annotator, site_vec *sites)
{
	wm_vec_each(site, sites)
		annotator->site_of.items[site->location] = wm_table_id(sites, site) + 1;
	wm_vec_each(site, sites)
		for (uint32_t stack = annotator->first_stack.items[site->location]; stack;
		     stack = annotator->stacks.items[stack].next)
			count_stack(annotator, sites, site, stack);
	wm_vec_each(site, sites)
		annotator->site_of.items[site->location] = 0;
}

static const struct wm_frame *innermost(const struct site *site)
{
	return &site->frames.items[site->frames.count - 1];
}

void wm_place_code_line(const struct wm_frames *frames, const struct wm_frame *frame,
			struct wm_code_line *line)
{
	const struct wm_frame *last = &frames->items[frames->count - 1];

	line->inlined = frame == last ? NULL : last->function;
	line->file = frame->line ? frame->file : NULL;
	line->line = frame->line;
}

static int add_to_body(struct wm_annotation *annotation, const struct site *site)
{
	struct wm_body fresh = {
		.symbol = site->frames.items[0].function,
		.inlined = site->frames.items[0].function != annotation->function.name,
		.dso = site->at.dso,
		.start = site->at.offset - site->frames.function_offset,
	};
	bool is_new = !annotation->bodies.count ||
		      wm_vec_last(&annotation->bodies)->dso != fresh.dso ||
		      wm_vec_last(&annotation->bodies)->start != fresh.start;

	if (is_new && !wm_vec_push(&annotation->bodies, fresh))
		return -ENOMEM;

	struct wm_body *body = wm_vec_last(&annotation->bodies);

	wm_weight_add(&body->weight, site->function_total);

	struct wm_code_line line = {
		.offset = site->frames.function_offset,
		.counts = { site->self, site->own_total },
	};

	wm_place_code_line(&site->frames, site->frame, &line);
	return wm_vec_push(&body->code, line) ? 0 : -ENOMEM;
}

static int heavier_body_first(const void *left, const void *right)
{
	const struct wm_body *a = left, *b = right;

	return WM_COMPARE(b->weight.period, a->weight.period) ?: WM_COMPARE(a->start, b->start);
}

static int list_bodies(struct wm_annotator *annotator, site_vec *sites,
		       struct wm_annotation *annotation)
{
	wm_vec_sort(sites, by_offset);
	wm_vec_each(site, sites)
		if (wm_profile_dso_at(annotator->profile, site->location)->kind !=
			    WM_DSO_LANGUAGE &&
		    add_to_body(annotation, site) < 0)
			return -ENOMEM;
	wm_vec_sort(&annotation->bodies, heavier_body_first);
	wm_vec_each(body, &annotation->bodies)
		if (wm_annotate_body(annotator, annotation, body) < 0)
			return -ENOMEM;
	return 0;
}

static int add_to_file(struct wm_annotation *annotation, const struct site *site)
{
	struct wm_counts counts = { .total = site->line_total };
	const struct wm_frame *frame = site->frame;

	if (frame == innermost(site))
		counts.self = site->self;
	wm_counts_add(&annotation->counts, (struct wm_counts){ counts.self, site->function_total });
	if (!frame->file || !frame->line) {
		wm_weight_add(&annotation->lineless, site->line_total);
		return 0;
	}
	if ((!annotation->files.count || wm_vec_last(&annotation->files)->path != frame->file) &&
	    !wm_vec_push(&annotation->files, (struct wm_source_file){ frame->file }))
		return -ENOMEM;

	struct wm_source_file *file = wm_vec_last(&annotation->files);

	if ((!file->lines.count || wm_vec_last(&file->lines)->number != frame->line) &&
	    !wm_vec_push(&file->lines, (struct wm_source_line){ frame->line }))
		return -ENOMEM;
	wm_counts_add(&wm_vec_last(&file->lines)->counts, counts);
	return 0;
}

static uint64_t weight_of_file(const struct wm_source_file *file)
{
	uint64_t sum = 0;

	wm_vec_each(line, &file->lines)
		sum += line->counts.total.period;
	return sum;
}

static int heavier_file_first(const void *left, const void *right)
{
	const struct wm_source_file *a = left, *b = right;

	return WM_COMPARE(weight_of_file(b), weight_of_file(a)) ?: strcmp(a->path, b->path);
}

static int list_files(const struct wm_annotator *annotator, site_vec *sites,
		      struct wm_annotation *annotation)
{
	wm_vec_sort(sites, by_line);
	wm_vec_each(site, sites)
		if (add_to_file(annotation, site) < 0)
			return -ENOMEM;
	wm_vec_sort(&annotation->files, heavier_file_first);
	wm_vec_each(file, &annotation->files)
		if (annotator->options.source && sites->count &&
		    wm_annotate_file(annotator, annotation, sites->items[0].at.dso, file) < 0)
			return -ENOMEM;
	return 0;
}

int wm_annotate(struct wm_annotator *annotator, const struct wm_sampled_function *function,
		struct wm_annotation *annotation)
{
	WM_AUTO_VEC site_vec sites = {};
	int rc = find_sites(annotator->profile, function, &sites);

	annotation->annotator = annotator;
	annotation->function = function->key;
	if (rc < 0)
		return rc;
	count_sites(annotator, &sites);
	/* Instructions come first, since they tell which lines the function spans. */
	if (annotator->options.assembly)
		rc = list_bodies(annotator, &sites, annotation);
	return rc < 0 ? rc : list_files(annotator, &sites, annotation);
}

void wm_annotation_free(struct wm_annotation *annotation)
{
	wm_vec_each(file, &annotation->files)
		wm_vec_free(&file->lines);
	wm_vec_each(body, &annotation->bodies)
		wm_vec_free(&body->code);
	wm_vec_free(&annotation->files);
	wm_vec_free(&annotation->bodies);
	wm_arena_free(&annotation->arena);
}
