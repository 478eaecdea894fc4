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

static struct wm_habit *habit_at(const struct wm_walk *walk)
{
	return &walk->habits[(walk->frame.pc >> REGION_BITS) % WM_HABIT_SLOTS];
}

void wm_habits_note(struct wm_walk *walk, const struct wm_walk_frame *caller)
{
	const struct wm_walk_frame *frame = &walk->frame;
	struct wm_rule rule = walk->rule;

	if (!walk->habits || !frame->fp_known || rule.kind != WM_RULE_SP || !rule.fp_offset ||
	    rule.ra_offset != rule.fp_offset + 8)
		return;
	struct wm_habit *habit = habit_at(walk);

	if (habit->region != frame->pc >> REGION_BITS)
		*habit = (struct wm_habit){ frame->pc >> REGION_BITS };
	if (frame->fp == caller->sp + (uint64_t)rule.fp_offset)
		habit->omissions -= habit->omissions > 0;
	else
		habit->omissions += habit->omissions < 2 * ENOUGH_OMISSIONS;
	if (habit->omissions >= ENOUGH_OMISSIONS && !habit->reported)
		walk->unreported = habit;
}

bool wm_habits_omit_fp(const struct wm_walk *walk)
{
	return walk->habits && habit_at(walk)->region == walk->frame.pc >> REGION_BITS &&
	       habit_at(walk)->omissions >= ENOUGH_OMISSIONS;
}

void wm_habits_report(struct wm_walk *walk)
{
	const struct wm_code_map *map = walk->rules->map;
	struct wm_code code;

	if (!walk->unreported)
		return;
	walk->unreported->reported = true;
	for (size_t i = 0; i < walk->count; i++)
		if (map->find(map->context, walk->addresses[i], &code) && code.object &&
		    !strcmp(wm_object_name(code.object), "libjvm.so"))
			wm_warn(wm_object_warnings(code.object),
				"some Java stacks may be cut or lack a frame: run java with "
				"-XX:+PreserveFramePointer");
}
