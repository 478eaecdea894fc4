/*
 * perf_event_attr and its constants, in our own definitions: distributions' headers lag behind the
 * kernels that waymark runs on and the files that it reads.
 */
#pragma once

#include <assert.h>
#include <sys/ioctl.h>

#include "base/cursor.h"
#include "base/out.h"

/* The kernel's bit fields appear here as masks, which fixes the order of their bits. */
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "waymark runs on little-endian hosts");

/* The largest sample_stack_user. */
enum { WM_MAX_STACK_COPY = 65528 };

enum wm_event_type {
	WM_TYPE_HARDWARE,
	WM_TYPE_SOFTWARE,
	WM_TYPE_TRACEPOINT,
	WM_TYPE_HW_CACHE,
	WM_TYPE_RAW,
	WM_TYPE_BREAKPOINT,
};

enum wm_hardware_event {
	WM_HW_CYCLES,
	WM_HW_INSTRUCTIONS,
	WM_HW_CACHE_REFERENCES,
	WM_HW_CACHE_MISSES,
	WM_HW_BRANCHES,
	WM_HW_BRANCH_MISSES,
	WM_HW_BUS_CYCLES,
	WM_HW_STALLED_FRONTEND,
	WM_HW_STALLED_BACKEND,
	WM_HW_REF_CYCLES,
};

enum wm_software_event {
	WM_SW_CPU_CLOCK,
	WM_SW_TASK_CLOCK,
	WM_SW_PAGE_FAULTS,
	WM_SW_CONTEXT_SWITCHES,
	WM_SW_CPU_MIGRATIONS,
	WM_SW_MINOR_FAULTS,
	WM_SW_MAJOR_FAULTS,
	WM_SW_ALIGNMENT_FAULTS,
	WM_SW_EMULATION_FAULTS,
	WM_SW_DUMMY,
	WM_SW_BPF_OUTPUT,
	WM_SW_CGROUP_SWITCHES,
};

/* sample_type */
#define WM_SAMPLE_IP WM_BIT(0)
#define WM_SAMPLE_TID WM_BIT(1)
#define WM_SAMPLE_TIME WM_BIT(2)
#define WM_SAMPLE_ADDR WM_BIT(3)
#define WM_SAMPLE_READ WM_BIT(4)
#define WM_SAMPLE_CALLCHAIN WM_BIT(5)
#define WM_SAMPLE_ID WM_BIT(6)
#define WM_SAMPLE_CPU WM_BIT(7)
#define WM_SAMPLE_PERIOD WM_BIT(8)
#define WM_SAMPLE_STREAM_ID WM_BIT(9)
#define WM_SAMPLE_RAW WM_BIT(10)
#define WM_SAMPLE_BRANCH_STACK WM_BIT(11)
#define WM_SAMPLE_REGS_USER WM_BIT(12)
#define WM_SAMPLE_STACK_USER WM_BIT(13)
#define WM_SAMPLE_WEIGHT WM_BIT(14)
#define WM_SAMPLE_DATA_SRC WM_BIT(15)
#define WM_SAMPLE_IDENTIFIER WM_BIT(16)
#define WM_SAMPLE_TRANSACTION WM_BIT(17)
#define WM_SAMPLE_REGS_INTR WM_BIT(18)
#define WM_SAMPLE_PHYS_ADDR WM_BIT(19)
#define WM_SAMPLE_AUX WM_BIT(20)
#define WM_SAMPLE_CGROUP WM_BIT(21)
#define WM_SAMPLE_DATA_PAGE_SIZE WM_BIT(22)
#define WM_SAMPLE_CODE_PAGE_SIZE WM_BIT(23)
#define WM_SAMPLE_WEIGHT_STRUCT WM_BIT(24)

/* read_format */
#define WM_READ_TIME_ENABLED WM_BIT(0)
#define WM_READ_TIME_RUNNING WM_BIT(1)
#define WM_READ_ID WM_BIT(2)
#define WM_READ_GROUP WM_BIT(3)
#define WM_READ_LOST WM_BIT(4)

