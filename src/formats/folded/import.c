/*
 * Folded stacks as a recording: each line becomes one record of sums (perfdata/payload/sums.h), and
 * each distinct name an address of its own, which the trailer names.
 */
#include "formats/import.h"
#include "analysis/sums.h"
#include "base/text/units.h"
#include "formats/folded/lines.h"
#include "formats/perfdata_builder.h"
#include "perfdata/payload/sums.h"
#include "symbols/names.h"
#include "tracker/chain.h"

#define KERNEL_SUFFIX "_[k]"
#define USER_BASE WM_BIT(32)
#define KERNEL_BASE (UINT64_MAX << 48)

enum {
	PID = 1,
	MAX_THREAD_NAME = 15, /* the kernel's limit */
	NAME_SPACING = 2,     /* room for a return address */
	/* A common divisor of the weights that is smaller than this may be chance. */
	LEAST_PERIOD = 50000,
};

/* What a first pass over the lines finds. */
struct survey {
	size_t stacks;
	size_t others;
	size_t first_other; /* these three are numbers of lines, or 0 */
	size_t first_fraction;
	size_t first_tab; /* within a stack */
	size_t with_two_weights;
	uint64_t total;
	uint64_t divisor;
	bool has_unsampled; /* then waymark wrote it, and its weights are nanoseconds */
	bool overflows;
	bool threadless; /* some line starts with what can be no thread's name */
};

struct translation {
	struct wm_perfdata_builder builder;
	struct survey survey;
	struct wm_strings threads;
	struct wm_strings functions[2]; /* by whether they are the kernel's */
	WM_VEC(struct wm_bytes) frames; /* of the current line, outermost first */
	wm_u64_vec chain;
	size_t too_deep;
};

static void translation_free(struct translation *translation)
{
	wm_builder_free(&translation->builder);
	wm_strings_free(&translation->threads);
	wm_strings_free(&translation->functions[0]);
	wm_strings_free(&translation->functions[1]);
	wm_vec_free(&translation->frames);
	wm_vec_free(&translation->chain);
}

static bool ends_with(struct wm_bytes name, const char *suffix)
{
	size_t length = strlen(suffix);

	return name.size >= length && memcmp(name.data + name.size - length, suffix, length) == 0;
}

static bool is_cut(struct wm_bytes name)
{
	return name.size == strlen(WM_CUT_NAME) && ends_with(name, WM_CUT_NAME);
}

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
	       (first.size <= MAX_THREAD_NAME || (first.size <= MAX_THREAD_NAME * strlen("\\xNN") &&
						  memchr(first.data, '\\', first.size)));
}

static bool ends_with_weight(struct wm_bytes stack)
{
	struct wm_folded_line line;

	return wm_folded_next_line(&(struct wm_folded_lines){ stack }, &line) &&
	       line.kind == WM_LINE_STACK;
}

static bool has_name(struct wm_bytes stack)
{
	return wm_folded_next_name(&stack, &(struct wm_bytes){});
}

/* The marker for a stack that stands for time that was not sampled, or 0. */
static uint64_t unsampled_ip(struct wm_bytes stack)
{
	for (enum wm_unsampled_kind kind = 0; kind < WM_UNSAMPLED_KINDS; kind++)
		if (ends_with(stack, wm_unsampled_name(kind)))
			return WM_UNSAMPLED_IP + kind;
	return 0;
}

static struct survey survey_of(struct wm_bytes text)
{
	struct wm_folded_lines lines = { text };
	struct wm_folded_line line;
	struct survey survey = {};

	while (wm_folded_next_line(&lines, &line)) {
		if (line.kind == WM_LINE_OTHER || !has_name(line.stack)) {
			survey.others++;
			survey.first_other = survey.first_other ?: line.number;
			continue;
		}
		if (line.kind == WM_LINE_FRACTION && !survey.first_fraction)
			survey.first_fraction = line.number;
		if (!survey.first_tab && memchr(line.stack.data, '\t', line.stack.size))
			survey.first_tab = line.number;
		if (survey.with_two_weights == survey.stacks++)
			survey.with_two_weights += ends_with_weight(line.stack);
		survey.overflows |=
			__builtin_add_overflow(survey.total, line.weight, &survey.total);
		if (unsampled_ip(line.stack))
			survey.has_unsampled = true;
		else
			survey.divisor = common_divisor(line.weight, survey.divisor);
		survey.threadless |= !may_start_with_thread(line.stack);
	}
	return survey;
}

