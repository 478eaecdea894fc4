/* A runtime that runs on a stack of its own and calls C on the system's, with OCaml 5's CFI. */
#define _GNU_SOURCE
#include <stdlib.h>

#include "burn.h"
#include "waiting/meeting.h"

enum { STACK_SIZE = 1 << 20 };

void enter_runtime(void (*function)(void), void *stack), call_c(void (*function)(void));
void *system_sp;

/* Each keeps the SP that it left at the new one. So the CFA is [RSP] + 8. */
/* clang-format off */
#define CALL_ON(name, stack) \
	".type " name ", @function; " name ": .cfi_startproc\n" \
	"mov %rsp, %rax; .cfi_def_cfa_register %rax\n" \
	stack "; and $-16, %rsp; push %rax; push %rax\n" \
	".cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8\n" \
	"call *%rdi\n" \
	"pop %rsp; .cfi_def_cfa %rsp, 8\n" \
	"ret; .cfi_endproc; .size " name ", . - " name "\n"

__asm__(".text\n"
	CALL_ON("enter_runtime", "mov %rsp, system_sp(%rip); mov %rsi, %rsp")
	CALL_ON("call_c", "mov system_sp(%rip), %rsp"));
/* clang-format on */

static FRAME void in_c(void)
{
	BURN(200);
	meet_recorder(); /* Without BPF, it reads the other stack from memory. */
	BURN(100);
}

static FRAME void in_runtime(void)
{
	BURN(30);
	call_c(in_c);
	NOT_A_TAIL_CALL();
}

int main(void)
{
	enter_runtime(in_runtime, (char *)malloc(STACK_SIZE) + STACK_SIZE);
	return 0;
}
