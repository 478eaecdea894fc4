/* Batches of switches: whatever is written is read back, merged in order, and garbage is safe. */
#include "record/convert/switch_merge.h"
#include "unit.h"

enum { CPUS = 5, ITEMS = 4000 };

static uint64_t next_random(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return *seed ^ *seed >> 32;
}

static struct wm_switch random_item(uint64_t *seed, int32_t cpu, uint64_t time)
{
	struct wm_switch item = { 1 + next_random(seed) % WM_SWITCH_NOTE,
				  (int32_t)next_random(seed), (int32_t)(next_random(seed) % 3), cpu,
				  time };

	if (item.kind == WM_SWITCH_NOTE)
		item.note =
			(struct wm_wait_note){ 1 + next_random(seed) % WM_WAIT_THROTTLED,
					       next_random(seed), next_random(seed) % 3, "a name" };
	return item;
}

static void assert_same(const struct wm_switch *got, const struct wm_switch *wanted)
{
	assert_non_null(got);
	assert_int_equal(got->kind, wanted->kind);
	assert_int_equal(got->pid, wanted->pid);
	assert_int_equal(got->tid, wanted->tid);
	assert_int_equal(got->cpu, wanted->cpu);
	assert_int_equal(got->time, wanted->time);
	if (wanted->kind != WM_SWITCH_NOTE)
		return;
	assert_int_equal(got->note.kind, wanted->note.kind);
	assert_int_equal(got->note.value, wanted->note.value);
	assert_int_equal(got->note.extra, wanted->note.extra);
	if (wanted->note.kind == WM_WAIT_WOKEN_BY_OUTSIDER)
		assert_string_equal(got->note.name, wanted->note.name);
}

static void hand_over(struct wm_switch_writer *writer, struct wm_switch_merge *merge)
{
	struct wm_record record;

	if (wm_switch_writer_end(writer, &record))
		assert_int_equal(wm_switch_merge_add(merge, &record.sample), 0);
}

TEST(the_batches_of_all_cpus_come_back_in_order)
{
	static struct wm_switch items[ITEMS];
	struct wm_switch_writer writers[CPUS] = {};
	struct wm_switch_merge merge = {};
	uint64_t seed = 1, time = 1;

	for (size_t cpu = 0; cpu < CPUS; cpu++)
		writers[cpu].payload = WM_OUT_MEMORY;
	for (size_t i = 0; i < ITEMS; i++) {
		int32_t cpu = (int32_t)(next_random(&seed) % CPUS);

		items[i] = random_item(&seed, cpu, time += 1 + next_random(&seed) % 100000);
		wm_switch_writer_add(&writers[cpu], &items[i]);
		if (next_random(&seed) % 20 == 0)
			hand_over(&writers[cpu], &merge);
	}
	for (size_t cpu = 0; cpu < CPUS; cpu++) {
		hand_over(&writers[cpu], &merge);
		wm_out_free(&writers[cpu].payload);
	}
	for (size_t i = 0; i < ITEMS; i++) {
		assert_null(wm_switch_merge_next(&merge, items[i].time - 1));
		assert_same(wm_switch_merge_next(&merge, items[i].time), &items[i]);
	}
	assert_null(wm_switch_merge_next(&merge, UINT64_MAX));
	wm_switch_merge_free(&merge);
}

TEST(garbage_ends_within_its_bytes)
{
	WM_AUTO_OUT struct wm_out scratch = WM_OUT_MEMORY;
	uint64_t seed = 2;

	for (size_t round = 0; round < 20000; round++) {
		size_t size = 2 + next_random(&seed) % 60, count = 0;
		WM_AUTO_FREE uint8_t *bytes = malloc(size);
		struct wm_switch_reader reader;
		struct wm_record record;

		assert_non_null(bytes);
		for (size_t i = 0; i < size; i++)
			bytes[i] = (uint8_t)(next_random(&seed) >> (round % 2 ? 56 : 58));
		bytes[0] = WM_PAYLOAD_SWITCHES;
		bytes[1] = WM_SWITCHES_VERSION;
		assert_true(wm_switch_reader_begin(&reader,
						   &(struct wm_sample){ .raw = { bytes, size } }));
		for (const struct wm_switch *item; (item = wm_switch_reader_next(&reader)); count++)
			wm_switch_expand(item, &record, &scratch);
		assert_true(2 * count <= size && !reader.body.left);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_batches_of_all_cpus_come_back_in_order),
		cmocka_unit_test(garbage_ends_within_its_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
