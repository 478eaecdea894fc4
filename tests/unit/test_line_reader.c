#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/os/file.h"
#include "base/os/line_reader.h"
#include "unit.h"

/* Reads text back through a file, and returns the reader's error. */
static int join_lines(struct wm_bytes text, size_t limit, struct wm_out *joined)
{
	WM_AUTO_CLOSE int fd = memfd_create("lines", 0);
	WM_CLEANUP(wm_line_reader_close) struct wm_line_reader reader;
	char path[32];
	size_t size;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_int_equal(wm_write_all(fd, text.data, text.size), 0);
	assert_int_equal(wm_line_reader_open(&reader, path, limit), 0);
	for (const char *line; (line = wm_line_reader_next(&reader, &size));) {
		assert_int_equal(strlen(line), size);
		assert_null(strchr(line, '\n'));
		wm_out_text(joined, line);
		wm_out_char(joined, '\n');
	}
	return reader.error;
}

TEST(lines_of_any_length_come_whole_with_or_without_a_last_newline)
{
	unsigned seed = 1;

	for (size_t round = 0; round < 40; round++) {
		WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
		WM_AUTO_OUT struct wm_out joined = WM_OUT_MEMORY;

		for (size_t line = 0; line < 20; line++) {
			wm_out_repeat(&text, (char)('a' + line),
				      (size_t)rand_r(&seed) % WM_BIT(round / 2) + (line == 19));
			wm_out_char(&text, '\n');
		}

		struct wm_bytes stored = { (const uint8_t *)text.data, text.size - round % 2 };

		assert_int_equal(join_lines(stored, stored.size, &joined), 0);
		assert_string_equal(wm_out_string(&joined), wm_out_string(&text));
		assert_int_equal(join_lines(stored, stored.size - 1, &joined), -EFBIG);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_of_any_length_come_whole_with_or_without_a_last_newline),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
