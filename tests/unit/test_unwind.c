/* Made-up stacks over this program's own code. Real ones are the business of record/test_stacks.py.
 */
#include <link.h>

#include "base/os/file.h"
#include "base/random.h"
#include "unit.h"
#include "unwind/isa.h"
#include "unwind/unwind.h"

enum { STACK = 0x70000000, WORDS = 512, GENERATED = 0x10000, GENERATED_SIZE = 4096 };

static struct {
	struct wm_search search;
	struct wm_object *object;
	uint64_t start, size, offset; /* of this program's code */
	uint8_t generated[GENERATED_SIZE];
	struct wm_unwinder *unwinder;
} world;

static bool find(void *context, uint64_t address, struct wm_code *code)
{
	(void)context;
	if (address - world.start < world.size)
		*code = (struct wm_code){ world.object, address - world.start + world.offset };
	else if (address - GENERATED < GENERATED_SIZE)
		*code = (struct wm_code){ .generated = true };
	else
		return false;
	return true;
}

static bool read_generated(void *context, uint64_t address, void *to, size_t size)
{
	(void)context;
	if (address - GENERATED >= GENERATED_SIZE || address - GENERATED + size > GENERATED_SIZE)
		return false;
	memcpy(to, world.generated + (address - GENERATED), size);
	return true;
}

static int find_own_code(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)size, (void)context;
	for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum;
	     at++) {
		if (at->p_type == PT_LOAD && at->p_flags & PF_X) {
			world.start = info->dlpi_addr + at->p_vaddr;
			world.size = at->p_filesz;
			world.offset = at->p_offset;
		}
	}
	return 1;
}

static int set_up(void **state __attribute__((unused)))
{
	struct wm_error err;

	dl_iterate_phdr(find_own_code, NULL);
	return wm_object_open(wm_open_regular("/proc/self/exe", NULL), "self", &world.search,
			      &world.object, &err)
		       ?: wm_unwinder_create(&world.unwinder);
}

static int tear_down(void **state __attribute__((unused)))
{
	wm_unwinder_free(world.unwinder);
	wm_object_close(world.object);
	return 0;
}

static uint64_t likely_word(uint64_t *seed)
{
	uint64_t word = wm_random(seed);

	switch (wm_random(seed) % 8) {
	case 0:
		return word;
	case 1:
	case 2:
		return STACK + word % (WORDS + 8) * 8;
	case 3:
		return GENERATED + word % GENERATED_SIZE;
	default:
		return world.start + word % world.size;
	}
}

static void assert_sound(const struct wm_unwound *got)
{
	struct wm_code code;

	assert_in_range(got->count, 1, WM_MAX_FRAMES);
	for (size_t i = 1; i < got->count; i++)
		assert_true(find(NULL, got->addresses[i], &code) ||
			    find(NULL, got->addresses[i] - 1, &code));
}

TEST(random_stacks_give_only_mapped_addresses_and_the_same_when_cached)
{
	uint64_t seed = 1, stack[WORDS], regs[WM_REGISTERS], chain[16], first[WM_MAX_FRAMES];
	size_t frames = 0;

	for (size_t i = 0; i < GENERATED_SIZE; i++)
		world.generated[i] = (uint8_t)wm_random(&seed);
	for (uint64_t round = 0; round < 6000; round++) {
		struct wm_code_map map = { round + 1, find, NULL,
					   round % 3 ? read_generated : NULL };
		bool x86 = round % 4, sleeping = round % 5 == 0;
		unsigned sp_at = x86 ? 7 : 31;
		struct wm_snapshot snapshot = { .arch = x86 ? WM_ARCH_X86_64 : WM_ARCH_ARM64,
						.regs = regs + (sleeping ? sp_at : 0),
						.stack = { (uint8_t *)stack,
							   wm_random(&seed) % sizeof(stack) },
						.fp_chain = chain,
						.fp_chain_count = round % WM_COUNT(chain) };
		struct wm_unwound got;

		snapshot.regs_mask =
			sleeping ? UINT64_C(3) << sp_at : wm_unwind_regs_mask(snapshot.arch);
		for (size_t i = 0; i < WORDS; i++)
			stack[i] = regs[i % WM_COUNT(regs)] = chain[i % WM_COUNT(chain)] =
				likely_word(&seed);
		regs[sp_at] = STACK;
		assert_int_equal(wm_unwind(world.unwinder, &snapshot, &map, &got), 0);
		assert_sound(&got);
		size_t count = got.count;

		memcpy(first, got.addresses, count * sizeof(*first));
		assert_int_equal(wm_unwind(world.unwinder, &snapshot, &map, &got), 0);
		assert_int_equal(got.count, count);
		assert_memory_equal(got.addresses, first, count * sizeof(*first));
		frames += count - 1;
	}
	assert_true(frames > 100);
}

