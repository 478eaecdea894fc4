#include "doctor/checkup.h"

#include <stdarg.h>
#include <sys/utsname.h>

#include "base/os/file.h"
#include "base/os/proc.h"
#include "base/text/units.h"
#include "doctor/trial.h"
#include "event/cpus.h"
#include "event/refusal.h"
#include "event/tracefs.h"
#include "object/kernel/kallsyms.h"

#define AS_ROOT "use `sudo waymark record --user $USER`"
#define OR_PARANOID(level) AS_ROOT ", or `sudo sysctl kernel.perf_event_paranoid=" #level "`"
#define IN_CONTAINER "record from outside the container, or start it with --cap-add PERFMON"

enum {
	HIGH_FREQUENCY = 10000,
	STACK_SAMPLE = 64 << 10,
	/* At the default rate, this many samples outlast a busy machine's delays in draining. */
	AMPLE_SAMPLES = 32,
	FEWEST_SAMPLES = 2,
};

struct exam {
	struct wm_checkup *checkup;
	struct wm_permissions permissions;
	wm_u32_vec cpus;
	struct wm_sampling_trial clock, cycles, switches;
	bool has_bpf;
	struct wm_error why_no_bpf;
	bool failed; /* for lack of memory */
};

void wm_checkup_free(struct wm_checkup *checkup)
{
	wm_vec_free(&checkup->findings);
	wm_arena_free(&checkup->arena);
}

static WM_PRINTF(2, 3) const char *text(struct exam *exam, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *made = wm_arena_vprintf(&exam->checkup->arena, format, args);

	va_end(args);
	exam->failed |= !made;
	return made;
}

static void add(struct exam *exam, struct wm_finding finding)
{
	exam->failed |= !wm_vec_push(&exam->checkup->findings, finding);
}

static void works(struct exam *exam, const char *name, const char *detail)
{
	add(exam, (struct wm_finding){ name, WM_VERDICT_OK, detail });
}

static void limited(struct exam *exam, const char *name, const char *detail, const char *remedy)
{
	add(exam, (struct wm_finding){ name, WM_VERDICT_LIMITED, detail, remedy });
}

static void missing(struct exam *exam, const char *name, const char *detail, const char *remedy)
{
	add(exam, (struct wm_finding){ name, WM_VERDICT_MISSING, detail, remedy });
}

/* Telling root to use sudo would be no help. */
static const char *for_privilege(const char *remedy)
{
	return geteuid() == 0 ? IN_CONTAINER : remedy;
}

static void check_sampling(struct exam *exam)
{
	const struct wm_sampling_trial *clock = &exam->clock;
	struct wm_error why = {};

	exam->checkup->can_record = clock->sampled;
	if (clock->sampled) {
		works(exam, "sampling",
		      text(exam, "cpu-clock delivers samples (perf_event_paranoid is %ld)",
			   exam->permissions.paranoid));
	} else if (clock->refusal) {
		wm_explain_refusal(clock->refusal, &clock->spec, &exam->permissions, &why);
		missing(exam, "sampling",
			text(exam, "perf_event_open: %s", strerror(-clock->refusal)),
			text(exam, "%s", why.message));
	} else if (clock->ring_refusal) {
		missing(exam, "sampling", "no ring can be mapped",
			"raise `ulimit -l`, or end this user's other recordings");
	} else {
		missing(exam, "sampling", "cpu-clock opens, but delivers no samples",
			"a sandbox may stand in for the kernel; record outside it");
	}
}

static void check_counters(struct exam *exam)
{
	if (exam->cycles.sampled)
		works(exam, "counters", "cycles delivers samples");
	else
		missing(exam, "counters",
			exam->cycles.refusal ? "no hardware counters"
					     : "cycles opens, but delivers no samples",
			exam->cycles.refusal ? "in a virtual machine, turn on its virtual PMU; CPU "
					       "time needs none"
					     : "record with -e cpu-clock");
}

