/* Hand-written x86-64 code: symbols without sizes, aliases, and an entry point that only jumps. */
#define FUNCTION(name) .globl name; .type name, @function; name:
#ifndef FILL
#define FILL 100000
#endif

	.text
FUNCTION(sizeless)
	.cfi_startproc
	nop
probe_sizeless_0:
	ret
	.cfi_endproc

	.cfi_startproc
probe_after_0:
.Lnameless:
	nop
	ret
	.cfi_endproc

FUNCTION(jumps)
	jmp .Lnameless
	.size jumps, . - jumps

FUNCTION(bare)
	nop
probe_bare_0:
	.fill FILL, 1, 0x90
probe_far_0:
	ret

__GI___libc_fetch:
get:
FUNCTION(__fetch)
FUNCTION(fetch64)
FUNCTION(fetch)
	nop
probe_alias_0:
	ret
	.irp name, __GI___libc_fetch, get, __fetch, fetch64, fetch
	.size \name, . - \name
	.endr

	.section .note.GNU-stack, "", @progbits
