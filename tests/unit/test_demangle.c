#include "unit.h"

#include "base/random.h"
#include "object/demangle/demangle.h"

static const struct example {
	const char *name, *brief, *full; /* NULL: unchanged */
} examples[] = {
	{ "main" },
	{ "" },
	{ "_Z" },
	{ "_Znot_mangled" },
	{ "_DYNAMIC" },
	{ "libc.so.6+0x1234" },
	{ "JS:*inner /app/a.js:3:1" },
	{ "py::run(x)::y:/app/a.py" },
	{ "pkg.part" },
	{ "main" WM_GO_COLD, "main.cold", "main.cold" },
	{ "parse.cold", "parse" },
	{ "_Z1fc or _Z1fi or _Z1gv or 2 more", "f or g or 2 more",
	  "f(char) or f(int) or g() or 2 more" },
	{ "parse.isra.0.constprop.12.cold", "parse" },
	{ "parse.llvm.123456789", "parse" },
	{ "_Znwm@plt", "operator new@plt", "operator new(unsigned long)@plt" },
	{ "_ZNK4shop4CartIiE5totalEv", "shop::Cart<int>::total", "shop::Cart<int>::total() const" },
	{ "_Z3maxIiET_S0_S0_.part.0", "max<int>", "int max<int>(int, int) [clone .part.0]" },
	{ "_Z4nameB5cxx11v", "name", "name[abi:cxx11]()" },
	{ "_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f", "(anonymous namespace)::f()" },
	{ "_ZZNK1A1fEiENKUlcE0_clEc", "A::f::{lambda#2}::operator()",
	  "A::f(int) const::{lambda(char)#2}::operator()(char) const" },
	{ "_ZZN1AclEiEN1B1gEv", "A::operator()::B::g", "A::operator()(int)::B::g()" },
	{ "_ZltIiEbT_1A", "operator< <int>", "bool operator< <int>(int, A)" },
	{ "_ZN1AIFviEE1fEv", "A<void (int)>::f", "A<void (int)>::f()" },
	{ "_Z1fIJicEEvDpT_", "f<int, char>", "void f<int, char>(int, char)" },
	{ "_ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE5clearEv",
	  "std::vector<std::string>::clear",
	  "std::vector<std::__cxx11::basic_string<char, std::char_traits<char>, "
	  "std::allocator<char> >, "
	  "std::allocator<std::__cxx11::basic_string<char, std::char_traits<char>, "
	  "std::allocator<char> > > >::clear()" },
	{ "std::set<int, std::greater<int>, std::allocator<int> >::find",
	  "std::set<int, std::greater<int>>::find" },
	{ "my::vector<int, std::allocator<int> >::at", "my::vector<int, std::allocator<int>>::at" },
	{ "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
	  "core::ptr::drop_in_place<u8>", "core::ptr::drop_in_place<u8>::h0123456789abcdef" },
	{ "_ZN3app3run17h0123456789abcdefE.llvm.42", "app::run", "app::run::h0123456789abcdef" },
	{ "_RNvNtCs0_3app4shop5total", "app::shop::total", "app[2]::shop::total" },
	{ "_D3app5totalFiZv", "app.total", "app.total(int)" },
};

static void expect(const char *name, enum wm_name_style style, const char *expected)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;

	wm_out_char(&out, '<');
	wm_demangle(name, style, &out);
	assert_string_equal(wm_out_string(&out) + 1, expected ?: name);
}

TEST(names_are_readable)
{
	for (size_t i = 0; i < WM_COUNT(examples); i++) {
		expect(examples[i].name, WM_NAME_SHORT, examples[i].brief);
		expect(examples[i].name, WM_NAME_FULL, examples[i].full);
	}
}

TEST(long_names_are_demangled)
{
	WM_AUTO_OUT struct wm_out name = WM_OUT_MEMORY, expected = WM_OUT_MEMORY;

	wm_out_text(&name, "_ZN");
	for (int i = 0; i < 1000; i++) {
		wm_out_text(&name, "3abc");
		wm_out_text(&expected, i ? "::abc" : "abc");
	}
	wm_out_text(&name, "Ev");
	expect(wm_out_string(&name), WM_NAME_SHORT, wm_out_string(&expected));
}

/* Template arguments of which each holds the one before it twice. */
static void expect_doubling_refused(const char *start, const char *end)
{
	WM_AUTO_OUT struct wm_out name = WM_OUT_MEMORY;

	wm_out_text(&name, start);
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		wm_out_printf(&name, "S_IS%c_S%c_S%c_E", *digit, *digit, *digit);
	wm_out_text(&name, end);
	expect(wm_out_string(&name), WM_NAME_FULL, NULL);
}

TEST(names_that_explode_stay_mangled)
{
	expect_doubling_refused("_Z1f1AI1B1C", "E");
	expect_doubling_refused("_Z1fDp1AI1B1C", "E");
	expect("_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f", WM_NAME_SHORT, NULL);
}

TEST(deep_nesting_is_survived)
{
	WM_AUTO_OUT struct wm_out name = WM_OUT_MEMORY;

	wm_out_text(&name, "_Z1f");
	wm_out_repeat(&name, 'P', 8000);
	wm_out_char(&name, 'i');
	expect(wm_out_string(&name), WM_NAME_FULL, NULL);
	name.size = 0;
	wm_out_text(&name, "std::");
	wm_out_repeat(&name, '<', 8000);
	expect(wm_out_string(&name), WM_NAME_SHORT, NULL);
}

TEST(damaged_names_give_text)
{
	static const char letters[] = "<>(),: []#_019SINEZTLKDpQ";
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		const struct example *example = &examples[wm_random(&seed) % WM_COUNT(examples)];
		WM_AUTO_FREE char *name =
			strdup(round % 2 && example->full ? example->full : example->name);
		WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;

		for (int i = 0; i < 3 && name[0]; i++)
			name[wm_random(&seed) % strlen(name)] =
				letters[wm_random(&seed) % strlen(letters)];
		wm_demangle(name, round % 4 < 2 ? WM_NAME_SHORT : WM_NAME_FULL, &out);
		assert_int_equal(strlen(wm_out_string(&out)), out.size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_readable),
		cmocka_unit_test(long_names_are_demangled),
		cmocka_unit_test(names_that_explode_stay_mangled),
		cmocka_unit_test(deep_nesting_is_survived),
		cmocka_unit_test(damaged_names_give_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
