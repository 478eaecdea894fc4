/* Registers and stack bytes for the recorder to unwind, as the kernel gives them with a sample. */
#pragma once

#include "signpost/protocol.h"

/* The registers of the function that this is inlined into. */
WM_INLINE void wm_stack_registers(uint64_t regs[WM_STACK_REGS])
{
#if defined(__x86_64__)
	__asm__ volatile("mov %%rbp, (%0); mov %%rsp, 8(%0); lea (%%rip), %%rax; mov %%rax, 16(%0)"
			 :
			 : "D"(regs)
			 : "rax", "memory");
#elif defined(__aarch64__)
	__asm__ volatile("stp x29, x30, [%0]; mov x9, sp; adr x10, .; stp x9, x10, [%0, 16]"
			 :
			 : "r"(regs)
			 : "x9", "x10", "memory");
#else
	regs[0] = 0;
#endif
}

/* The top of this thread's own stack, if sp is in that stack; else 0. */
uintptr_t wm_stack_top_of(uintptr_t sp);

/* The bytes from a stack pointer up that can be copied without a fault. */
struct wm_stack_copy {
	uintptr_t sp;
	size_t size;    /* a multiple of 8 */
	bool by_kernel; /* another thread could unmap some of them */
};

struct wm_stack_copy wm_stack_measure(uintptr_t sp);
/* Fills copy.size bytes. */
void wm_stack_copy(struct wm_stack_copy copy, void *to);
