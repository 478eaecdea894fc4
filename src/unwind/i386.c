/* 32-bit programs on an x86-64 kernel, which samples them with its own numbering of registers. */
#include <elf.h>

#include "unwind/isa.h"

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, RETURN_ADDRESS };

static const struct wm_perf_register registers[] = {
	{ EAX }, { EBX }, { ECX }, { EDX }, { ESI }, { EDI }, { EBP }, { ESP }, { WM_PC },
};

static struct wm_instruction decode(struct wm_text *text, uint64_t at)
{
	return wm_x86_decode(text, at, 4);
}

static struct wm_instruction call_before(struct wm_text *text, uint64_t at)
{
	return wm_x86_call_before(text, at, 4);
}

static bool never(struct wm_text *text, uint64_t at)
{
	(void)text, (void)at;
	return false;
}

/* glibc's makecontext drops the fiber's arguments: lea (%esp,%ebx,4), %esp */
static bool ends_fiber(struct wm_text *text, uint64_t at)
{
	return wm_text_is(text, at, "\x8d\x24\x9c");
}

const struct wm_isa wm_isa_i386 = {
	.registers = registers,
	.register_count = WM_COUNT(registers),
	.preserved = WM_BIT(EBX) | WM_BIT(EBP) | WM_BIT(ESI) | WM_BIT(EDI),
	.sp = ESP,
	.fp = EBP,
	.ra = RETURN_ADDRESS,
	.result = EAX,
	.word_size = 4,
	.elf_machine = EM_386,
	.address_mask = UINT32_MAX,
	.decode = decode,
	.call_before = call_before,
	.in_signal_trampoline = never, /* the vdso's tables describe both kinds of signal frame */
	.after_syscall = never,
	.after_start_routine = never,
	.ends_fiber = ends_fiber,
};
