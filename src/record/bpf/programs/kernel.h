/* The fields of the kernel's structures that the programs read. libbpf finds each at load time. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "record/bpf/protocol.h"

#define RELOCATED __attribute__((preserve_access_index))

/* Makes the compiler keep a bound that it could prove, but the verifier could not. */
#define keep_bound(variable) asm volatile("" : "+r"(variable))

struct ns_common {
	unsigned int inum;
} RELOCATED;

struct pid_namespace {
	struct ns_common ns;
} RELOCATED;

/* Finding a type takes libbpf a millisecond, so those that have never changed are not relocated. */
struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
} RELOCATED;

struct kernfs_node {
	__u64 id;
} RELOCATED;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
	struct kernfs_node *kn;
} RELOCATED;

struct css_set {
	struct cgroup_subsys_state *subsys[1];
} RELOCATED;

enum cgroup_subsys_id { perf_event_cgrp_id };

struct cfs_rq {
	int throttle_count;
	__u64 throttled_clock_pelt_time;
} RELOCATED;

struct sched_entity {
	struct cfs_rq *cfs_rq;
} RELOCATED;

struct mm_struct {
	unsigned long start_stack;
	unsigned long start_code;
} RELOCATED;

typedef struct {
	unsigned int val;
} RELOCATED kuid_t;

typedef struct {
	unsigned int val;
} RELOCATED kgid_t;

typedef struct {
	__u64 val;
} kernel_cap_t;

struct cred {
	kuid_t uid, euid;
	kgid_t gid, egid;
	kernel_cap_t cap_permitted, cap_ambient;
} RELOCATED;

struct linux_binprm {
	unsigned int interp_flags;
} RELOCATED;

struct thread_struct {
	unsigned long fsbase; /* x86-64 */
	struct {
		unsigned long tp_value;
	} RELOCATED uw; /* arm64 */
} RELOCATED;

struct uprobe_task {
	unsigned long vaddr;
	struct uprobe *active_uprobe;
	unsigned long xol_vaddr;
} RELOCATED;

struct task_struct {
	unsigned int __state;
	int pid;
	int tgid;
	char comm[WM_BPF_NAME_SIZE];
	bool throttled; /* since Linux 6.18 */
	unsigned int in_iowait : 1;
	struct pid *thread_pid;
	struct task_struct *group_leader;
	struct mm_struct *mm;
	struct css_set *cgroups;
	const struct cred *cred;
	struct sched_entity se;
	struct thread_struct thread;
	struct uprobe_task *utask;
} RELOCATED;

struct hw_perf_event {
	struct task_struct *target;
} RELOCATED;

struct perf_event {
	struct hw_perf_event hw;
} RELOCATED;

struct perf_sample_data {
	__u64 sample_flags;
	__u64 time;
} RELOCATED;

struct bpf_perf_event_data_kern {
	void *regs;
	struct perf_sample_data *data;
	struct perf_event *event;
};

struct bpf_iter__task {
	void *meta;
	struct task_struct *task;
};

/* Places among the saved user registers. Go keeps the running goroutine in G. */
#ifdef WM_BPF_ARM64
enum { REGISTER_G = 28, REGISTER_SP = 31, REGISTER_STATE = 33, REGISTER_ARGUMENT, REGISTER_CALL };
enum { REGISTER_RESULT = 0, REGISTER_FP = 29, REGISTER_LINK, REGISTER_IP = 32 };
enum { SAVED_REGISTERS = 36, KEEPS_STORES_IN_ORDER = false, KEEPS_RUNTIME_IN_TLS = false };
#define IS_64_BIT(registers) (!((registers)[REGISTER_STATE] & 0x10))
#define THREAD_POINTER(task) ((task)->thread.uw.tp_value)
#else
enum { REGISTER_G = 1, REGISTER_ARGUMENT = 14, REGISTER_CALL, REGISTER_CS = 17, REGISTER_SP = 19 };
enum { REGISTER_FP = 4, REGISTER_RESULT = 10, REGISTER_IP = 16 };
enum { SAVED_REGISTERS = 21, KEEPS_STORES_IN_ORDER = true, KEEPS_RUNTIME_IN_TLS = true };
#define IS_64_BIT(registers) (*(const __u16 *)&(registers)[REGISTER_CS] == 0x33)
#define THREAD_POINTER(task) ((task)->thread.fsbase)
#endif

static __always_inline void read_registers(struct task_struct *task, __u64 *registers)
{
	bpf_probe_read_kernel(registers, SAVED_REGISTERS * sizeof(*registers),
			      (void *)bpf_task_pt_regs(task));
}

static __always_inline __u64 read_register(struct task_struct *task, int place)
{
	__u64 value;

	bpf_probe_read_kernel(&value, sizeof(value), (__u64 *)bpf_task_pt_regs(task) + place);
	return value;
}

const volatile struct wm_bpf_settings settings;