/* The bits of branch_sample_type that change a sample's meaning or layout. */
#define WM_BRANCH_KERNEL WM_BIT(1)
#define WM_BRANCH_CALL_STACK WM_BIT(11)
#define WM_BRANCH_HW_INDEX WM_BIT(17)
#define WM_BRANCH_COUNTERS WM_BIT(19)

/* flags */
#define WM_ATTR_DISABLED WM_BIT(0)
#define WM_ATTR_INHERIT WM_BIT(1)
#define WM_ATTR_PINNED WM_BIT(2)
#define WM_ATTR_EXCLUSIVE WM_BIT(3)
#define WM_ATTR_EXCLUDE_USER WM_BIT(4)
#define WM_ATTR_EXCLUDE_KERNEL WM_BIT(5)
#define WM_ATTR_EXCLUDE_HV WM_BIT(6)
#define WM_ATTR_EXCLUDE_IDLE WM_BIT(7)
#define WM_ATTR_MMAP WM_BIT(8)
#define WM_ATTR_COMM WM_BIT(9)
#define WM_ATTR_FREQ WM_BIT(10)
#define WM_ATTR_INHERIT_STAT WM_BIT(11)
#define WM_ATTR_ENABLE_ON_EXEC WM_BIT(12)
#define WM_ATTR_TASK WM_BIT(13)
#define WM_ATTR_WATERMARK WM_BIT(14)
#define WM_ATTR_PRECISE(level) ((uint64_t)(level) << 15) /* 0 to 3 */
#define WM_ATTR_MMAP_DATA WM_BIT(17)
#define WM_ATTR_SAMPLE_ID_ALL WM_BIT(18)
#define WM_ATTR_EXCLUDE_HOST WM_BIT(19)
#define WM_ATTR_EXCLUDE_GUEST WM_BIT(20)
#define WM_ATTR_EXCLUDE_CALLCHAIN_KERNEL WM_BIT(21)
#define WM_ATTR_EXCLUDE_CALLCHAIN_USER WM_BIT(22)
#define WM_ATTR_MMAP2 WM_BIT(23)
#define WM_ATTR_COMM_EXEC WM_BIT(24)
#define WM_ATTR_USE_CLOCKID WM_BIT(25)
#define WM_ATTR_CONTEXT_SWITCH WM_BIT(26)
#define WM_ATTR_WRITE_BACKWARD WM_BIT(27)
#define WM_ATTR_NAMESPACES WM_BIT(28)
#define WM_ATTR_KSYMBOL WM_BIT(29)
#define WM_ATTR_BPF_EVENT WM_BIT(30)
#define WM_ATTR_AUX_OUTPUT WM_BIT(31)
#define WM_ATTR_CGROUP WM_BIT(32)
#define WM_ATTR_TEXT_POKE WM_BIT(33)
#define WM_ATTR_BUILD_ID WM_BIT(34)
#define WM_ATTR_INHERIT_THREAD WM_BIT(35)
#define WM_ATTR_REMOVE_ON_EXEC WM_BIT(36)
#define WM_ATTR_SIGTRAP WM_BIT(37)
#define WM_ATTR_DEFER_CALLCHAIN WM_BIT(38)
#define WM_ATTR_DEFER_OUTPUT WM_BIT(39)

/* aux_action */
#define WM_AUX_ACTION_START_PAUSED WM_BIT(0)
#define WM_AUX_ACTION_PAUSE WM_BIT(1)
#define WM_AUX_ACTION_RESUME WM_BIT(2)