bool wm_looks_folded(struct wm_bytes preview)
{
	WM_AUTO_OUT struct wm_out storage = WM_OUT_MEMORY;
	struct wm_bytes text = wm_folded_text(preview, &storage);
	struct survey survey = survey_of(text);
	bool last_is_cut = preview.size == WM_IMPORT_PREVIEW && survey.others;

	if (!text.size || (!survey.stacks && memchr(text.data, 0, text.size)))
		return false;
	/* One stack can be longer than the preview. */
	if (last_is_cut && survey.others == 1 && memchr(text.data, ';', text.size))
		return true;
	return survey.stacks && survey.stacks >= survey.others - last_is_cut;
}

static int judge(const struct survey *survey, const struct wm_import *import, struct wm_error *err)
{
	if (survey->first_fraction)
		return wm_fail(err, EBADMSG,
			       "line %zu: its weight has a fraction or a comma; folded stacks need "
			       "plain whole numbers, in a smaller unit if need be",
			       survey->first_fraction);
	if (survey->overflows)
		return wm_fail(err, EOVERFLOW, "its weights add up to more than 64 bits hold");
	if (!survey->stacks)
		return wm_fail(err, EBADMSG, "no line of it is a stack and its weight");
	if (survey->others)
		wm_warn(import->warnings,
			"%s: skipped what is not a stack and its weight: line %zu, and %s more",
			import->name, survey->first_other, wm_count_text(survey->others - 1).text);
	if (survey->first_tab)
		wm_warn(import->warnings,
			"%s: line %zu has a tab within its stack; only ';' separates frames",
			import->name, survey->first_tab);
	if (survey->stacks > 1 && survey->with_two_weights == survey->stacks)
		wm_warn(import->warnings,
			"%s: every line ends with two numbers, as in a difference of profiles; the "
			"first is taken for part of a name",
			import->name);
	return 0;
}

/* Returns the thread's tid. */
static int add_thread(struct translation *translation, struct wm_bytes name)
{
	struct wm_strings *threads = &translation->threads;
	size_t known = threads->all.count;
	uint32_t id = wm_strings_id(threads, (const char *)name.data, name.size);

	if (id == WM_NONE)
		return -ENOMEM;

	int32_t tid = PID + (int32_t)id;

	if (id == known)
		wm_builder_add(&translation->builder, 0,
			       (struct wm_record){ { WM_RECORD_COMM },
						   { PID, tid },
						   .comm = { PID, tid, threads->all.items[id] } });
	return tid;
}

static bool is_kernel_frame(struct wm_bytes name)
{
	return name.size > strlen(KERNEL_SUFFIX) && ends_with(name, KERNEL_SUFFIX);
}

/* Moves the innermost frames that are of one mode, but none before first, to the chain. */
static bool add_part(struct translation *translation, size_t first, bool in_kernel)
{
	wm_u64_vec *chain = &translation->chain;

	for (bool returns = false; translation->frames.count > first; returns = true) {
		struct wm_bytes name = *wm_vec_last(&translation->frames);

		if (in_kernel && !is_kernel_frame(name))
			break;
		translation->frames.count--;

		uint32_t id =
			wm_strings_id(&translation->functions[in_kernel], (const char *)name.data,
				      name.size - (in_kernel ? strlen(KERNEL_SUFFIX) : 0));
		uint64_t address =
			(in_kernel ? KERNEL_BASE : USER_BASE) + (uint64_t)id * NAME_SPACING;

		if (id == WM_NONE ||
		    (!returns &&
		     !wm_vec_push(chain, in_kernel ? WM_CONTEXT_KERNEL : WM_CONTEXT_USER)) ||
		    !wm_vec_push(chain, address + returns))
			return false;
	}
	return true;
}

