#include "unwind/infer.h"

enum {
	MAX_STEPS = 4096,
	MAX_STEPS_IN_FILE = 32768, /* for unrolled kernels; a file's rules are worked out once */
	MAX_HELPERS = 4,
	MAX_HELPER_DEPTH = 2,
	MAX_RETURN_LENGTH = 3,
	GENERAL_REGISTERS = 16,
	MAX_PATHS = 64,
	VISITED_SLOTS = 1024,
	MAX_ENTRY_SIZE = 256,
	MAX_EPILOGUE_STEPS = 4,
	MAX_FUNCTION_SIZE = WM_KIB(64),
	MAX_FRAME_SIZE = 1 << 30,
	MAX_ARGUMENTS_SIZE = 16,
};

/* A value in terms of the registers at the start: one of them plus offset, or the word there. */
struct value {
	/* FROM_SAVED_SP counts from a path's saved_sp. FROM_REGISTER has a number added. */
	enum { UNKNOWN, FROM_SP, FROM_FP, FROM_LR, FROM_SAVED_SP, FROM_REGISTER } origin;
	bool loaded;
	int64_t offset;
};

/* FP or the link register, and where the path itself has put it. */
struct tracked {
	struct value value, slot, saved;
};

struct path {
	uint64_t at;
	struct value sp;
	struct value sp_at_call;
	uint64_t callee; /* of the latest call; 0 if it was indirect */
	struct tracked fp, lr;
	struct value others[GENERAL_REGISTERS];
	int32_t saved_sp; /* where SP was loaded from, counting from SP at the start */
	uint64_t stored;  /* a bit for each word of the stack that was written, modulo 64 */
	unsigned calls;   /* the fewer the surer, since any may be one that never returns */
};

struct search {
	const struct wm_isa *isa;
	struct wm_text *text;
	struct path waiting[MAX_PATHS];
	size_t waiting_count;
	uint32_t visited[VISITED_SLOTS]; /* the targets of jumps */
	unsigned steps_left;
	unsigned helpers;   /* how many have been looked into */
	unsigned depth;     /* above 0, this asks only whether a helper returns */
	bool met_bare_jump; /* an indirect one, with SP as it was at the start */
};

static struct value plus(struct value value, int64_t offset)
{
	return value.loaded || value.origin == UNKNOWN
		       ? (struct value){}
		       : (struct value){ .origin = value.origin, .offset = value.offset + offset };
}

static bool same(struct value a, struct value b)
{
	return a.origin != UNKNOWN && a.origin == b.origin && a.loaded == b.loaded &&
	       a.offset == b.offset;
}

static void transfer(struct tracked *reg, struct value slot, bool stores, bool loads)
{
	if (stores && reg->slot.origin == UNKNOWN) {
		reg->slot = slot;
		reg->saved = reg->value;
	} else if (loads && same(slot, reg->slot)) {
		reg->value = reg->saved;
		reg->slot = (struct value){};
	} else if (loads) {
		reg->value = slot;
		reg->value.loaded = true;
	}
}

static uint64_t stored_bit(struct value slot)
{
	return WM_BIT((uint64_t)slot.offset / 8 % 64);
}

/* What a load gets, or a copy before it adds its offset. */
static struct value source_of(const struct wm_isa *isa, const struct path *path,
			      const struct wm_instruction *step)
{
	struct value slot = plus(path->sp, step->offset);

	if (step->effects & WM_LOADS_WORD)
		return slot.origin != FROM_SP || path->stored & stored_bit(slot)
			       ? (struct value){}
			       : (struct value){ FROM_SP, true, slot.offset };
	if (step->from == isa->sp)
		return path->sp;
	if (step->from == isa->fp)
		return path->fp.value;
	return step->from < GENERAL_REGISTERS ? path->others[step->from] : (struct value){};
}

