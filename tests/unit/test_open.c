#include <fcntl.h>

#include "event/open.h"
#include "event/refusal.h"
#include "unit.h"

#define STACK_FIELDS (WM_SAMPLE_REGS_USER | WM_SAMPLE_STACK_USER)
#define AFTER_3_15                                                                          \
	(WM_ATTR_MMAP2 | WM_ATTR_COMM_EXEC | WM_ATTR_USE_CLOCKID | WM_ATTR_CONTEXT_SWITCH | \
	 WM_ATTR_KSYMBOL)

/* Stands in for perf_event_open. */
struct kernel {
	uint64_t unknown_flags, unknown_fields, unknown_formats;
	uint32_t attr_size; /* 0 for any */
	bool paranoid;
	int refusal; /* of everything */

	int calls;
	struct wm_attr granted;
};

static int fake_open(void *context, const struct wm_attr *attr, struct wm_event_target target)
{
	struct kernel *kernel = context;

	(void)target;
	kernel->calls++;
	for (size_t i = kernel->attr_size; i && i < attr->size; i++)
		if (((const uint8_t *)attr)[i])
			return -E2BIG;
	if (attr->flags & kernel->unknown_flags || attr->sample_type & kernel->unknown_fields ||
	    attr->read_format & kernel->unknown_formats)
		return -EINVAL;
	if (kernel->paranoid &&
	    (~attr->flags & (WM_ATTR_EXCLUDE_KERNEL | WM_ATTR_EXCLUDE_CALLCHAIN_KERNEL)))
		return -EACCES;
	if (kernel->refusal)
		return kernel->refusal;
	kernel->granted = *attr;
	return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static const struct wm_event_spec modern = {
	"cpu-clock",
	{ .type = WM_TYPE_SOFTWARE,
	  .sample_type = WM_SAMPLE_IP | WM_SAMPLE_CALLCHAIN | STACK_FIELDS,
	  .read_format = WM_READ_LOST,
	  .flags = WM_ATTR_MMAP | AFTER_3_15,
	  .sample_regs_user = 0xff,
	  .sample_stack_user = 8192,
	  .clockid = 1 },
};

/* Also checks that the caller learns what was granted, and that no other descriptor stays open. */
static int open_event(struct wm_opener *opener, struct wm_event_spec spec)
{
	const struct kernel *kernel = opener->context;
	int lowest = dup(STDERR_FILENO);

	close(lowest);

	int fd = wm_event_open(opener, &spec, (struct wm_event_target){ 0, -1, -1 });

	if (fd >= 0) {
		assert_memory_equal(&spec.attr, &kernel->granted, sizeof(spec.attr));
		close(fd);
	}
	assert_true(fcntl(lowest, F_GETFD) < 0 && fcntl(lowest + 1, F_GETFD) < 0);
	return WM_MIN(fd, 0);
}

TEST(a_new_kernel_is_asked_once)
{
	struct kernel kernel = {};
	struct wm_opener opener = { fake_open, &kernel };

	assert_int_equal(open_event(&opener, modern), 0);
	assert_int_equal(kernel.calls, 1);
	assert_int_equal(kernel.granted.flags, modern.attr.flags);
	assert_null(wm_opener_missing(&opener, 0));
}

TEST(the_newest_feature_goes_first_and_is_remembered)
{
	struct kernel kernel = { .unknown_formats = WM_READ_LOST };
	struct wm_opener opener = { fake_open, &kernel };

	assert_int_equal(open_event(&opener, modern), 0);
	assert_int_equal(kernel.calls, 2);
	assert_int_equal(kernel.granted.flags, modern.attr.flags);
	assert_string_equal(wm_opener_missing(&opener, 0), "counts of lost records");
	assert_null(wm_opener_missing(&opener, 1));
	assert_int_equal(open_event(&opener, modern), 0);
	assert_int_equal(kernel.calls, 3);
}

TEST(an_ancient_kernel_gets_mmap_and_a_short_attr)
{
	struct kernel kernel = { AFTER_3_15, STACK_FIELDS, WM_READ_LOST, .attr_size = 80 };
	struct wm_opener opener = { fake_open, &kernel };

	assert_int_equal(open_event(&opener, modern), 0);
	assert_int_equal(kernel.granted.flags, WM_ATTR_MMAP);
	assert_int_equal(kernel.granted.sample_type, WM_SAMPLE_IP | WM_SAMPLE_CALLCHAIN);
}

/* Distributions backport features, so any set may be missing. */
TEST(exactly_what_is_missing_is_given_up)
{
	uint64_t missing = 0;

	do {
		struct kernel kernel = { missing };
		struct wm_opener opener = { fake_open, &kernel };

		assert_int_equal(open_event(&opener, modern), 0);
		assert_int_equal(kernel.granted.flags, modern.attr.flags & ~missing);
		assert_int_equal(kernel.granted.read_format, WM_READ_LOST);
		missing = (missing - AFTER_3_15) & AFTER_3_15; /* the next subset */
	} while (missing);
}

TEST(an_ordinary_user_gets_user_mode_unless_kernel_mode_was_asked_for)
{
	struct kernel kernel = { WM_ATTR_KSYMBOL, .paranoid = true };
	struct wm_opener opener = { fake_open, &kernel };
	struct wm_event_spec insistent = modern;

	assert_int_equal(open_event(&opener, modern), 0);
	assert_true(opener.kernel_denied);
	insistent.modes_given = true;
	assert_int_equal(open_event(&opener, insistent), -EACCES);
}

TEST(a_refusal_that_remains_teaches_nothing)
{
	static const int refusals[] = { -ENOENT, -EINVAL, -EACCES, -EMFILE };

	for (size_t i = 0; i < WM_COUNT(refusals); i++) {
		struct kernel kernel = { .refusal = refusals[i] };
		struct wm_opener opener = { fake_open, &kernel };

		assert_int_equal(open_event(&opener, modern), refusals[i]);
		assert_null(wm_opener_missing(&opener, 0));
		assert_false(opener.kernel_denied);
	}
}

TEST(a_refusal_names_its_cause_and_the_remedy)
{
	static const struct {
		int refusal;
		struct wm_permissions permissions;
		const char *words;
	} cases[] = {
		{ -EACCES, { true, .paranoid = 4 }, "sudo sysctl kernel.perf_event_paranoid=2" },
		{ -EPERM, { true, .filtered = true }, "--cap-add PERFMON" },
		{ -ENOSYS, {}, "CONFIG_PERF_EVENTS" },
		{ -ENOENT, { true }, "-e cpu-clock" },
		{ -EINVAL, { true, .max_rate = 500 }, "at most -F 500" },
		{ -EMFILE, { true }, "ulimit -n" },
	};
	struct wm_event_spec spec = { "cycles", { .sample_freq = 999, .flags = WM_ATTR_FREQ } };

	for (size_t i = 0; i < WM_COUNT(cases); i++) {
		struct wm_error err = {};

		wm_explain_refusal(cases[i].refusal, &spec, &cases[i].permissions, &err);
		if (!strstr(err.message, "cycles") || !strstr(err.message, cases[i].words))
			fail_msg("%s", err.message);
	}
}

static int open_on_old_arm(void *context, const struct wm_attr *attr, struct wm_event_target target)
{
	return attr->type == WM_TYPE_HARDWARE && attr->config >> 32
		       ? -ENOENT
		       : fake_open(context, attr, target);
}

TEST(an_old_kernel_gets_cycles_on_one_kind_of_arm_core_by_its_number)
{
	struct kernel kernel = {};
	struct wm_opener opener = { open_on_old_arm, &kernel };
	struct wm_event_spec spec = { "cycles",
				      { .type = WM_TYPE_HARDWARE, .config = UINT64_C(9) << 32 },
				      .pmu = "armv8_cortex_a55" };
	int fd = wm_event_open(&opener, &spec, (struct wm_event_target){ 0, -1, -1 });

	assert_int_equal(close(fd), 0);
	assert_true(kernel.granted.type == 9 && kernel.granted.config == 0x11);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_kernel_is_asked_once),
		cmocka_unit_test(the_newest_feature_goes_first_and_is_remembered),
		cmocka_unit_test(an_ancient_kernel_gets_mmap_and_a_short_attr),
		cmocka_unit_test(exactly_what_is_missing_is_given_up),
		cmocka_unit_test(an_ordinary_user_gets_user_mode_unless_kernel_mode_was_asked_for),
		cmocka_unit_test(a_refusal_that_remains_teaches_nothing),
		cmocka_unit_test(an_old_kernel_gets_cycles_on_one_kind_of_arm_core_by_its_number),
		cmocka_unit_test(a_refusal_names_its_cause_and_the_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
