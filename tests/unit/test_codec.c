#include <errno.h>

#include "abi/codec.h"
#include "specimen.h"
#include "unit.h"

enum { ROUNDS = 500, ROUNDS_OF_SAMPLES = 20000 };

static void for_each_specimen(void (*check)(struct specimen *, const struct wm_layout *))
{
	static struct specimen specimen;

	for (uint32_t type = WM_RECORD_MMAP; wm_is_kernel_record(type); type++) {
		for (int i = type == WM_RECORD_SAMPLE ? ROUNDS_OF_SAMPLES : ROUNDS; i > 0; i--) {
			make_specimen(&specimen, type, (uint64_t)type << 32 | i);

			struct wm_layout layout = wm_layout_of(&specimen.attr);

			check(&specimen, &layout);
		}
	}
}

static void check_round_trip(struct specimen *s, const struct wm_layout *layout)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_record record;

	memset(&record, 0, sizeof(record));
	assert_true(wm_record_decode(layout, s->bytes, &record));
	assert_memory_equal(&record, &s->wanted, sizeof(record));
	record.header.size = 0;
	assert_int_equal(wm_record_encode(layout, &record, &out), 0);
	assert_int_equal(out.size, s->size);
	assert_memory_equal(out.data, s->bytes, s->size);
	assert_int_equal(wm_record_peek(s->bytes, layout->time), s->wanted.sample.time);
	assert_int_equal(wm_record_peek(s->bytes, layout->id), s->wanted.sample.id);
}

TEST(every_record_decodes_to_its_fields_and_encodes_to_its_bytes)
{
	for_each_specimen(check_round_trip);
}

static void check_trim(struct specimen *s, const struct wm_layout *layout)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	WM_AUTO_FREE uint8_t *copy = wm_record_copy_trimmed(layout, s->bytes);
	struct wm_record record = s->wanted;

	record.sample.stack.size = WM_ALIGN_UP(record.sample.stack_used, 8);
	assert_int_equal(wm_record_encode(layout, &record, &out), 0);
	assert_int_equal(wm_header_at(copy).size, out.size);
	assert_memory_equal(copy, out.data, out.size);
}

TEST(a_trimmed_copy_is_the_record_without_its_unused_stack)
{
	for_each_specimen(check_trim);
}

static void check_swap(struct specimen *s, const struct wm_layout *layout)
{
	assert_true(wm_record_swap(layout, s->big_endian));
	assert_memory_equal(s->big_endian, s->bytes, s->size);
}

TEST(every_record_is_swapped_from_the_other_byte_order)
{
	for_each_specimen(check_swap);
}

/* The copy has no byte to spare, so that the address sanitizer sees any overrun. */
static void check_damage(struct specimen *s, const struct wm_layout *layout)
{
	struct wm_record_header header = s->wanted.header;
	struct wm_record record;

	if (s->size == sizeof(header))
		return;
	header.size = (uint16_t)(sizeof(header) + below(s, s->size - sizeof(header)));

	WM_AUTO_FREE uint8_t *cut = malloc(header.size);

	memcpy(cut, s->bytes, header.size);
	memcpy(cut, &header, sizeof(header));

	bool fits = wm_record_decode(layout, cut, &record);

	assert_false(fits && header.type == WM_RECORD_SAMPLE);
	for (size_t i = sizeof(header); i < header.size; i += 1 + below(s, 64))
		cut[i] = (uint8_t)below(s, 256);
	if (wm_record_decode(layout, cut, &record))
		assert_true(record.sample.callchain.count < header.size / sizeof(wm_word));
	wm_record_peek(cut, layout->time);
	wm_record_swap(layout, cut);
}

TEST(damaged_records_are_not_read_past_their_end)
{
	for_each_specimen(check_damage);
}