/* Follows SP into another register or onto the stack, and back. */
static void copy(const struct wm_isa *isa, struct path *path, const struct wm_instruction *step)
{
	struct value value = source_of(isa, path, step);

	if (step->to == isa->sp && value.origin == FROM_SP && value.loaded) {
		path->saved_sp = (int32_t)value.offset;
		value = (struct value){ FROM_SAVED_SP };
	}
	if (step->effects & WM_COPIES && (step->offset || step->to == isa->sp))
		value = plus(value, step->offset);
	*(step->to == isa->sp ? &path->sp : &path->others[step->to]) = value;
}

static void apply(const struct search *search, struct path *path, const struct wm_instruction *step)
{
	if (step->effects & WM_SETS_SP_FROM_FP)
		path->sp = plus(path->fp.value, step->offset);
	if (step->effects & WM_SETS_FP_FROM_SP)
		path->fp.value = plus(path->sp, step->offset);
	if (step->effects & WM_STORES_WORD)
		path->stored |= stored_bit(plus(path->sp, step->offset));
	/* Generated code that loads SP is switching stacks or tiers, rather than returning. */
	if (step->effects & (WM_COPIES | WM_LOADS_WORD) && search->text->object)
		copy(search->isa, path, step);
	else if (step->effects & WM_LOSES_SP)
		path->sp = (struct value){};
	transfer(&path->fp, plus(path->sp, step->fp_slot), step->effects & WM_STORES_FP,
		 step->effects & WM_LOADS_FP);
	transfer(&path->lr, plus(path->sp, step->lr_slot), step->effects & WM_STORES_LR,
		 step->effects & WM_LOADS_LR);
	path->sp = plus(path->sp, step->sp_change);
	path->at += step->length;
}

/* Where a register's value for the caller is, as a rule says it. */
static bool offset_from(struct value cfa, struct value value, struct value untouched,
			int32_t *offset)
{
	int64_t distance = value.offset - cfa.offset;

	*offset = same(value, untouched) ? 0 : (int32_t)distance;
	return same(value, untouched) || (value.loaded && value.origin == cfa.origin &&
					  distance < 0 && distance > -MAX_FRAME_SIZE);
}

static bool infer(struct search *search, uint64_t at, bool exact, struct wm_rule *rule);

/* Whether a function in a file is seen to return, as the private helpers of assembly are. */
static bool returns(const struct search *outer, uint64_t function)
{
	if (!function || !outer->text->object || outer->depth == MAX_HELPER_DEPTH)
		return false;
	struct search search = { .isa = outer->isa,
				 .text = outer->text,
				 .steps_left = MAX_STEPS,
				 .depth = outer->depth + 1 };
	struct wm_rule rule;

	return infer(&search, function, true, &rule) && rule.kind == WM_RULE_SP &&
	       rule.cfa_offset == outer->isa->word_size;
}

static struct wm_rule rule_for_cfa(const struct wm_isa *isa, const struct path *path)
{
	struct wm_rule rule = { .cfa_offset = (int32_t)path->sp.offset,
				.ra_offset = -isa->word_size };

	if (path->sp.origin >= FROM_REGISTER) {
		rule.kind = WM_RULE_REGISTER;
		rule.base = (int32_t)path->sp.origin - FROM_REGISTER;
	} else if (path->sp.origin == FROM_SAVED_SP) {
		rule.kind = WM_RULE_SAVED_SP;
		rule.base = path->saved_sp;
	} else {
		rule.kind = path->sp.origin == FROM_SP ? WM_RULE_SP : WM_RULE_FP;
	}
	return rule;
}

/* The rule, given that the path has just returned. */
static bool conclude(struct search *search, const struct path *path, struct wm_rule *rule)
{
	struct value cfa = path->sp;

	if (cfa.origin == UNKNOWN || cfa.offset < 0 || cfa.offset > MAX_FRAME_SIZE)
		return false;
	*rule = rule_for_cfa(search->isa, path);
	if (!offset_from(cfa, path->fp.value, (struct value){ FROM_FP }, &rule->fp_offset))
		return false;
	if (search->isa->has_link_register)
		return offset_from(cfa, path->lr.value, (struct value){ FROM_LR },
				   &rule->ra_offset);
	/*
	 * Compilers make no call without a frame. So unless the callee is seen to return, it did
	 * not, and the path ran into another function.
	 */
	return cfa.offset > 0 &&
	       (!same(plus(path->sp_at_call, search->isa->word_size), cfa) ||
		(search->helpers++ < MAX_HELPERS && returns(search, path->callee)));
}

