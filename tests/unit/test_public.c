#include <string.h>

#include "base/public.h"
#include "unit.h"

struct old_options {
	size_t size;
	uint64_t first;
};

struct new_options {
	size_t size;
	uint64_t first;
	uint64_t second;
};

TEST(older_caller_gets_defaults)
{
	struct new_options theirs = { sizeof(struct old_options), 1, 2 }, ours = { 9, 9, 9 };

	assert_int_equal(wm_options_import(&ours, sizeof(ours), &theirs, &(struct wm_error){}), 0);
	assert_int_equal(ours.first, 1);
	assert_int_equal(ours.second, 0);
	assert_int_equal(wm_options_import(&ours, sizeof(ours), NULL, &(struct wm_error){}), 0);
	assert_int_equal(ours.first, 0);
}

TEST(newer_caller_is_refused_only_what_it_uses)
{
	struct new_options theirs = { sizeof(theirs), 1 };
	struct old_options ours;
	struct wm_error err = {};

	assert_int_equal(wm_options_import(&ours, sizeof(ours), &theirs, &err), 0);
	assert_int_equal(ours.first, 1);
	theirs.second = UINT64_C(1) << 63;
	assert_int_equal(wm_options_import(&ours, sizeof(ours), &theirs, &err), -ENOTSUP);
}

TEST(unset_size_is_refused)
{
	struct old_options ours, zero = {}, garbage = { SIZE_MAX };
	struct wm_error err = {};

	assert_int_equal(wm_options_import(&ours, sizeof(ours), &zero, &err), -EINVAL);
	assert_int_equal(wm_options_import(&ours, sizeof(ours), &garbage, &err), -EINVAL);
}

TEST(every_failure_has_a_message)
{
	struct wm_error theirs = { "stale" };

	assert_int_equal(wm_error_export(&theirs, &(struct wm_error){}, -ENOMEM), -ENOMEM);
	assert_string_equal(theirs.message, strerror(ENOMEM));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(older_caller_gets_defaults),
		cmocka_unit_test(newer_caller_is_refused_only_what_it_uses),
		cmocka_unit_test(unset_size_is_refused),
		cmocka_unit_test(every_failure_has_a_message),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
