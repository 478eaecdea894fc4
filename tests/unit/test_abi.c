/* Our definitions against the system's <linux/perf_event.h>, as far as that of Linux 6.0 goes. */
#include <linux/perf_event.h>
#include <linux/version.h>

#include "abi/mmap_page.h"
#include "abi/record.h"
#include "unit.h"

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 0, 0)

#define SAME(ours, theirs) assert_int_equal(ours, theirs)
#define FIELD(ours, theirs, name)                                          \
	(SAME(offsetof(struct ours, name), offsetof(struct theirs, name)), \
	 SAME(sizeof((struct ours){}.name), sizeof((struct theirs){}.name)))
#define ATTR(name) FIELD(wm_attr, perf_event_attr, name)
#define PAGE(name) FIELD(wm_mmap_page, perf_event_mmap_page, name)
#define FLAG(ours, theirs) SAME(WM_ATTR_##ours, flags_of((struct perf_event_attr){ .theirs = 1 }))
#define CAPABILITY(ours, theirs) \
	SAME(WM_CAP_##ours, (struct perf_event_mmap_page){ .cap_##theirs = 1 }.capabilities)
#define SAMPLE(name) SAME(WM_SAMPLE_##name, PERF_SAMPLE_##name)
#define RECORD(name) SAME(WM_RECORD_##name, PERF_RECORD_##name)
#define MISC(name) SAME(WM_MISC_##name, PERF_RECORD_MISC_##name)
#define MODE(name) SAME(WM_MODE_##name, PERF_RECORD_MISC_##name)
#define CONTEXT(name) SAME(WM_CONTEXT_##name, PERF_CONTEXT_##name)
#define IOCTL(name) SAME(WM_IOC_##name, PERF_EVENT_IOC_##name)

static uint64_t flags_of(struct perf_event_attr theirs)
{
	struct wm_attr ours;

	memcpy(&ours, &theirs, WM_ATTR_SIZE_FIRST);
	return ours.flags;
}

TEST(the_attr)
{
	ATTR(type), ATTR(size);
	ATTR(config), ATTR(sample_period);
	ATTR(sample_freq), ATTR(sample_type);
	ATTR(read_format), ATTR(wakeup_events);
	ATTR(wakeup_watermark), ATTR(bp_type);
	ATTR(config1), ATTR(config2);
	ATTR(branch_sample_type), ATTR(sample_regs_user);
	ATTR(sample_stack_user), ATTR(clockid);
	ATTR(sample_regs_intr), ATTR(aux_watermark);
	ATTR(sample_max_stack), ATTR(aux_sample_size);
	ATTR(sig_data);
}

TEST(the_attrs_flags)
{
	FLAG(DISABLED, disabled), FLAG(INHERIT, inherit);
	FLAG(PINNED, pinned), FLAG(EXCLUSIVE, exclusive);
	FLAG(EXCLUDE_USER, exclude_user), FLAG(EXCLUDE_KERNEL, exclude_kernel);
	FLAG(EXCLUDE_HV, exclude_hv), FLAG(EXCLUDE_IDLE, exclude_idle);
	FLAG(MMAP, mmap), FLAG(COMM, comm);
	FLAG(FREQ, freq), FLAG(INHERIT_STAT, inherit_stat);
	FLAG(ENABLE_ON_EXEC, enable_on_exec), FLAG(TASK, task);
	FLAG(WATERMARK, watermark), FLAG(MMAP_DATA, mmap_data);
	FLAG(SAMPLE_ID_ALL, sample_id_all), FLAG(EXCLUDE_HOST, exclude_host);
	FLAG(EXCLUDE_GUEST, exclude_guest),
		FLAG(EXCLUDE_CALLCHAIN_KERNEL, exclude_callchain_kernel);
	FLAG(EXCLUDE_CALLCHAIN_USER, exclude_callchain_user), FLAG(MMAP2, mmap2);
	FLAG(COMM_EXEC, comm_exec), FLAG(USE_CLOCKID, use_clockid);
	FLAG(CONTEXT_SWITCH, context_switch), FLAG(WRITE_BACKWARD, write_backward);
	FLAG(NAMESPACES, namespaces), FLAG(KSYMBOL, ksymbol);
	FLAG(BPF_EVENT, bpf_event), FLAG(AUX_OUTPUT, aux_output);
	FLAG(CGROUP, cgroup), FLAG(TEXT_POKE, text_poke);
	FLAG(BUILD_ID, build_id), FLAG(INHERIT_THREAD, inherit_thread);
	FLAG(REMOVE_ON_EXEC, remove_on_exec), FLAG(SIGTRAP, sigtrap);
	FLAG(PRECISE(1), precise_ip);
}

TEST(the_mmap_page)
{
	PAGE(version), PAGE(compat_version);
	PAGE(lock), PAGE(index);
	PAGE(offset), PAGE(time_enabled);
	PAGE(time_running), PAGE(capabilities);
	PAGE(pmc_width), PAGE(time_shift);
	PAGE(time_mult), PAGE(time_offset);
	PAGE(time_zero), PAGE(size);
	PAGE(time_cycles), PAGE(time_mask);
	PAGE(data_head), PAGE(data_tail);
	PAGE(data_offset), PAGE(data_size);
	PAGE(aux_head), PAGE(aux_tail);
	PAGE(aux_offset), PAGE(aux_size);
	CAPABILITY(BIT0_IS_DEPRECATED, bit0_is_deprecated), CAPABILITY(USER_RDPMC, user_rdpmc);
	CAPABILITY(USER_TIME, user_time), CAPABILITY(USER_TIME_ZERO, user_time_zero);
	CAPABILITY(USER_TIME_SHORT, user_time_short);
}

TEST(the_fields_of_samples)
{
	SAMPLE(IP), SAMPLE(TID);
	SAMPLE(TIME), SAMPLE(ADDR);
	SAMPLE(READ), SAMPLE(CALLCHAIN);
	SAMPLE(ID), SAMPLE(CPU);
	SAMPLE(PERIOD), SAMPLE(STREAM_ID);
	SAMPLE(RAW), SAMPLE(BRANCH_STACK);
	SAMPLE(REGS_USER), SAMPLE(STACK_USER);
	SAMPLE(WEIGHT), SAMPLE(DATA_SRC);
	SAMPLE(IDENTIFIER), SAMPLE(TRANSACTION);
	SAMPLE(REGS_INTR), SAMPLE(PHYS_ADDR);
	SAMPLE(AUX), SAMPLE(CGROUP);
	SAMPLE(DATA_PAGE_SIZE), SAMPLE(CODE_PAGE_SIZE);
	SAMPLE(WEIGHT_STRUCT);
	SAME(WM_READ_TIME_ENABLED, PERF_FORMAT_TOTAL_TIME_ENABLED);
	SAME(WM_READ_TIME_RUNNING, PERF_FORMAT_TOTAL_TIME_RUNNING);
	SAME(WM_READ_ID, PERF_FORMAT_ID);
	SAME(WM_READ_GROUP, PERF_FORMAT_GROUP);
	SAME(WM_READ_LOST, PERF_FORMAT_LOST);
	SAME(WM_BRANCH_HW_INDEX, PERF_SAMPLE_BRANCH_HW_INDEX);
	CONTEXT(KERNEL), CONTEXT(USER);
	CONTEXT(GUEST), CONTEXT(GUEST_KERNEL);
	CONTEXT(GUEST_USER);
	SAME(WM_CONTEXT_HYPERVISOR, PERF_CONTEXT_HV);
	SAME(WM_CONTEXT_LOWEST, PERF_CONTEXT_MAX);
}

TEST(the_record_header)
{
	RECORD(MMAP), RECORD(LOST);
	RECORD(COMM), RECORD(EXIT);
	RECORD(THROTTLE), RECORD(UNTHROTTLE);
	RECORD(FORK), RECORD(READ);
	RECORD(SAMPLE), RECORD(MMAP2);
	RECORD(AUX), RECORD(ITRACE_START);
	RECORD(LOST_SAMPLES), RECORD(SWITCH);
	RECORD(SWITCH_CPU_WIDE), RECORD(NAMESPACES);
	RECORD(KSYMBOL), RECORD(BPF_EVENT);
	RECORD(CGROUP), RECORD(TEXT_POKE);
	RECORD(AUX_OUTPUT_HW_ID);
	MODE(KERNEL), MODE(USER);
	MODE(HYPERVISOR), MODE(GUEST_KERNEL);
	MODE(GUEST_USER);
	MISC(MMAP_DATA), MISC(COMM_EXEC);
	MISC(FORK_EXEC), MISC(SWITCH_OUT);
	MISC(EXACT_IP), MISC(SWITCH_OUT_PREEMPT);
	MISC(MMAP_BUILD_ID);
	SAME(WM_MISC_MODE_MASK, PERF_RECORD_MISC_CPUMODE_MASK);
	SAME(WM_MISC_PROC_MAP_TIMEOUT, PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT);
}

TEST(the_system_calls)
{
	IOCTL(ENABLE), IOCTL(DISABLE);
	IOCTL(REFRESH), IOCTL(RESET);
	IOCTL(SET_OUTPUT), IOCTL(ID);
	IOCTL(PAUSE_OUTPUT);
	SAME(WM_OPEN_PID_CGROUP, PERF_FLAG_PID_CGROUP);
	SAME(WM_OPEN_CLOEXEC, PERF_FLAG_FD_CLOEXEC);
	SAME(WM_TYPE_BREAKPOINT, PERF_TYPE_BREAKPOINT);
	SAME(WM_HW_REF_CYCLES, PERF_COUNT_HW_REF_CPU_CYCLES);
	SAME(WM_SW_CGROUP_SWITCHES, PERF_COUNT_SW_CGROUP_SWITCHES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_attr),          cmocka_unit_test(the_attrs_flags),
		cmocka_unit_test(the_mmap_page),     cmocka_unit_test(the_fields_of_samples),
		cmocka_unit_test(the_record_header), cmocka_unit_test(the_system_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

TEST(needs_the_headers_of_linux_6)
{
	skip();
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(needs_the_headers_of_linux_6) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
