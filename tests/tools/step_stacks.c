/*
 * step_stacks [--sp-and-pc] [--blind] [--from-trap] [--limit STEPS] PROGRAM...
 *
 * Runs a program one instruction at a time, keeps its true stack by watching calls, signals and
 * returns, and unwinds at every step. Prints "cut PLACE" or "wrong PLACE" for each failure, then
 * "total WHOLE CUT WRONG".
 *
 *   --sp-and-pc   gives no other registers and unwinds only after system calls, as for a sleeper
 *   --blind       does not let the unwinder read generated code
 *   --from-trap   starts when the program raises SIGTRAP; only frames made since are compared
 */
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/strings.h"
#include "unwind/isa.h"

struct mapping {
	uint64_t start, end, offset;
	struct wm_object *object;
	const char *path;
};

struct file {
	const char *key;
	struct wm_object *object;
};

struct call {
	uint64_t address; /* where it returns to */
	uint64_t sp;      /* once it has */
	bool exact;
};

struct target {
	pid_t pid;
	struct wm_code_map map;
	struct wm_search search;
	struct wm_strings paths;
	WM_TABLE(struct file) files;
	WM_VEC(struct mapping) mappings;
	WM_VEC(struct call) calls;
	uint64_t regs[WM_REGISTERS], pc, sp; /* regs in perf's order */
	bool after_syscall;
	bool partial; /* calls lacks the outermost ones */
	size_t whole, cut, wrong;
};

#ifdef __x86_64__
static const struct wm_isa *const isa = &wm_isa_x86_64;
enum { PERF_SP = 7, PERF_PC = 8 };
#define SYSCALL "\x0f\x05"
#define IN_PERF_ORDER(r)                                                                         \
	r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip, r.r8, r.r9, r.r10, r.r11, \
		r.r12, r.r13, r.r14, r.r15
#else
static const struct wm_isa *const isa = &wm_isa_arm64;
enum { PERF_SP = 31, PERF_PC = 32 };
#define SYSCALL "\x01\0\0\xd4"
#endif

static size_t read_some(const struct target *target, uint64_t address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };
	ssize_t got = process_vm_readv(target->pid, &local, 1, &remote, 1, 0);

	return got < 0 ? 0 : (size_t)got;
}

static bool read_memory(void *context, uint64_t address, void *to, size_t size)
{
	return read_some(context, address, to, size) == size;
}

static const struct mapping *mapping_at(const struct target *target, uint64_t address)
{
	wm_vec_each(mapping, &target->mappings)
		if (address >= mapping->start && address < mapping->end)
			return mapping;
	return NULL;
}

static bool find(void *context, uint64_t address, struct wm_code *code)
{
	const struct mapping *mapping = mapping_at(context, address);

	if (mapping)
		*code = (struct wm_code){ mapping->object,
					  address - mapping->start + mapping->offset,
					  !mapping->object };
	return mapping;
}

static struct wm_object *object_for(struct target *target, const struct mapping *mapping)
{
	const char *path = mapping->path;
	struct file *file = wm_table_put(&target->files, &path);
	size_t size = mapping->end - mapping->start;
	struct wm_error err;

	if (!file)
		abort();
	if (!file->object && strcmp(path, "[vdso]") == 0) {
		WM_AUTO_FREE uint8_t *copy = malloc(size);
		struct wm_bytes image = { copy, read_some(target, mapping->start, copy, size) };

		wm_object_open_memory(image, path, &target->search, &file->object, &err);
	} else if (!file->object && path[0] == '/') {
		wm_object_open(wm_open_regular(path, NULL), path, &target->search, &file->object,
			       &err);
	}
	return file->object;
}

static void read_mappings(struct target *target)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
	char path[64], rights[5], *rest;

	snprintf(path, sizeof(path), "/proc/%d/maps", target->pid);
	wm_read_file(path, WM_MIB(16), &text);
	target->mappings.count = 0;
	target->map.version++;
	for (char *line = strtok_r((char *)wm_out_string(&text), "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		struct mapping mapping;
		int path_at;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n",
			   &mapping.start, &mapping.end, rights, &mapping.offset, &path_at) != 4 ||
		    rights[2] != 'x')
			continue;
		mapping.path = wm_strings_intern(&target->paths, line + path_at);
		mapping.object = object_for(target, &mapping);
		if (!wm_vec_push(&target->mappings, mapping))
			abort();
	}
}

static void read_registers(struct target *target)
{
	struct user_regs_struct regs = {};
	struct iovec vector = { &regs, sizeof(regs) };

	ptrace(PTRACE_GETREGSET, target->pid, NT_PRSTATUS, &vector);
#ifdef IN_PERF_ORDER
	const uint64_t ordered[WM_REGISTERS] = { IN_PERF_ORDER(regs) };

	memcpy(target->regs, ordered, sizeof(ordered));
#else
	memcpy(target->regs, &regs, WM_MIN(sizeof(regs), sizeof(target->regs)));
#endif
	target->pc = target->regs[PERF_PC];
	target->sp = target->regs[PERF_SP];
}

static bool agrees(const struct call *call, uint64_t address)
{
	return address == call->address + call->exact;
}