/* Frame records at every fourth word, of which the copy has the first four. */
static struct wm_unwound unwind_records(const uint64_t *chain, size_t count)
{
	const struct wm_code_map map = { UINT32_MAX, find };
	const uint64_t regs[] = { STACK + 16, STACK, GENERATED }; /* BP, SP, IP */
	uint64_t stack[16] = {};
	struct wm_snapshot snapshot = { WM_ARCH_X86_64, 7 << 6,
					regs,           { (uint8_t *)stack, sizeof(stack) },
					chain,          count };
	struct wm_unwound got;

	for (size_t i = 0; i < 4; i++) {
		stack[4 * i + 2] = STACK + 16 + 32 * (i + 1);
		stack[4 * i + 3] = GENERATED + 1 + i;
	}
	assert_int_equal(wm_unwind(world.unwinder, &snapshot, &map, &got), 0);
	assert_true(got.copy_short);
	assert_int_equal(got.end, WM_UNWIND_STACK_ENDED);
	return got;
}

TEST(the_kernels_chain_lengthens_a_stack_only_if_it_agrees)
{
	uint64_t chain[8];

	for (size_t i = 0; i < WM_COUNT(chain); i++)
		chain[i] = GENERATED + i;
	assert_int_equal(unwind_records(chain, 0).count, 5);
	assert_int_equal(unwind_records(chain, 8).count, 8);
	assert_memory_equal(unwind_records(chain, 8).addresses, chain, sizeof(chain));
	chain[7] = STACK;
	assert_int_equal(unwind_records(chain, 8).count, 7);
	chain[2]++;
	assert_int_equal(unwind_records(chain, 8).count, 5);
}

static uint64_t generate(size_t offset, const char *code)
{
	memcpy(world.generated + offset, code, strlen(code) + 1);
	return GENERATED + offset;
}

TEST(a_compiled_caller_is_found_behind_an_interpreters_arguments)
{
	const struct wm_code_map map = { UINT32_MAX + UINT64_C(1), find, NULL, read_generated };
	const uint64_t interpreter = generate(0x100, "\xc9\xc3"); /* leave; ret */
	/* add $16, %rsp; pop %rbp; ret */
	const uint64_t compiled = generate(0x200, "\x48\x83\xc4\x10\x5d\xc3");
	const uint64_t caller = generate(0x300, "\xc3"), stale = generate(0x400, "\xc3");
	const uint64_t regs[] = { STACK + 16, STACK, interpreter }; /* BP, SP, IP */
	/* The caller's SP, a frame record, two arguments, and the compiled frame. */
	const uint64_t stack[] = { 0, STACK + 48, 0, compiled, 1, 2, 0, stale, 0, caller };
	struct wm_snapshot snapshot = {
		WM_ARCH_X86_64, 7 << 6, regs, { (const uint8_t *)stack, sizeof(stack) }
	};
	struct wm_unwound got;

	assert_int_equal(wm_unwind(world.unwinder, &snapshot, &map, &got), 0);
	assert_int_equal(got.count, 3);
	assert_int_equal(got.addresses[2], caller);
}