static bool make_chain(struct translation *translation, struct wm_bytes stack)
{
	translation->frames.count = translation->chain.count = 0;
	for (struct wm_bytes name; wm_folded_next_name(&stack, &name);)
		if (!wm_vec_push(&translation->frames, name))
			return false;

	size_t depth = translation->frames.count;
	size_t first = depth > 1 && is_cut(translation->frames.items[0]);
	uint64_t marker = depth == 1 ? unsampled_ip(translation->frames.items[0]) : 0;

	if (marker)
		return wm_vec_push(&translation->chain, WM_CONTEXT_USER) &&
		       wm_vec_push(&translation->chain, marker);
	if (depth - first > WM_BUILDER_MAX_DEPTH) {
		first = depth - WM_BUILDER_MAX_DEPTH;
		translation->too_deep++;
	}
	return add_part(translation, first, true) && add_part(translation, first, false) &&
	       (!first || wm_vec_push(&translation->chain, 0));
}

static int add_line(struct translation *translation, struct wm_folded_line line)
{
	struct wm_bytes thread = { (const uint8_t *)WM_NO_THREAD_NAME, strlen(WM_NO_THREAD_NAME) };

	if (line.kind != WM_LINE_STACK || !line.weight || !has_name(line.stack))
		return 0;
	if (!translation->survey.threadless)
		wm_folded_next_name(&line.stack, &thread);

	int tid = add_thread(translation, thread);

	if (tid < 0 || !make_chain(translation, line.stack))
		return -ENOMEM;

	struct wm_words chain = { translation->chain.items, translation->chain.count };

	wm_builder_add(
		&translation->builder, 0,
		(struct wm_record){ { WM_RECORD_SAMPLE },
				    { PID, tid, .period = line.weight, .callchain = chain } });
	return 0;
}

static int begin(struct translation *translation)
{
	const struct survey *survey = &translation->survey;
	uint64_t likely_period = survey->has_unsampled ? WM_MS : 1;
	struct wm_attr attr = {
		.type = WM_TYPE_SOFTWARE,
		.config = WM_SW_BPF_OUTPUT,
		.config1 = WM_SUMS_MAGIC,
		.config2 = WM_SUMS_VERSION,
		.sample_period = survey->divisor >= LEAST_PERIOD ? survey->divisor : likely_period,
		.sample_max_stack = WM_UNWOUND_CHAINS,
	};
	struct wm_mmap map = { PID, PID, USER_BASE, UINT64_C(1) << 40,
			       .path = WM_FOLDED_OBJECT_NAME };
	int rc = wm_builder_event(&translation->builder, attr, "folded");

	if (rc == 0)
		wm_builder_add(&translation->builder, 0,
			       (struct wm_record){ { WM_RECORD_MMAP }, { PID, PID }, .mmap = map });
	return rc;
}

static void embed(struct wm_embedder *embedder, const char *object, uint64_t first_offset,
		  const struct wm_strings *functions)
{
	struct wm_place place = { .depth = 1 };

	wm_embedder_begin_dso(embedder, &(struct wm_dso_key){ object });
	for (size_t id = 0; id < functions->all.count; id++) {
		place.frames[0].function = functions->all.items[id];
		wm_embedder_add_place(embedder, first_offset + id * NAME_SPACING, 0, &place);
	}
	wm_embedder_end_dso(embedder, NULL);
}

static int finish(struct translation *translation, const struct wm_import *import)
{
	struct wm_embedder embedder = WM_EMBEDDER;

	if (translation->too_deep)
		wm_warn(import->warnings, "%s: stacks were cut to their innermost %d frames",
			import->name, WM_BUILDER_MAX_DEPTH);
	embed(&embedder, WM_FOLDED_OBJECT_NAME, 0, &translation->functions[0]);
	embed(&embedder, "[kernel.kallsyms]", KERNEL_BASE, &translation->functions[1]);
	return wm_embedder_finish(&embedder, &translation->builder.names)
		       ?: wm_builder_write(&translation->builder, import->fd);
}

int wm_import_folded(const struct wm_import *import, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out storage = WM_OUT_MEMORY;
	struct wm_folded_lines lines = { wm_folded_text(import->source, &storage) };
	WM_CLEANUP(translation_free)
	struct translation translation = { WM_BUILDER, survey_of(lines.rest) };

	if (storage.error)
		return wm_error_prefix(err, storage.error, "cannot read it as UTF-16");

	int rc = judge(&translation.survey, import, err) ?: begin(&translation);

	for (struct wm_folded_line line; rc == 0 && wm_folded_next_line(&lines, &line);)
		rc = add_line(&translation, line);
	return rc < 0 ? rc : finish(&translation, import);
}
