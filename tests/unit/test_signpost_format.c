/* The stored form of signposts, the clock's conversion, and rings full of nonsense. */
#include "base/random.h"
#include "signpost_sink.h"
#include "unit.h"

/* Of any magnitude, so that every length of varint occurs. */
static uint64_t any_number(uint64_t *seed)
{
	return wm_random(seed) >> wm_random(seed) % 64;
}

static struct wm_signpost any_signpost(uint64_t *seed)
{
	struct wm_signpost signpost = { .kind = 1 + wm_random(seed) % WM_SIGNPOST_DROPPED,
					.site = wm_random(seed) % (WM_MAX_SITES + 1),
					.time = any_number(seed) };

	if (signpost.kind == WM_SIGNPOST_BEGIN || signpost.kind == WM_SIGNPOST_END)
		signpost.span = any_number(seed);
	if (signpost.kind != WM_SIGNPOST_END)
		signpost.args[0] = any_number(seed);
	if (signpost.kind == WM_SIGNPOST_MARK)
		signpost.args[1] = any_number(seed);
	return signpost;
}

TEST(a_batch_gives_back_its_signposts_and_a_cut_one_no_others)
{
	for (uint64_t round = 0; round < 500; round++) {
		WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
		struct wm_signpost written[20], read;
		struct wm_batch batch = {};
		uint64_t seed = round;
		size_t count = 0;

		wm_payload_begin(&out, WM_PAYLOAD_SIGNPOSTS, WM_SIGNPOSTS_VERSION);
		for (size_t i = 0; i < WM_COUNT(written); i++) {
			written[i] = any_signpost(&seed);
			wm_signpost_encode(&out, &batch, &written[i]);
		}

		struct wm_bytes raw = wm_payload_end(&out);

		if (round % 2)
			raw.size = wm_random(&seed) % raw.size;

		struct wm_payload payload = wm_payload_of(raw);

		batch = (struct wm_batch){};
		while (wm_signpost_decode(&payload.body, &batch, &read) > 0)
			assert_memory_equal(&read, &written[count++], sizeof(read));
		assert_true(round % 2 || count == WM_COUNT(written));
	}
}

TEST(the_stored_form_never_changes)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_batch batch = {};

	wm_site_encode(&out, 1, &(struct wm_site){ "n", "f", "g", 7 });
	wm_signpost_encode(&out, &batch,
			   &(struct wm_signpost){ WM_SIGNPOST_BEGIN, 1, 100, 3, { 9 } });
	wm_signpost_encode(&out, &batch, &(struct wm_signpost){ WM_SIGNPOST_END, 1, 99, 3 });
	assert_int_equal(out.size, 16);
	assert_memory_equal(out.data, "\1\7n\0f\0g\0\12\310\1\6\11\13\1\0", 16);
}

TEST(damaged_rings_give_only_well_formed_batches)
{
	size_t survivors = 0;

	for (uint64_t round = 0; round < 5000; round++) {
		uint64_t words[160], seed = round, tail = any_number(&seed) & ~UINT64_C(7);
		size_t count = 0;

		while (count < 140)
			count += put_good_records(words + count);

		struct wm_bytes bytes = { (uint8_t *)words, count * sizeof(*words) };

		assert_int_equal(read_as_ring(bytes, tail, tail + bytes.size), 13);
		for (uint64_t i = wm_random(&seed) % 20; i > 0; i--)
			((uint8_t *)words)[wm_random(&seed) % bytes.size] =
				(uint8_t)any_number(&seed);
		survivors += read_as_ring(bytes, tail,
					  round % 8 ? tail + bytes.size : any_number(&seed));
	}
	assert_in_range(survivors, 5000, 5000 * 12);
}

TEST(stored_heap_items_keep_their_bytes)
{
	static const struct wm_heap_item items[] = { { WM_HEAP_FREED, 100, 32 },
						     { WM_HEAP_DROPPED, 99, 32, 7 },
						     { WM_HEAP_ALLOCATED, 101, 16, 24, 64 } };
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_heap_item previous = {}, item = {};

	for (size_t i = 0; i < WM_COUNT(items); i++)
		wm_heap_encode(&out, &previous, &items[i]);
	assert_int_equal(out.size, 12);
	assert_memory_equal(out.data, "\2\310\1\100\4\1\7\1\4\37\30\100", 12);

	struct wm_cursor body = wm_cursor_over(out.data, out.size - 1, false);

	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(wm_heap_decode(&body, &item), 1);
		assert_int_equal(item.time, items[i].time);
		assert_int_equal(item.size, items[i].size);
	}
	assert_int_equal(wm_heap_decode(&body, &item), -EBADMSG);
}

TEST(damaged_heap_rings_give_only_well_formed_batches)
{
	static const uint64_t records[] = {
		WM_RING_HEAP | UINT64_C(24) << 48,
		1100,
		1,
		WM_RING_ALLOCATION | UINT64_C(88) << 48,
		1200,
		4096,
		24,
		1,
		WM_STACK_REGS_MASK,
		1,
		2,
		3,
		4,
		5,
		WM_RING_FREE | UINT64_C(24) << 48,
		1300,
		4096,
		WM_RING_STACK | UINT64_C(64) << 48,
		1400,
		1,
		WM_STACK_REGS_MASK,
		1,
		2,
		3,
		4,
		WM_RING_NUMBERED_ALLOCATION | UINT64_C(40) << 48,
		1400,
		4096,
		24,
		1,
	};

	for (uint64_t round = 0; round < 5000; round++) {
		uint64_t seed = round, tail = any_number(&seed) & ~UINT64_C(7);
		uint8_t bytes[3 * sizeof(records)];

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = wm_random(&seed) % 64 ? ((uint8_t *)records)[i % sizeof(records)]
							 : (uint8_t)any_number(&seed);
		/* It aborts unless the batches decode, and agree with the collector's totals. */
		read_as_ring((struct wm_bytes){ bytes, sizeof(bytes) }, tail, tail + sizeof(bytes));
	}
}

TEST(ticks_follow_a_clock_whose_rate_is_being_adjusted)
{
	static struct wm_tick_clock clock;
	struct wm_anchor truth = { 1000000, WM_SECOND };
	uint64_t seed = 1;

	/* An hour of passes at 3 GHz; the rate swings by 500 ppm, and readings are 50 ns off. */
	wm_tick_clock_add(&clock, truth);
	for (int pass = 0; pass < 360000; pass++) {
		uint64_t step = pass / 1000 % 2 ? 10005000 : 9995000,
			 part = wm_random(&seed) % 1000;
		uint64_t ticks = truth.ticks + 30000 * part, time = truth.time + step / 1000 * part;

		truth = (struct wm_anchor){ truth.ticks + 30000000, truth.time + step };
		wm_tick_clock_add(&clock, (struct wm_anchor){ truth.ticks,
							      truth.time + wm_random(&seed) % 50 });
		assert_in_range(wm_tick_clock_time(&clock, ticks), time - 100, time + 100);
	}
	assert_in_range(wm_tick_clock_time(&clock, UINT64_MAX), truth.time, truth.time + 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_batch_gives_back_its_signposts_and_a_cut_one_no_others),
		cmocka_unit_test(the_stored_form_never_changes),
		cmocka_unit_test(damaged_rings_give_only_well_formed_batches),
		cmocka_unit_test(stored_heap_items_keep_their_bytes),
		cmocka_unit_test(damaged_heap_rings_give_only_well_formed_batches),
		cmocka_unit_test(ticks_follow_a_clock_whose_rate_is_being_adjusted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
