/* The kernel's records, decoded. Strings and arrays point into the bytes that they came from. */
#pragma once

#include "abi/attr.h"
#include "base/build_id.h"

enum wm_record_type {
	WM_RECORD_MMAP = 1,
	WM_RECORD_LOST,
	WM_RECORD_COMM,
	WM_RECORD_EXIT,
	WM_RECORD_THROTTLE,
	WM_RECORD_UNTHROTTLE,
	WM_RECORD_FORK,
	WM_RECORD_READ,
	WM_RECORD_SAMPLE,
	WM_RECORD_MMAP2,
	WM_RECORD_AUX,
	WM_RECORD_ITRACE_START,
	WM_RECORD_LOST_SAMPLES,
	WM_RECORD_SWITCH,
	WM_RECORD_SWITCH_CPU_WIDE,
	WM_RECORD_NAMESPACES,
	WM_RECORD_KSYMBOL,
	WM_RECORD_BPF_EVENT,
	WM_RECORD_CGROUP,
	WM_RECORD_TEXT_POKE,
	WM_RECORD_AUX_OUTPUT_HW_ID,
	WM_RECORD_CALLCHAIN_DEFERRED,
};

static inline bool wm_is_kernel_record(uint32_t type)
{
	return type >= WM_RECORD_MMAP && type <= WM_RECORD_CALLCHAIN_DEFERRED;
}

/* The low bits of a header's misc. */
enum wm_cpu_mode {
	WM_MODE_UNKNOWN,
	WM_MODE_KERNEL,
	WM_MODE_USER,
	WM_MODE_HYPERVISOR,
	WM_MODE_GUEST_KERNEL,
	WM_MODE_GUEST_USER,
};

/* The rest of misc. What bits 13 and 14 mean depends on the record's type. */
enum {
	WM_MISC_MODE_MASK = 7,
	WM_MISC_PROC_MAP_TIMEOUT = 1 << 12,
	WM_MISC_MMAP_DATA = 1 << 13,          /* MMAP, MMAP2: not executable */
	WM_MISC_COMM_EXEC = 1 << 13,          /* COMM */
	WM_MISC_FORK_EXEC = 1 << 13,          /* FORK: made up for a task that was running */
	WM_MISC_SWITCH_OUT = 1 << 13,         /* SWITCH, SWITCH_CPU_WIDE */
	WM_MISC_EXACT_IP = 1 << 14,           /* SAMPLE */
	WM_MISC_SWITCH_OUT_PREEMPT = 1 << 14, /* SWITCH, SWITCH_CPU_WIDE */
	WM_MISC_MMAP_BUILD_ID = 1 << 14,      /* MMAP2: a build id in place of the inode */
};

struct wm_record_header {
	uint32_t type;
	uint16_t misc;
	uint16_t size; /* with the header */
};

enum { WM_RECORD_MAX_SIZE = UINT16_MAX };

static_assert(sizeof(struct wm_record_header) == 8, "perf_event_header");

static inline struct wm_record_header wm_header_at(const void *record)
{
	struct wm_record_header header;

	memcpy(&header, record, sizeof(header));
	return header;
}

/* Entries of a call chain that are no addresses, but say whose addresses follow. */
#define WM_CONTEXT_HYPERVISOR ((uint64_t)-32)
#define WM_CONTEXT_KERNEL ((uint64_t)-128)
#define WM_CONTEXT_USER ((uint64_t)-512)
#define WM_CONTEXT_USER_DEFERRED ((uint64_t)-640) /* a cookie follows; see CALLCHAIN_DEFERRED */
#define WM_CONTEXT_GUEST ((uint64_t)-2048)
#define WM_CONTEXT_GUEST_KERNEL ((uint64_t)-2176)
#define WM_CONTEXT_GUEST_USER ((uint64_t)-2560)
#define WM_CONTEXT_LOWEST ((uint64_t)-4095)

/* How many frames the kernel follows, unless configured otherwise. */
enum { WM_KERNEL_MAX_STACK = 127 };

/* Records in files need not be aligned. */
typedef uint64_t wm_word __attribute__((aligned(1), may_alias));

struct wm_words {
	const wm_word *items;
	uint64_t count;
};

/* What read() gives, in any read_format. Take the values with wm_read_value. */
struct wm_read {
	uint64_t time_enabled;
	uint64_t time_running;
	uint64_t count;       /* of values: 1 unless it is a group */
	struct wm_words rows; /* a group's values */
	struct wm_read_value {
		uint64_t value;
		uint64_t id;
		uint64_t lost;
	} single;
};

/* A branch stack has three words for each branch: from, to and flags. */
enum { WM_BRANCH_WORDS = 3 };

struct wm_branches {
	uint64_t count;
	uint64_t hw_index;
	struct wm_words entries;
	struct wm_words counters;
};

