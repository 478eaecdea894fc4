#include <sys/mman.h>

#include "base/os/file.h"
#include "base/random.h"
#include "object/jit/jit.h"
#include "unit.h"

/* A runtime that writes its file, and the reader at the other end. */
struct runtime {
	struct wm_jit *jit;
	int fd;
	bool swap;
	struct wm_out unwritten;
	struct wm_place place;
	bool guessed;
};

#define AUTO_RUNTIME WM_CLEANUP(end) struct runtime

static struct runtime start(enum wm_jit_format format)
{
	struct runtime runtime = { .fd = memfd_create("jit", 0), .unwritten = WM_OUT_MEMORY };

	assert_int_equal(wm_jit_create(&runtime.jit), 0);
	wm_jit_attach(runtime.jit, format, runtime.fd);
	return runtime;
}

static void end(struct runtime *runtime)
{
	wm_jit_free(runtime->jit);
	wm_out_free(&runtime->unwritten);
}

static int publish(struct runtime *runtime, const void *data, size_t size, uint64_t since)
{
	lseek(runtime->fd, 0, SEEK_END);
	wm_write_all(runtime->fd, data, size); /* fails once the reader has given up on the file */
	return wm_jit_refresh(runtime->jit, since);
}

static int publish_text(struct runtime *runtime, const char *text, uint64_t since)
{
	return publish(runtime, text, strlen(text), since);
}

static const char *name_at(struct runtime *runtime, uint64_t address, uint64_t time)
{
	runtime->guessed = wm_jit_describe(runtime->jit, address, time, &runtime->place);
	return runtime->place.depth ? runtime->place.frames[0].function : "";
}

TEST(a_perf_map_is_read_as_it_grows)
{
	AUTO_RUNTIME runtime = start(WM_JIT_PERF_MAP);

	assert_int_equal(publish_text(&runtime, "1000 20 JS:*f a.js:1\r\n0x2000 0x10 ha", 5), 1);
	assert_string_equal(name_at(&runtime, 0x101f, 6), "JS:*f a.js:1");
	assert_int_equal(runtime.place.function_offset, 0x1f);
	assert_string_equal(name_at(&runtime, 0x1020, 6), "");
	assert_string_equal(name_at(&runtime, 0x2000, 6), "");
	assert_int_equal(publish_text(&runtime, "", 7), 0);
	assert_int_equal(publish_text(&runtime, "lf\n1010 8 later\n", 10), 1);
	assert_string_equal(name_at(&runtime, 0x2000, 6), "half");
	assert_string_equal(name_at(&runtime, 0x1010, 9), "JS:*f a.js:1");
	assert_string_equal(name_at(&runtime, 0x1010, 10), "later");
	assert_false(runtime.guessed);
	assert_int_equal(wm_jit_replaced_at(runtime.jit, 0x1010, 6), 10);
	assert_int_equal(wm_jit_replaced_at(runtime.jit, 0x1000, 6), UINT64_MAX);
}

TEST(rivals_without_times_make_a_guess)
{
	AUTO_RUNTIME runtime = start(WM_JIT_PERF_MAP);

	publish_text(&runtime, "1000 20 old\n1000 10 new\n3000 8 same\n3000 8 same\n", 0);
	assert_string_equal(name_at(&runtime, 0x1000, 1), "new");
	assert_true(runtime.guessed);
	assert_string_equal(name_at(&runtime, 0x3000, 1), "same");
	assert_false(runtime.guessed);
}

TEST(bad_lines_are_skipped_and_long_names_cut)
{
	AUTO_RUNTIME runtime = start(WM_JIT_PERF_MAP);

	wm_out_text(&runtime.unwritten, "\n1000\n1000 8\n1000 8 \n1000 x y\n1000 0 empty\n"
					"0 ffffffffffff huge\nffffffffffffffff 2000 "
					"wraps\n10000000000001000 8 wide\n2000 8 ");
	wm_out_repeat(&runtime.unwritten, 'n', 200000);
	wm_out_char(&runtime.unwritten, '\n');
	publish_text(&runtime, wm_out_string(&runtime.unwritten), 0);
	assert_string_equal(name_at(&runtime, 0x1000, 1), "");
	assert_int_equal(strlen(name_at(&runtime, 0x2000, 1)), WM_JIT_MAX_NAME);
}

