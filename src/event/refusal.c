#include "event/refusal.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/os/file.h"

enum { PERFMON_CAPABILITY = 38 };

static uint64_t effective_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = {};

	syscall(SYS_capget, &header, data);
	return (uint64_t)data[1].effective << 32 | data[0].effective;
}

struct wm_permissions wm_permissions_read(void)
{
	uint64_t capabilities = effective_capabilities();
	long paranoid = wm_read_number("/proc/sys/kernel/perf_event_paranoid", LONG_MIN);
	uint64_t per_cpu = WM_KIB(wm_read_number("/proc/sys/kernel/perf_event_mlock_kb", 516));
	struct rlimit locked = {};

	getrlimit(RLIMIT_MEMLOCK, &locked);
	bool unlimited = capabilities & WM_BIT(CAP_IPC_LOCK) || paranoid < 0 ||
			 locked.rlim_cur == RLIM_INFINITY;

	return (struct wm_permissions){
		.has_perf_events = paranoid != LONG_MIN,
		.paranoid = paranoid,
		.privileged = capabilities & (WM_BIT(PERFMON_CAPABILITY) | WM_BIT(CAP_SYS_ADMIN)),
		.filtered = prctl(PR_GET_SECCOMP) > 0,
		.max_rate = (uint64_t)wm_read_number("/proc/sys/kernel/perf_event_max_sample_rate",
						     LONG_MAX),
		.locked_bytes = unlimited
					? UINT64_MAX
					: locked.rlim_cur +
						  per_cpu * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN),
	};
}

bool wm_event_needs_kernel(const struct wm_attr *attr)
{
	return attr->type == WM_TYPE_SOFTWARE &&
	       (attr->config == WM_SW_CONTEXT_SWITCHES || attr->config == WM_SW_CPU_MIGRATIONS ||
		attr->config == WM_SW_CGROUP_SWITCHES);
}

static bool only_in_kernel(const struct wm_event_spec *spec)
{
	return wm_event_needs_kernel(&spec->attr) ||
	       (spec->attr.type == WM_TYPE_TRACEPOINT && !spec->fires_in_user);
}

static void explain_denial(int rc, const struct wm_event_spec *spec,
			   const struct wm_permissions *permissions, struct wm_error *err)
{
	bool wants_kernel = only_in_kernel(spec) ||
			    (spec->modes_given && !(spec->attr.flags & WM_ATTR_EXCLUDE_KERNEL));

	if (!permissions->privileged && permissions->paranoid > 2)
		wm_error_set(err,
			     "kernel.perf_event_paranoid is %ld, which lets only root profile. Use "
			     "`sudo waymark "
			     "record --user $USER`, or allow it with `sudo sysctl "
			     "kernel.perf_event_paranoid=2`",
			     permissions->paranoid);
	else if (permissions->filtered && rc != -EACCES)
		wm_error_set(err, "a seccomp filter forbids perf_event_open, as in most "
				  "containers. Start the "
				  "container with --cap-add PERFMON, or record from outside it");
	else if (!permissions->privileged && permissions->paranoid > 0 && spec->is_uncore)
		wm_error_set(
			err,
			"it counts for the whole machine, which only root may watch; use sudo");
	else if (!permissions->privileged && permissions->paranoid == 2 && wants_kernel)
		wm_error_set(err, "it happens in the kernel, which kernel.perf_event_paranoid=2 "
				  "shows only to "
				  "root. Use sudo, or `sudo sysctl kernel.perf_event_paranoid=1`");
	else
		wm_error_set(
			err,
			"permission denied, by a security policy or because the target is another "
			"user's. Try it as root, outside any container");
}

static void explain_invalid(const struct wm_event_spec *spec,
			    const struct wm_permissions *permissions, struct wm_error *err)
{
	const struct wm_attr *attr = &spec->attr;

	if (attr->flags & WM_ATTR_FREQ && attr->sample_freq > permissions->max_rate)
		wm_error_set(err, "kernel.perf_event_max_sample_rate allows at most -F %" PRIu64,
			     permissions->max_rate);
	else if (attr->type == WM_TYPE_BREAKPOINT)
		wm_error_set(err, "a breakpoint has 1, 2, 4 or 8 bytes at a multiple of its "
				  "length, and x86 cannot watch reads without writes");
	else if (spec->is_uncore)
		wm_error_set(err,
			     "it can only be counted, and only for whole CPUs: waymark stat -a");
	else if (spec->is_member)
		wm_error_set(err, "it does not fit in its group: the CPU has too few counters, or "
				  "the events belong to different PMUs");
	else if (attr->flags & WM_ATTR_PRECISE(3))
		wm_error_set(err, "this CPU cannot sample it so precisely; use fewer p modifiers");
	else if (!attr->sample_period && spec->pmu[0] && !spec->modes_given &&
		 !permissions->privileged && permissions->paranoid >= 2)
		wm_error_set(err,
			     "%s may be unable to leave out kernel mode, which only root may "
			     "count; use sudo",
			     spec->pmu);
	else if (!attr->sample_period)
		wm_error_set(err, "this kernel or CPU cannot count it as asked");
	else
		wm_error_set(err, "this kernel or CPU cannot sample it as asked; try -e cpu-clock");
}

int wm_explain_refusal(int rc, const struct wm_event_spec *spec,
		       const struct wm_permissions *permissions, struct wm_error *err)
{
	if (!permissions->has_perf_events && rc == -ENOSYS)
		wm_error_set(err, "this kernel was built without CONFIG_PERF_EVENTS, or a sandbox "
				  "stands in for it");
	else if (rc == -EACCES || rc == -EPERM || (rc == -ENOSYS && permissions->filtered))
		explain_denial(rc, spec, permissions, err);
	else if (rc == -ENOSPC && spec->attr.type == WM_TYPE_BREAKPOINT)
		wm_error_set(err, "the CPU's breakpoint registers, usually four, are all in use");
	else if (rc == -ENOENT || rc == -ENODEV)
		wm_error_set(err, "this machine has no such counter (virtual machines often have "
				  "none); try -e cpu-clock");
	else if (rc == -EINVAL || rc == -EOPNOTSUPP || rc == -E2BIG)
		explain_invalid(spec, permissions, err);
	else if (rc == -EMFILE)
		wm_error_set(err,
			     "out of descriptors, one for each event and CPU; raise `ulimit -n`");
	else if (rc == -EBUSY)
		wm_error_set(err, "another program has the counters to itself; try -e cpu-clock");
	else
		wm_error_set(err, "%s", strerror(-rc));
	return spec->name[0] ? wm_error_prefix(err, rc, "cannot open the event %s", spec->name)
			     : wm_error_prefix(err, rc, "cannot open any event");
}

int wm_event_check_audible(const struct wm_event_spec *spec,
			   const struct wm_permissions *permissions, struct wm_error *err)
{
	bool misses_kernel = spec->attr.flags & WM_ATTR_EXCLUDE_KERNEL && only_in_kernel(spec);
	bool misses_user = spec->attr.flags & WM_ATTR_EXCLUDE_USER && spec->fires_in_user;

	if (!misses_kernel && !misses_user)
		return 0;
	if (!spec->modes_given)
		return wm_explain_refusal(-EACCES, spec, permissions, err);
	return wm_fail(err, EINVAL,
		       "the event %s would never fire: it happens only in %s mode, which its "
		       "modifiers leave out",
		       spec->name, misses_kernel ? "kernel" : "user");
}