TEST(a_new_thread_is_at_its_root_before_its_stack_exists)
{
	const struct wm_code_map map = { UINT32_MAX + UINT64_C(2), find, NULL, read_generated };
	/* syscall; test %rax, %rax; ret */
	uint64_t regs[] = { 0, STACK, generate(0x500, "\x0f\x05\x48\x85\xc0\xc3") + 2 };
	struct wm_snapshot snapshot = { WM_ARCH_X86_64, 1 | 3 << 7, regs }; /* AX, SP, IP */
	struct wm_unwound got;

	assert_int_equal(wm_unwind(world.unwinder, &snapshot, &map, &got), 0);
	assert_int_equal(got.end, WM_UNWIND_ROOT);
	regs[0] = 4711; /* in its parent */
	assert_int_equal(wm_unwind(world.unwinder, &snapshot, &map, &got), 0);
	assert_int_equal(got.end, WM_UNWIND_STACK_ENDED);
}

/* How many frames are found from pc, with only SP known. */
static size_t count_frames(uint64_t pc, const uint64_t *stack, size_t size)
{
	const struct wm_code_map map = { UINT32_MAX + UINT64_C(3), find, NULL, read_generated };
	const uint64_t regs[] = { STACK, pc };
	struct wm_snapshot snapshot = {
		WM_ARCH_X86_64, 3 << 7, regs, { (const uint8_t *)stack, size }
	};
	struct wm_unwound got;

	assert_int_equal(wm_unwind(world.unwinder, &snapshot, &map, &got), 0);
	return got.count;
}

TEST(generated_code_is_followed_past_an_unsigned_conversion)
{
	const uint64_t stack[] = { generate(0x600, "\xc3") };
	/* vcvtusi2sd %rax, %xmm0, %xmm0; vcvtudq2pd %xmm0, %xmm0; ret */
	uint64_t pc = generate(0x700, "\x62\xf1\xff\x08\x7b\xc0\x62\xf1\x7e\x08\x7a\xc0\xc3");

	assert_int_equal(count_frames(pc, stack, sizeof(stack)), 2);
}

TEST(a_signal_frame_must_start_within_the_copy)
{
	enum { SAVED_SP = 20, SAVED_PC = 21, TRAMPOLINE = GENERATED + 0x800, SHIFT = 2 };
	static const char sigreturn[] = "\xb8\x0f\0\0\0\x0f\x05";
	/* The first frame leads to a second, of which only the registers are in the copy. */
	const uint64_t stack[32] = { [SAVED_SP] = STACK - 8 * SHIFT,
				     [SAVED_PC] = TRAMPOLINE,
				     [SAVED_PC - SHIFT] = generate(0x900, "\xc3") };

	memcpy(world.generated + (TRAMPOLINE - GENERATED), sigreturn, sizeof(sigreturn));
	assert_int_equal(count_frames(TRAMPOLINE, stack, sizeof(stack)), 2);
}

#ifdef __x86_64__
/*
 * At the second instruction the caller's SP is an expression with an undefined operation. Then the
 * CFA is one that branches to its end, and then one that branches into an operand.
 */
extern const char odd_rule[];
__asm__(".pushsection .text\n"
	".globl odd_rule\n"
	"odd_rule: .cfi_startproc\n"
	"nop\n"
	".cfi_escape 0x16, 7, 1, 0x01\n"
	"nop\n"
	".cfi_escape 0x14, 7, 0\n"
	".cfi_escape 0x0f, 8, 0x77, 8, 0x2f, 3, 0, 0x08, 0, 0x22\n"
	"nop\n"
	".cfi_escape 0x0f, 8, 0x77, 8, 0x2f, 1, 0, 0x08, 0, 0x22\n"
	"ret\n"
	".cfi_endproc\n"
	".popsection");
