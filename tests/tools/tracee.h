/* A program that runs one instruction at a time: under ptrace, or under QEMU's debugger stub. */
#pragma once

#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "unwind/isa.h"

struct tracee {
	pid_t pid; /* QEMU keeps its guest's memory at the guest's addresses */
	bool emulated;
	FILE *stub;
	enum wm_arch arch;
	const struct wm_isa *isa;
	uint64_t regs[WM_REGISTERS]; /* in perf's order */
	uint64_t pc, sp;
};

#define STUB_SOCKET "qemu.socket"

enum { STUB_SIGUSR1 = 30, STUB_SIGCHLD = 20, STUB_REPLY_SIZE = 4096 };

/* PC is the next. */
static unsigned tracee_sp_index(const struct tracee *tracee)
{
	return tracee->arch == WM_ARCH_ARM64 ? 31 : 7;
}

static bool ask_stub(struct tracee *tracee, const char *request, char reply[STUB_REPLY_SIZE])
{
	unsigned sum = 0;

	for (const char *c = request; *c; c++)
		sum += (unsigned char)*c;
	return dprintf(fileno(tracee->stub), "$%s#%02x", request, sum % 256) > 0 &&
	       fscanf(tracee->stub, "%*[+]$%4095[^#]#%*2c", reply) == 1 &&
	       write(fileno(tracee->stub), "+", 1) == 1;
}

static void read_registers(struct tracee *tracee)
{
	char reply[STUB_REPLY_SIZE] = "";
	struct user_regs_struct r = {};

	if (tracee->emulated && ask_stub(tracee, "g", reply)) {
		for (size_t i = 0; i < WM_REGISTERS; i++) {
			char digits[17] = "";

			memcpy(digits, reply + 16 * i, 16);
			tracee->regs[i] = __builtin_bswap64(strtoull(digits, NULL, 16));
		}
	} else {
		ptrace(PTRACE_GETREGSET, tracee->pid, NT_PRSTATUS,
		       &(struct iovec){ &r, sizeof(r) });
#ifdef __x86_64__
		const uint64_t ordered[] = { r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi,
					     r.rbp, r.rsp, r.rip, r.r8,  r.r9,  r.r10,
					     r.r11, r.r12, r.r13, r.r14, r.r15 };

		memcpy(tracee->regs, ordered, sizeof(ordered));
#else
		memcpy(tracee->regs, &r, WM_MIN(sizeof(r), sizeof(tracee->regs)));
#endif
	}
	tracee->sp = tracee->regs[tracee_sp_index(tracee)];
	tracee->pc = tracee->regs[tracee_sp_index(tracee) + 1];
}

static int await_stop(struct tracee *tracee)
{
	int status;

	return waitpid(tracee->pid, &status, 0) > 0 && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

/* Delivers signal, which is 0 or SIGUSR1. Returns the one that stopped it, or 0 if it has ended. */
static int tracee_step(struct tracee *tracee, int signal)
{
	char reply[STUB_REPLY_SIZE];

	if (!tracee->emulated) {
		ptrace(PTRACE_SINGLESTEP, tracee->pid, 0, (long)signal);
		signal = await_stop(tracee);
	} else if (ask_stub(tracee, signal ? "vCont;S1e" : "s", reply) && reply[0] == 'T') {
		reply[3] = '\0';
		signal = (int)strtol(reply + 1, NULL, 16);
		signal = signal == STUB_SIGUSR1   ? SIGUSR1
			 : signal == STUB_SIGCHLD ? SIGCHLD
						  : signal;
	} else {
		signal = 0;
	}
	if (signal)
		read_registers(tracee);
	return signal;
}

static bool connect_to_stub(struct tracee *tracee)
{
	struct sockaddr_un address = { AF_UNIX, STUB_SOCKET };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	while (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
		if (waitpid(tracee->pid, NULL, WNOHANG) != 0)
			return false;
		usleep(10000);
	}
	unlink(STUB_SOCKET);
	tracee->stub = fdopen(fd, "r");
	return tracee->stub;
}

static bool tracee_start(struct tracee *tracee, char **argv, bool emulated, bool run_to_trap)
{
	char reply[STUB_REPLY_SIZE];

	*tracee = (struct tracee){ .pid = fork(),
				   .emulated = emulated,
				   .arch = emulated ? WM_ARCH_ARM64 : WM_ARCH_HOST };
	tracee->isa = tracee->arch == WM_ARCH_ARM64 ? &wm_isa_arm64 : &wm_isa_x86_64;
	if (tracee->pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (emulated)
			execlp("qemu-aarch64", "qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-g",
			       STUB_SOCKET, argv[0], NULL);
		else if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
			execvp(argv[0], argv);
		_exit(127);
	}
	if (tracee->pid < 0 || !(emulated ? connect_to_stub(tracee) : await_stop(tracee)))
		return false;
	if (run_to_trap &&
	    !(emulated ? ask_stub(tracee, "c", reply)
		       : ptrace(PTRACE_CONT, tracee->pid, 0, 0) == 0 && await_stop(tracee)))
		return false;
	read_registers(tracee);
	return true;
}

static void tracee_end(struct tracee *tracee)
{
	if (waitpid(tracee->pid, NULL, WNOHANG) == 0) {
		kill(tracee->pid, SIGKILL);
		waitpid(tracee->pid, NULL, 0);
	}
	if (tracee->stub)
		fclose(tracee->stub);
}