TEST(a_groups_values_are_found_in_every_format)
{
	for (uint64_t format = WM_READ_GROUP; format < 2 * WM_READ_LOST;
	     format = (format + 1) | WM_READ_GROUP) {
		uint64_t words[16] = { 2 };
		size_t count =
			1 + !!(format & WM_READ_TIME_ENABLED) + !!(format & WM_READ_TIME_RUNNING);
		struct wm_read_value rows[2] = {};
		struct wm_read read;

		for (size_t i = 0; i < WM_COUNT(rows); i++) {
			words[count++] = rows[i].value = 10 + i;
			if (format & WM_READ_ID)
				words[count++] = rows[i].id = 20 + i;
			if (format & WM_READ_LOST)
				words[count++] = rows[i].lost = 30 + i;
		}
		assert_false(wm_read_decode(
			format, (struct wm_bytes){ (void *)words, 8 * count - 1 }, &read));
		assert_true(wm_read_decode(format, (struct wm_bytes){ (void *)words, 8 * count },
					   &read));
		for (size_t i = 0; i < WM_COUNT(rows); i++) {
			struct wm_read_value row = wm_read_value(&read, format, i);

			assert_memory_equal(&row, &rows[i], sizeof(row));
		}
	}
}

TEST(a_record_that_is_too_large_leaves_nothing_behind)
{
	static const wm_word chain[WM_RECORD_MAX_SIZE / 8];
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	struct wm_layout layout =
		wm_layout_of(&(struct wm_attr){ .sample_type = WM_SAMPLE_CALLCHAIN });
	struct wm_record record = { { WM_RECORD_SAMPLE },
				    { .callchain = { chain, WM_COUNT(chain) - 2 } } };

	assert_int_equal(wm_record_encode(&layout, &record, &out), 0);
	record.sample.callchain.count++;
	assert_int_equal(wm_record_encode(&layout, &record, &out), -E2BIG);
	assert_int_equal(out.size, sizeof(chain));
}

TEST(registers_of_a_later_kind_are_not_taken_for_the_next_fields)
{
	struct wm_layout layout = wm_layout_of(&(struct wm_attr){
		.sample_type = WM_SAMPLE_REGS_USER | WM_SAMPLE_CGROUP, .sample_regs_user = 1 });
	struct {
		struct wm_record_header header;
		uint64_t abi, value, rest;
	} sample = { { WM_RECORD_SAMPLE, .size = sizeof(sample) }, WM_REGS_64 };
	struct wm_record record;

	assert_true(wm_record_decode(&layout, (const uint8_t *)&sample, &record));
	sample.abi |= 4;
	assert_false(wm_record_decode(&layout, (const uint8_t *)&sample, &record));
}

TEST(attrs_of_any_age_are_read)
{
	uint32_t words[64];
	struct wm_attr attr;

	memset(words, 0xff, sizeof(words));
	for (uint32_t size = WM_ATTR_SIZE_FIRST - 8; size <= sizeof(words); size += 8) {
		struct wm_cursor cur = wm_cursor_over(words, sizeof(words), false);

		words[1] = size;
		wm_attr_decode(&cur, &attr);
		assert_int_equal(cur.overrun, size < WM_ATTR_SIZE_FIRST);
		if (cur.overrun)
			continue;
		assert_int_equal(cur.left, sizeof(words) - size);
		assert_int_equal(attr.config3, size > WM_ATTR_SIZE_COMMON ? UINT64_MAX : 0);
		assert_in_range(wm_attr_needed_size(&attr), WM_ATTR_SIZE_COMMON,
				WM_MAX(size, 128U));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_record_decodes_to_its_fields_and_encodes_to_its_bytes),
		cmocka_unit_test(a_trimmed_copy_is_the_record_without_its_unused_stack),
		cmocka_unit_test(every_record_is_swapped_from_the_other_byte_order),
		cmocka_unit_test(damaged_records_are_not_read_past_their_end),
		cmocka_unit_test(a_groups_values_are_found_in_every_format),
		cmocka_unit_test(a_record_that_is_too_large_leaves_nothing_behind),
		cmocka_unit_test(registers_of_a_later_kind_are_not_taken_for_the_next_fields),
		cmocka_unit_test(attrs_of_any_age_are_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
