/*
 * Where in a function its samples fell: by source line, and by instruction. An annotator is given
 * the samples of one event, lists the functions in them, and annotates any of those.
 *
 *	struct wm_annotator annotator = { profile, options };
 *
 *	wm_annotator_add(&annotator, stack, weight);    // for each sample, or sum of them
 *	wm_annotator_finish(&annotator);
 *	wm_annotate(&annotator, &annotator.functions.items[0], &annotation);    // the hottest
 *
 * The profile must have been opened with names.lines. Counts need only the recording. Instructions
 * are read only from the very binary that was recorded, and source text only from regular files.
 */
#pragma once

#include "object/disassembler.h"
#include "profile/call_tree.h"
#include "profile/profile.h"

struct wm_annotate_options {
	bool source;            /* read source files */
	bool assembly;          /* list instructions */
	bool intel;             /* in x86's other syntax */
	const char *source_dir; /* where to look for source files first; or NULL */
};

/* As in a report: the code of one name in one file, whether it was inlined or not. */
struct wm_sampled_function {
	struct wm_function_key {
		const char *name; /* the pointers that the profile's frames and dsos have */
		const char *dso;
	} key;
	struct wm_weight self;
	wm_u32_vec locations;
};

struct wm_annotator {
	struct wm_profile *profile;
	struct wm_annotate_options options;
	const struct wm_stacks *tree; /* of the stacks that are added; NULL for the profile's */

	struct wm_weight total;
	WM_VEC(struct wm_sampled_function) functions; /* by self weight, the heaviest first */

	WM_VEC(struct wm_stack_sums {
		struct wm_weight self;
		struct wm_weight total;
		uint32_t next; /* stack with the same innermost location */
	}) stacks;
	wm_u32_vec first_stack; /* by location */
	wm_u32_vec site_of;     /* by location: 1 + its index among the sites being annotated */
	struct wm_disassembler *disassemblers[WM_ARCH_ARM64 + 1];
};

/* False when memory runs out. */
bool wm_annotator_add(struct wm_annotator *annotator, uint32_t stack, struct wm_weight weight);
/* Comes after the last sample, and lists the functions. */
int wm_annotator_finish(struct wm_annotator *annotator);
/* Both of those, for the cells of a tally that are of one event in the tree's contexts. */
int wm_annotator_take_tally(struct wm_annotator *annotator, const struct wm_call_tree *tree,
			    const struct wm_tally *tally, uint32_t event);
void wm_annotator_free(struct wm_annotator *annotator);

/* In total, a sample counts once however often the line or instruction recurs in its stack. */
struct wm_counts {
	struct wm_weight self;
	struct wm_weight total; /* with what was called from there */
};

struct wm_source_line {
	uint32_t number;
	const char *text;        /* NULL without source; its tabs are expanded */
	struct wm_counts counts; /* as in a report, a function inlined here counts as called */
};

struct wm_source_file {
	const char *path;
	const char *problem; /* why its text is missing, if that was asked for */
	bool changed;        /* since the binary was built, so its text may not fit the counts */
	/* In order: with text, all of the function's; without, those that have samples. */
	WM_VEC(struct wm_source_line) lines;
};

struct wm_code_line {
	uint64_t offset;     /* from the start of its body */
	const char *text;    /* NULL without the binary */
	const char *target;  /* the name of the other function that it calls or jumps to; or NULL */
	bool is_target;      /* of a jump within the body */
	bool after_gap;      /* code that is not the function's lies before it */
	const char *inlined; /* the innermost function inlined here, below the annotated; or NULL */
	const char *file;    /* of the annotated function's line; NULL if unknown */
	uint32_t line;
	struct wm_counts counts; /* self is all that was taken at the instruction */
};

/* One stretch of machine code: the function, a clone or cold part of it, or one that inlined it. */
struct wm_body {
	const char *symbol;
	bool inlined;        /* the annotated function is only part of symbol */
	uint32_t dso;        /* in the profile's machine */
	uint64_t start;      /* as an offset in the dso */
	uint64_t address;    /* of start, as linked; 0 without the binary */
	const char *problem; /* why its instructions have no text */
	struct wm_weight weight;
	/* In order: with text, all of the function's; without, those that have samples. */
	WM_VEC(struct wm_code_line) code;
};

struct wm_annotation {
	const struct wm_annotator *annotator;
	struct wm_function_key function;
	struct wm_counts counts;
	struct wm_weight lineless;           /* the part of the total that has no source line */
	WM_VEC(struct wm_source_file) files; /* the heaviest first */
	WM_VEC(struct wm_body) bodies;       /* the heaviest first; none without assembly */
	struct wm_arena arena;
};

/* Fills in a zeroed annotation, which borrows from the profile. Free it even on failure. */
int wm_annotate(struct wm_annotator *annotator, const struct wm_sampled_function *function,
		struct wm_annotation *annotation);
void wm_annotation_free(struct wm_annotation *annotation);
