/* What users and files say of probes, the pairing of hits, and the budget. */
#include <fcntl.h>
#include <stdio.h>

#include "base/random.h"
#include "record/probes/budget.h"
#include "record/probes/callers.h"
#include "record/probes/exits.h"
#include "record/probes/operand.h"
#include "record/probes/pairing.h"
#include "record/probes/stepping.h"
#include "record/probes/usdt.h"
#include "unit.h"

#define AUTO_SPECS WM_CLEANUP(wm_probe_specs_free)

static const struct wm_probe_spec *parse(wm_probe_specs *specs, const char *text)
{
	return wm_probe_parse(text, specs, &(struct wm_error){}) == 0 ? wm_vec_last(specs) : NULL;
}

TEST(names_keep_their_own_punctuation)
{
	static const char *const cases[][4] = {
		/* The text; its name, file and function. */
		{ "shop::handle", "shop::handle", "", "shop::handle" },
		{ " a = ../lib.so:ns::f , label = str( arg1 ) ", "a", "../lib.so", "ns::f" },
		{ "A::operator==", "A::operator==", "", "A::operator==" },
		{ "f<int, char>,id=arg2", "f<int, char>", "", "f<int, char>" },
		{ "main.(*T).F[...]", "main.(*T).F[...]", "", "main.(*T).F[...]" },
		{ "q=usdt:./db:pg:start..usdt:pg:done", "q", "./db", "start" },
	};
	AUTO_SPECS wm_probe_specs specs = {};

	for (size_t i = 0; i < WM_COUNT(cases); i++) {
		const struct wm_probe_spec *spec = parse(&specs, cases[i][0]);

		assert_non_null(spec);
		assert_string_equal(spec->name, cases[i][1]);
		assert_string_equal(spec->begin.file ?: "", cases[i][2]);
		assert_string_equal(spec->begin.name, cases[i][3]);
	}
	assert_int_equal(parse(&specs, "libstdc++.so.6+0x1f")->begin.address, 0x1f);
}

static void jumble(const char *const *pieces, size_t count, uint64_t seed, char text[128])
{
	size_t length = 0;

	text[0] = '\0';
	for (size_t left = wm_random(&seed) % 8; left > 0; left--)
		length += (size_t)snprintf(text + length, 128 - length, "%s",
					   pieces[wm_random(&seed) % count]);
}

TEST(any_text_is_a_whole_spec_or_has_a_message)
{
	static const char *const pieces[] = {
		"f",    "=", ":", "::",       "..",   "usdt:",
		"+0x",  "1", " ", ",label=",  ",id=", "str(",
		"arg1", ")", ",", "operator", "\xff", "arg99999999999"
	};
	size_t accepted = 0;

	for (uint64_t seed = 0; seed < 20000; seed++) {
		AUTO_SPECS wm_probe_specs specs = {};
		struct wm_error err = {};
		char text[128];

		jumble(pieces, WM_COUNT(pieces), seed, text);
		if (wm_probe_parse(text, &specs, &err) < 0) {
			assert_true(err.message[0] && !specs.count);
			continue;
		}

		const struct wm_probe_spec *spec = specs.items;

		assert_true(spec->name[0] && spec->begin.kind);
		assert_true(spec->begin.kind == WM_AT_ADDRESS || spec->begin.name[0]);
		assert_true(WM_MAX(spec->label.argument, spec->id.argument) <= WM_MAX_ARGUMENTS);
		accepted++;
	}
	assert_true(accepted > 1000);
}

static struct wm_code_file *open_own_file(void)
{
	struct wm_code_file *file;

	assert_int_equal(wm_code_file_open(open("/proc/self/exe", O_RDONLY), "self",
					   (struct wm_access){ .root = -1 }, &(struct wm_search){},
					   &file),
			 0);
	return file;
}

TEST(any_usdt_argument_is_refused_or_names_saved_registers)
{
	static const char *const pieces[] = {
		"8@", "-4@", "3@", "%rax", "%r15", "%r99", "%ah", "x1", "sp", "$",     "-8",
		"(",  ")",   ",",  "8",    "[",    "%rip", "]",   " ",  "+",  "absent"
	};
	struct wm_code_file *file = open_own_file();
	size_t accepted = 0;

	for (uint64_t seed = 0; seed < 5000; seed++) {
		struct wm_bpf_operand operand;
		char text[128];

		jumble(pieces, WM_COUNT(pieces), seed, text);
		assert_true(wm_usdt_count_arguments(&(struct wm_usdt){ .arguments = text }) <= 4);
		if (!wm_operand_parse(text, file, 0, &operand))
			continue;
		assert_true(WM_MAX(operand.base, operand.index) <= WM_BPF_REGISTERS);
		assert_true(operand.size == 4 || operand.size == 8);
		accepted++;
	}
	assert_true(accepted > 20);
	wm_code_file_close(file);
}

