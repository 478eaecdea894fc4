/*
 * step_stacks [--arm64] [--sp-and-pc] [--blind] [--from-trap] [--limit STEPS] PROGRAM...
 *
 * Runs a program one instruction at a time, keeps its true stack by watching calls, signals and
 * returns, and unwinds at every step. Prints "cut PLACE" or "wrong PLACE" for each failure, then
 * "total WHOLE CUT WRONG".
 *
 *   --arm64       runs it under qemu-aarch64
 *   --sp-and-pc   gives no other registers and unwinds only after system calls, as for a sleeper
 *   --blind       does not let the unwinder read generated code
 *   --from-trap   starts when the program raises SIGTRAP; only frames made since are compared
 */
#include <inttypes.h>

#include "base/os/file.h"
#include "base/strings.h"
#include "tracee.h"
#include "unwind/unwind.h"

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
	struct tracee tracee;
	struct wm_code_map map;
	struct wm_search search;
	struct wm_strings paths;
	WM_TABLE(struct file) files;
	WM_VEC(struct mapping) mappings;
	WM_VEC(struct call) calls;
	bool after_syscall;
	bool partial; /* calls lacks the outermost ones */
	size_t whole, cut, wrong;
};

static size_t read_some(const struct target *target, uint64_t address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };
	ssize_t got = process_vm_readv(target->tracee.pid, &local, 1, &remote, 1, 0);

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

	snprintf(path, sizeof(path), "/proc/%d/maps", target->tracee.pid);
	wm_read_file(path, WM_MIB(16), &text);
	target->mappings.count = 0;
	target->map.version++;
	for (char *line = strtok_r((char *)wm_out_string(&text), "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		struct mapping mapping;
		int path_at;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n",
			   &mapping.start, &mapping.end, rights, &mapping.offset, &path_at) != 4 ||
		    !(rights[2] == 'x' || (target->tracee.emulated && rights[1] != 'w')))
			continue;
		mapping.path = wm_strings_intern(&target->paths, line + path_at);
		mapping.object = object_for(target, &mapping);
		if (!wm_vec_push(&target->mappings, mapping))
			abort();
	}
}

static bool agrees(const struct call *call, uint64_t address)
{
	return address == call->address + call->exact;
}

static void check(struct target *target, struct wm_unwinder *unwinder, bool sp_and_pc)
{
	static uint8_t stack[WM_KIB(64)];
	unsigned sp_index = tracee_sp_index(&target->tracee);
	struct wm_snapshot snapshot = {
		.arch = target->tracee.arch,
		.regs_mask = sp_and_pc ? UINT64_C(3) << sp_index : target->tracee.isa->sampled,
		.regs = target->tracee.regs + (sp_and_pc ? sp_index : 0),
		.stack = { stack, read_some(target, target->tracee.sp, stack, sizeof(stack)) },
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

/* Stops at the first instruction of the signal's handler, if it has one. */
static bool deliver(struct target *target, int signal)
{
	const struct wm_isa *isa = target->tracee.isa;
	struct call interrupted = { target->tracee.pc, target->tracee.sp, true };
	struct call trampoline = { .exact = true };

	if (!tracee_step(&target->tracee, signal))
		return false;
	trampoline.sp = target->tracee.sp;
	if (isa->has_link_register)
		trampoline.address = target->tracee.regs[isa->ra] & isa->address_mask;
	else
		trampoline.sp +=
			read_some(target, target->tracee.sp, &trampoline.address, sizeof(uint64_t));
	return wm_vec_push(&target->calls, interrupted) && wm_vec_push(&target->calls, trampoline);
}

/* Takes one step, and follows it with the true stack. Returns false when the program has ended. */
static bool step(struct target *target)
{
	const struct wm_code_map memory = { .context = target, .read = read_memory };
	struct wm_text text = { .map = &memory };
	struct wm_instruction next = target->tracee.isa->decode(&text, target->tracee.pc);
	struct call call = { target->tracee.pc + next.length, target->tracee.sp };

	target->after_syscall = target->tracee.arch == WM_ARCH_ARM64
					? wm_text_is(&text, target->tracee.pc, "\x01\0\0\xd4")
					: wm_text_is(&text, target->tracee.pc, "\x0f\x05");
	int signal = tracee_step(&target->tracee, 0);

	if (signal == SIGUSR1)
		return deliver(target, signal);
	if (signal != SIGTRAP)
		return signal == SIGCHLD;
	if (target->after_syscall)
		read_mappings(target);
	if (next.flow == WM_FLOW_CALL || next.flow == WM_FLOW_CALL_INDIRECT)
		return wm_vec_push(&target->calls, call);
	/* QEMU takes a system call and the next instruction as one step. */
	for (; target->calls.count; target->calls.count--) {
		const struct call *last = wm_vec_last(&target->calls);

		if (target->tracee.sp < last->sp ||
		    (target->tracee.sp == last->sp && target->tracee.pc != last->address &&
		     !(last->exact && target->after_syscall)))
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
	bool sp_and_pc = false, emulated = false;

	for (argv += argc > 0; *argv && wm_starts_with(*argv, "--"); argv++) {
		sp_and_pc |= strcmp(*argv, "--sp-and-pc") == 0;
		emulated |= strcmp(*argv, "--arm64") == 0;
		target.partial |= strcmp(*argv, "--from-trap") == 0;
		if (strcmp(*argv, "--blind") == 0)
			target.map.read = NULL;
		if (strcmp(*argv, "--limit") == 0 && argv[1])
			limit = strtoull(*++argv, NULL, 10);
	}
	if (!*argv || wm_unwinder_create(&unwinder) < 0)
		return 2;
	if (!tracee_start(&target.tracee, argv, emulated, target.partial))
		return 1;
	read_mappings(&target);
	while (limit-- && step(&target))
		if (target.after_syscall || !sp_and_pc)
			check(&target, unwinder, sp_and_pc);
	printf("total %zu %zu %zu\n", target.whole, target.cut, target.wrong);
	tracee_end(&target.tracee);
	wm_unwinder_free(unwinder);
	free_target(&target);
	return 0;
}
