/* One stack while it is being unwound: what the parts of the unwinder share. */
#pragma once

#include "unwind/guide.h"
#include "unwind/rules.h"

struct wm_walk_frame {
	uint64_t pc, sp, fp;
	bool exact; /* pc is not a return address */
	bool fp_known;
	bool sp_vague; /* only a lower bound, as after a frame record on arm64 */
};

enum { WM_OUTER_SLOTS = 61, WM_MAX_OUTER_FRAMES = 2 };

/*
 * The callers of a place in the C library's start code, which are the same for as long as it runs.
 */
struct wm_outer_frames {
	uint64_t address;
	uint64_t callers[WM_MAX_OUTER_FRAMES];
	size_t count;
};

/* A signal frame whose interrupted frames are not in the copy. */
struct wm_interruption {
	uint64_t start;
	size_t size;  /* as far as the last register; 0 if there is no such frame */
	size_t depth; /* how many addresses come before the interrupted one */
	struct wm_registers registers;
};

enum { WM_FP_USAGE_SLOTS = 31 };

/* What has been seen of the generated code in one region of addresses. */
struct wm_jit_fp_usage {
	uint64_t region;
	uint64_t last_pc;
	unsigned omissions; /* frames that saved FP and did not set it, less those that did */
	bool reported;
};

struct wm_walk {
	const struct wm_isa *isa;
	struct wm_rules *rules;
	const struct wm_guide *guide;       /* may be NULL */
	struct wm_outer_frames *outer;      /* by address, modulo WM_OUTER_SLOTS */
	struct wm_jit_fp_usage *jit_fp;     /* by region, modulo WM_FP_USAGE_SLOTS; may be NULL */
	struct wm_jit_fp_usage *unreported; /* one on this stack that omits FP */
	struct wm_stack_memory stack;       /* the one that frame is on */
	struct wm_stack_memory other;       /* empty, unless the thread's other stack is at hand */
	uint64_t goroutine_pc;              /* where it resumes, if other is a goroutine's stack */
	uint64_t wanted; /* where frame's caller is, if on a stack that is not at hand */
	struct wm_walk_frame frame;
	struct wm_rule rule;                  /* frame's */
	uint16_t callee_flags;                /* of the rule before it */
	struct wm_registers registers;        /* the others, as far as known */
	bool thorough;                        /* restore them all, in every frame */
	bool doubtful;                        /* a frame may have been missed */
	struct wm_interruption *interruption; /* may be NULL */
	uint64_t *addresses;
	size_t count;
};

enum { WM_LIVE_STACK_SIZE = 64 << 10, WM_READINGS = 251 };

struct wm_resumption {
	struct wm_interruption interruption;
	struct wm_reading {
		uint64_t occasion, callers; /* hashes */
		uint64_t time;
	} readings[WM_READINGS];
	struct wm_reading latest; /* whose callers are still in addresses */
	size_t latest_count;
	uint8_t stack[WM_LIVE_STACK_SIZE];
	uint64_t addresses[WM_MAX_FRAMES];
};

static inline struct wm_walk_frame wm_walk_frame_from_registers(const struct wm_walk *walk,
								bool exact)
{
	const struct wm_registers *registers = &walk->registers;

	return (struct wm_walk_frame){ .pc = registers->values[WM_PC],
				       .sp = registers->values[walk->isa->sp],
				       .fp = registers->values[walk->isa->fp],
				       .fp_known = registers->known & WM_BIT(walk->isa->fp),
				       .exact = exact };
}

static inline bool wm_walk_read(const struct wm_walk *walk, uint64_t address, uint64_t *word)
{
	return wm_stack_read(&walk->stack, address, word) ||
	       wm_stack_read(&walk->other, address, word);
}

/* Whether a frame's FP points at its caller's FP and its return address. */
bool wm_rule_keeps_record(const struct wm_isa *isa, struct wm_rule rule);

/* Adds frame and its callers to addresses, as far as the copy goes. */
enum wm_outcome wm_walk_run(struct wm_walk *walk);

/* step.c: moves frame to its caller, or leaves it as it was. */
enum wm_outcome wm_walk_step(struct wm_walk *walk);

/* jit_frame_pointers.c: learns from a generated frame whose instructions have led to caller. */
void wm_jit_fp_note(struct wm_walk *walk, const struct wm_walk_frame *caller);
/* Whether the generated code around frame is known to keep no frame pointer. */
bool wm_jit_fp_omit_fp(const struct wm_walk *walk);
/* After a whole stack: warns if it showed a JVM that runs without frame pointers. */
void wm_jit_fp_report(struct wm_walk *walk);

/* php.c: the rule of the interpreter's frame, if that is where generated code is running. */
bool wm_walk_in_php_frame(struct wm_walk *walk, struct wm_rule *rule);

/* recover.c: the CFA of a frame that counts from FP, where FP was not sampled. */
bool wm_walk_recover_cfa(struct wm_walk *walk, uint64_t *cfa);

/*
 * chain.c: goes on from frame by the kernel's walk of frame pointers, which began with first_fp.
 * Returns true if that reaches the root.
 */
bool wm_walk_follow_chain(struct wm_walk *walk, const struct wm_snapshot *snapshot,
			  uint64_t first_fp);

/*
 * resume.c: these add the frames on another stack from the live thread, for a sample that was taken
 * at time. They return true if that reaches the root, and otherwise change nothing.
 */

/* Those behind the walk's interruption. */
bool wm_walk_resume_signal(struct wm_walk *walk, struct wm_resumption *resumption, uint64_t time);
/* The callers of frame, which is the last of depth addresses and wants another stack. */
bool wm_walk_resume_switch(struct wm_walk *walk, size_t depth, struct wm_resumption *resumption,
			   uint64_t time);