struct wm_attr {
	uint32_t type;
	uint32_t size;
	uint64_t config;
	union {
		uint64_t sample_period;
		uint64_t sample_freq; /* with WM_ATTR_FREQ */
	};
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t flags;
	union {
		uint32_t wakeup_events;
		uint32_t wakeup_watermark; /* bytes, with WM_ATTR_WATERMARK */
	};
	uint32_t bp_type;
	uint64_t config1; /* also a breakpoint's address, or a probe's function or path */
	uint64_t config2; /* also a breakpoint's length, or a probe's offset */
	uint64_t branch_sample_type;
	uint64_t sample_regs_user;
	uint32_t sample_stack_user;
	int32_t clockid;
	uint64_t sample_regs_intr;
	uint32_t aux_watermark;
	uint16_t sample_max_stack;
	uint16_t reserved;
	uint32_t aux_sample_size;
	uint32_t aux_action;
	uint64_t sig_data;
	uint64_t config3;
	uint64_t config4;
};

enum {
	WM_ATTR_SIZE_FIRST = 64,
	WM_ATTR_SIZE_COMMON = 128, /* the largest that perf 6.1 accepts in a file */
};

static_assert(sizeof(struct wm_attr) == 144, "perf_event_attr");
static_assert(offsetof(struct wm_attr, flags) == 40, "perf_event_attr");
static_assert(offsetof(struct wm_attr, config2) == WM_ATTR_SIZE_FIRST, "perf_event_attr");
static_assert(offsetof(struct wm_attr, sample_regs_user) == 80, "perf_event_attr");
static_assert(offsetof(struct wm_attr, sample_regs_intr) == 96, "perf_event_attr");
static_assert(offsetof(struct wm_attr, aux_sample_size) == 112, "perf_event_attr");
static_assert(offsetof(struct wm_attr, aux_action) == 116, "perf_event_attr");
static_assert(offsetof(struct wm_attr, sig_data) == 120, "perf_event_attr");
static_assert(offsetof(struct wm_attr, config3) == WM_ATTR_SIZE_COMMON, "perf_event_attr");

/* The flags argument of perf_event_open. */
enum { WM_OPEN_PID_CGROUP = 4, WM_OPEN_CLOEXEC = 8 };

#define WM_IOC_ENABLE _IO('$', 0)
#define WM_IOC_DISABLE _IO('$', 1)
#define WM_IOC_REFRESH _IO('$', 2)
#define WM_IOC_RESET _IO('$', 3)
#define WM_IOC_SET_OUTPUT _IO('$', 5)
#define WM_IOC_SET_FILTER _IOW('$', 6, char *)
#define WM_IOC_ID _IOR('$', 7, uint64_t *)
#define WM_IOC_SET_BPF _IOW('$', 8, uint32_t)
#define WM_IOC_PAUSE_OUTPUT _IOW('$', 9, uint32_t)

/* Reads an attr of any age, which gives its own size. Fields that it lacks are zero. */
void wm_attr_decode(struct wm_cursor *cur, struct wm_attr *attr);
/* Appends attr's first size bytes, saying that size. */
void wm_attr_encode(const struct wm_attr *attr, uint32_t size, struct wm_out *out);
/* The smallest size that holds all of attr's set fields, and at least WM_ATTR_SIZE_COMMON. */
uint32_t wm_attr_needed_size(const struct wm_attr *attr);

/* Whether the event's period is nanoseconds of CPU time. */
static inline bool wm_attr_is_clock(const struct wm_attr *attr)
{
	return attr->type == WM_TYPE_SOFTWARE && attr->config <= WM_SW_TASK_CLOCK;
}

/* On any kind of core: the upper half of the config names the PMU. */
static inline bool wm_attr_is_cycles(const struct wm_attr *attr)
{
	return attr->type == WM_TYPE_HARDWARE && (uint32_t)attr->config == WM_HW_CYCLES;
}

/*
 * A big-endian compiler fills a word's bit fields from the top. Moves them to where ours are.
 * widths lists the first fields and ends with 0; the rest count as single bits.
 */
uint64_t wm_mirror_bit_fields(uint64_t word, const uint8_t *widths);
