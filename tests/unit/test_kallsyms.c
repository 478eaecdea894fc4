#include <stdio.h>
#include <sys/mman.h>

#include "base/os/file.h"
#include "base/random.h"
#include "object/kernel/kallsyms_copy.h"
#include "unit.h"

static const char listing[] = "0000000000000000 A fixed_percpu_data\n"
			      "ffffffff81000000 T _text\n"
			      "ffffffff81000000 T _stext\n"
			      "ffffffff81000000 T startup_64\n"
			      "ffffffff81000100 T __pfx_memcpy\n"
			      "ffffffff81000110 T __memcpy\n"
			      "ffffffff81000110 T memcpy\n"
			      "ffffffff81000200 T __sched_text_start\n"
			      "ffffffff81000200 t __schedule\n"
			      "ffffffff81000300 T __ia32_sys_getpid\n"
			      "ffffffff81000300 T __x64_sys_getpid\n"
			      "ffffffff81000400 T _etext\n"
			      "ffffffff82000000 D jiffies\n"
			      "ffffffffc0200000 t ext4_write\t[ext4]\n"
			      "ffffffffc0100000 t ext4_read\t[ext4]\n"
			      "ffffffffc0400000 t bpf_prog_1_filter\t[bpf]";

static int load(const char *text, size_t size, struct wm_kallsyms **kallsyms, uint64_t *peeked)
{
	WM_AUTO_CLOSE int fd = memfd_create("kallsyms", 0);
	char path[64];

	assert_int_equal(wm_write_all(fd, text, size), 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	*peeked = wm_kallsyms_peek(path, "_stext");
	return wm_kallsyms_load(path, kallsyms);
}

TEST(names_functions_and_nothing_else)
{
	static const struct {
		uint64_t address;
		const char *name, *module;
	} cases[] = {
		{ 0x10 },
		{ 0xffffffff81000010, "startup_64" },
		{ 0xffffffff81000108 },
		{ 0xffffffff8100010f, "memcpy" },
		{ 0xffffffff81000110, "memcpy" },
		{ 0xffffffff810002ff, "__schedule" },
		{ 0xffffffff81000301, "__x64_sys_getpid" },
		{ 0xffffffff81000400 },
		{ 0xffffffff82000001 },
		{ 0xffffffffc0100020, "ext4_read", "ext4" },
		{ 0xffffffffc0200020, "ext4_write", "ext4" },
		{ 0xffffffffc0300000 },
		{ 0xffffffffc0400020, "bpf_prog_1_filter", "bpf" },
		{ 0xffffffffd0000000 },
	};
	struct wm_kallsyms *kallsyms;
	uint64_t peeked;

	assert_int_equal(load(listing, strlen(listing), &kallsyms, &peeked), 0);
	assert_int_equal(peeked, 0xffffffff81000000);
	assert_int_equal(wm_kallsyms_address_of(kallsyms, "_text"), peeked);
	for (size_t i = 0; i < WM_COUNT(cases); i++) {
		struct wm_kernel_symbol symbol = {};

		assert_int_equal(wm_kallsyms_find(kallsyms, cases[i].address, &symbol),
				 cases[i].name != NULL);
		assert_string_equal(symbol.name ?: "", cases[i].name ?: "");
		assert_string_equal(symbol.module ?: "", cases[i].module ?: "");
	}
	wm_kallsyms_free(kallsyms);
}

TEST(hidden_addresses_are_refused)
{
	static const char hidden[] = "0000000000000000 T _stext\n0000000000000000 T schedule\n";
	struct wm_kallsyms *kallsyms;
	uint64_t peeked;

	assert_int_equal(load(hidden, strlen(hidden), &kallsyms, &peeked), -EPERM);
	assert_int_equal(peeked, 0);
}

TEST(a_damaged_list_gives_only_symbols_at_or_below_the_address)
{
	uint64_t seed = 1, peeked;
	size_t found = 0;

	for (int round = 0; round < 500; round++) {
		char text[sizeof(listing)];
		struct wm_kallsyms *kallsyms;
		struct wm_kernel_symbol symbol;

		memcpy(text, listing, sizeof(text));
		for (int i = 0; i < 12; i++)
			text[wm_random(&seed) % sizeof(text)] =
				"\n\t []f0\0\xff"[wm_random(&seed) % 9];
		if (load(text, wm_random(&seed) % sizeof(text), &kallsyms, &peeked) < 0)
			continue;
		for (uint64_t at = 0xffffffff81000000; at < 0xffffffff81000500; at += 0x40) {
			if (wm_kallsyms_find(kallsyms, at, &symbol)) {
				assert_true(symbol.address <= at && strlen(symbol.name) > 0);
				found++;
			}
		}
		wm_kallsyms_free(kallsyms);
	}
	assert_true(found > 0);
}

/* Many pages, with padding, long runs of aliases, and then modules in no order. */
static void write_long_list(int fd, uint64_t first, uint64_t *last)
{
	uint64_t seed = 2, address = first;

	dprintf(fd, "0000000000000000 A fixed_percpu_data\n");
	for (unsigned i = 0; i < 1500; i++) {
		unsigned names = i % 100 == 50 ? 300 : 1 + wm_random(&seed) % 2;

		if (i % 3 == 0)
			dprintf(fd, "%lx T __pfx_f%u\n", address += 4, i);
		address += 4;
		for (unsigned n = 0; n < names; n++)
			dprintf(fd, "%lx %c %.*sf%u_%u\n", address, "TtW"[wm_random(&seed) % 3],
				(int)(wm_random(&seed) % 4), "___", i, n);
	}
	*last = address;
	for (unsigned i = 0; i < 500; i++)
		dprintf(fd, "%lx t m%u\t[module]\n", first - 1 - wm_random(&seed) % 100, i);
}

TEST(a_copy_that_is_searched_in_place_agrees_with_the_whole_table)
{
	WM_AUTO_CLOSE int fd = memfd_create("kallsyms", 0);
	uint64_t first = 0xffffffff81000000, last, found = 0;
	struct wm_kallsyms_copy *copy;
	struct wm_kallsyms *whole;
	char path[64];

	write_long_list(fd, first, &last);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_int_equal(wm_kallsyms_load(path, &whole), 0);
	assert_int_equal(wm_kallsyms_copy_open(path, &copy), 0);
	for (uint64_t at = first - 200; at < last + 10000; at++) {
		struct wm_kernel_symbol expected, symbol;
		bool has = wm_kallsyms_find(whole, at, &expected) && !expected.module;

		assert_int_equal(wm_kallsyms_copy_find(copy, at, &symbol), has);
		if (has)
			assert_string_equal(symbol.name, expected.name);
		found += has;
	}
	assert_true(found > 1500);
	wm_kallsyms_copy_close(copy);
	wm_kallsyms_free(whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_functions_and_nothing_else),
		cmocka_unit_test(hidden_addresses_are_refused),
		cmocka_unit_test(a_damaged_list_gives_only_symbols_at_or_below_the_address),
		cmocka_unit_test(a_copy_that_is_searched_in_place_agrees_with_the_whole_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