#endif

TEST(a_rule_that_cannot_be_read_ends_the_stack)
{
#ifdef __x86_64__
	const uint64_t stack[] = { generate(0x600, "\xc3") };

	assert_int_equal(count_frames((uintptr_t)odd_rule, stack, sizeof(stack)), 2);
	assert_int_equal(count_frames((uintptr_t)odd_rule + 1, stack, sizeof(stack)), 1);
	assert_int_equal(count_frames((uintptr_t)odd_rule + 2, stack, sizeof(stack)), 2);
	assert_int_equal(count_frames((uintptr_t)odd_rule + 3, stack, sizeof(stack)), 1);
#else
	skip();
#endif
}

#ifdef __x86_64__
/* How a walk ends that starts in generated code, with SP at STACK. */
static enum wm_unwind_end end_of(const struct wm_code_map *map, uint64_t pc, uint64_t fp,
				 const uint64_t *stack, size_t size)
{
	const uint64_t regs[] = { fp, STACK, pc };
	struct wm_snapshot snapshot = {
		WM_ARCH_X86_64, 7 << 6, regs, { (const uint8_t *)stack, size }
	};
	struct wm_unwound got;

	assert_int_equal(wm_unwind(world.unwinder, &snapshot, map, &got), 0);
	return got.end;
}

/* Padded, since the end of whatever comes before could read as the start of a call. */
extern const char fiber[], in_fiber[];
__asm__(".pushsection .text\n"
	".globl fiber, in_fiber\n"
	".fill 16, 1, 0xcc\n"
	"fiber: .cfi_startproc\n"
	"push %rax; .cfi_def_cfa_offset 16\n"
	"call *%rdi\n"
	"in_fiber: ud2\n"
	".cfi_endproc\n"
	".popsection");
#endif

TEST(a_return_address_of_zero_is_no_root_below_other_frames)
{
#ifdef __x86_64__
	const struct wm_code_map map = { UINT32_MAX + UINT64_C(4), find, NULL, read_generated };
	uint64_t stack[8] = { (uintptr_t)in_fiber, [5] = (uintptr_t)fiber + 1 };
	uint64_t leaf = generate(0x600, "\xc3");

	assert_int_equal(end_of(&map, leaf, 0, stack, sizeof(stack)), WM_UNWIND_ROOT);
	stack[5] = (uintptr_t)in_fiber;
	assert_int_equal(end_of(&map, leaf, 0, stack, sizeof(stack)), WM_UNWIND_STUCK);
#else
	skip();
#endif
}

TEST(unread_code_is_not_trusted_with_frame_pointers_that_it_was_seen_to_omit)
{
#ifdef __x86_64__
	const struct wm_code_map live = { UINT32_MAX + UINT64_C(5), find, NULL, read_generated };
	const struct wm_code_map gone = { UINT32_MAX + UINT64_C(6), find };
	/* add $8, %rsp; pop %rbp; ret */
	const char *code = "\x48\x83\xc4\x08\x5d\xc3";
	const uint64_t pc = generate(0xa00, code), twin = generate(0xa80, code);
	const uint64_t own = STACK + 8, outer = STACK + 32, caller = (uintptr_t)in_fiber;
	const uint64_t stack[10] = { [2] = caller, [5] = caller };

	for (int i = 0; i < 100; i++)
		end_of(&live, i % 2 ? twin : pc, own, stack, sizeof(stack));
	/* One place says little, however often it is seen. */
	for (int i = 0; i < 100; i++)
		end_of(&live, pc, outer, stack, sizeof(stack));
	assert_int_equal(end_of(&gone, pc, outer, stack, sizeof(stack)), WM_UNWIND_ROOT);
	for (int i = 0; i < 100; i++)
		end_of(&live, i % 2 ? twin : pc, outer, stack, sizeof(stack));
	assert_int_equal(end_of(&gone, pc, outer, stack, sizeof(stack)), WM_UNWIND_STUCK);
#else
	skip();
#endif
}

