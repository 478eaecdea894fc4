/*
 * The instructions, and if asked for the source text, of the functions that matter most. The page
 * counts their samples itself, since the counts depend on what the user selects.
 */
#include "analysis/annotate/annotate.h"
#include "formats/html/page.h"

/* They bound the page's size and the time that it takes to write. */
enum { MAX_FUNCTIONS = 500, MAX_INSTRUCTIONS = 100000 };
/* In choosing functions, a sample in a callee counts for this much less than one of their own. */
enum { CALLEE_DISCOUNT = 8 };

struct candidate {
	const struct wm_sampled_function *function;
	uint64_t score;
};

typedef WM_VEC(struct candidate) candidate_vec;

/* Samples of every event and blocks count alike, and a millisecond of waiting as one of them. */
static void weigh_stacks(const struct wm_timeline *timeline, float *by_stack)
{
	wm_vec_each(track, &timeline->tracks) {
		wm_vec_each(sample, &track->samples)
			by_stack[sample->stack] += 1;
		wm_each_stretch(at, &timeline->shapes, &track->stretches, 0, UINT64_MAX)
			by_stack[at.shape->stack] += (float)(at.end - at.begin) / WM_MS;
	}
	wm_vec_each(block, &wm_profile_heap(timeline->profile)->blocks)
		by_stack[block->stack] += 1;
}

struct location_weight {
	double self;
	double callees;
};

static bool weigh_locations(const struct wm_page *page, struct location_weight *by_location)
{
	const struct wm_stacks *stacks = wm_profile_stacks(page->profile);
	WM_AUTO_FREE float *by_stack = calloc(stacks->all.count, sizeof(*by_stack));

	if (!by_stack)
		return false;
	weigh_stacks(&page->timeline, by_stack);
	for (uint32_t stack = WM_EMPTY_STACK + 1; stack < stacks->all.count; stack++)
		by_location[wm_stack_top(stacks, stack).location].self += by_stack[stack];
	for (uint32_t stack = (uint32_t)stacks->all.count; --stack > WM_EMPTY_STACK;) {
		uint32_t caller = wm_stack_top(stacks, stack).caller;

		by_stack[caller] += by_stack[stack];
		if (caller != WM_EMPTY_STACK)
			by_location[wm_stack_top(stacks, caller).location].callees +=
				by_stack[stack];
	}
	return true;
}

static bool add_weight(struct wm_annotator *annotator, uint32_t stack, double weight)
{
	struct wm_weight whole = { 1, (uint64_t)WM_MIN(weight * WM_MS, 0x1p53) };

	return stack != WM_NONE && (!weight || wm_annotator_add(annotator, stack, whole));
}

/*
 * Choosing functions takes only each location's weight. So the annotator gets two short stacks for
 * each, in place of the recording's, of which there may be millions.
 */
static int count_locations(const struct wm_page *page, struct wm_stacks *flat,
			   struct wm_annotator *annotator)
{
	size_t count = wm_profile_locations(page->profile)->all.count;
	WM_AUTO_FREE struct location_weight *weights = calloc(count, sizeof(*weights));

	if (!weights || wm_stacks_init(flat) < 0 || !weigh_locations(page, weights))
		return -ENOMEM;
	for (uint32_t location = 0; location < count; location++) {
		uint32_t stack = wm_stacks_push(flat, WM_EMPTY_STACK, location);

		if (!add_weight(annotator, stack, weights[location].self) ||
		    !add_weight(annotator, wm_stacks_push(flat, stack, WM_CUT_LOCATION),
				weights[location].callees))
			return -ENOMEM;
	}
	annotator->tree = flat;
	return wm_annotator_finish(annotator);
}

static uint64_t score_of(const struct wm_annotator *annotator,
			 const struct wm_sampled_function *function, uint64_t whole)
{
	uint64_t total = 0;

	wm_vec_each(location, &function->locations)
		for (uint32_t stack = annotator->first_stack.items[*location]; stack;
		     stack = annotator->stacks.items[stack].next)
			total += annotator->stacks.items[stack].total.period;
	return function->self.period + WM_MIN(total, whole) / CALLEE_DISCOUNT;
}

static int best_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return WM_COMPARE(b->score, a->score) ?: WM_COMPARE(a->function, b->function);
}

static int rank_functions(const struct wm_annotator *annotator, candidate_vec *ranking)
{
	uint64_t whole = 0;

	wm_vec_each(function, &annotator->functions)
		whole += function->self.period;
	wm_vec_each(function, &annotator->functions)
		if (!wm_vec_push(ranking, (struct candidate){
						  function, score_of(annotator, function, whole) }))
			return -ENOMEM;
	wm_vec_sort(ranking, best_first);
	return 0;
}

