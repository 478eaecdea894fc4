#include "base/cursor.h"
#include "base/out.h"
#include "base/random.h"
#include "base/strings.h"
#include "base/tree.h"
#include "unit.h"

TEST(a_cursor_reads_either_byte_order)
{
	static const uint8_t bytes[] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };

	for (int swap = 0; swap < 2; swap++) {
		struct wm_cursor cur = wm_cursor_over(bytes, sizeof(bytes), swap);

		assert_int_equal(wm_cursor_u8(&cur), 1);
		assert_int_equal(wm_cursor_u16(&cur), swap ? 0x0203 : 0x0302);
		assert_int_equal(wm_cursor_u32(&cur), swap ? 0x04050607 : 0x07060504);
		assert_int_equal(wm_cursor_u64(&cur),
				 swap ? 0x08090a0b0c0d0e0f : 0x0f0e0d0c0b0a0908);
		assert_false(cur.overrun);
		assert_int_equal(cur.left, 0);
	}
}

TEST(an_overrun_gives_zeros_and_stays)
{
	struct wm_cursor cur = wm_cursor_over("abc", 3, false);

	assert_int_equal(wm_cursor_u32(&cur), 0);
	assert_int_equal(wm_cursor_u8(&cur), 0);
	assert_string_equal(wm_cursor_string(&cur), "");
	assert_true(wm_cursor_part(&cur, 0).overrun);
	assert_true(cur.overrun);

	cur = wm_cursor_over("abcdefgh", 8, false);
	assert_null(wm_cursor_take_array(&cur, (UINT64_C(1) << 61) + 1, 8));
	assert_true(cur.overrun);
}

TEST(a_part_cannot_read_what_follows_it)
{
	struct wm_cursor cur = wm_cursor_over("ab\0cdef", 8, false);
	struct wm_cursor part = wm_cursor_part(&cur, 5);

	assert_string_equal(wm_cursor_string(&part), "ab");
	assert_string_equal(wm_cursor_string(&part), "");
	assert_true(part.overrun);
	assert_string_equal(wm_cursor_string(&cur), "ef");
	assert_false(cur.overrun);
}

TEST(varints_of_every_length_come_back)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	uint8_t endless[16];

	for (int shift = 0; shift < 64; shift++)
		wm_out_varint(&out, UINT64_MAX >> shift);

	struct wm_cursor cur = wm_cursor_over(out.data, out.size, false);

	for (int shift = 0; shift < 64; shift++)
		assert_int_equal(wm_cursor_varint(&cur), UINT64_MAX >> shift);
	assert_false(cur.overrun || cur.left);

	memset(endless, 0x80, sizeof(endless));
	cur = wm_cursor_over(endless, sizeof(endless), false);
	assert_int_equal(wm_cursor_varint(&cur), 0);
	assert_true(cur.overrun);
}

TEST(a_vector_keeps_its_order_through_growth_and_erasure)
{
	WM_AUTO_VEC wm_u32_vec numbers = {};
	static const uint32_t wanted[] = { 0, 1, 998, 999, 7, 8, 0, 0 };

	wm_vec_each(number, &numbers)
		fail();
	for (uint32_t i = 0; i < 1000; i++)
		assert_true(wm_vec_push(&numbers, i));
	wm_vec_erase(&numbers, 2, 996);
	assert_true(wm_vec_append(&numbers, wanted + 4, 2));
	assert_true(wm_vec_extend_to(&numbers, 8));
	assert_true(wm_vec_extend_to(&numbers, 3));
	assert_int_equal(numbers.count, WM_COUNT(wanted));
	assert_memory_equal(numbers.items, wanted, sizeof(wanted));
}

TEST(a_sorted_vector_is_searched_past_equal_items)
{
	struct item {
		int value;
	} items[] = { { 2 }, { 4 }, { 4 }, { 4 }, { 6 } };
	WM_VEC(struct item) sorted = { items, WM_COUNT(items) };
	static const size_t wanted[] = { 0, 0, 1, 1, 4, 4, 5, 5 };

	for (int value = 0; value < 8; value++)
		assert_int_equal(wm_vec_count_up_to(&sorted, value, value), wanted[value]);
}

