/* The heap library's reading of unwind tables, and the way of numbered stacks into a file. */
#include "base/random.h"
#include "heap/frame_rule.c" // NOLINT(bugprone-suspicious-include)
#include "heap_replay.h"
#include "signpost/protocol.h"
#include "unit.h"

#define U32(value)                                                           \
	(uint8_t)(value), (uint8_t)((value) >> 8), (uint8_t)((value) >> 16), \
		(uint8_t)((value) >> 24)

enum { CIE_AT = 20, FDE_AT = 44, CODE_AT = 100, FP_DEPTH = 2 };

/* clang-format off */
static const uint8_t object[CODE_AT + 64] = {
	1, 0x1b, 0x03, 0x3b, U32(0), U32(1), U32(CODE_AT), U32(FDE_AT),
	[CIE_AT] = U32(20), U32(0), 1, 'z', 'R', 0, 1, 0x78, RA, 1, 0x1b,
	DEF_CFA, SP, 8, OFFSET | RA, 1,
	[FDE_AT] = U32(40), U32(FDE_AT + 4 - CIE_AT), U32(CODE_AT - FDE_AT - 8), U32(40), 0,
	ADVANCE_LOC | 4, DEF_CFA_OFFSET, 16, OFFSET | FP, FP_DEPTH, REMEMBER_STATE,
	ADVANCE_LOC | 4, DEF_CFA_REGISTER, FP,
	ADVANCE_LOC | 4, REGISTER, FP, 3,
	ADVANCE_LOC1, 4, RESTORE_STATE,
	ADVANCE_LOC | 4, UNDEFINED, RA,
};
/* clang-format on */

static struct wm_frame_rule rule_after(const uint8_t *bytes, size_t size, size_t call)
{
	return wm_frame_rule_find((struct wm_bytes){ bytes, size }, (uintptr_t)bytes,
				  (uintptr_t)bytes + CODE_AT + call + 1);
}

TEST(each_call_has_the_rule_of_its_row)
{
	static const struct {
		size_t call;
		enum wm_frame_kind kind;
		uint32_t cfa_offset;
	} cases[] = {
		{ SIZE_MAX, WM_FRAME_ODD }, { 3, WM_FRAME_SP, 1 }, { 4, WM_FRAME_SP, 2 },
		{ 8, WM_FRAME_FP, 2 },      { 12, WM_FRAME_ODD },  { 16, WM_FRAME_SP, 2 },
		{ 20, WM_FRAME_ROOT },      { 39, WM_FRAME_ODD },  { 40, WM_FRAME_ODD },
	};

	for (size_t i = 0; i < WM_COUNT(cases); i++) {
		struct wm_frame_rule rule = rule_after(object, sizeof(object), cases[i].call);

		assert_int_equal(rule.kind, cases[i].kind);
		assert_int_equal(rule.cfa_offset, cases[i].cfa_offset);
		assert_int_equal(rule.saves_fp ? rule.fp_depth : 0,
				 rule.cfa_offset == 2 ? FP_DEPTH : 0);
	}
}

TEST(damaged_tables_give_only_rules_that_fit)
{
	for (uint64_t round = 0; round < 20000; round++) {
		uint64_t seed = round;
		size_t size = round % 4 ? sizeof(object) : 1 + wm_random(&seed) % sizeof(object);
		WM_AUTO_FREE uint8_t *bytes = malloc(size);

		assert_non_null(bytes);
		for (size_t i = 0; i < size; i++)
			bytes[i] = wm_random(&seed) % 48 ? object[i] : (uint8_t)wm_random(&seed);

		struct wm_frame_rule rule = rule_after(bytes, size, round % 41);

		assert_int_equal((rule.cfa_offset | rule.fp_depth) >> WM_FRAME_WORDS_BITS, 0);
	}
}

static void give(struct replay *replay, const struct wm_heap_item *items, size_t count)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_heap_item last = {};

	wm_payload_begin(&out, WM_PAYLOAD_HEAP, WM_HEAP_VERSION);
	for (size_t i = 0; i < count; i++)
		wm_heap_encode(&out, &last, &items[i]);
	replay_take(replay, wm_payload_end(&out), items[0].time);
}

static struct wm_heap_item any_item(uint64_t *seed, uint64_t time)
{
	struct wm_heap_item item = { WM_HEAP_FREED, time, wm_random(seed) >> wm_random(seed) % 64 };

	if (wm_random(seed) % 2)
		item = (struct wm_heap_item){ WM_HEAP_ALLOCATED,
					      time,
					      item.address,
					      wm_random(seed) % 999,
					      1,
					      WM_SERIES_SIZE + wm_random(seed) % 8,
					      true };
	return item;
}

