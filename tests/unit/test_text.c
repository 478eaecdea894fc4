#include <errno.h>
#include <fcntl.h>
#include <math.h>

#include "base/random.h"
#include "base/text/escape.h"
#include "base/text/grid.h"
#include "base/text/json.h"
#include "base/text/suggest.h"
#include "base/text/units.h"
#include "unit.h"

#define REFUSED 424242

static void expect(void (*write)(struct wm_out *, const char *), const char *text,
		   const char *wanted)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;

	write(&out, text);
	assert_string_equal(wm_out_string(&out), wanted);
}

TEST(plain_text_cannot_steer_a_terminal)
{
	expect(wm_out_plain, "größe 日本", "größe 日本");
	expect(wm_out_plain, "\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f");
	expect(wm_out_plain, "\xc2\x9b", "\\xc2\\x9b");          /* CSI */
	expect(wm_out_plain, "\xe2\x80\xa8", "\\xe2\\x80\\xa8"); /* a line separator */
	expect(wm_out_plain, "\xc0\x80", "\\xc0\\x80");          /* overlong */
	expect(wm_out_plain, "\xed\xa0\x80", "\\xed\\xa0\\x80"); /* a surrogate */
	expect(wm_out_plain, "a\xe6\x97", "a\\xe6\\x97");        /* cut short */
	assert_int_equal(wm_plain_width("ö日\n"), 1 + 2 + 4);
	/* A wide emoji, a narrow one, a joiner, a Thai vowel mark and a Hangul initial. */
	assert_int_equal(wm_plain_width("\u26a1\U0001f321\u200d\u0e31\u1100"), 2 + 1 + 0 + 0 + 2);
}

TEST(text_stays_text_in_json_csv_and_xml)
{
	expect(wm_out_json, "a\"b\\\n\xff", "\"a\\\"b\\\\\\u000a\\ufffd\"");
	expect(wm_out_json, "</script><!--a<b", "\"\\u003c/script>\\u003c!--a<b\"");
	expect(wm_out_csv, "plain", "plain");
	expect(wm_out_csv, "f(a, \"b\")", "\"f(a, \"\"b\"\")\"");
	expect(wm_out_csv, " =1+1", "\"' =1+1\"");
	expect(wm_out_csv, "\t=1", "\\x09=1");
	expect(wm_out_xml, "<a b='&\"'>\001", "&#60;a b=&#39;&#38;&#34;&#39;&#62;\\x01");
}

TEST(any_text_fits_any_width)
{
	static const char *const pieces[] = { "a",    "ö",        "日",          "\n",
					      "\xff", "\xcc\x81", "\xe2\x80\xa8" };
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
		WM_AUTO_OUT struct wm_out fitted = WM_OUT_MEMORY;
		size_t width = wm_random(&seed) % 30;

		for (size_t left = wm_random(&seed) % 20; left; left--)
			wm_out_text(&text, pieces[wm_random(&seed) % WM_COUNT(pieces)]);

		size_t filled = wm_out_fitted(&fitted, wm_out_string(&text), width);

		assert_in_range(filled, 0, width);
		assert_int_equal(filled, wm_plain_width(wm_out_string(&fitted)));
	}
}

TEST(a_grid_shortens_only_names)
{
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;

	wm_grid_column(&grid, "N", WM_COLUMN_NUMBER);
	wm_grid_column(&grid, "Name", WM_COLUMN_NAME);
	wm_grid_printf(&grid, "%d", 12345);
	wm_grid_text(&grid, "abcdefghijklmnopqrstuvwxyz");
	wm_grid_print(&grid, 20, &out);
	assert_string_equal(wm_out_string(&out), "    N  Name\n12345  abcde...vwxyz\n");
}

