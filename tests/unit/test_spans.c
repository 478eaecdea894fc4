/* From stored signposts to paired spans and their statistics. */
#include "analysis/spans/spans.h"
#include "base/random.h"
#include "unit.h"

#define KEPT(name)                    \
	WM_CLEANUP(wm_signposts_free) \
	struct wm_signposts name = { .wanted = WM_SIGNPOSTS_KEEP | WM_SIGNPOSTS_STREAM }

static void add_payload(struct wm_signposts *signposts, struct wm_out *out, int32_t pid,
			int32_t tid)
{
	assert_int_equal(wm_signposts_add(signposts, wm_payload_of(wm_payload_end(out)),
					  (struct wm_emitter_key){ pid, tid, "thread" }, 0),
			 0);
}

static void define(struct wm_signposts *signposts, uint32_t number, const char *name)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;

	wm_payload_begin(&out, WM_PAYLOAD_SITES, WM_SIGNPOSTS_VERSION);
	wm_site_encode(&out, number, &(struct wm_site){ name, "a.c", "f", number });
	add_payload(signposts, &out, 1, 1);
}

static void post(struct wm_signposts *signposts, int32_t pid, int32_t tid,
		 struct wm_signpost signpost)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;

	wm_payload_begin(&out, WM_PAYLOAD_SIGNPOSTS, WM_SIGNPOSTS_VERSION);
	wm_signpost_encode(&out, &(struct wm_batch){}, &signpost);
	add_payload(signposts, &out, pid, tid);
}

TEST(ends_pair_up_in_any_order_and_give_exact_percentiles)
{
	enum { SPANS = 1000 };

	for (uint64_t round = 0; round < 10; round++) {
		WM_CLEANUP(wm_span_summary_free) struct wm_span_summary summary = {};
		uint64_t order[2 * SPANS] = {}, seed = round, histogram[WM_LATENCY_BUCKETS];
		struct wm_emitted_signpost emitted;
		KEPT(signposts);

		define(&signposts, 1, "same");
		define(&signposts, 2, "same");
		for (uint64_t i = 0; i < WM_COUNT(order); i++) {
			uint64_t other = wm_random(&seed) % (i + 1);

			order[i] = order[other];
			order[other] = i;
		}
		/* Span n begins at 10n and lasts n. */
		for (size_t i = 0; i < WM_COUNT(order); i++) {
			uint64_t n = order[i] / 2 + 1, is_end = order[i] % 2;

			post(&signposts, 1, (int32_t)(1 + is_end),
			     (struct wm_signpost){ WM_SIGNPOST_BEGIN + is_end,
						   1 + n % 2,
						   (10 + is_end) * n,
						   n,
						   { n } });
		}
		for (uint64_t time = 0; wm_signposts_next(&signposts, UINT64_MAX, &emitted);) {
			assert_true(emitted.signpost.time >= time);
			time = emitted.signpost.time;
		}
		wm_signposts_finish(&signposts, &(struct wm_filter){}, 0, UINT64_MAX);
		assert_int_equal(signposts.spans.count, SPANS);
		for (uint64_t n = 1; n <= SPANS; n++)
			assert_int_equal(signposts.spans.items[n - 1].arg, n);

		assert_int_equal(wm_span_summarise(&signposts, &summary), 0);
		assert_int_equal(summary.spans.count, 1);
		assert_int_equal(summary.spans.items->sites.count, 2);
		assert_int_equal(summary.spans.items->total, SPANS * (SPANS + 1) / 2);
		for (unsigned thousandths = 1; thousandths <= 1000; thousandths++)
			assert_int_equal(wm_span_percentile(summary.spans.items, thousandths),
					 thousandths);
		wm_span_histogram(summary.spans.items, histogram);
		assert_int_equal(histogram[9], 256);
	}
}

TEST(a_lone_end_has_no_duration_and_never_pairs_across_processes)
{
	WM_CLEANUP(wm_span_summary_free) struct wm_span_summary summary = {};
	KEPT(signposts);

	define(&signposts, 1, "span");
	post(&signposts, 1, 1, (struct wm_signpost){ WM_SIGNPOST_BEGIN, 1, 100, 7 });
	post(&signposts, 2, 2, (struct wm_signpost){ WM_SIGNPOST_END, 1, 200, 7 });
	post(&signposts, 2, 2, (struct wm_signpost){ WM_SIGNPOST_END, 1, 300, 7 });
	wm_signposts_finish(&signposts, &(struct wm_filter){}, 0, UINT64_MAX);
	assert_int_equal(wm_span_summarise(&signposts, &summary), 0);
	assert_int_equal(summary.spans.items->whole.count, 0);
	assert_int_equal(summary.spans.items->never_ended.count, 1);
	assert_int_equal(summary.spans.items->never_began, 2);
	assert_int_equal(summary.spans.items->total, 0);
}

TEST(a_later_version_is_counted_and_another_kind_ignored)
{
	const uint8_t later[] = { WM_PAYLOAD_SIGNPOSTS, 200, 9, 2, 0, 0 }, other[] = { 200, 1, 9 };
	struct wm_emitter_key emitter = { 1, 1, "thread" };
	KEPT(signposts);

	wm_signposts_add(&signposts, wm_payload_of((struct wm_bytes){ later, 6 }), emitter, 0);
	wm_signposts_add(&signposts, wm_payload_of((struct wm_bytes){ other, 3 }), emitter, 0);
	assert_int_equal(signposts.unreadable, 1);
	assert_int_equal(signposts.total, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ends_pair_up_in_any_order_and_give_exact_percentiles),
		cmocka_unit_test(a_lone_end_has_no_duration_and_never_pairs_across_processes),
		cmocka_unit_test(a_later_version_is_counted_and_another_kind_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
