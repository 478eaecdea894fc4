#include "event/count.h"

#include <errno.h>
#include <math.h>

#include "ring/barrier.h"

int wm_count_read(int fd, struct wm_count *count)
{
	ssize_t size = read(fd, count, sizeof(*count));

	return size < 0 ? -errno : size == sizeof(*count) ? 0 : -EBUSY;
}

double wm_count_between(const struct wm_count *before, const struct wm_count *after)
{
	uint64_t enabled = after->enabled_ns - before->enabled_ns;
	uint64_t running = after->running_ns - before->running_ns;
	double value = (double)(after->value - before->value);

	if (running >= enabled)
		return value;
	return running ? value * (double)enabled / (double)running : NAN;
}

#if defined(__x86_64__)

/* The fence keeps the measured code from finishing after the read. */
static uint64_t read_counter(uint32_t number)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(number));
	return (uint64_t)high << 32 | low;
}

static uint64_t read_clock(void)
{
	return __builtin_ia32_rdtsc();
}

const struct wm_cpu_access wm_this_cpu = { read_counter, read_clock };

#elif defined(__aarch64__)

#define READ_REGISTER(name)                                            \
	({                                                             \
		uint64_t value_;                                       \
		__asm__ volatile("isb; mrs %0, " name : "=r"(value_)); \
		value_;                                                \
	})

/* A register's number is part of the instruction. */
static uint64_t read_counter(uint32_t number)
{
	/* clang-format off */
#define COUNTER(n) case n: return READ_REGISTER("pmevcntr" #n "_el0");
	switch (number) {
	COUNTER(0) COUNTER(1) COUNTER(2) COUNTER(3) COUNTER(4) COUNTER(5) COUNTER(6) COUNTER(7)
	COUNTER(8) COUNTER(9) COUNTER(10) COUNTER(11) COUNTER(12) COUNTER(13) COUNTER(14)
	COUNTER(15) COUNTER(16) COUNTER(17) COUNTER(18) COUNTER(19) COUNTER(20) COUNTER(21)
	COUNTER(22) COUNTER(23) COUNTER(24) COUNTER(25) COUNTER(26) COUNTER(27) COUNTER(28)
	COUNTER(29) COUNTER(30)
	case 31: return READ_REGISTER("pmccntr_el0");
	default: return READ_REGISTER("s3_3_c9_c4_0"); /* pmicntr_el0, which older assemblers lack */
	}
	/* clang-format on */
}

static uint64_t read_clock(void)
{
	return READ_REGISTER("cntvct_el0");
}

const struct wm_cpu_access wm_this_cpu = { read_counter, read_clock };

#else

const struct wm_cpu_access wm_this_cpu = {};

#endif

/* The clock in nanoseconds, which still want time_offset or time_zero. */
static uint64_t scaled_clock(const volatile struct wm_mmap_page *page,
			     const struct wm_cpu_access *cpu)
{
	uint64_t cycles = cpu->clock(), multiplier = page->time_mult;
	unsigned shift = page->time_shift % 64;

	/* A clock of under 64 bits may have wrapped since the kernel read it. */
	if (page->capabilities & WM_CAP_USER_TIME_SHORT)
		cycles = page->time_cycles + ((cycles - page->time_cycles) & page->time_mask);
	/* In two parts, since the whole product would overflow. */
	return (cycles >> shift) * multiplier +
	       ((cycles & (WM_BIT(shift) - 1)) * multiplier >> shift);
}

enum { INTEL_METRICS_COUNTER = 1 << 29 };

static bool read_once(const volatile struct wm_mmap_page *page, const struct wm_cpu_access *cpu,
		      struct wm_count *count)
{
	uint64_t capabilities = page->capabilities;
	uint32_t index = page->index;
	unsigned unused_bits = 64U - page->pmc_width;

	if (!cpu->counter || !(capabilities & WM_CAP_USER_RDPMC) || !index || unused_bits >= 64)
		return false;
	/* Intel's topdown events share a register of fractions, not of counts. */
	if (index - 1 == INTEL_METRICS_COUNTER)
		return false;

	int64_t counter = (int64_t)(cpu->counter(index - 1) << unused_bits) >> unused_bits;
	uint64_t elapsed =
		capabilities & WM_CAP_USER_TIME ? page->time_offset + scaled_clock(page, cpu) : 0;

	*count = (struct wm_count){ (uint64_t)page->offset + (uint64_t)counter,
				    page->time_enabled + elapsed, page->time_running + elapsed };
	/* Times that lag would scale a multiplexed count wrongly. */
	return capabilities & WM_CAP_USER_TIME || count->enabled_ns == count->running_ns;
}

/*
 * The kernel changes the page only while it has interrupted this thread, so no CPU fence is needed.
 */
bool wm_page_count(const volatile struct wm_mmap_page *page, const struct wm_cpu_access *cpu,
		   struct wm_count *count)
{
	uint32_t sequence;
	bool valid;

	do {
		sequence = page->lock;
		wm_signal_fence();
		valid = read_once(page, cpu, count);
		wm_signal_fence();
	} while (page->lock != sequence);
	return valid;
}

bool wm_page_time(const volatile struct wm_mmap_page *page, const struct wm_cpu_access *cpu,
		  uint64_t *time)
{
	uint32_t sequence;

	do {
		sequence = page->lock;
		wm_signal_fence();
		if (!cpu->clock || !(page->capabilities & WM_CAP_USER_TIME_ZERO))
			return false;
		*time = page->time_zero + scaled_clock(page, cpu);
		wm_signal_fence();
	} while (page->lock != sequence);
	return true;
}
