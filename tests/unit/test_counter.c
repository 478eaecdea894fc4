/* <waymark/counter.h> on this thread, and the mmap page's protocol on a made-up CPU. */
#include "unit.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "event/count.h"

static struct wm_mmap_page page;
static uint64_t hardware_counter, hardware_clock;
static int interruptions;

/* An interruption moves the count from the hardware to the page, as the kernel does. */
static uint64_t fake_counter(uint32_t number)
{
	uint64_t value = hardware_counter;

	assert_int_equal(number, 2);
	if (interruptions-- > 0) {
		page.offset += (int64_t)hardware_counter;
		hardware_counter = 0;
		page.lock += 2;
	}
	return value;
}

static uint64_t fake_clock(void)
{
	return hardware_clock;
}

static const struct wm_cpu_access fake_cpu = { fake_counter, fake_clock };

TEST(page_gives_count_and_times)
{
	struct wm_count count;
	uint64_t time;

	/* 2.5 ns for each cycle, and the page was written at cycle 2^60. */
	page = (struct wm_mmap_page){
		.index = 3,
		.offset = 1000,
		.pmc_width = 48,
		.time_enabled = 500,
		.time_running = 200,
		.capabilities = WM_CAP_USER_RDPMC | WM_CAP_USER_TIME | WM_CAP_USER_TIME_ZERO,
		.time_mult = 2560,
		.time_shift = 10,
		.time_offset = -(WM_BIT(59) * 5),
		.time_zero = 7,
	};
	hardware_counter = WM_BIT(48) - 10;
	hardware_clock = WM_BIT(60) + 40;
	assert_true(wm_page_count(&page, &fake_cpu, &count));
	assert_true(count.value == 990 && count.enabled_ns == 600 && count.running_ns == 300);
	assert_true(wm_page_time(&page, &fake_cpu, &time));
	assert_int_equal(time, WM_BIT(59) * 5 + 107);

	page.capabilities |= WM_CAP_USER_TIME_SHORT;
	page.time_cycles = WM_BIT(60) - 4;
	page.time_mask = UINT32_MAX;
	hardware_clock = 40;
	hardware_counter = 25;
	interruptions = 1;
	assert_true(wm_page_count(&page, &fake_cpu, &count));
	assert_true(count.value == 1025 && count.enabled_ns == 600);
}

TEST(page_declines_what_it_cannot_know)
{
	struct wm_count count;
	uint64_t time;

	page = (struct wm_mmap_page){ .index = 3,
				      .pmc_width = 64,
				      .capabilities = WM_CAP_USER_RDPMC };
	assert_true(wm_page_count(&page, &fake_cpu, &count));
	assert_false(wm_page_time(&page, &fake_cpu, &time));
	page.time_enabled = 1;
	assert_false(wm_page_count(&page, &fake_cpu, &count));
	page.time_enabled = page.index = 0;
	assert_false(wm_page_count(&page, &fake_cpu, &count));
	page.index = (1 << 29) + 1; /* Intel's topdown metrics */
	assert_false(wm_page_count(&page, &fake_cpu, &count));
	page = (struct wm_mmap_page){ .index = 3, .pmc_width = 64 };
	assert_false(wm_page_count(&page, &fake_cpu, &count));
}

TEST(multiplexed_counts_are_scaled)
{
	struct wm_count before = { 100, 1000, 1000 };

	assert_true(wm_count_between(&before, &(struct wm_count){ 130, 1400, 1100 }) == 120);
	assert_true(wm_count_between(&before, &before) == 0);
	assert_true(isnan(wm_count_between(&before, &(struct wm_count){ 100, 1400, 1000 })));
}

static struct wm_counters *open_or_skip(const char *events,
					const struct wm_counters_options *options)
{
	struct wm_counters *counters;
	struct wm_error err;
	int rc = wm_counters_open(events, options, &counters, &err);

	if (rc == -EACCES || rc == -EPERM || rc == -ENOENT || rc == -ENOSYS || rc == -ENOSPC ||
	    rc == -ENOTSUP) {
		print_message("%s\n", err.message);
		skip();
	}
	if (rc < 0)
		fail_msg("%s", err.message);
	return counters;
}

/* Without a sanitizer's checks, whose own memory would fault too. */
__attribute__((no_sanitize("address"))) static void touch_pages(size_t count)
{
	size_t size = (size_t)getpagesize();
	volatile char *pages = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)pages, count * size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		pages[i * size] = 1;
	munmap((void *)pages, count * size);
}

static void *touch_elsewhere(void *counters)
{
	struct wm_count count;

	touch_pages(500);
	return wm_counters_read(counters, &count, 1) == 1 && count.value < 1000 ? counters : NULL;
}

