#include "unit.h"

#include "../../fuzz/vm.h"
#include "base/random.h"

#define BYTES(...) \
	((struct wm_bytes){ (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }) })

TEST(any_memory_is_read_within_bounds)
{
	static uint64_t input[4096];
	uint64_t seed = 1;
	size_t addresses = 0;

	for (int round = 0; round < 200; round++) {
		for (size_t i = 0; i < WM_COUNT(input); i++)
			input[i] = wm_random(&seed);

		size_t count = read_as_vm((const uint8_t *)input, sizeof(input));

		assert_in_range(count, 0, 2 * STACK_FRAMES + WM_PYTHON_MOST_FRAMES);
		addresses += count;
	}
	assert_true(addresses > 0);
}

TEST(python_lines_in_each_format)
{
	assert_int_equal(wm_python_line(9, BYTES(0, 1, 6, 2, 4, 0xff), 10, 4), 11);
	assert_int_equal(wm_python_line(9, BYTES(0, 1, 6, 2, 4, 0xff), 10, 6), 13);
	assert_int_equal(wm_python_line(9, BYTES(0, 1, 6, 2, 4, 0xff), 10, 90), 12);
	assert_int_equal(wm_python_line(10, BYTES(4, 1, 2, 0x80, 2, 2), 10, 2), 11);
	assert_int_equal(wm_python_line(10, BYTES(4, 1, 2, 0x80, 2, 2), 10, 4), 0);
	assert_int_equal(wm_python_line(10, BYTES(4, 1, 2, 0x80, 2, 2), 10, 6), 13);

	/* One line on, with columns; 100 on, without; nowhere; and one back. */
	struct wm_bytes table = BYTES(0xd8, 4, 9, 0xe9, 0x48, 3, 0xf8, 0xe8, 3);
	const uint32_t lines[] = { 11, 111, 111, 0, 110, 0 };

	for (size_t i = 0; i < WM_COUNT(lines); i++)
		assert_int_equal(wm_python_line(11, table, 10, 2 * (int32_t)i), lines[i]);
	assert_int_equal(wm_python_line(11, table, 10, -2), 10);
}

TEST(characters_become_whole_utf8)
{
	const uint16_t units[] = { 'a', 0xe4, 0xd83d, 0xde00, 0xdc00, 0x6e2c };
	struct wm_memory memory = { 1, NULL, getpid(), getpid(), 1 };
	char text[32];

	assert_true(wm_memory_characters(&memory, (uint64_t)units, 6, 2, text, sizeof(text)));
	assert_string_equal(text, "a\u00e4\U0001f600\ufffd\u6e2c");
	assert_true(wm_memory_characters(&memory, (uint64_t)units, 6, 2, text, 7));
	assert_string_equal(text, "a\u00e4");
	assert_false(wm_memory_characters(&memory, 8, 6, 2, text, sizeof(text)));
	wm_memory_free(&memory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_memory_is_read_within_bounds),
		cmocka_unit_test(python_lines_in_each_format),
		cmocka_unit_test(characters_become_whole_utf8),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