TEST(overlapping_code_of_any_size_is_found_as_by_a_plain_search)
{
	AUTO_RUNTIME runtime = start(WM_JIT_PERF_MAP);
	uint64_t seed = 7, starts[300], sizes[300];

	for (size_t i = 0; i < WM_COUNT(starts); i++) {
		starts[i] = wm_random(&seed) % 0x40000;
		sizes[i] = 1 + wm_random(&seed) % (2U << i % 17);
		runtime.unwritten.size = 0;
		wm_out_printf(&runtime.unwritten, "%lx %lx %zu\n", starts[i], sizes[i], i + 1);
		publish_text(&runtime, wm_out_string(&runtime.unwritten), i);
	}
	for (int round = 0; round < 5000; round++) {
		uint64_t address = wm_random(&seed) % 0x50000, time = wm_random(&seed) % 300;
		size_t expected = 0;

		for (size_t i = 0; i < WM_COUNT(starts); i++)
			if (address - starts[i] < sizes[i] && (i <= time || !expected))
				expected = i + 1;
		assert_int_equal(strtoul(name_at(&runtime, address, time), NULL, 10), expected);
	}
}

/* Writes numbers as wide as the digits of widths say. */
static void put(struct runtime *runtime, const char *widths, const uint64_t *values)
{
	for (; *widths; widths++, values++) {
		if (*widths == '4')
			wm_out_u32(&runtime->unwritten,
				   runtime->swap ? __builtin_bswap32(*values) : *values);
		else
			wm_out_u64(&runtime->unwritten,
				   runtime->swap ? __builtin_bswap64(*values) : *values);
	}
}

#define PUT(runtime, widths, ...) put(runtime, widths, (const uint64_t[]){ __VA_ARGS__ })

/* "one" is at 0x1000 from time 100, with lines, and moves to 0x5000 at 200; "two" follows it. */
static void write_dump(struct runtime *runtime, uint64_t flags)
{
	PUT(runtime, "44444488", 0x4a695444, 1, 40, 62, 0, 1, 0, flags);
	PUT(runtime, "44888", 2, 32 + 21 + 18, 100, 0x1000, 2);
	PUT(runtime, "844", 0x1000, 11, 0);
	wm_out_bytes(&runtime->unwritten, "a.js", 5);
	PUT(runtime, "844", 0x1010, 12, 0);
	wm_out_bytes(&runtime->unwritten, "\xff", 2);
	PUT(runtime, "4488", 99, 24, 100, 0);
	PUT(runtime, "448448888", 0, 60, 100, 1, 1, 0x1000, 0x1000, 0x20, 7);
	wm_out_bytes(&runtime->unwritten, "one", 4);
	PUT(runtime, "4484488888", 1, 64, 200, 1, 1, 0x5000, 0x1000, 0x5000, 0x20, 7);
	PUT(runtime, "448448888", 0, 60, 300, 1, 1, 0x1000, 0x1000, 0x20, 8);
	wm_out_bytes(&runtime->unwritten, "two", 4);
}

TEST(a_jitdump_gives_times_moves_and_lines_in_either_byte_order)
{
	for (int swap = 0; swap < 2; swap++) {
		AUTO_RUNTIME runtime = start(WM_JIT_DUMP);

		runtime.swap = swap;
		write_dump(&runtime, 0);
		for (size_t i = 0; i < runtime.unwritten.size; i++)
			publish(&runtime, runtime.unwritten.data + i, 1, 0);
		assert_string_equal(name_at(&runtime, 0x1008, 299), "one");
		assert_int_equal(runtime.place.frames[0].line, 11);
		assert_string_equal(name_at(&runtime, 0x5018, 250), "one");
		assert_string_equal(runtime.place.frames[0].file, "a.js");
		assert_int_equal(runtime.place.frames[0].line, 12);
		assert_string_equal(name_at(&runtime, 0x1008, 300), "two");
		assert_null(runtime.place.frames[0].file);
		assert_false(runtime.guessed);
		assert_int_equal(wm_jit_replaced_at(runtime.jit, 0x1008, 150), 300);
	}
}

/* Lines 11 and 12 start at these offsets. The file's name has five bytes, whatever they are. */
static void write_lines(struct runtime *runtime, uint64_t start, uint64_t first, uint64_t second,
			const char file[static 5])
{
	PUT(runtime, "44888", 2, 32 + 2 * 21 + 6, 100, start, 2);
	PUT(runtime, "844", start + first, 11, 0);
	wm_out_bytes(&runtime->unwritten, file, 5);
	PUT(runtime, "844", start + second, 12, 0);
	wm_out_bytes(&runtime->unwritten, file, 5);
	wm_out_repeat(&runtime->unwritten, 0, 6);
}