enum wm_regs_abi { WM_REGS_NONE, WM_REGS_32, WM_REGS_64 };

struct wm_regs {
	uint64_t abi;
	struct wm_words values; /* one for each bit of the attr's mask */
};

/* Fields that sample_type leaves out are zero, but pid, tid and cpu, which are -1. */
struct wm_sample {
	/* These six also end the other records, with sample_id_all. */
	int32_t pid;
	int32_t tid;
	uint64_t time;
	uint64_t id;
	uint64_t stream_id;
	int32_t cpu;

	uint64_t ip;
	uint64_t addr;
	uint64_t period;
	struct wm_words callchain;
	struct wm_bytes raw;
	struct wm_regs regs_user;
	struct wm_bytes stack;
	uint64_t stack_used;                      /* how much of stack the kernel could fill */
	const struct wm_other_stack *other_stack; /* only while recording; may be NULL */
	struct wm_read read;
	struct wm_branches branches;
	uint64_t weight; /* with WM_SAMPLE_WEIGHT_STRUCT: 32, 16 and 16 bits, from the bottom */
	uint64_t data_src;
	uint64_t transaction;
	struct wm_regs regs_intr;
	uint64_t phys_addr;
	uint64_t cgroup;
	uint64_t data_page_size;
	uint64_t code_page_size;
	struct wm_bytes aux;
};

/* A file as the kernel knows it. All zero where the record does not say. */
struct wm_inode {
	uint32_t major;
	uint32_t minor;
	uint64_t number;
	uint64_t generation;
};

/* MMAP and MMAP2 */
struct wm_mmap {
	int32_t pid;
	int32_t tid;
	uint64_t start;
	uint64_t length;
	uint64_t offset;
	struct wm_inode inode;
	struct wm_build_id build_id;
	uint32_t prot;
	uint32_t flags;
	const char *path;
};

/* FORK and EXIT */
struct wm_task {
	int32_t pid;
	int32_t ppid;
	int32_t tid;
	int32_t ptid;
	uint64_t time;
};

struct wm_comm {
	int32_t pid;
	int32_t tid;
	const char *name;
};

enum { WM_KSYMBOL_UNREGISTER = 1 };

struct wm_ksymbol {
	uint64_t address;
	uint32_t length;
	uint16_t type;
	uint16_t flags;
	const char *name;
};

/* AUX flags */
enum { WM_AUX_TRUNCATED = 1, WM_AUX_OVERWRITE = 2, WM_AUX_PARTIAL = 4, WM_AUX_COLLISION = 8 };

struct wm_record {
	struct wm_record_header header;
	struct wm_sample sample;
	union {
		struct wm_mmap mmap;
		struct wm_task task;
		struct wm_comm comm;
		struct wm_ksymbol ksymbol;
		struct {
			uint64_t id; /* not in LOST_SAMPLES */
			uint64_t count;
		} lost;
		struct {
			uint64_t time;
			uint64_t id;
			uint64_t stream_id;
		} throttle;
		/* READ, whose values are in sample.read; ITRACE_START; SWITCH_CPU_WIDE */
		struct {
			int32_t pid;
			int32_t tid;
		} thread;
		struct {
			uint64_t offset;
			uint64_t size;
			uint64_t flags;
		} aux;
		struct {
			int32_t pid;
			int32_t tid;
			uint64_t count;
			struct wm_words links; /* device and inode of each */
		} namespaces;
		struct {
			uint16_t type;
			uint16_t flags;
			uint32_t id;
			struct wm_bytes tag;
		} bpf;
		struct {
			uint64_t id;
			const char *path;
		} cgroup;
		struct {
			uint64_t address;
			uint16_t old_size;
			uint16_t new_size;
			struct wm_bytes bytes; /* the old, then the new */
		} text_poke;
		uint64_t hw_id;
		uint64_t cookie; /* CALLCHAIN_DEFERRED, whose frames are in sample.callchain */
	};
};

static inline enum wm_cpu_mode wm_record_mode(const struct wm_record *record)
{
	return record->header.misc & WM_MISC_MODE_MASK;
}

static inline bool wm_is_switch(struct wm_record_header header)
{
	return header.type == WM_RECORD_SWITCH || header.type == WM_RECORD_SWITCH_CPU_WIDE;
}

static inline bool wm_is_exec(struct wm_record_header header)
{
	return header.type == WM_RECORD_COMM && header.misc & WM_MISC_COMM_EXEC;
}

/* How many events a sample stands for. */
static inline uint64_t wm_sample_period(const struct wm_attr *attr, const struct wm_sample *sample)
{
	return attr->sample_type & WM_SAMPLE_PERIOD ? sample->period : attr->sample_period;
}