static void check_stacks(struct exam *exam)
{
	if (exam->clock.stack_copy)
		works(exam, "stack-copies", "user stacks need no frame pointers");
	else
		missing(exam, "stack-copies", "samples come without stack memory",
			"build with -fno-omit-frame-pointer, and record with --call-graph fp");
	if (exam->clock.kernel_frames)
		works(exam, "kernel-frames", "time in the kernel is sampled, with its stacks");
	else
		missing(exam, "kernel-frames", "time in the kernel is not sampled",
			for_privilege(OR_PARANOID(1)));
}

static void check_kallsyms(struct exam *exam)
{
	const char *path = "/proc/kallsyms";

	if (wm_kallsyms_peek(path, "_text") || wm_kallsyms_peek(path, "_stext"))
		works(exam, "kernel-names", "/proc/kallsyms shows its addresses");
	else if (access(path, R_OK) < 0)
		missing(exam, "kernel-names", "/proc/kallsyms cannot be read",
			"it takes a kernel with CONFIG_KALLSYMS, and a /proc that is not masked");
	else if (wm_read_number("/proc/sys/kernel/kptr_restrict", 0) > 1)
		missing(exam, "kernel-names", "/proc/kallsyms hides its addresses, even from root",
			"`sudo sysctl kernel.kptr_restrict=1`, and record as root");
	else
		missing(exam, "kernel-names", "/proc/kallsyms hides its addresses",
			geteuid() == 0 ? "record from outside the container, or give it CAP_SYSLOG"
				       : OR_PARANOID(1) " with kernel.kptr_restrict=0");
}

static void check_rings(struct exam *exam)
{
	size_t ample = (size_t)AMPLE_SAMPLES * STACK_SAMPLE,
	       size = wm_try_rings(&exam->cpus, ample);
	const char *remedy =
		text(exam, "raise `ulimit -l` to %zu, or end this user's other recordings",
		     ample / WM_KIB(1) * exam->cpus.count);

	if (size == ample)
		works(exam, "rings",
		      text(exam, "%s or more can be locked for each CPU", wm_size_text(size).text));
	else if (size / STACK_SAMPLE >= FEWEST_SAMPLES)
		limited(exam, "rings",
			text(exam,
			     "%s for each CPU holds only %zu stack copies, so some may be lost",
			     wm_size_text(size).text, size / STACK_SAMPLE),
			remedy);
	else
		missing(exam, "rings", "too little locked memory is left for stack copies", remedy);
}

static void check_rate(struct exam *exam)
{
	const char *detail = text(exam, "up to %s samples a second",
				  wm_count_text(exam->permissions.max_rate).text);

	if (wm_try_frequency(HIGH_FREQUENCY) == 0)
		works(exam, "rate", detail);
	else
		limited(exam, "rate", detail,
			"`sudo sysctl kernel.perf_event_max_sample_rate=100000`");
}

static void check_waits(struct exam *exam)
{
	if (exam->switches.sampled)
		works(exam, "waits", "each context switch can be sampled with its stack");
	else if (exam->clock.switch_records)
		limited(exam, "waits", "context switches are timed, but the kernel gives no stacks",
			for_privilege(OR_PARANOID(1)));
	else
		missing(exam, "waits", "context switches are not reported",
			"use Linux 4.3 or later");
}

static void check_bpf(struct exam *exam)
{
	if (exam->has_bpf)
		works(exam, "bpf",
		      "it serves by default: stacks of up to 1 MiB, and every wait and waker");
	else
		missing(exam, "bpf",
			text(exam, "perf events serve instead, since %s", exam->why_no_bpf.message),
			exam->permissions.privileged
				? "waymark works without; docs/recording.md says what BPF adds"
				: for_privilege(AS_ROOT));
}

static void check_whole_machine(struct exam *exam)
{
	if (wm_try_whole_cpu(exam->cpus.items[0]) == 0)
		works(exam, "whole-machine", "all processes and cgroups can be recorded");
	else
		missing(exam, "whole-machine", "only this user's own processes can be recorded",
			for_privilege("use sudo, or `sudo sysctl kernel.perf_event_paranoid=0`"));
}

