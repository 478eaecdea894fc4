#include "unwind/unwind.h"

#include <sys/prctl.h>

#include "base/memory.h"
#include "unwind/walk.h"

enum { USUAL_DEPTH = WM_KIB(2), MOST_PREFETCHED = WM_KIB(8), REGION_BITS = 20, REGIONS = 61 };

struct wm_unwinder {
	struct wm_rules rules;
	struct wm_isa arm64;
	uint64_t own_vector_granules;
	struct wm_outer_frames outer[WM_OUTER_SLOTS];
	struct wm_jit_fp_usage jit_fp[WM_FP_USAGE_SLOTS];
	uint64_t stack_ends[REGIONS]; /* where the last walk from each region of addresses ended */
	uint64_t addresses[WM_MAX_FRAMES];
	struct wm_resumption resumption;
};

int wm_unwinder_create(struct wm_unwinder **unwinder)
{
	*unwinder = calloc(1, sizeof(**unwinder));
	if (!*unwinder)
		return -ENOMEM;

	int vector = WM_ARCH_HOST == WM_ARCH_ARM64 ? prctl(PR_SVE_GET_VL, 0, 0, 0, 0) : -1;

	(*unwinder)->arm64 = wm_isa_arm64;
	(*unwinder)->own_vector_granules = vector < 0 ? 0 : (vector & PR_SVE_VL_LEN_MASK) / 8;
	return 0;
}

void wm_unwinder_free(struct wm_unwinder *unwinder)
{
	if (unwinder)
		wm_rules_free(&unwinder->rules);
	free(unwinder);
}

static const struct wm_isa *isa_of(enum wm_arch arch)
{
	return arch == WM_ARCH_X86_64  ? &wm_isa_x86_64
	       : arch == WM_ARCH_ARM64 ? &wm_isa_arm64
				       : NULL;
}

uint64_t wm_unwind_regs_mask(enum wm_arch arch)
{
	const struct wm_isa *isa = isa_of(arch);

	return isa ? isa->sampled : 0;
}

/* Only hardware events can sample VG. A live thread has the system's default, as ours has. */
static uint64_t vector_granules(const struct wm_unwinder *unwinder,
				const struct wm_snapshot *snapshot, const struct wm_code_map *map)
{
	uint64_t granules = map->read ? unwinder->own_vector_granules : 0;
	int place = __builtin_popcountll(snapshot->regs_mask & (WM_BIT(WM_ARM64_VG) - 1));

	if (snapshot->regs_mask & WM_BIT(WM_ARM64_VG))
		memcpy(&granules, (const uint64_t *)snapshot->regs + place, sizeof(granules));
	return granules;
}

static const struct wm_isa *isa_for(struct wm_unwinder *unwinder,
				    const struct wm_snapshot *snapshot,
				    const struct wm_code_map *map)
{
	if (snapshot->is_32_bit)
		return snapshot->arch == WM_ARCH_X86_64 ? &wm_isa_i386 : NULL;
	if (snapshot->arch != WM_ARCH_ARM64)
		return isa_of(snapshot->arch);
	/* Authentication codes begin where user addresses end, which is above all mappings. */
	unwinder->arm64.address_mask = map->highest ? UINT64_MAX >> __builtin_clzll(map->highest)
						    : wm_isa_arm64.address_mask;
	unwinder->arm64.vector_granules = vector_granules(unwinder, snapshot, map);
	return &unwinder->arm64;
}

static uint64_t *stack_end_near(struct wm_unwinder *unwinder, uint64_t sp)
{
	return &unwinder->stack_ends[(sp >> REGION_BITS) % REGIONS];
}

/*
 * A copy in a file is cold, and each frame leads to the next: unaided, the misses come in turn. Its
 * frames most likely end where the thread's last ones did.
 */
WM_INLINE void prefetch(struct wm_bytes stack, uint64_t sp, uint64_t likely_end)
{
	size_t depth = likely_end - sp < WM_BIT(REGION_BITS) ? likely_end - sp : USUAL_DEPTH;

	depth = WM_MIN(WM_MIN(depth + WM_CACHE_LINE, (size_t)MOST_PREFETCHED), stack.size);
	for (size_t at = 0; at < depth; at += WM_CACHE_LINE)
		__builtin_prefetch(stack.data + at);
}

