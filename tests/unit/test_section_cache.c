#include <errno.h>
#include <sys/wait.h>

#include "object/elf/section_cache.h"
#include "unit.h"

enum { SIZE = 100000 };

/* A text's first byte fills the section. "!" does so too, and then fails. */
static int unpack(const void *text, uint8_t *to)
{
	memset(to, *(const char *)text, SIZE);
	return strcmp(text, "!") ? 0 : -EBADMSG;
}

/* The last byte of the section at an offset, or 0 if there is none. */
static int last_byte(const struct wm_section_cache *cache, uint64_t offset, const char *text)
{
	struct wm_bytes bytes = wm_section_cache_map(
		cache, &(struct wm_section_key){ .offset = offset, .size = SIZE }, unpack, text);
	int last = bytes.size == SIZE && !bytes.data[SIZE] ? bytes.data[SIZE - 1] : 0;

	if (bytes.data)
		wm_section_cache_unmap(bytes);
	return last;
}

static void what_a_child_unpacked_serves_its_parent(void **state)
{
	struct wm_section_cache cache = {};
	int status;

	(void)state;
	wm_section_cache_open(&cache);

	pid_t child = fork();

	if (child == 0)
		_exit(last_byte(&cache, 1, "a"));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(WEXITSTATUS(status), 'a');
	assert_int_equal(last_byte(&cache, 2, "b"), 'b');
	assert_int_equal(last_byte(&cache, 1, "c"), 'a');
	assert_int_equal(last_byte(&cache, 2, "c"), 'b');
	wm_section_cache_close(&cache);
	assert_int_equal(last_byte(&cache, 1, "c"), 0);
}

static void a_failure_leaves_no_entry(void **state)
{
	struct wm_section_cache cache = {};

	(void)state;
	wm_section_cache_open(&cache);
	assert_int_equal(last_byte(&cache, 1, "!"), 0);
	assert_int_equal(last_byte(&cache, 1, "a"), 'a');
	wm_section_cache_close(&cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_a_child_unpacked_serves_its_parent),
		cmocka_unit_test(a_failure_leaves_no_entry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
