#include "base/random.h"
#include "perfdata/read/order.h"
#include "unit.h"

/* What has come out so far. A record's event is its number of arrival. */
struct outcome {
	struct wm_queued last;
	uint32_t count;
};

static void take(struct wm_order *order, uint64_t up_to, struct outcome *outcome)
{
	assert_true(wm_order_release(order, up_to, 0));
	for (const struct wm_queued *record; (record = wm_order_pop(order)); outcome->count++) {
		assert_in_range(record->time, outcome->last.time, up_to);
		assert_true(record->time > outcome->last.time ||
			    record->event > outcome->last.event);
		outcome->last = *record;
	}
	wm_order_discard(order);
	wm_vec_each(record, &order->queue)
		assert_true(record->time > up_to);
}

TEST(rings_are_merged_by_time_and_ties_keep_their_order)
{
	WM_AUTO_FREE uint8_t *bytes = malloc(8);
	uint64_t seed = 1;

	for (size_t cpus = 1; cpus <= 17; cpus++) {
		WM_CLEANUP(wm_order_free) struct wm_order order = {};
		struct outcome outcome = {};
		uint32_t pushed = 0;

		for (uint64_t round = 0; round < 5000; round += 100) {
			for (size_t cpu = 0; cpu < cpus; cpu++)
				for (uint64_t time = round + 1;
				     (time += wm_random(&seed) % 40) < round + 200;)
					assert_true(wm_order_push(
						&order, (struct wm_queued){ time, bytes, 8,
									    .event = ++pushed }));
			take(&order, round + 100, &outcome);
		}
		take(&order, UINT64_MAX, &outcome);
		assert_int_equal(outcome.count, pushed);
	}
}

TEST(the_oldest_can_be_forced_out_and_their_memory_is_given_back)
{
	WM_CLEANUP(wm_order_free) struct wm_order order = {};

	for (uint64_t time = 10; time > 0; time--)
		assert_true(wm_order_push(&order,
					  (struct wm_queued){ time, malloc(8), 8, .owned = true }));
	assert_true(wm_order_release(&order, 0, 3));
	for (uint64_t time = 1; time <= 3; time++)
		assert_int_equal(wm_order_pop(&order)->time, time);
	assert_null(wm_order_pop(&order));
	wm_order_discard(&order);
	assert_int_equal(order.owned_bytes, 7 * 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rings_are_merged_by_time_and_ties_keep_their_order),
		cmocka_unit_test(the_oldest_can_be_forced_out_and_their_memory_is_given_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
