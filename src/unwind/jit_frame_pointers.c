/*
 * Whether a runtime's generated code keeps frame pointers. If it does not, FP still points at the
 * record of some outer frame, and following it skips the frames between without a sign.
 */
#include "object/elf/elf_file.h"
#include "unwind/walk.h"

enum {
	REGION_BITS = 28, /* about a code cache */
	ENOUGH_OMISSIONS = 16,
};

static struct wm_jit_fp_usage *fp_usage_at(const struct wm_walk *walk)
{
	return &walk->jit_fp[(walk->frame.pc >> REGION_BITS) % WM_FP_USAGE_SLOTS];
}

void wm_jit_fp_note(struct wm_walk *walk, const struct wm_walk_frame *caller)
{
	const struct wm_walk_frame *frame = &walk->frame;
	struct wm_rule rule = walk->rule;

	if (!walk->jit_fp || !frame->fp_known || rule.kind != WM_RULE_SP || !rule.fp_offset ||
	    rule.ra_offset != rule.fp_offset + walk->isa->word_size)
		return;
	struct wm_jit_fp_usage *fp_usage = fp_usage_at(walk);

	if (fp_usage->region != frame->pc >> REGION_BITS)
		*fp_usage = (struct wm_jit_fp_usage){ frame->pc >> REGION_BITS };
	/* A thread that is held up in one prologue would else outvote all others. */
	if (fp_usage->last_pc == frame->pc)
		return;
	fp_usage->last_pc = frame->pc;
	if (frame->fp == caller->sp + (uint64_t)rule.fp_offset)
		fp_usage->omissions -= fp_usage->omissions > 0;
	else
		fp_usage->omissions += fp_usage->omissions < 2 * ENOUGH_OMISSIONS;
	if (fp_usage->omissions >= ENOUGH_OMISSIONS && !fp_usage->reported)
		walk->unreported = fp_usage;
}

bool wm_jit_fp_omit_fp(const struct wm_walk *walk)
{
	return walk->jit_fp && fp_usage_at(walk)->region == walk->frame.pc >> REGION_BITS &&
	       fp_usage_at(walk)->omissions >= ENOUGH_OMISSIONS;
}

void wm_jit_fp_report(struct wm_walk *walk)
{
	const struct wm_code_map *map = walk->rules->map;
	struct wm_code code;

	if (!walk->unreported || walk->guide)
		return;
	walk->unreported->reported = true;
	for (size_t i = 0; i < walk->count; i++)
		if (map->find(map->context, walk->addresses[i], &code) && code.object &&
		    !strcmp(wm_object_name(code.object), "libjvm.so"))
			wm_warn(wm_object_warnings(code.object),
				"some Java stacks may be cut or lack a frame: run java with "
				"-XX:+PreserveFramePointer");
}
