/* Folded stacks as a recording. */
#include "formats/import.h"

#include <math.h>

#include "analysis/sums.h"
#include "base/text/units.h"
#include "formats/folded/lines.h"
#include "formats/text/sums.h"

#define KERNEL_SUFFIX "_[k]"

enum {
	MAX_THREAD_NAME = 15, /* the kernel's limit */
	/* A common divisor of the weights that is smaller than this may be chance. */
	LEAST_PERIOD = 50000,
	/* The same for every file with fractions, so that two can be compared. */
	PARTS_OF_ONE = 1000000,
};

/* What a first pass over the lines finds. */
struct survey {
	size_t stacks;
	size_t others;
	size_t first_other; /* these four are numbers of lines, or 0 */
	size_t first_ambiguous;
	size_t first_tiny;
	size_t first_tab; /* within a stack */
	size_t with_two_weights;
	uint64_t divisor;
	bool has_fractions;
	bool has_unsampled; /* then waymark wrote it, and its weights are nanoseconds */
	bool threadless;    /* some line starts with what can be no thread's name */
};

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* A thread's name is short, unless it has escapes, and some frame follows it. */
static bool may_start_with_thread(struct wm_bytes stack)
{
	struct wm_bytes first, second;

	return wm_folded_next_name(&stack, &first) && wm_folded_next_name(&stack, &second) &&
	       (first.size <= MAX_THREAD_NAME ||
		(first.size <= MAX_THREAD_NAME * strlen("\\xNN") && wm_text_has(first, "\\")));
}

static bool ends_with_weight(struct wm_bytes stack)
{
	struct wm_folded_line line;

	return wm_folded_next_line(&(struct wm_text_lines){ stack }, &line) &&
	       line.kind == WM_LINE_STACK;
}

static bool has_name(struct wm_bytes stack)
{
	return wm_folded_next_name(&stack, &(struct wm_bytes){});
}

static uint64_t parts_of(double fraction)
{
	return (uint64_t)llround(fraction * PARTS_OF_ONE);
}

static void survey_stack(struct survey *survey, const struct wm_folded_line *line)
{
	if (line->kind == WM_LINE_AMBIGUOUS && !survey->first_ambiguous)
		survey->first_ambiguous = line->number;
	if (line->fraction > 0 && !line->weight && !parts_of(line->fraction) && !survey->first_tiny)
		survey->first_tiny = line->number;
	if (!survey->first_tab && wm_text_has(line->stack, "\t"))
		survey->first_tab = line->number;
	if (survey->with_two_weights == survey->stacks++)
		survey->with_two_weights += ends_with_weight(line->stack);
	if (wm_unsampled_ip_ending(line->stack))
		survey->has_unsampled = true;
	else
		survey->divisor = common_divisor(line->weight, survey->divisor);
	survey->has_fractions |= line->fraction > 0;
	survey->threadless |= !may_start_with_thread(line->stack);
}

static struct survey survey_of(struct wm_bytes text)
{
	struct wm_text_lines lines = { text };
	struct survey survey = {};

	for (struct wm_folded_line line; wm_folded_next_line(&lines, &line);) {
		if (line.kind != WM_LINE_OTHER && has_name(line.stack))
			survey_stack(&survey, &line);
		else if (!survey.others++)
			survey.first_other = line.number;
	}
	return survey;
}

bool wm_looks_folded(struct wm_bytes preview)
{
	WM_AUTO_OUT struct wm_out storage = WM_OUT_MEMORY;
	struct wm_bytes text = wm_text_of_file(preview, &storage);
	struct survey survey = survey_of(text);
	bool last_is_cut = preview.size == WM_IMPORT_PREVIEW && survey.others;

	if (!text.size || (!survey.stacks && wm_text_has_nul(text)))
		return false;
	/* One stack can be longer than the preview. */
	if (last_is_cut && survey.others == 1 && wm_text_has(text, ";"))
		return true;
	return survey.stacks && survey.stacks >= survey.others - last_is_cut;
}