static void write_instruction(struct wm_page *page, const struct wm_code_line *code)
{
	struct wm_json *json = &page->json;

	wm_json_begin_array(json, NULL);
	wm_json_u64(json, NULL, code->offset);
	wm_json_string(json, NULL, code->text ?: "");
	wm_json_string(json, NULL, code->target ?: "");
	wm_json_string(json, NULL, code->inlined ?: "");
	wm_json_i64(json, NULL, wm_page_file(page, code->file));
	wm_json_u64(json, NULL, code->line);
	wm_json_end_array(json);
}

/* Pairs each of the function's locations in this body with the index of its instruction. */
static void write_sites(struct wm_page *page, const struct wm_sampled_function *function,
			const struct wm_body *body)
{
	struct wm_json *json = &page->json;

	wm_json_begin_array(json, "sites");
	wm_vec_each(id, &function->locations) {
		const struct wm_location_key *at = &wm_profile_location(page->profile, *id)->key;
		const struct wm_frames *frames = wm_names_of(wm_profile_names(page->profile), *id);

		if (!frames || at->dso != body->dso ||
		    at->offset - frames->function_offset != body->start)
			continue;

		size_t passed = wm_vec_count_up_to(&body->code, offset, frames->function_offset);

		wm_json_begin_array(json, NULL);
		wm_json_i64(json, NULL, wm_page_number(page, &page->locations, *id));
		wm_json_u64(json, NULL, passed ? passed - 1 : 0);
		wm_json_end_array(json);
	}
	wm_json_end_array(json);
}

static void write_body(struct wm_page *page, const struct wm_sampled_function *function,
		       const struct wm_body *body)
{
	struct wm_json *json = &page->json;

	wm_json_begin_object(json, NULL);
	wm_json_string(json, "symbol", body->symbol);
	wm_json_bool(json, "inlined", body->inlined);
	wm_json_u64(json, "address", body->address < WM_BIT(53) ? body->address : 0);
	wm_json_string(json, "problem", body->problem ?: "");
	wm_json_begin_array(json, "instructions");
	wm_vec_each(code, &body->code)
		write_instruction(page, code);
	wm_json_end_array(json);
	write_sites(page, function, body);
	wm_json_end_object(json);
}

static void write_source(struct wm_page *page, const struct wm_source_file *file)
{
	struct wm_json *json = &page->json;

	wm_json_begin_object(json, NULL);
	wm_json_i64(json, "file", wm_page_file(page, file->path));
	wm_json_string(json, "problem", file->problem ?: "");
	wm_json_bool(json, "changed", file->changed);
	wm_json_begin_array(json, "lines");
	wm_vec_each(line, &file->lines) {
		if (!line->text)
			continue;
		wm_json_begin_array(json, NULL);
		wm_json_u64(json, NULL, line->number);
		wm_json_string(json, NULL, line->text);
		wm_json_end_array(json);
	}
	wm_json_end_array(json);
	wm_json_end_object(json);
}

static int write_listing(struct wm_page *page, struct wm_annotator *annotator,
			 const struct wm_sampled_function *function, size_t *instructions)
{
	WM_CLEANUP(wm_annotation_free) struct wm_annotation annotation = {};
	struct wm_page_function_key key = {
		function->key.name,
		function->key.dso,
		wm_profile_location(page->profile, function->locations.items[0])->key.in_kernel,
	};
	struct wm_json *json = &page->json;
	int rc = wm_annotate(annotator, function, &annotation);

	if (rc < 0)
		return rc;
	wm_json_begin_object(json, NULL);
	wm_json_i64(json, "func", wm_page_intern(page, functions, &key));
	wm_json_begin_array(json, "bodies");
	wm_vec_each(body, &annotation.bodies) {
		write_body(page, function, body);
		*instructions += body->code.count;
	}
	wm_json_end_array(json);
	wm_json_begin_array(json, "sources");
	wm_vec_each(file, &annotation.files)
		write_source(page, file);
	wm_json_end_array(json);
	wm_json_end_object(json);
	return 0;
}

int wm_page_write_listings(struct wm_page *page)
{
	WM_CLEANUP(wm_annotator_free)
	struct wm_annotator annotator = { page->profile,
					  { .source = page->options->source,
					    .assembly = true,
					    .source_dir = page->options->source_dir } };
	WM_CLEANUP(wm_stacks_free) struct wm_stacks flat = {};
	WM_AUTO_VEC candidate_vec ranking = {};
	size_t instructions = 0;
	int rc = count_locations(page, &flat, &annotator);

	if (rc == 0)
		rc = rank_functions(&annotator, &ranking);
	wm_json_bool(&page->json, "hasSource", page->options->source);
	wm_json_begin_array(&page->json, "listings");
	for (size_t i = 0; rc == 0 && i < WM_MIN(ranking.count, MAX_FUNCTIONS); i++)
		if (instructions < MAX_INSTRUCTIONS)
			rc = write_listing(page, &annotator, ranking.items[i].function,
					   &instructions);
	wm_json_end_array(&page->json);
	return rc;
}