/* Setting up or taking down a frame record settles the matter, whatever follows. */
static bool conclude_early(struct search *search, const struct path *path,
			   const struct wm_instruction *step, struct wm_rule *rule)
{
	if (search->isa->has_link_register || search->depth)
		return false;
	if (same(path->fp.value, (struct value){ FROM_FP, true })) {
		*rule = (struct wm_rule){ .kind = WM_RULE_RECORD };
		return true;
	}
	if (!(step->effects & WM_SETS_FP_FROM_SP) || path->calls ||
	    !(same(path->fp.value, path->fp.slot) ||
	      same(path->fp.value, (struct value){ FROM_SP })))
		return false;
	struct path after = { .sp = plus(path->fp.value, 2 * search->isa->word_size),
			      .fp.value = { FROM_FP } };

	return conclude(search, &after, rule);
}

static bool first_visit(struct search *search, uint64_t at)
{
	uint32_t *slot = &search->visited[(at ^ at >> 10) % VISITED_SLOTS];
	bool first = *slot != (uint32_t)at;

	*slot = (uint32_t)at;
	return first;
}

static void postpone(struct search *search, struct path path, uint64_t at)
{
	path.at = at;
	if (search->waiting_count < MAX_PATHS && first_visit(search, at))
		search->waiting[search->waiting_count++] = path;
}

/* The latest of those that have passed the fewest calls. */
static struct path take_surest(struct search *search)
{
	size_t best = search->waiting_count - 1;

	for (size_t i = best; i-- > 0;)
		if (search->waiting[i].calls < search->waiting[best].calls)
			best = i;
	struct path path = search->waiting[best];

	search->waiting[best] = search->waiting[--search->waiting_count];
	return path;
}

static bool leave_by_jump(struct search *search, struct path *path, struct wm_rule *rule)
{
	/* After an epilogue it is a tail call; otherwise it may as well be a switch. */
	if (!path->fp.value.loaded && !path->lr.value.loaded) {
		search->met_bare_jump |= !path->calls && same(path->sp, (struct value){ FROM_SP });
		return false;
	}
	path->sp = plus(path->sp, search->isa->has_link_register ? 0 : search->isa->word_size);
	return !search->depth && conclude(search, path, rule);
}

static bool follow(struct search *search, struct path path, struct wm_rule *rule)
{
	while (search->steps_left) {
		search->steps_left--;
		struct wm_instruction step = search->isa->decode(search->text, path.at);

		apply(search, &path, &step);
		if (step.effects && conclude_early(search, &path, &step, rule))
			return true;
		switch (step.flow) {
		case WM_FLOW_NEXT:
			break;
		case WM_FLOW_BRANCH:
			postpone(search, path, step.target);
			break;
		case WM_FLOW_JUMP:
			postpone(search, path, step.target);
			return false;
		case WM_FLOW_CALL:
		case WM_FLOW_CALL_INDIRECT:
			path.calls++;
			path.sp_at_call = path.sp;
			path.callee = step.flow == WM_FLOW_CALL ? step.target : 0;
			path.lr.value = (struct value){};
			postpone(search, path, path.at);
			return false;
		case WM_FLOW_JUMP_INDIRECT:
			return leave_by_jump(search, &path, rule);
		case WM_FLOW_RETURN:
			/* A jump through the GOT may lead to anything, such as abort. */
			return !(search->depth && step.length > MAX_RETURN_LENGTH) &&
			       conclude(search, &path, rule);
		default:
			return false;
		}
	}
	return false;
}

static bool infer(struct search *search, uint64_t at, bool exact, struct wm_rule *rule)
{
	struct path start = { .sp = { FROM_SP },
			      .sp_at_call = { exact ? UNKNOWN : FROM_SP },
			      .fp.value = { FROM_FP },
			      .lr.value = { exact ? FROM_LR : UNKNOWN },
			      .calls = !exact };

	for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
		start.others[i].origin = FROM_REGISTER + i;
	if (!exact && search->text->object) {
		struct wm_instruction call = search->isa->call_before(search->text, at);

		start.callee = call.flow == WM_FLOW_CALL ? call.target : 0;
	}
	postpone(search, start, at);
	while (search->waiting_count)
		if (follow(search, take_surest(search), rule))
			return true;
	return false;
}

