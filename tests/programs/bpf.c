/* Loads a BPF program named counted, attaches it nowhere, and has the kernel test it for a while.
 */
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STEPS = 2000 };

int main(void)
{
	static struct bpf_insn code[STEPS + 1] = { { BPF_LDX | BPF_MEM | BPF_W, BPF_REG_0,
						     BPF_REG_1 } };
	static union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				       .insn_cnt = STEPS + 1,
				       .prog_name = "counted" };
	static union bpf_attr test;
	static char packet[64];

	for (int i = 1; i < STEPS; i++)
		code[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MUL | BPF_X, BPF_REG_0, BPF_REG_0 };
	code[STEPS].code = BPF_JMP | BPF_EXIT;
	load.insns = (uintptr_t)code;
	load.license = (uintptr_t) "MIT";
	test.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	test.test.data_in = (uintptr_t)packet;
	test.test.data_size_in = sizeof(packet);
	test.test.repeat = 20000;
	return syscall(SYS_bpf, BPF_PROG_TEST_RUN, &test, sizeof(test)) < 0;
}
