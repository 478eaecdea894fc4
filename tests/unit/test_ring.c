#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "base/random.h"
#include "ring/barrier.h"
#include "ring/ring.h"
#include "unit.h"

enum { MOST_WORDS = 40, RECORDS = 40000 };

/* Writes as the kernel does. The ring's start is mapped again after its end. */
struct writer {
	struct wm_mmap_page *page;
	uint8_t *data;
	uint64_t mask;
	uint64_t head;
};

struct rig {
	struct wm_ring reader;
	struct writer writer;
	uint8_t scratch[WM_RECORD_MAX_SIZE];
};

/* A ring of one page, which the writer sees twice in a row. */
static int set_up(void **state)
{
	size_t page = (size_t)getpagesize();
	WM_AUTO_CLOSE int fd = memfd_create("ring", 0);
	struct rig *rig = *state = calloc(1, sizeof(*rig));

	assert_int_equal(ftruncate(fd, (off_t)(2 * page)), 0);
	assert_int_equal(wm_ring_map(&rig->reader, fd, page), 0);

	uint8_t *data = mmap(NULL, 2 * page, PROT_WRITE, MAP_SHARED, fd, (off_t)page);

	assert_ptr_equal(
		mmap(data + page, page, PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, (off_t)page),
		data + page);
	rig->writer = (struct writer){ rig->reader.page, data, page - 1 };
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	munmap(rig->writer.data, 2 * rig->reader.size);
	wm_ring_unmap(&rig->reader);
	free(rig);
	return 0;
}

/* A record's length and words all follow from its number. */
static size_t words_in(uint64_t number)
{
	return wm_random(&number) % MOST_WORDS;
}

static uint64_t *start_record(const struct writer *writer, uint32_t type, size_t size)
{
	uint64_t *record = (uint64_t *)(writer->data + (writer->head & writer->mask));

	memcpy(record, &(struct wm_record_header){ .type = type, .size = (uint16_t)size },
	       sizeof(*record));
	return record + 1;
}

static bool put(struct writer *writer, uint32_t number)
{
	size_t words = words_in(number), size = (words + 1) * sizeof(uint64_t);
	uint64_t seed = number;

	if (writer->head + size > wm_load_acquire(&writer->page->data_tail) + writer->mask + 1)
		return false;
	for (uint64_t *body = start_record(writer, number, size); words; words--)
		*body++ = wm_random(&seed);
	wm_store_release(&writer->page->data_head, writer->head += size);
	return true;
}

/* Checks all that waits, and counts it in *number. Returns how many records had wrapped. */
static size_t take_all(struct rig *rig, uint32_t *number)
{
	struct wm_bytes record;
	size_t wrapped = 0;
	int rc;

	wm_ring_look(&rig->reader);
	for (; (rc = wm_ring_next(&rig->reader, rig->scratch, &record)) > 0; ++*number) {
		uint64_t seed = *number;

		assert_int_equal(wm_header_at(record.data).type, *number);
		assert_int_equal(record.size, (words_in(*number) + 1) * sizeof(uint64_t));
		for (size_t i = 1; i <= words_in(*number); i++)
			assert_int_equal(((const wm_word *)record.data)[i], wm_random(&seed));
		wrapped += record.data == rig->scratch;
	}
	assert_int_equal(rc, 0);
	wm_ring_release(&rig->reader);
	return wrapped;
}

TEST(records_that_wrap_come_out_whole)
{
	struct rig *rig = *state;
	uint32_t written = 0, taken = 0;
	size_t wrapped = 0;

	for (int lap = 0; lap < 200; lap++) {
		while (put(&rig->writer, written))
			written++;
		wrapped += take_all(rig, &taken);
		assert_int_equal(taken, written);
	}
	assert_true(wrapped > 100);
}

TEST(space_is_the_readers_until_it_is_released)
{
	struct rig *rig = *state;
	struct wm_bytes record;
	uint32_t written = 0;

	while (put(&rig->writer, written))
		written++;
	wm_ring_look(&rig->reader);
	while (wm_ring_next(&rig->reader, rig->scratch, &record) > 0)
		assert_false(put(&rig->writer, written));
	wm_ring_release(&rig->reader);
	assert_true(put(&rig->writer, written));
}

TEST(nonsense_is_skipped_and_reading_goes_on)
{
	struct rig *rig = *state;
	const struct {
		uint64_t published;
		size_t claimed;
	} cases[] = { { 16, 0 }, { 16, 4 }, { 16, 24 }, { 2 * rig->reader.size, 16 } };
	struct wm_bytes record;
	uint32_t taken = 0;

	for (uint32_t i = 0; i < WM_COUNT(cases); i++) {
		start_record(&rig->writer, 0, cases[i].claimed);
		rig->writer.page->data_head = rig->writer.head += cases[i].published;
		wm_ring_look(&rig->reader);
		assert_int_equal(wm_ring_next(&rig->reader, rig->scratch, &record), -EBADMSG);
		wm_ring_release(&rig->reader);
		assert_true(put(&rig->writer, i));
		take_all(rig, &taken);
	}
	assert_int_equal(taken, WM_COUNT(cases));
}

static void *write_all(void *writer)
{
	for (uint32_t number = 0; number < RECORDS; number++)
		while (!put(writer, number))
			usleep(1);
	return NULL;
}

TEST(nothing_is_lost_or_torn_between_threads)
{
	struct rig *rig = *state;
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, write_all, &rig->writer), 0);
	for (uint32_t taken = 0; taken < RECORDS; take_all(rig, &taken))
		if (!wm_ring_look(&rig->reader))
			usleep(1);
	pthread_join(thread, NULL);
}

TEST(a_loss_can_be_owed_only_until_a_write_that_had_room)
{
	struct wm_mmap_page page = {};
	struct wm_ring ring = { &page, .size = WM_MIB(1) };
	/* Each step: the bytes written before a look, and whether a loss may be owed after it. */
	const size_t steps[][2] = { { 0, false }, { WM_KIB(100), false }, { WM_KIB(880), true },
				    { 0, true },  { WM_KIB(100), false }, { WM_KIB(800), false } };

	for (size_t i = 0; i < WM_COUNT(steps); i++) {
		page.data_head += steps[i][0];
		ring.tail += wm_ring_look(&ring);
		assert_int_equal(wm_ring_may_owe_loss(&ring, WM_RECORD_MAX_SIZE), steps[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_loss_can_be_owed_only_until_a_write_that_had_room),
		cmocka_unit_test_setup_teardown(records_that_wrap_come_out_whole, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(space_is_the_readers_until_it_is_released, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(nonsense_is_skipped_and_reading_goes_on, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(nothing_is_lost_or_torn_between_threads, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