static uint64_t parsed(bool (*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t value;

	return parse(text, &value) ? value : REFUSED;
}

TEST(quantities_are_parsed_exactly_or_refused)
{
	static const char *const nonsense[] = { "",     "5",    "s",    "-1s", "1.s",
						"1s1m", "1e3s", "1m30", "1M",  "5124096h" };

	assert_int_equal(parsed(wm_parse_duration, "250us"), 250000);
	assert_int_equal(parsed(wm_parse_duration, ".5ms"), 500000);
	assert_int_equal(parsed(wm_parse_duration, "1.5h"), 5400 * WM_SECOND);
	assert_int_equal(parsed(wm_parse_duration, "7d"), 604800 * WM_SECOND);
	for (size_t i = 0; i < WM_COUNT(nonsense); i++)
		assert_int_equal(parsed(wm_parse_duration, nonsense[i]), REFUSED);
	assert_int_equal(parsed(wm_parse_seconds, "1798196133.462050921"), 1798196133462050921);
	assert_int_equal(parsed(wm_parse_size, "1.5M"), 3 << 19);
	assert_int_equal(parsed(wm_parse_duration, "1m30s"), 90 * WM_SECOND);
	assert_int_equal(parsed(wm_parse_duration, " 1 min 0.5 sec "), 60500 * WM_MS);
	assert_int_equal(parsed(wm_parse_duration, "500\u00b5s"), 500 * WM_US);
	assert_int_equal(parsed(wm_parse_duration, "500\u03bcs"), 500 * WM_US);
	assert_int_equal(parsed(wm_parse_size, "64KiB"), 65536);
	assert_int_equal(parsed(wm_parse_size, "64 kb"), 65536);
	assert_int_equal(parsed(wm_parse_size, "4096"), REFUSED);
	assert_int_equal(parsed(wm_parse_count, "18446744073709551615"), UINT64_MAX);
	assert_int_equal(parsed(wm_parse_count, "18446744073709551616"), REFUSED);
	assert_int_equal(parsed(wm_parse_count, "1.0"), REFUSED);
}

TEST(quantities_are_written_with_three_digits)
{
	assert_string_equal(wm_duration_text(999).text, "999 ns");
	assert_string_equal(wm_duration_text(1250000).text, "1.25 ms");
	assert_string_equal(wm_duration_text(9996000).text, "10.0 ms");
	assert_string_equal(wm_duration_text(999600000).text, "1.00 s");
	assert_string_equal(wm_size_text(3 << 19).text, "1.50 MiB");
	assert_string_equal(wm_count_text(0).text, "0");
	assert_string_equal(wm_count_text(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

TEST(json_gets_its_commas_and_extreme_numbers_right)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_json json = { &out };

	wm_json_begin_object(&json, NULL);
	wm_json_begin_array(&json, "a");
	wm_json_i64(&json, NULL, INT64_MIN);
	wm_json_u64(&json, NULL, UINT64_MAX);
	wm_json_begin_object(&json, NULL);
	wm_json_end_object(&json);
	wm_json_double(&json, NULL, NAN);
	wm_json_double(&json, NULL, 0.25);
	wm_json_end_array(&json);
	wm_json_string(&json, "b\"", NULL);
	wm_json_bool(&json, "c", true);
	wm_json_end_object(&json);
	assert_string_equal(wm_out_string(&out),
			    "{\"a\":[-9223372036854775808,18446744073709551615,\n{},null,0.25],"
			    "\"b\\\"\":null,\"c\":true}\n");
}

TEST(a_failed_write_is_remembered)
{
	WM_AUTO_CLOSE int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(fd);

	if (fd < 0)
		skip();
	for (int i = 0; i < 1000; i++)
		wm_out_printf(&out, "%1000d", i);
	assert_int_equal(out.error, -ENOSPC);
	assert_int_equal(wm_out_flush(&out), -ENOSPC);
}

static const char *suggestion_for(const char *typed)
{
	static const char *const candidates[] = { "record", "report", "export", "percent-limit" };
	struct wm_suggestion suggestion = { typed };

	for (size_t i = 0; i < WM_COUNT(candidates); i++)
		wm_suggest(&suggestion, candidates[i]);
	return suggestion.best;
}

TEST(only_a_close_word_is_suggested)
{
	assert_string_equal(suggestion_for("reocrd"), "record");
	assert_string_equal(suggestion_for("reprt"), "report");
	assert_string_equal(suggestion_for("exportt"), "export");
	assert_string_equal(suggestion_for("perc"), "percent-limit");
	assert_null(suggestion_for("flame"));
	assert_null(suggestion_for(""));
	assert_null(suggestion_for("recordrecordrecordrecordrecordrecordrecordrecordrecord"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_text_cannot_steer_a_terminal),
		cmocka_unit_test(text_stays_text_in_json_csv_and_xml),
		cmocka_unit_test(any_text_fits_any_width),
		cmocka_unit_test(a_grid_shortens_only_names),
		cmocka_unit_test(quantities_are_parsed_exactly_or_refused),
		cmocka_unit_test(quantities_are_written_with_three_digits),
		cmocka_unit_test(json_gets_its_commas_and_extreme_numbers_right),
		cmocka_unit_test(a_failed_write_is_remembered),
		cmocka_unit_test(only_a_close_word_is_suggested),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
