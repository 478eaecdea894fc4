#include <stdio.h>

#include "base/random.h"
#include "fleet/dates.h"
#include "profile/spans/span_index.h"
#include "unit.h"

enum { THREADS = 3, NAMES = 2, SPANS = 60, END_OF_TIME = 400 };

TEST(dates_read_back_in_any_zone)
{
	uint64_t seed = 1, parsed;
	char text[64];

	for (int i = 0; i < 2000; i++) {
		uint64_t time = (wm_random(&seed) >> 32) * WM_SECOND, hours = wm_random(&seed) % 13;

		assert_true(wm_parse_date(wm_date_text(time).text, 0, &parsed));
		assert_int_equal(parsed, time);
		snprintf(text, sizeof(text), "%.19s+%02d:00",
			 wm_date_text(time + hours * 3600 * WM_SECOND).text, (int)hours);
		assert_true(wm_parse_date(text, 0, &parsed));
		assert_int_equal(parsed, time);
		snprintf(text, sizeof(text), "%.19s%c25Z", wm_date_text(time).text, ".,"[i % 2]);
		assert_true(wm_parse_date(text, 0, &parsed));
		assert_int_equal(parsed, time + 250 * WM_MS);
	}
}

TEST(what_is_not_a_date_is_refused)
{
	static const char *const texts[] = {
		"",           "15",         "2026-03",     "2026-02-29",        "2026-03-01T25:00",
		"2026-13-01", "9999-01-01", "1969-01-01Z", "2026-03-01 14:30x", "2026-03-01T14",
	};
	uint64_t parsed;

	for (size_t i = 0; i < WM_COUNT(texts); i++)
		assert_false(wm_parse_date(texts[i], 0, &parsed));
}

/* A thread's emitter and its tid are the same number. */
static void invent_spans(struct wm_signposts *signposts, uint64_t *seed)
{
	uint64_t begin = 0;

	assert_true(wm_vec_push(&signposts->sites, (struct wm_site){ .name = "a" }));
	assert_true(wm_vec_push(&signposts->sites, (struct wm_site){ .name = "b" }));
	for (int32_t tid = 0; tid < THREADS; tid++)
		assert_non_null(
			wm_table_put(&signposts->emitters, &(struct wm_emitter_key){ .tid = tid }));
	for (int i = 0; i < SPANS; i++) {
		struct wm_paired_span span = { .begin = begin += wm_random(seed) % 10 };

		span.end = begin + 1 + wm_random(seed) % 80;
		span.site = wm_random(seed) % NAMES;
		span.began_on = wm_random(seed) % THREADS;
		span.ended_on = i % 10 ? wm_random(seed) % THREADS : WM_NONE;
		assert_true(wm_vec_push(&signposts->spans, span));
	}
}

static void check_moment(const struct wm_signposts *signposts, struct wm_span_index *span_index,
			 uint32_t tid, uint64_t time)
{
	const wm_window_vec *spans = wm_span_index_at(span_index, (int32_t)tid, time);
	uint64_t longest[NAMES] = {}, given[NAMES] = {};

	wm_vec_each(span, &signposts->spans)
		if (wm_span_is_whole(span) && (span->began_on == tid || span->ended_on == tid) &&
		    span->begin <= time && time <= span->end)
			longest[span->site] = WM_MAX(longest[span->site], wm_span_duration(span));
	wm_vec_each(span, spans)
		given[span->name[0] - 'a'] += span->end - span->begin;
	assert_memory_equal(given, longest, sizeof(given));
}

TEST(a_sample_gets_the_longest_span_of_each_name_around_it)
{
	uint64_t seed = 1;

	for (int round = 0; round < 100; round++) {
		WM_CLEANUP(wm_signposts_free) struct wm_signposts signposts = {};
		WM_CLEANUP(wm_span_index_free) struct wm_span_index span_index = {};

		invent_spans(&signposts, &seed);
		assert_int_equal(wm_span_index_add_all(&span_index, &signposts), 0);
		for (uint64_t time = 0; time < END_OF_TIME; time += wm_random(&seed) % 4)
			check_moment(&signposts, &span_index, wm_random(&seed) % THREADS, time);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dates_read_back_in_any_zone),
		cmocka_unit_test(what_is_not_a_date_is_refused),
		cmocka_unit_test(a_sample_gets_the_longest_span_of_each_name_around_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