static void check(struct target *target, struct wm_unwinder *unwinder, bool sp_and_pc)
{
	static uint8_t stack[WM_KIB(64)];
	struct wm_snapshot snapshot = {
		.arch = WM_ARCH_HOST,
		.regs_mask = sp_and_pc ? WM_BIT(PERF_SP) | WM_BIT(PERF_PC) : isa->sampled,
		.regs = target->regs + (sp_and_pc ? PERF_SP : 0),
		.stack = { stack, read_some(target, target->sp, stack, sizeof(stack)) },
	};
	struct wm_unwound got;
	size_t depth = target->calls.count, agreed = 1;

	if (wm_unwind(unwinder, &snapshot, &target->map, &got) < 0)
		abort();
	while (agreed < got.count && agreed <= depth &&
	       agrees(&target->calls.items[depth - agreed], got.addresses[agreed]))
		agreed++;
	bool whole = got.end == WM_UNWIND_ROOT;
	bool wrong = agreed > depth ? agreed < got.count && !target->partial
				    : agreed < got.count || whole;
	uint64_t last = got.addresses[(wrong ? agreed : got.count) - 1];
	const struct mapping *mapping = mapping_at(target, last);

	++*(wrong ? &target->wrong : whole ? &target->whole : &target->cut);
	if ((wrong || !whole) && mapping)
		printf("%s %s+%#" PRIx64 "\n", wrong ? "wrong" : "cut", mapping->path,
		       last - mapping->start + mapping->offset);
}

/* Returns the signal that stopped the program, or 0 if it has ended. */
static int resume(struct target *target, int request, long signal)
{
	int status;

	ptrace(request, target->pid, 0, signal);
	if (waitpid(target->pid, &status, 0) < 0 || !WIFSTOPPED(status))
		return 0;
	read_registers(target);
	return WSTOPSIG(status);
}

/* Stops at the first instruction of the signal's handler, if it has one. */
static bool deliver(struct target *target, int signal)
{
	struct call interrupted = { target->pc, target->sp, true };
	struct call trampoline = { target->regs[isa->ra], 0, true };

	if (!resume(target, PTRACE_SINGLESTEP, signal))
		return false;
	trampoline.sp = target->sp;
	if (!isa->has_link_register)
		trampoline.sp +=
			read_some(target, target->sp, &trampoline.address, sizeof(uint64_t));
	return wm_vec_push(&target->calls, interrupted) && wm_vec_push(&target->calls, trampoline);
}

/* Takes one step, and follows it with the true stack. Returns false when the program has ended. */
static bool step(struct target *target)
{
	const struct wm_code_map memory = { .context = target, .read = read_memory };
	struct wm_text text = { .map = &memory };
	struct wm_instruction next = isa->decode(&text, target->pc);
	struct call call = { target->pc + next.length, target->sp };

	target->after_syscall = wm_text_is(&text, target->pc, SYSCALL);
	int signal = resume(target, PTRACE_SINGLESTEP, 0);

	if (signal == SIGUSR1)
		return deliver(target, signal);
	if (signal != SIGTRAP)
		return signal == SIGCHLD;
	if (target->after_syscall)
		read_mappings(target);
	if (next.flow == WM_FLOW_CALL || next.flow == WM_FLOW_CALL_INDIRECT)
		return wm_vec_push(&target->calls, call);
	for (; target->calls.count; target->calls.count--) {
		const struct call *last = wm_vec_last(&target->calls);

		if (target->sp < last->sp ||
		    (target->sp == last->sp && target->pc != last->address))
			break;
	}
	return true;
}

static void free_target(struct target *target)
{
	wm_vec_each(file, &target->files)
		wm_object_close(file->object);
	wm_table_free(&target->files);
	wm_strings_free(&target->paths);
	wm_vec_free(&target->mappings);
	wm_vec_free(&target->calls);
}

int main(int argc, char **argv)
{
	struct target target = { .map = { 0, find, &target, read_memory } };
	struct wm_unwinder *unwinder;
	uint64_t limit = UINT64_MAX;
	bool sp_and_pc = false;

	for (argv += argc > 0; *argv && wm_starts_with(*argv, "--"); argv++) {
		sp_and_pc |= strcmp(*argv, "--sp-and-pc") == 0;
		target.partial |= strcmp(*argv, "--from-trap") == 0;
		if (strcmp(*argv, "--blind") == 0)
			target.map.read = NULL;
		if (strcmp(*argv, "--limit") == 0 && argv[1])
			limit = strtoull(*++argv, NULL, 10);
	}
	if (!*argv || wm_unwinder_create(&unwinder) < 0)
		return 2;
	if ((target.pid = fork()) == 0) {
		if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
			execvp(*argv, argv);
		_exit(127);
	}
	waitpid(target.pid, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, target.pid, 0, PTRACE_O_EXITKILL);
	read_registers(&target);
	if (target.partial)
		resume(&target, PTRACE_CONT, 0);
	read_mappings(&target);
	while (limit-- && step(&target))
		if (target.after_syscall || !sp_and_pc)
			check(&target, unwinder, sp_and_pc);
	printf("total %zu %zu %zu\n", target.whole, target.cut, target.wrong);
	wm_unwinder_free(unwinder);
	free_target(&target);
	return 0;
}