TEST(counts_the_faults_of_this_thread)
{
	struct wm_counters *counters = open_or_skip("{page-faults:u,task-clock}", NULL);
	struct wm_count before[2], after[2];
	uint64_t start = wm_counters_time_ns(counters);
	pthread_t thread;
	void *agreed = NULL;
	int status;

	assert_int_equal(wm_counters_size(counters), 2);
	assert_string_equal(wm_counters_name(counters, 0), "page-faults:u");
	assert_int_equal(wm_counters_read(counters, before, 3), -EINVAL);
	assert_int_equal(wm_counters_read(counters, before, 2), 2);
	touch_pages(700);
	assert_int_equal(wm_counters_enable(counters, false), 0);
	touch_pages(300);
	assert_int_equal(pthread_create(&thread, NULL, touch_elsewhere, counters)
				 ?: pthread_join(thread, &agreed),
			 0);
	assert_int_equal(wm_counters_read(counters, after, 2), 2);
	assert_in_range(wm_count_between(&before[0], &after[0]), 700, 710);
	assert_in_range(wm_count_between(&before[1], &after[1]), 1,
			2 * (wm_counters_time_ns(counters) - start));
	assert_non_null(agreed);

	if (fork() == 0)
		_exit(wm_counters_read(counters, before, 1) != 1 ||
		      before[0].value != after[0].value || !wm_counters_time_ns(counters));
	wait(&status);
	assert_int_equal(status, 0);
	wm_counters_close(counters);
}

TEST(hardware_counts_a_loop)
{
	enum { TURNS = 1000000 };
	struct wm_counters *counters = open_or_skip("instructions:u", NULL);
	struct wm_count before, after;

	wm_counters_read(counters, &before, 1);
	for (int i = 0; i < TURNS; i++)
		__asm__ volatile(".rept 100\nnop\n.endr");
	print_message("system calls in a read: %d\n", wm_counters_read(counters, &after, 1));
	assert_in_range(wm_count_between(&before, &after), 100 * TURNS, 110 * TURNS);
	wm_counters_close(counters);
}

static volatile uint64_t watched, sum_seen, calls, foreign_traps;
static struct wm_overflow last;

static void on_overflow(const struct wm_overflow *overflow, void *context)
{
	last = *overflow;
	calls++;
	if (context)
		sum_seen += watched;
}

static void on_foreign_trap(int number)
{
	foreign_traps += number == SIGTRAP;
}

TEST(calls_back_on_a_watchpoint)
{
	struct wm_counters_options options = { sizeof(options), on_overflow, .context = &options };
	char events[64];

	signal(SIGTRAP, on_foreign_trap);
	snprintf(events, sizeof(events), "task-clock,mem:%p/8:rw:u", (void *)&watched);

	struct wm_counters *counters = open_or_skip(events, &options);
	struct wm_count counts[2];

	calls = 0;
	for (uint64_t i = 1; i <= 100; i++)
		watched = i;
	raise(SIGTRAP);
	wm_counters_read(counters, counts, 2);
	wm_counters_close(counters);
	assert_int_equal(calls, 100);
	assert_int_equal(counts[1].value, 100);
	assert_int_equal(sum_seen, 5050);
	assert_true(last.index == 1 && last.address == &watched && last.ucontext && !last.late);
	assert_int_equal(foreign_traps, 1);
}

TEST(calls_back_after_each_period)
{
	struct wm_counters_options options = { sizeof(options), on_overflow, .period = 100 };
	struct wm_counters *counters = open_or_skip("page-faults:u", &options);
	sigset_t trap;

	calls = 0;
	touch_pages(1020);
	assert_int_equal(calls, 10);

	/* One that is still pending when the counters close goes nowhere. */
	sigemptyset(&trap);
	sigaddset(&trap, SIGTRAP);
	sigprocmask(SIG_BLOCK, &trap, NULL);
	touch_pages(100);
	wm_counters_close(counters);
	sigprocmask(SIG_UNBLOCK, &trap, NULL);
	assert_int_equal(calls, 10);
}

TEST(failures_say_why)
{
	struct wm_counters *counters;
	struct wm_error err;

	wm_counters_close(open_or_skip("faults", NULL));
	assert_int_equal(wm_counters_open("faults,cs:u", NULL, &counters, &err), -EINVAL);
	assert_non_null(strstr(err.message, "never fire"));
	assert_null(counters);
	assert_int_equal(
		wm_counters_open("faults", &(struct wm_counters_options){}, &counters, NULL),
		-EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(page_gives_count_and_times),
		cmocka_unit_test(page_declines_what_it_cannot_know),
		cmocka_unit_test(multiplexed_counts_are_scaled),
		cmocka_unit_test(counts_the_faults_of_this_thread),
		cmocka_unit_test(hardware_counts_a_loop),
		cmocka_unit_test(calls_back_on_a_watchpoint),
		cmocka_unit_test(calls_back_after_each_period),
		cmocka_unit_test(failures_say_why),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