static void write_code(struct runtime *runtime, uint64_t start)
{
	PUT(runtime, "448448888", 0, 60, 100, 1, 1, start, start, 0x100, start);
	wm_out_bytes(&runtime->unwritten, "one", 4);
}

static struct runtime start_dump(void)
{
	struct runtime runtime = start(WM_JIT_DUMP);

	PUT(&runtime, "44444488", 0x4a695444, 1, 40, 62, 0, 1, 0, 0);
	return runtime;
}

static uint32_t line_at(struct runtime *runtime, uint64_t address)
{
	publish(runtime, runtime->unwritten.data, runtime->unwritten.size, 0);
	runtime->unwritten.size = 0;
	assert_string_equal(name_at(runtime, address, 100), "one");
	return runtime->place.frames[0].line;
}

TEST(a_batch_may_bring_all_its_lines_before_its_code)
{
	AUTO_RUNTIME runtime = start_dump();

	write_lines(&runtime, 0x1000, 0, 0x10, "a.js");
	write_lines(&runtime, 0x2000, 0x50, 0x60, "b.js");
	write_code(&runtime, 0x1000);
	write_code(&runtime, 0x2000);
	assert_int_equal(line_at(&runtime, 0x1010), 12);
	assert_string_equal(runtime.place.frames[0].file, "a.js");
	assert_int_equal(line_at(&runtime, 0x205f), 11);
	assert_string_equal(runtime.place.frames[0].file, "b.js");
}

TEST(lines_that_allow_for_an_elf_header_are_moved_back)
{
	AUTO_RUNTIME runtime = start_dump();

	write_lines(&runtime, 0x1000, 0x40, 0x50, "a.js");
	write_code(&runtime, 0x1000);
	assert_int_equal(line_at(&runtime, 0x1000), 11);
	assert_int_equal(line_at(&runtime, 0x100f), 11);
	assert_int_equal(line_at(&runtime, 0x1010), 12);
}

TEST(lines_with_stray_memory_for_a_name_are_left_out)
{
	AUTO_RUNTIME runtime = start_dump();

	write_lines(&runtime, 0x1000, 0, 0x10, "\x91\0\x7f\x33");
	write_code(&runtime, 0x1000);
	assert_int_equal(line_at(&runtime, 0x1000), 0);
}

TEST(times_on_another_clock_are_not_believed)
{
	for (uint64_t ticks = 0; ticks < 2; ticks++) {
		AUTO_RUNTIME runtime = start(WM_JIT_DUMP);

		if (!ticks)
			wm_jit_ignore_times(runtime.jit);
		write_dump(&runtime, ticks);
		publish(&runtime, runtime.unwritten.data, runtime.unwritten.size, 0);
		name_at(&runtime, 0x1008, 150);
		assert_true(runtime.guessed);
		assert_string_equal(name_at(&runtime, 0x5008, 150), "one");
		assert_false(runtime.guessed);
	}
}

TEST(a_damaged_jitdump_is_no_failure)
{
	uint64_t seed = 3;
	size_t named = 0;

	for (int round = 0; round < 2000; round++) {
		AUTO_RUNTIME runtime = start(WM_JIT_DUMP);
		struct wm_out *file = &runtime.unwritten;

		write_dump(&runtime, 0);
		for (int i = 0; i < 4; i++)
			file->data[wm_random(&seed) % file->size] = (char)wm_random(&seed);
		assert_in_range(publish(&runtime, file->data, file->size, 0), 0, 1);
		named += strlen(name_at(&runtime, 0x1008, 150)) > 0;
	}
	assert_in_range(named, 1, 1999);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_perf_map_is_read_as_it_grows),
		cmocka_unit_test(rivals_without_times_make_a_guess),
		cmocka_unit_test(bad_lines_are_skipped_and_long_names_cut),
		cmocka_unit_test(overlapping_code_of_any_size_is_found_as_by_a_plain_search),
		cmocka_unit_test(a_jitdump_gives_times_moves_and_lines_in_either_byte_order),
		cmocka_unit_test(a_batch_may_bring_all_its_lines_before_its_code),
		cmocka_unit_test(lines_that_allow_for_an_elf_header_are_moved_back),
		cmocka_unit_test(lines_with_stray_memory_for_a_name_are_left_out),
		cmocka_unit_test(times_on_another_clock_are_not_believed),
		cmocka_unit_test(a_damaged_jitdump_is_no_failure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