#ifdef __x86_64__
/* The CFA is RSP + 8: first from a register as such, and then by way of an address. */
extern const char rare_rule[];
__asm__(".pushsection .text\n"
	".globl rare_rule\n"
	"rare_rule: .cfi_startproc\n"
	".cfi_escape 0x0f, 3, 0x57, 0x23, 8\n" /* reg7; plus_uconst 8 */
	"nop\n"
	/* breg7 8; addr 0; addr 0; minus; plus */
	".cfi_escape 0x0f, 22, 0x77, 8, 3, 0, 0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, "
	"0x1c, 0x22\n"
	"ret\n"
	".cfi_endproc\n"
	".popsection");
#endif

TEST(rules_may_name_registers_and_addresses)
{
#ifdef __x86_64__
	const uint64_t stack[] = { generate(0x600, "\xc3") };

	assert_int_equal(count_frames((uintptr_t)rare_rule, stack, sizeof(stack)), 2);
	assert_int_equal(count_frames((uintptr_t)rare_rule + 1, stack, sizeof(stack)), 2);
#else
	skip();
#endif
}

TEST(an_authentication_code_begins_where_the_kernels_addresses_end)
{
	static const unsigned widths[] = { 39, 42, 47, 48 };
	const uint64_t regs[] = { STACK, STACK, GENERATED }; /* X29, SP, PC */

	for (size_t i = 0; i < WM_COUNT(widths); i++) {
		const struct wm_code_map map = { WM_BIT(33) + i, find,
						 .highest = WM_BIT(widths[i]) - 0x5000 };
		const uint64_t stack[4] = { 0, (GENERATED + 8) | UINT64_C(0x55) << widths[i] };
		struct wm_snapshot snapshot = { WM_ARCH_ARM64,
						WM_BIT(29) | WM_BIT(31) | WM_BIT(32),
						regs,
						{ (const uint8_t *)stack, sizeof(stack) } };
		struct wm_unwound got;

		assert_int_equal(wm_unwind(world.unwinder, &snapshot, &map, &got), 0);
		assert_int_equal(got.count, 2);
		assert_int_equal(got.addresses[1], GENERATED + 8);
	}
}

TEST(without_sp_and_pc_there_is_no_stack)
{
	const struct wm_code_map map = { 1, find };
	const uint64_t regs[1] = { GENERATED };
	struct wm_snapshot snapshot = { WM_ARCH_X86_64, 1 << 8, regs };
	struct wm_unwound got;

	assert_int_equal(wm_unwind(world.unwinder, &snapshot, &map, &got), 0);
	assert_int_equal(got.count, 0);
	assert_int_equal(got.end, WM_UNWIND_STUCK);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_stacks_give_only_mapped_addresses_and_the_same_when_cached),
		cmocka_unit_test(the_kernels_chain_lengthens_a_stack_only_if_it_agrees),
		cmocka_unit_test(a_compiled_caller_is_found_behind_an_interpreters_arguments),
		cmocka_unit_test(a_new_thread_is_at_its_root_before_its_stack_exists),
		cmocka_unit_test(generated_code_is_followed_past_an_unsigned_conversion),
		cmocka_unit_test(a_signal_frame_must_start_within_the_copy),
		cmocka_unit_test(a_rule_that_cannot_be_read_ends_the_stack),
		cmocka_unit_test(a_return_address_of_zero_is_no_root_below_other_frames),
		cmocka_unit_test(
			unread_code_is_not_trusted_with_frame_pointers_that_it_was_seen_to_omit),
		cmocka_unit_test(rules_may_name_registers_and_addresses),
		cmocka_unit_test(an_authentication_code_begins_where_the_kernels_addresses_end),
		cmocka_unit_test(without_sp_and_pc_there_is_no_stack),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