#ifdef __x86_64__
#define FUNCTION(name, code)                                                       \
	__asm__(".pushsection .text; .type " #name ", @function; " #name ": " code \
		"; .size " #name ", . - " #name "; .popsection")

FUNCTION(moves_a_vector, "vmovq %xmm0, %rax; ret");
FUNCTION(clears_vectors, "vpxor %xmm0, %xmm0, %xmm0; vzeroupper; push %rbx; pop %rbx; ret");
FUNCTION(stores_a_vector, "vmovdqu %ymm0, (%rdi); ret");
FUNCTION(broadcasts, "vpbroadcastb %esi, %ymm16; ret");
FUNCTION(locks, "lock incl (%rdi); ret");
FUNCTION(exchanges, "xchg %rax, %r8; ret");
FUNCTION(loops, "vzeroupper; 1: vzeroupper; jnz 1b; ret");

FUNCTION(called, "ret");
FUNCTION(jumped_to, "ret");
FUNCTION(loaded, "ret");
FUNCTION(pointed_at, "ret");
FUNCTION(refers, "call called; call called; jz jumped_to; lea loaded(%rip), %rax; ret");
__asm__(".pushsection .data; .quad pointed_at; .popsection");

FUNCTION(switches, "add %rdx, %rax; jmp *%rax; ret");
FUNCTION(switches.cold, "ret");
#endif

static uint64_t start_of(struct wm_code_file *file, const char *function)
{
	WM_AUTO_VEC wm_function_refs found = {};

	assert_int_equal(wm_code_file_find(file, function, &found), 0);
	assert_int_equal(found.count, 1);
	return found.items[0]->address;
}

/* Other bytes of this program may look like references too, so the counts are the least. */
TEST(every_way_to_a_function_is_found)
{
	WM_AUTO_VEC wm_u64_vec landings = {};

	if (WM_ARCH_HOST != WM_ARCH_X86_64) /* NOLINT(misc-redundant-expression) */
		skip();

	struct wm_code_file *file = open_own_file();

	assert_int_equal(wm_find_landings(file, start_of(file, "called"), 9, &landings), 0);
	assert_int_equal(landings.count, 2);
	assert_true(wm_count_references(file, start_of(file, "called")) >= 2);
	assert_true(wm_count_references(file, start_of(file, "jumped_to")) >= 1);
	assert_true(wm_count_references(file, start_of(file, "loaded")) >= 1);
	assert_true(wm_is_pointed_at(file, start_of(file, "pointed_at")));
	wm_code_file_close(file);
}

TEST(a_cold_part_that_only_a_switch_leads_to_has_exits_too)
{
	WM_CLEANUP(wm_exits_free) struct wm_exits exits = {};

	if (WM_ARCH_HOST != WM_ARCH_X86_64) /* NOLINT(misc-redundant-expression) */
		skip();

	struct wm_code_file *file = open_own_file();

	assert_int_equal(wm_find_exits(file, start_of(file, "switches"), 0, &exits), 0);
	assert_true(wm_only_returns(&exits) && exits.returns.count == 2);
	assert_int_equal(exits.returns.items[1], start_of(file, "switches.cold"));
	wm_code_file_close(file);
}

TEST(no_trap_goes_where_a_kernel_would_skip_or_refuse_the_instruction)
{
	enum { NOWHERE = -1 };
	static const struct {
		const char *function;
		int slide, with_number, with_text;
	} cases[] = {
		{ "moves_a_vector", 5, NOWHERE, NOWHERE },
		{ "clears_vectors", 7, 7, 7 },
		{ "stores_a_vector", 4, 4, NOWHERE },
		{ "broadcasts", 6, NOWHERE, NOWHERE },
		{ "locks", 3, NOWHERE, NOWHERE },
		{ "exchanges", NOWHERE, NOWHERE, NOWHERE },
		{ "loops", NOWHERE, NOWHERE, NOWHERE },
	};
	struct wm_bpf_hook hooks[3] = {};

	if (WM_ARCH_HOST != WM_ARCH_X86_64) /* NOLINT(misc-redundant-expression) */
		skip();

	struct wm_code_file *file = open_own_file();

	wm_operand_of_argument(1, false, hooks[1].operands);
	hooks[2] = hooks[1];
	hooks[2].operands->is_text = true;
	for (size_t i = 0; i < WM_COUNT(cases); i++) {
		const int slides[] = { cases[i].slide, cases[i].with_number, cases[i].with_text };
		uint64_t start = start_of(file, cases[i].function);

		for (size_t n = 0; n < WM_COUNT(hooks); n++)
			assert_int_equal(wm_slide_point(file, start, &hooks[n], WM_CHEAP_PLACE),
					 slides[n] == NOWHERE ? 0 : start + (uint64_t)slides[n]);
	}
	wm_code_file_close(file);
}

TEST(labels_come_back_as_they_were_stored)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_stored_label written[50], read;
	struct wm_batch batch = {};
	uint64_t seed = 1;

	wm_payload_begin(&out, WM_PAYLOAD_LABELS, WM_SIGNPOSTS_VERSION);
	for (size_t i = 0; i < WM_COUNT(written); i++) {
		written[i] = (struct wm_stored_label){ wm_random(&seed), wm_random(&seed),
						       &"GET /a"[i % 7] };
		wm_label_encode(&out, &batch, &written[i]);
	}

	struct wm_bytes raw = wm_payload_end(&out);

	for (size_t size = 2; size <= raw.size; size++) {
		struct wm_payload payload = wm_payload_of((struct wm_bytes){ raw.data, size });
		size_t count = 0;

		for (batch = (struct wm_batch){}; wm_label_decode(&payload.body, &batch, &read) > 0;
		     count++) {
			assert_true(read.span == written[count].span &&
				    read.time == written[count].time);
			assert_string_equal(read.text, written[count].text);
		}
		assert_true(size < raw.size || count == WM_COUNT(written));
	}
}

