#include <elf.h>

#include "unwind/isa.h"

enum { FP = 29, LR = 30, SP = 31, INSTRUCTION_SIZE = 4, CONSTANT_REACH = 6 };

/* A signal frame has a siginfo, then a ucontext with the registers in this order. */
#define SAVED(n) (128 + 184 + 8 * (n))
/* clang-format off */
#define X(n) { n, SAVED(n) }

static const struct wm_perf_register registers[] = {
	X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13), X(14),
	X(15), X(16), X(17), X(18), X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27),
	X(28), X(29), X(LR), X(SP), X(WM_PC),
};
/* clang-format on */

/* 0, which is no instruction, if it cannot be read. */
static uint32_t word_at(struct wm_text *text, uint64_t at)
{
	struct wm_bytes bytes = wm_text_at(text, at, INSTRUCTION_SIZE);
	uint32_t word = 0;

	for (size_t i = bytes.size == INSTRUCTION_SIZE ? bytes.size : 0; i-- > 0;)
		word = word << 8 | bytes.data[i];
	return word;
}

static uint32_t field(uint32_t word, unsigned lowest, unsigned width)
{
	return word >> lowest & ((1U << width) - 1);
}

static int32_t signed_field(uint32_t word, unsigned lowest, unsigned width)
{
	return (int32_t)(word << (32 - lowest - width)) >> (32 - width);
}

static bool describe_flow(uint32_t word, uint64_t at, struct wm_instruction *out)
{
	enum { BR, BLR, RET };
	int64_t distance = 0;

	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		out->flow = word >> 31 ? WM_FLOW_CALL : WM_FLOW_JUMP;
		distance = signed_field(word, 0, 26);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
		out->flow = WM_FLOW_BRANCH; /* b.cond, cbz, cbnz */
		distance = signed_field(word, 5, 19);
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
		out->flow = WM_FLOW_BRANCH;
		distance = signed_field(word, 5, 14);
	} else if ((word & 0xfe9f0000) == 0xd61f0000) { /* with or without authentication */
		uint32_t kind = field(word, 21, 2);

		if (kind == BLR)
			out->flow = WM_FLOW_CALL_INDIRECT;
		else /* the PLT and tail calls jump through x16 or x17 */
			out->flow = kind == RET || field(word, 6, 4) == 8 ? WM_FLOW_RETURN
									  : WM_FLOW_JUMP_INDIRECT;
	} else if (word >> 16 == 0 || (word & 0xffe0001f) == 0xd4200000) { /* udf, brk */
		out->flow = WM_FLOW_STOP;
	}
	out->target = at + (uint64_t)(distance * INSTRUCTION_SIZE);
	return out->flow != WM_FLOW_NEXT;
}

static void note_transfer(uint32_t reg, int32_t slot, bool load, struct wm_instruction *out)
{
	if (reg == FP) {
		out->effects |= load ? WM_LOADS_FP : WM_STORES_FP;
		out->fp_slot = slot;
	} else if (reg == LR) {
		out->effects |= load ? WM_LOADS_LR : WM_STORES_LR;
		out->lr_slot = slot;
	}
}

/* Loads and stores relative to SP. */
static void describe_transfer(uint32_t word, struct wm_instruction *out)
{
	enum { POST_INDEX = 1, PRE_INDEX = 3 };
	bool load = field(word, 22, 1), vector = field(word, 26, 1);
	bool pair = (word & 0x3a000000) == 0x28000000, whole = word >> 30 == (pair ? 2 : 3);
	uint32_t mode = 0;
	int32_t offset;

	if (pair) {
		mode = field(word, 23, 2);
		offset = signed_field(word, 15, 7) * (4 << (vector ? word >> 30 : word >> 31));
	} else if ((word & 0x3b200000) == 0x38000000) {
		mode = field(word, 10, 2);
		offset = signed_field(word, 12, 9);
	} else if ((word & 0x3b000000) == 0x39000000) {
		offset = (int32_t)field(word, 10, 12) * 8;
	} else {
		return;
	}
	int32_t slot = mode == POST_INDEX ? 0 : offset;

	if (mode == POST_INDEX || mode == PRE_INDEX)
		out->sp_change = offset;
	if (vector || !whole)
		return;
	note_transfer(field(word, 0, 5), slot, load, out);
	if (pair)
		note_transfer(field(word, 10, 5), slot + 8, load, out);
}