static int judge(const struct survey *survey, const struct wm_import *import, struct wm_error *err)
{
	if (!survey->stacks)
		return wm_fail(err, EBADMSG, "no line of it is a stack and its weight");
	if (survey->with_two_weights == survey->stacks)
		return wm_fail(
			err, EBADMSG,
			"it is a difference of folded stacks, with two weights on each line; "
			"compare the two profiles with: waymark diff BEFORE AFTER");
	if (survey->first_ambiguous)
		return wm_fail(err, EBADMSG,
			       "line %zu: its weight has a comma or several points, which may set "
			       "off thousands or a fraction; write it as in 1234.5",
			       survey->first_ambiguous);
	if (survey->others)
		wm_warn(import->warnings,
			"%s: skipped %s line%s without a stack and its weight, first at line %zu",
			import->name, wm_count_text(survey->others).text, wm_plural(survey->others),
			survey->first_other);
	if (survey->first_tiny)
		wm_warn(import->warnings, "%s: skipped weights below a millionth, as on line %zu",
			import->name, survey->first_tiny);
	if (survey->first_tab)
		wm_warn(import->warnings,
			"%s: line %zu has a tab within its stack; only ';' separates frames",
			import->name, survey->first_tab);
	return 0;
}

static int add_event(struct wm_sums_builder *sums, const struct survey *survey)
{
	uint64_t likely_period = survey->has_unsampled ? WM_MS : 1;

	if (survey->has_fractions)
		return wm_sums_add_event(sums, WM_FRACTIONS_EVENT_NAME, PARTS_OF_ONE);
	return wm_sums_add_event(sums, "folded",
				 survey->divisor >= LEAST_PERIOD ? survey->divisor : likely_period);
}

static bool take_frames(struct wm_sums_builder *sums, struct wm_bytes stack)
{
	for (struct wm_bytes name; wm_folded_next_name(&stack, &name);)
		if (!wm_vec_push(&sums->frames, (struct wm_summed_frame){ name }))
			return false;
	for (size_t i = sums->frames.count; i-- > 0;) {
		struct wm_summed_frame *frame = &sums->frames.items[i];

		frame->in_kernel = frame->name.size > strlen(KERNEL_SUFFIX) &&
				   wm_text_drop_end(&frame->name, KERNEL_SUFFIX);
		if (!frame->in_kernel)
			break;
	}
	return true;
}

static int add_line(struct wm_sums_builder *sums, const struct survey *survey,
		    struct wm_folded_line line, struct wm_error *err)
{
	struct wm_bytes thread = {};
	uint64_t weight = line.weight;

	if (line.kind != WM_LINE_STACK || !has_name(line.stack))
		return 0;
	if (survey->has_fractions &&
	    (__builtin_mul_overflow(weight, PARTS_OF_ONE, &weight) ||
	     __builtin_add_overflow(weight, parts_of(line.fraction), &weight)))
		return wm_fail(err, EOVERFLOW, "line %zu: its weight in millionths exceeds 64 bits",
			       line.number);
	if (!weight)
		return 0;
	if (!survey->threadless)
		wm_folded_next_name(&line.stack, &thread);
	return take_frames(sums, line.stack) ? wm_sums_add(sums, 0, thread, weight, err) : -ENOMEM;
}

int wm_import_folded(const struct wm_import *import, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out storage = WM_OUT_MEMORY;
	WM_CLEANUP(wm_sums_builder_free) struct wm_sums_builder sums = { WM_BUILDER };
	struct wm_text_lines lines = { wm_text_of_file(import->source, &storage) };
	struct survey survey = survey_of(lines.rest);

	if (storage.error)
		return wm_error_prefix(err, storage.error, "cannot read it as UTF-16");

	int rc = judge(&survey, import, err) ?: add_event(&sums, &survey);

	for (struct wm_folded_line line; rc == 0 && wm_folded_next_line(&lines, &line);)
		rc = add_line(&sums, &survey, line, err);
	return rc < 0 ? rc : wm_sums_finish(&sums, import);
}
