#include <elf.h>

#include "unwind/isa.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RETURN_ADDRESS
};

/* The nth general register of the ucontext. */
#define SAVED(n) (40 + 8 * (n))

/* clang-format off */
static const struct wm_perf_register registers[] = {
	{ RAX, SAVED(13) }, { RBX, SAVED(11) }, { RCX, SAVED(14) }, { RDX, SAVED(12) },
	{ RSI, SAVED(9) }, { RDI, SAVED(8) }, { RBP, SAVED(10) }, { RSP, SAVED(15) },
	{ WM_PC, SAVED(16) }, [9 ... 15] = { WM_NO_REGISTER }, /* the flags and the segments */
	{ R8, SAVED(0) }, { R9, SAVED(1) }, { R10, SAVED(2) }, { R11, SAVED(3) },
	{ R12, SAVED(4) }, { R13, SAVED(5) }, { R14, SAVED(6) }, { R15, SAVED(7) },
};
/* clang-format on */

static struct wm_instruction decode(struct wm_text *text, uint64_t at)
{
	return wm_x86_decode(text, at, 8);
}

static struct wm_instruction call_before(struct wm_text *text, uint64_t at)
{
	return wm_x86_call_before(text, at, 8);
}

/* mov $SYS_rt_sigreturn, %rax or %eax; syscall */
static bool in_signal_trampoline(struct wm_text *text, uint64_t at)
{
#define ENDING "\x0f\0\0\0\x0f\x05"
	return wm_text_is(text, at, "\x48\xc7\xc0" ENDING) || wm_text_is(text, at, "\xb8" ENDING) ||
	       wm_text_is(text, at - 7, "\x48\xc7\xc0" ENDING) ||
	       wm_text_is(text, at - 9, "\x48\xc7\xc0" ENDING);
#undef ENDING
}

static bool after_syscall(struct wm_text *text, uint64_t at)
{
	for (unsigned back = 2; back <= 9; back++)
		if (wm_text_is(text, at - back, "\x0f\x05\x48\x85\xc0") ||
		    wm_text_is(text, at - back, "\x0f\x05\x85\xc0"))
			return true;
	return false;
}

/* The result becomes the argument of exit, or glibc stores it in the thread's control block. */
static bool after_start_routine(struct wm_text *text, uint64_t at)
{
	struct wm_instruction next = decode(text, at);

	return call_before(text, at).flow == WM_FLOW_CALL_INDIRECT &&
	       (wm_text_is(text, at, "\x89\xc7\xe8") || wm_text_is(text, at, "\x89\xc7\x31\xc0") ||
		wm_text_is(text, at, "\x48\x89\xc7\xe8") ||
		wm_text_is(text, next.flow == WM_FLOW_JUMP ? next.target : at,
			   "\x64\x48\x89\x04\x25"));
}

/* Boost.Context's call of _exit: xor %rdi, %rdi; call */
static bool ends_fiber(struct wm_text *text, uint64_t at)
{
	return wm_text_is(text, at, "\x48\x31\xff\xe8");
}

const struct wm_isa wm_isa_x86_64 = {
	.registers = registers,
	.register_count = WM_COUNT(registers),
	.sampled = 0xff01ff, /* all but flags and segments: assembly may keep the CFA in any */
	.preserved =
		WM_BIT(RBX) | WM_BIT(RBP) | WM_BIT(R12) | WM_BIT(R13) | WM_BIT(R14) | WM_BIT(R15),
	.sp = RSP,
	.fp = RBP,
	.ra = RETURN_ADDRESS,
	.result = RAX,
	.word_size = 8,
	.elf_machine = EM_X86_64,
	.address_mask = UINT64_MAX,
	.decode = decode,
	.call_before = call_before,
	.in_signal_trampoline = in_signal_trampoline,
	.after_syscall = after_syscall,
	.after_start_routine = after_start_routine,
	.ends_fiber = ends_fiber,
};
