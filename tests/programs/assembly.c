/* Frames as hand-written x86-64 has them, with and without CFI, in a file and generated. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "burn.h"

typedef void function(void (*callee)(void));

function cfa_in_rbx, cfa_by_expression, cfa_by_arithmetic, cfa_in_red_zone, no_cfi;
function cfa_in_rax, misses_a_push, sp_in_rbx, sp_in_frame, sp_in_rcx, no_frame;
extern const char no_cfi_end[];

/* clang-format off */
__asm__(".text\n"
	".type cfa_in_rbx, @function; cfa_in_rbx: .cfi_startproc\n"
	"push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16\n"
	"mov %rsp, %rbx; .cfi_def_cfa_register %rbx\n"
	"and $-256, %rsp; call *%rdi\n"
	"mov %rbx, %rsp; .cfi_def_cfa_register %rsp\n"
	"pop %rbx; .cfi_def_cfa_offset 8\n"
	"ret; .cfi_endproc; .size cfa_in_rbx, . - cfa_in_rbx\n"

	".type cfa_by_expression, @function; cfa_by_expression: .cfi_startproc\n"
	"mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
	"sub $64, %rsp; and $-64, %rsp; mov %rax, 16(%rsp)\n"
	".cfi_escape 0x0f, 5, 0x77, 16, 0x06, 0x23, 8\n" /* CFA = [RSP + 16] + 8 */
	"call *%rdi\n"
	"mov 16(%rsp), %rsp; .cfi_def_cfa %rsp, 8\n"
	"ret; .cfi_endproc; .size cfa_by_expression, . - cfa_by_expression\n"

	/* CFA = RSP + 8, by operations that compilers leave alone. */
	"cfa_by_arithmetic: .cfi_startproc; .cfi_escape 0x0f, 18\n"
	".cfi_escape 0x09, -100, 0x33, 0x1b\n" /* -100 / 3 */
	".cfi_escape 0x19, 0x44, 0x1d\n"       /* |-33| % 20 */
	".cfi_escape 0x35, 0x77, 0, 0x17\n"    /* 13, 5, RSP, rotated */
	".cfi_escape 0x16, 0x1c\n"             /* RSP, 5 - 13 */
	".cfi_escape 0x1f, 0x31, 0x1e, 0x22, 0x96\n" /* RSP + 8 * 1 */
	"nop; ret; .cfi_endproc\n"

	"cfa_in_red_zone: .cfi_startproc\n"
	"mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
	"sub $64, %rsp; and $-64, %rsp; mov %rax, 16(%rsp); mov %rax, -8(%rsp)\n"
	".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8\n" /* CFA = [RSP - 8] + 8 */
	"xor %eax, %eax; mov 16(%rsp), %rsp; .cfi_def_cfa %rsp, 8\n"
	"ret; .cfi_endproc\n"

	/* OpenSSL's AES-GCM. */
	"cfa_in_rax: .cfi_startproc\n"
	"mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
	"sub $64, %rsp; and $-64, %rsp; call 1f\n"
	"mov %rax, %rsp; .cfi_def_cfa_register %rsp\n"
	"ret; .cfi_endproc\n"
	"1: .cfi_startproc; nop; ret; .cfi_endproc\n"

	"misses_a_push: .cfi_startproc\n"
	"push $0; .cfi_def_cfa_offset 16\n"
	"push $1; nop; pop %rax\n"
	"pop %rax; .cfi_def_cfa_offset 8\n"
	"ret; .cfi_endproc\n"

	/* OpenBLAS's kernels, which are long. */
	"sp_in_rbx: sub $24, %rsp; mov %rbx, (%rsp); mov %rbp, 8(%rsp); xor %ebp, %ebp\n"
	"mov %rsp, %rbx; sub $512, %rsp; and $-256, %rsp\n"
	"test %rsp, %rsp; jnz 1f; .fill 5000, 1, 0x90; 1: jz 2f; .fill 10, 1, 0x90\n"
	"2: mov %rbx, %rsp; mov (%rsp), %rbx; mov 8(%rsp), %rbp; add $24, %rsp; ret\n"

	/* These three are as in x264 and FFmpeg. */
	"sp_in_frame: mov %rsp, %rax; and $-32, %rsp; sub $64, %rsp; mov %rax, 32(%rsp)\n"
	"call *%rdi; mov 32(%rsp), %rsp; ret\n"
	"sp_in_rcx: mov %rsp, %rcx; and $-32, %rsp; call no_frame; mov %rcx, %rsp; ret\n"
	"no_frame: call 1f; call 1f; ret; 1: nop; ret\n"

	"no_cfi: push %rbx; push %rbp; sub $40, %rsp; mov $3, %ebp; mov %rdi, %rbx\n"
	"1: call *%rbx; dec %ebp; jnz 1b\n"
	"add $40, %rsp; pop %rbp; pop %rbx; ret; no_cfi_end:\n");
/* clang-format on */

static FRAME void leaf(void)
{
	BURN(MILLISECONDS);
}

static FRAME void clobbers_rbx(void)
{
	__asm__ volatile("xor %%ebx, %%ebx" ::: "rbx");
	leaf();
	NOT_A_TAIL_CALL();
}

static FRAME void middle(void)
{
	cfa_by_expression(clobbers_rbx);
	NOT_A_TAIL_CALL();
}

int main(int argc, char **argv)
{
	char *generated = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (generated == MAP_FAILED)
		return 1;
	memcpy(generated, no_cfi, no_cfi_end - (const char *)no_cfi);
	if (argc > 1 && strcmp(argv[1], "trap") == 0)
		raise(SIGTRAP);
	cfa_in_rbx(middle);
	if (argc > 1) {
		cfa_by_arithmetic(NULL);
		cfa_in_red_zone(NULL);
		cfa_in_rax(NULL);
		misses_a_push(NULL);
		sp_in_rbx(NULL);
		sp_in_frame(leaf);
		sp_in_rcx(NULL);
		no_frame(NULL);
		no_cfi(leaf);
		((function *)generated)(leaf);
	}
	return 0;
}