TEST(a_table_agrees_with_an_array_through_puts_and_removals)
{
	enum { KEYS = 600 };
	WM_TABLE(struct entry {
		uint32_t key;
		uint32_t value;
	}) table = {};
	uint32_t values[KEYS] = {};
	uint64_t seed = 1;
	size_t count = 0;

	for (uint32_t step = 1; step < 100000; step++) {
		uint32_t key = wm_random(&seed) % KEYS;
		struct entry *entry = wm_table_get(&table, &key);

		assert_int_equal(entry ? entry->value : 0, values[key]);
		if (entry && wm_random(&seed) % 2) {
			wm_table_remove(&table, entry);
			values[key] = 0;
			count--;
		} else {
			count += !entry;
			entry = wm_table_put(&table, &key);
			assert_int_equal(entry->value, values[key]);
			entry->value = values[key] = step;
		}
		assert_int_equal(table.count, count);
	}
	wm_table_free(&table);
	assert_null(wm_table_get(&table, &(uint32_t){ 1 }));
}

TEST(an_index_finds_all_entries_of_one_hash_across_its_end)
{
	enum { ENTRIES = 9 };
	struct wm_index index = {};
	uint32_t entry, seen = 0;

	for (size_t i = 0; i < ENTRIES; i++)
		assert_true(wm_index_add(&index, UINT32_MAX, i));
	wm_index_remove(&index, 0, UINT32_MAX, ENTRIES - 1, UINT32_MAX);
	for (size_t probe = 0; (entry = wm_index_next(&index, UINT32_MAX, &probe)) != WM_NONE;)
		seen += 1U << entry;
	assert_int_equal(seen, (1U << (ENTRIES - 1)) - 1);
	free(index.slots);
}

TEST(a_tree_agrees_with_a_table_and_hashes_one_node_for_each_path)
{
	enum { PATHS = 2000, DEEPEST = 12, LABELS = 3 };
	WM_CLEANUP(wm_tree_free) struct wm_tree tree = {};
	WM_TABLE(struct entry { struct wm_edge key; }) table = {};

	assert_true(wm_tree_plant(&tree));
	for (uint32_t path = 0; path < PATHS; path++) {
		uint32_t dice = wm_hash(&path, sizeof(path)), node = 0;

		for (uint32_t depth = path % DEEPEST; depth-- > 0; dice /= LABELS) {
			struct wm_edge edge = { node, dice % LABELS };
			bool is_new = !wm_table_get(&table, &edge);
			const struct entry *entry = wm_table_put(&table, &edge);

			assert_int_equal(wm_tree_find(&tree, edge) == WM_NONE, is_new);
			node = wm_tree_put(&tree, edge);
			assert_int_equal(node, wm_table_id(&table, entry) + 1);
		}
	}
	assert_true(tree.count > PATHS && tree.fork_count < PATHS);
	wm_table_free(&table);
}

TEST(interned_strings_never_move)
{
	WM_CLEANUP(wm_strings_free) struct wm_strings strings = {};
	WM_CLEANUP(wm_arena_free) struct wm_arena arena = {};
	const char *first = wm_strings_intern(&strings, "main");

	for (int i = 1; i < 3000; i++) {
		const char *text = wm_arena_printf(&arena, "%0*d", i % 100, i);

		assert_int_equal(wm_strings_id(&strings, text, strlen(text)), i);
	}
	assert_ptr_equal(wm_strings_intern(&strings, "main"), first);
	assert_int_equal(wm_strings_id(&strings, "main loop", 4), 0);
	assert_string_equal(wm_strings_intern(&strings, "mai"), "mai");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cursor_reads_either_byte_order),
		cmocka_unit_test(an_overrun_gives_zeros_and_stays),
		cmocka_unit_test(a_part_cannot_read_what_follows_it),
		cmocka_unit_test(varints_of_every_length_come_back),
		cmocka_unit_test(a_vector_keeps_its_order_through_growth_and_erasure),
		cmocka_unit_test(a_sorted_vector_is_searched_past_equal_items),
		cmocka_unit_test(a_table_agrees_with_an_array_through_puts_and_removals),
		cmocka_unit_test(an_index_finds_all_entries_of_one_hash_across_its_end),
		cmocka_unit_test(a_tree_agrees_with_a_table_and_hashes_one_node_for_each_path),
		cmocka_unit_test(interned_strings_never_move),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