enum { ENTERS, RETURNS, LANDS_LATE };

static void hit(struct wm_pairing *pairing, uint16_t hook, uint64_t time, uint64_t frame)
{
	struct wm_bpf_hit made = { { sizeof(made), WM_BPF_HIT, .number = hook, time, 1, 1 },
				   frame };

	assert_int_equal(wm_pairing_take(pairing, &made, false), 0);
}

TEST(a_call_whose_end_was_missed_takes_no_later_end)
{
	struct wm_hook hooks[] = {
		[ENTERS] = { { .role = WM_HOOK_ENTERS } },
		[RETURNS] = { { .role = WM_HOOK_RETURNS } },
		[LANDS_LATE] = { { .role = WM_HOOK_LANDS },
				 .is_shared_and_late = true,
				 .set_at = 50 },
	};
	struct wm_plan plan = { .hooks = { hooks, WM_COUNT(hooks) } };
	WM_CLEANUP(wm_pairing_free) struct wm_pairing pairing = { &plan };

	hit(&pairing, ENTERS, 10, 800);
	hit(&pairing, ENTERS, 20, 800);
	hit(&pairing, RETURNS, 30, 800);
	assert_int_equal(pairing.made.items[2].signpost.span, pairing.made.items[1].signpost.span);
	hit(&pairing, ENTERS, 40, 800);
	hit(&pairing, LANDS_LATE, 60, 800);
	assert_int_equal(pairing.tallies[0].ended, 1);
	hit(&pairing, ENTERS, 70, 800);
	hit(&pairing, LANDS_LATE, 80, 800);
	assert_int_equal(pairing.tallies[0].ended, 2);
}

TEST(a_probe_that_would_take_all_the_time_gets_its_share)
{
	enum { PASSES = 10000, SPANS = 1000 };
	const uint64_t pass = 10 * WM_MS;
	struct wm_budget budget = { 0.1 };
	uint64_t begun = 0;

	for (uint64_t now = pass; now <= PASSES * pass; now += pass) {
		bool is_on = budget.state == WM_PROBE_ON;

		begun += is_on ? SPANS : 0;
		wm_budget_advance(&budget, now,
				  (struct wm_probe_load){ is_on ? pass : 0, begun, now });
	}
	assert_in_range(budget.time_on / pass, PASSES * 9 / 100, PASSES * 11 / 100);
	assert_in_range((uint64_t)budget.skipped + begun, PASSES * SPANS / 100 * 99,
			PASSES * SPANS / 100 * 101);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_keep_their_own_punctuation),
		cmocka_unit_test(any_text_is_a_whole_spec_or_has_a_message),
		cmocka_unit_test(any_usdt_argument_is_refused_or_names_saved_registers),
		cmocka_unit_test(every_way_to_a_function_is_found),
		cmocka_unit_test(a_cold_part_that_only_a_switch_leads_to_has_exits_too),
		cmocka_unit_test(no_trap_goes_where_a_kernel_would_skip_or_refuse_the_instruction),
		cmocka_unit_test(labels_come_back_as_they_were_stored),
		cmocka_unit_test(a_call_whose_end_was_missed_takes_no_later_end),
		cmocka_unit_test(a_probe_that_would_take_all_the_time_gets_its_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