static void check_features(struct exam *exam)
{
	WM_AUTO_OUT struct wm_out list = WM_OUT_MEMORY;
	struct utsname host = {};
	const char *feature;

	uname(&host);
	for (size_t i = 0; (feature = wm_opener_missing(&exam->clock.opener, i)); i++)
		wm_out_printf(&list, "%s%s", i ? ", " : "", feature);
	exam->failed |= list.error != 0;
	if (list.size)
		limited(exam, "kernel-features",
			text(exam, "Linux %s lacks %s", host.release, wm_out_string(&list)),
			"recording works without them; Linux 6.0 and later have them all");
	else
		works(exam, "kernel-features",
		      text(exam, "Linux %s has all that recording uses", host.release));
}

static void check_memory(struct exam *exam)
{
	long scope = wm_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
	const char *remedy = scope ? "use sudo, or `sudo sysctl kernel.yama.ptrace_scope=0`"
				   : "allow process_vm_readv; in a container, --cap-add SYS_PTRACE";

	if (wm_try_reading_memory(true) < 0)
		missing(exam, "process-memory",
			"no process can be read, so stacks are cut at untouched pages", remedy);
	else if (wm_try_reading_memory(false) < 0)
		limited(exam, "process-memory",
			"only commands that waymark starts can be read; with -p, more stacks are "
			"cut",
			remedy);
	else
		works(exam, "process-memory", "stacks can be read past untouched pages");
}

static void check_tracefs(struct exam *exam)
{
	WM_AUTO_OUT struct wm_out format = WM_OUT_MEMORY;
	WM_AUTO_CLOSE int tracefs = wm_tracefs_open();

	if (tracefs >= 0 &&
	    wm_tracefs_read(tracefs, "events/sched/sched_waking/format", &format) == 0)
		works(exam, "tracepoints", "tracefs can be read");
	else
		missing(exam, "tracepoints",
			exam->has_bpf ? "tracefs cannot be read"
				      : "tracefs cannot be read, so wakers stay unknown",
			geteuid() == 0
				? "mount tracefs on /sys/kernel/tracing, from outside any container"
				: AS_ROOT);
}

static void check_container(struct exam *exam)
{
	const char *filter = exam->permissions.filtered ? "a seccomp filter" : "no seccomp filter";

	if (wm_proc_in_user_namespace())
		limited(exam, "container",
			text(exam,
			     "a user namespace, whose root may profile no more than any user; %s",
			     filter),
			"record from outside it; the container's files are still found");
	else if (wm_proc_in_pid_namespace())
		limited(exam, "container",
			text(exam, "a pid namespace, which hides the processes outside it; %s",
			     filter),
			"record from outside it, or start it with --pid=host");
	else
		works(exam, "container", text(exam, "no pid or user namespace; %s", filter));
}

static void examine(struct exam *exam)
{
	static void (*const given_samples[])(struct exam *) = {
		check_counters, check_stacks, check_rings,         check_rate,
		check_waits,    check_bpf,    check_whole_machine, check_features,
	};

	check_sampling(exam);
	for (size_t i = 0; exam->clock.sampled && i < WM_COUNT(given_samples); i++)
		given_samples[i](exam);
	check_kallsyms(exam);
	check_tracefs(exam);
	check_memory(exam);
	check_container(exam);
}

int wm_checkup_run(struct wm_checkup *checkup, struct wm_error *err)
{
	struct exam exam = { checkup, wm_permissions_read() };
	int rc = wm_cpus_online(&exam.cpus);

	if (rc < 0)
		wm_error_prefix(err, rc, "cannot list the CPUs");
	if (rc == 0)
		rc = wm_try_sampling("cpu-clock", &exam.clock, err);
	if (rc == 0)
		rc = wm_try_sampling("cycles", &exam.cycles, err);
	if (rc == 0)
		rc = wm_try_sampling("context-switches", &exam.switches, err);
	exam.has_bpf = rc == 0 && wm_try_bpf(&exam.cpus, &exam.why_no_bpf) == 0;
	if (rc == 0)
		examine(&exam);
	wm_vec_free(&exam.cpus);
	return exam.failed ? -ENOMEM : rc;
}