TEST(a_batch_loses_nothing_wherever_it_is_cut_and_each_segment_has_its_stacks)
{
	for (uint64_t round = 0; round < 500; round++) {
		WM_CLEANUP(replay_free) struct replay replay;
		struct wm_heap_item items[100];
		uint64_t seed = round, time = 1000;

		replay_begin(&replay, round % 2);
		for (uint64_t i = 0; i < 8; i++)
			give(&replay,
			     &(struct wm_heap_item){ WM_HEAP_STACK, 1,
						     .stack = WM_SERIES_SIZE + i },
			     1);
		for (size_t i = 0; i < WM_COUNT(items); i++)
			items[i] = any_item(&seed, time += wm_random(&seed) % 200);
		give(&replay, items, 60);
		give(&replay, items + 60, WM_COUNT(items) - 60);
		for (uint64_t now = 0; now <= time;)
			replay_until(&replay, now += wm_random(&seed) % 2000, round % 3);
		assert_int_equal(replay.unknown + replay.queue.batches.count, 0);
		assert_int_equal(replay.items.count, WM_COUNT(items));
		wm_vec_each(item, &replay.items) {
			const struct wm_heap_item *put = &items[item - replay.items.items];

			assert_true(item->kind == put->kind && item->time == put->time &&
				    item->address == put->address && item->size == put->size &&
				    item->interval == put->interval &&
				    (item->is_numbered ? item->stack : 0) == put->stack);
		}
	}
}

TEST(a_stack_is_forgotten_only_when_its_series_is_long_over)
{
	WM_CLEANUP(replay_free) struct replay replay;

	replay_begin(&replay, true);
	for (uint64_t second = 1; second < 200; second++) {
		give(&replay,
		     &(struct wm_heap_item){ WM_HEAP_STACK, second * WM_SECOND, .stack = second },
		     1);
		give(&replay,
		     &(struct wm_heap_item){ WM_HEAP_ALLOCATED, second * WM_SECOND,
					     .stack = second > 10 ? second - 10 : 1,
					     .is_numbered = true },
		     1);
		replay_until(&replay, second * WM_SECOND + 1, true);
	}
	assert_int_equal(replay.unknown, 0);
	assert_in_range(replay.queue.stacks.count, 10, 42);
}

static int note_time(void *time, struct wm_record *record)
{
	*(uint64_t *)time = record->sample.time;
	return 0;
}

TEST(a_stack_that_comes_late_has_the_time_of_its_allocation)
{
	uint64_t time = 0;
	WM_CLEANUP(wm_heap_queue_free)
	struct wm_heap_queue queue = { { note_time, &time }, false, WM_OUT_MEMORY };
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_record record = wm_synthesize(WM_RECORD_SAMPLE, WM_MODE_USER, 1, 1, 1000);
	struct wm_heap_item last = {};

	wm_payload_begin(&out, WM_PAYLOAD_HEAP, WM_HEAP_VERSION);
	wm_heap_encode(&out, &last, &(struct wm_heap_item){ WM_HEAP_FREED, 10, 16 });
	wm_heap_encode(&out, &last, &(struct wm_heap_item){ WM_HEAP_ALLOCATED, 20, 16, 24, 1 });
	record.sample.raw = wm_payload_end(&out);
	record.sample.callchain = (struct wm_words){ &(wm_word){ 0x1000 }, 1 };
	assert_int_equal(wm_heap_queue_take(&queue, &record), 0);
	assert_int_equal(time, 20);
}

TEST(numbered_stacks_keep_their_bytes)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_heap_item last = {};

	wm_heap_encode(&out, &last, &(struct wm_heap_item){ WM_HEAP_STACK, 1, .stack = 9 });
	wm_heap_encode(&out, &last,
		       &(struct wm_heap_item){ WM_HEAP_ALLOCATED, 3, 16, 24, 1, 8, true });
	assert_int_equal(out.size, 8);
	assert_memory_equal(out.data, "\5\2\22\6\4\40\30\1", 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_call_has_the_rule_of_its_row),
		cmocka_unit_test(damaged_tables_give_only_rules_that_fit),
		cmocka_unit_test(
			a_batch_loses_nothing_wherever_it_is_cut_and_each_segment_has_its_stacks),
		cmocka_unit_test(a_stack_is_forgotten_only_when_its_series_is_long_over),
		cmocka_unit_test(a_stack_that_comes_late_has_the_time_of_its_allocation),
		cmocka_unit_test(numbered_stacks_keep_their_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