bool wm_infer_rule(const struct wm_isa *isa, struct wm_text *text, uint64_t at, bool exact,
		   struct wm_rule *rule)
{
	struct search search = { .isa = isa,
				 .text = text,
				 .steps_left = text->object ? MAX_STEPS_IN_FILE : MAX_STEPS };

	if (infer(&search, at, exact, rule))
		return true;
	/* An interpreter's handlers have no frames. Only a word on the stack can be checked. */
	*rule = (struct wm_rule){ .kind = WM_RULE_SP,
				  .cfa_offset = isa->word_size,
				  .ra_offset = -isa->word_size };
	return search.met_bare_jump && !isa->has_link_register;
}

static bool leaves_soon(const struct wm_isa *isa, struct wm_text *text, uint64_t at)
{
	for (unsigned i = 0; i < MAX_EPILOGUE_STEPS; i++) {
		struct wm_instruction step = isa->decode(text, at);

		if (step.flow != WM_FLOW_NEXT)
			return step.flow == WM_FLOW_RETURN || step.flow == WM_FLOW_JUMP;
		at += step.length;
	}
	return false;
}

void wm_infer_edges(const struct wm_isa *isa, struct wm_text *text, uint64_t at,
		    struct wm_rule *rule)
{
	bool claims_frame = rule->cfa_offset || rule->ra_offset;
	struct wm_rule seen;

	if ((claims_frame && !leaves_soon(isa, text, at)) ||
	    !wm_infer_rule(isa, text, at, true, &seen))
		return;
	if (claims_frame ? !seen.ra_offset && seen.kind == WM_RULE_SP : seen.cfa_offset != 0)
		*rule = seen;
}

bool wm_infer_in_entry(const struct wm_isa *isa, struct wm_text *text, uint64_t entry, uint64_t at)
{
	bool calls = false; /* a library's entry point may be any function that came first */

	for (uint64_t next = entry; at - entry < MAX_ENTRY_SIZE && next - entry < MAX_ENTRY_SIZE;) {
		struct wm_instruction step = isa->decode(text, next);

		next += step.length;
		if (step.flow == WM_FLOW_CALL || step.flow == WM_FLOW_CALL_INDIRECT)
			calls = true;
		else if (step.flow != WM_FLOW_NEXT && step.flow != WM_FLOW_BRANCH)
			return calls && at < next;
		if (calls && at < next)
			return true;
	}
	return false;
}

struct wm_frame_size wm_infer_frame_size(const struct wm_isa *isa, struct wm_text *text,
					 uint64_t start, uint64_t end, uint64_t at)
{
	struct wm_frame_size size = { isa->has_link_register ? 0 : isa->word_size,
				      end - start < MAX_FUNCTION_SIZE };
	enum { BEFORE, IN_PROLOGUE, AFTER } phase = BEFORE; /* a quick way out may come first */

	for (uint64_t next = start; next < end && next - start < MAX_FUNCTION_SIZE;) {
		struct wm_instruction step = isa->decode(text, next);

		if (!step.length) {
			size.fixed = false;
			break;
		}
		if (phase == BEFORE && step.sp_change < 0)
			phase = IN_PROLOGUE;
		if (phase == IN_PROLOGUE && (next >= at || step.flow != WM_FLOW_NEXT))
			phase = AFTER;
		if (phase == IN_PROLOGUE && step.sp_change < 0)
			size.least -= (uint64_t)step.sp_change;
		else if (step.sp_change < -MAX_ARGUMENTS_SIZE)
			size.fixed = false; /* a loop that probes a large frame, page by page */
		size.fixed &= !(step.effects & WM_LOSES_SP);
		next += step.length;
	}
	size.fixed &= phase != BEFORE; /* a cold part has no prologue */
	return size;
}