/* Puts the walk at the sampled frame. False if SP or PC is missing. */
static bool start(struct wm_walk *walk, const struct wm_snapshot *snapshot)
{
	const struct wm_isa *isa = walk->isa;
	const struct wm_other_stack *other = snapshot->other;
	const uint8_t *next = snapshot->regs;
	uint64_t *values = walk->registers.values, known = 0;

	for (uint64_t left = snapshot->regs_mask & (WM_BIT(isa->register_count) - 1); left;
	     left &= left - 1, next += sizeof(uint64_t)) {
		uint8_t number = isa->registers[__builtin_ctzll(left)].number;

		if (number != WM_NO_REGISTER) {
			memcpy(&values[number], next, sizeof(uint64_t));
			known |= WM_BIT(number);
		}
	}
	walk->registers.known = known;
	walk->frame = wm_walk_frame_from_registers(walk, true);
	walk->stack = wm_stack_over(snapshot->stack, walk->frame.sp, isa->word_size);
	if (other) {
		walk->other = wm_stack_over(
			(struct wm_bytes){ (const uint8_t *)(other + 1), other->size },
			other->start, isa->word_size);
		walk->goroutine_pc = other->pc;
	}
	walk->count = walk->interruption->size = 0;
	return known & WM_BIT(WM_PC) && known & WM_BIT(isa->sp);
}

int wm_unwind(struct wm_unwinder *unwinder, const struct wm_snapshot *snapshot,
	      const struct wm_code_map *map, struct wm_unwound *result)
{
	struct wm_rules *rules = &unwinder->rules;
	struct wm_walk walk = { .isa = isa_for(unwinder, snapshot, map),
				.rules = rules,
				.guide = map->guide,
				.outer = unwinder->outer,
				.jit_fp = unwinder->jit_fp,
				.interruption = &unwinder->resumption.interruption,
				.addresses = unwinder->addresses };

	*result = (struct wm_unwound){ .addresses = walk.addresses, .end = WM_UNWIND_STUCK };
	if (!walk.isa || !start(&walk, snapshot))
		return 0;
	rules->isa = walk.isa;
	rules->map = map;
	rules->stacks++;
	rules->out_of_memory = false;

	uint64_t *end = stack_end_near(unwinder, walk.frame.sp);

	/* The first rule is needed first, and would wait behind the copy. */
	__builtin_prefetch(wm_rules_slot(rules, walk.frame.pc, wm_rules_tag(rules, true)));
	prefetch(snapshot->stack, walk.frame.sp, *end);

	const struct wm_walk_frame first = walk.frame;
	enum wm_outcome outcome = wm_walk_run(&walk);

	/* Few frames need more than SP and FP, so the others are restored only at a second try. */
	if (outcome == WM_NEEDS_REGISTER) {
		walk.thorough = start(&walk, snapshot);
		outcome = wm_walk_run(&walk);
	}
	result->depth = walk.stack.start == first.sp ? walk.frame.sp - first.sp : 0;
	*end = first.sp + result->depth;

	size_t depth = walk.count;
	bool whole = outcome == WM_AT_ROOT ||
		     (first.fp_known && wm_walk_follow_chain(&walk, snapshot, first.fp)) ||
		     wm_walk_resume_signal(&walk, &unwinder->resumption, snapshot->time) ||
		     wm_walk_resume_switch(&walk, depth, &unwinder->resumption, snapshot->time);

	if (whole)
		wm_jit_fp_report(&walk);
	result->count = walk.count;
	result->sp = first.sp;
	result->copy_short = outcome == WM_NEEDS_STACK;
	if (whole && !walk.doubtful)
		result->end = WM_UNWIND_ROOT;
	else if (!whole && (walk.wanted || walk.interruption->size))
		result->end = WM_UNWIND_OTHER_STACK;
	else if (result->copy_short)
		result->end = WM_UNWIND_STACK_ENDED;
	return rules->out_of_memory ? -ENOMEM : 0;
}
