/*
 * Stands for a program with the first version of the signpost library. It makes that version's
 * switch, and with an argument a seccomp filter that kills for a socket. For each byte that it
 * reads, it says whether it is switched on, and if so makes a socket, as the library would.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_socket, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	int fd = memfd_create("waymark-switch", MFD_ALLOW_SEALING);
	char byte;

	(void)words;
	if (ftruncate(fd, 8) != 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
		return 1;

	volatile uint32_t *shared = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	shared[1] = 0x70736d77;
	if (count > 1 &&
	    (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
	     prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules }) != 0))
		return 1;
	while (read(STDIN_FILENO, &byte, 1) == 1) {
		if (shared[0])
			close(socket(AF_UNIX, SOCK_SEQPACKET, 0));
		if (write(STDOUT_FILENO, shared[0] ? "1" : "0", 1) != 1)
			return 1;
	}
}