/* The size of a large frame is first moved into a register. 0 if it was not. */
static uint32_t constant_before(struct wm_text *text, uint64_t at, uint32_t reg)
{
	for (unsigned back = 1; back <= CONSTANT_REACH; back++) {
		uint32_t word = word_at(text, at - back * INSTRUCTION_SIZE);

		if (field(word, 0, 5) == reg)
			return (word & 0xffe00000) == 0xd2800000 ? field(word, 5, 16) : 0;
	}
	return 0;
}

static struct wm_instruction decode(struct wm_text *text, uint64_t at)
{
	struct wm_instruction out = { .length = INSTRUCTION_SIZE, .flow = WM_FLOW_NEXT };
	uint32_t word = word_at(text, at), to = field(word, 0, 5), from = field(word, 5, 5);

	if (describe_flow(word, at, &out)) {
		/* The PLT's head leaves two words for the resolver: stp x16, x30, [sp, #-16]! */
		if (word == 0xd61f0220 && word_at(text, at - 4 * INSTRUCTION_SIZE) == 0xa9bf7bf0)
			out.sp_change = 16;
		return out;
	}
	if ((word & 0xbf800000) == 0x91000000) { /* add or sub, immediate */
		out.offset = (int32_t)(field(word, 10, 12) << 12 * field(word, 22, 1));
		if (field(word, 30, 1))
			out.offset = -out.offset;
		if (to == SP && from == SP)
			out.sp_change = out.offset;
		else if (to == SP)
			out.effects = from == FP ? WM_SETS_SP_FROM_FP : WM_LOSES_SP;
		else if (to == FP && from == SP)
			out.effects = WM_SETS_FP_FROM_SP;
	} else if ((word & 0xbfe00000) == 0x8b200000 && to == SP) { /* add or sub, by register */
		int64_t amount = from == SP ? constant_before(text, at, field(word, 16, 5)) : 0;

		out.sp_change = field(word, 30, 1) ? -amount : amount;
		out.effects = amount ? 0 : WM_LOSES_SP;
	} else if ((word & 0xff800000) == 0x92000000 && to == SP) { /* and */
		out.effects = WM_LOSES_SP;
	} else if (from == SP) {
		describe_transfer(word, &out);
	}
	return out;
}

static struct wm_instruction call_before(struct wm_text *text, uint64_t at)
{
	struct wm_instruction call = decode(text, at - INSTRUCTION_SIZE);
	bool calls = call.flow == WM_FLOW_CALL || call.flow == WM_FLOW_CALL_INDIRECT;

	return calls && at % INSTRUCTION_SIZE == 0 ? call : (struct wm_instruction){};
}

/* mov x8, #SYS_rt_sigreturn; svc #0 */
static bool in_signal_trampoline(struct wm_text *text, uint64_t at)
{
	for (unsigned back = 0; back <= 2 * INSTRUCTION_SIZE; back += INSTRUCTION_SIZE)
		if (wm_text_is(text, at - back, "\x68\x11\x80\xd2\x01\0\0\xd4"))
			return true;
	return false;
}

static bool after_syscall(struct wm_text *text, uint64_t at)
{
	return wm_text_is(text, at - INSTRUCTION_SIZE, "\x01\0\0\xd4");
}

/* The result is the argument of exit as it stands. */
static bool after_start_routine(struct wm_text *text, uint64_t at)
{
	return call_before(text, at).flow == WM_FLOW_CALL_INDIRECT &&
	       (decode(text, at).flow == WM_FLOW_CALL ||
		wm_text_is(text, at, "\xa8\x0b\x80\xd2\x01\0\0\xd4")); /* mov x8, #SYS_exit; svc */
}

/* Boost.Context's call of _exit: mov x0, #0; bl */
static bool ends_fiber(struct wm_text *text, uint64_t at)
{
	return word_at(text, at) == 0xd2800000 &&
	       decode(text, at + INSTRUCTION_SIZE).flow == WM_FLOW_CALL &&
	       decode(text, at - INSTRUCTION_SIZE).flow == WM_FLOW_RETURN;
}

const struct wm_isa wm_isa_arm64 = {
	.registers = registers,
	.register_count = WM_COUNT(registers),
	.sampled = WM_BIT(WM_COUNT(registers)) - 1,
	.preserved = WM_BIT(FP + 1) - WM_BIT(19),
	.sp = SP,
	.fp = FP,
	.ra = LR,
	.result = 0,
	.word_size = 8,
	.elf_machine = EM_AARCH64,
	.has_link_register = true,
	.address_mask = WM_BIT(48) - 1,
	.decode = decode,
	.call_before = call_before,
	.in_signal_trampoline = in_signal_trampoline,
	.after_syscall = after_syscall,
	.after_start_routine = after_start_routine,
	.ends_fiber = ends_fiber,
};
