#include <math.h>

#include "stat/results.h"
#include "unit.h"

static struct wm_moments moments_of(const double *values, size_t count)
{
	struct wm_moments moments = {};

	for (size_t i = 0; i < count; i++)
		wm_moments_add(&moments, values[i]);
	return moments;
}

/* With two degrees of freedom, Student's distribution has a closed form. */
TEST(a_difference_has_students_probability)
{
	struct wm_moments before = moments_of((double[]){ 0, 2 }, 2);
	struct wm_moments after = moments_of((double[]){ 10, 12 }, 2);
	struct wm_difference difference = wm_moments_compare(&before, &after);

	assert_float_equal(difference.change, 10, 1e-6);
	assert_float_equal(difference.p, (1 - sqrt(50.0 / 52)), 1e-6);
	assert_float_equal(difference.margin, (0.99 * sqrt(2 / (1 - 0.99 * 0.99)) * sqrt(2)), 1e-4);
	assert_false(difference.significant);
}

TEST(many_runs_approach_the_normal_distribution)
{
	struct wm_moments before = { 100001, 0, 100000 }, after = { 100001, 0.02, 100000 };
	struct wm_difference difference = wm_moments_compare(&before, &after);

	assert_float_equal((difference.margin / sqrt(2 / 100001.0)), 2.5758, 1e-3);
	assert_true(difference.significant);
	after.count = 1;
	assert_true(isnan(wm_moments_compare(&before, &after).p));
}

static struct wm_counted_event hardware(uint64_t config, uint32_t whole, const char *cpus)
{
	struct wm_counted_event event = { { .attr.config = config, .whole = whole } };

	wm_copy_text(event.spec.cpus, sizeof(event.spec.cpus), cpus);
	return event;
}

static struct wm_stat_row *rows_of(struct wm_counted_event *list, const struct wm_count *counts,
				   size_t count)
{
	wm_counted_events events = { list, count };
	struct wm_stat_series series = {};

	assert_int_equal(
		wm_stat_add_run(&series, &events, counts, false, (double[]){ 1000, NAN, NAN }), 0);

	struct wm_stat_row *rows = wm_stat_summarise(&series, &events);

	wm_vec_free(&series.values);
	return rows;
}

TEST(a_multiplexed_count_is_scaled_and_marked)
{
	struct wm_counted_event events[] = { hardware(WM_HW_CYCLES, 1, ""),
					     hardware(WM_HW_INSTRUCTIONS, 2, ""),
					     hardware(WM_HW_BRANCHES, 3, "") };
	struct wm_count counts[] = { { 500, 1000, 1000 }, { 250, 1000, 250 }, { 0, 1000, 0 } };
	WM_AUTO_FREE struct wm_stat_row *rows = rows_of(events, counts, 3);

	assert_false(rows[0].scaled);
	assert_true(rows[1].scaled);
	assert_float_equal(rows[1].moments.mean, 1000, 1e-6);
	assert_float_equal(rows[1].ratio, 2, 1e-6);
	assert_int_equal(rows[2].moments.count, 0);
}

TEST(time_on_the_other_kind_of_core_is_not_made_up_for)
{
	struct wm_counted_event events[] = { hardware(WM_BIT(32), 1, "0"),
					     hardware(WM_BIT(33), 1, "1") };
	struct wm_count counts[] = { { 90, 1000, 900 }, { 7, 1000, 100 } };
	WM_AUTO_FREE struct wm_stat_row *rows = rows_of(events, counts, 2);

	assert_false(rows[0].scaled || rows[1].scaled);
	assert_float_equal(rows[0].moments.mean, 90, 1e-6);
	assert_float_equal(rows[1].moments.mean, 7, 1e-6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_difference_has_students_probability),
		cmocka_unit_test(many_runs_approach_the_normal_distribution),
		cmocka_unit_test(a_multiplexed_count_is_scaled_and_marked),
		cmocka_unit_test(time_on_the_other_kind_of_core_is_not_made_up_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
