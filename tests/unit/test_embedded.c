/* The parts of the trailer that add to its names. */
#include "base/random.h"
#include "symbols/embedded.h"
#include "unit.h"

static const struct wm_call_key call = { 0x1234, 0x5678, 0, 1 };
static const struct wm_call_path path = { 4, 2, { { 0x40, 1, false }, { 0x12345, 2, true } } };

static struct wm_out names, start_lines, calls;
static struct wm_strings dso_names;

static int set_up(void **state __attribute__((unused)))
{
	static const struct wm_place place = { .depth = 1,
					       .frames = { { "parse", "a.c", 12, 9 } } };
	struct wm_embedder embedder = WM_EMBEDDER;

	names = start_lines = calls = WM_OUT_MEMORY;
	wm_embedder_begin_dso(&embedder, &(struct wm_dso_key){ "/program" });
	wm_embedder_add_place(&embedder, 0x40, 0, &place);
	wm_embedder_end_dso(&embedder, NULL);
	wm_embedder_put_start_lines(&embedder, &start_lines);
	wm_embedder_put_call(&call, &path, &calls);
	return wm_embedder_finish(&embedder, &names);
}

static int tear_down(void **state __attribute__((unused)))
{
	wm_out_free(&names);
	wm_out_free(&start_lines);
	wm_out_free(&calls);
	wm_strings_free(&dso_names);
	return 0;
}

static struct wm_bytes bytes_of(const struct wm_out *out)
{
	return (struct wm_bytes){ (const uint8_t *)out->data, out->size };
}

TEST(first_lines_and_calls_come_back)
{
	struct wm_embedded embedded = {};
	struct wm_call_path got;
	struct wm_place place;

	assert_int_equal(wm_embedded_read(&embedded, bytes_of(&names), &dso_names), 0);
	assert_int_equal(wm_embedded_read_more(&embedded, bytes_of(&start_lines), bytes_of(&calls)),
			 0);
	wm_embedded_describe(&embedded, embedded.dsos.items->places.items, &place);
	wm_embedded_add_start_lines(&embedded, &place);
	assert_int_equal(place.frames[0].start_line, 9);
	wm_embedded_call_path(&embedded, &call, &got);
	assert_true(got.callee_variant == 4 && got.count == 2 && !got.jumps[0].in_callees_file);
	assert_true(got.jumps[1].offset == 0x12345 && got.jumps[1].variant == 2 &&
		    got.jumps[1].in_callees_file);
	wm_embedded_call_path(&embedded, &(struct wm_call_key){}, &got);
	assert_true(wm_call_is_plain(&got));
	wm_embedded_free(&embedded);
}

static struct wm_bytes damage(const struct wm_out *part, uint8_t *copy, uint64_t *seed)
{
	memcpy(copy, part->data, part->size);
	copy[wm_random(seed) % part->size] = (uint8_t)wm_random(seed);
	return (struct wm_bytes){ copy, part->size - wm_random(seed) % 2 };
}

TEST(damaged_parts_are_refused_or_stay_within_bounds)
{
	uint64_t seed = 1;
	unsigned refused = 0;

	for (int round = 0; round < 2000; round++) {
		struct wm_embedded embedded = {};
		struct wm_call_path got;
		uint8_t copy[64];

		assert_int_equal(wm_embedded_read(&embedded, bytes_of(&names), &dso_names), 0);
		refused += wm_embedded_read_more(&embedded,
						 round % 2 ? damage(&start_lines, copy, &seed)
							   : bytes_of(&start_lines),
						 round % 2 ? bytes_of(&calls)
							   : damage(&calls, copy, &seed)) < 0;
		wm_vec_each(each, &embedded.calls) {
			wm_embedded_call_path(&embedded, &each->key, &got);
			assert_in_range(got.count, 0, WM_MAX_JUMPS);
		}
		wm_embedded_free(&embedded);
	}
	assert_in_range(refused, 1, 1999);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(first_lines_and_calls_come_back),
		cmocka_unit_test(damaged_parts_are_refused_or_stay_within_bounds),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
