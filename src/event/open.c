#include "event/open.h"

#include <sys/syscall.h>

#include "base/strings.h"

/* What a recording can do without, from the newest to the oldest. */
static const struct optional_feature {
	const char *name;
	uint64_t flags;
	uint64_t sample_type;
	uint64_t read_format;
} ladder[] = {
	{ "counts of lost records", .read_format = WM_READ_LOST }, /* 6.0 */
	{ "build ids in MMAP2", .flags = WM_ATTR_BUILD_ID },       /* 5.12 */
	{ "page sizes",
	  .sample_type = WM_SAMPLE_DATA_PAGE_SIZE | WM_SAMPLE_CODE_PAGE_SIZE },        /* 5.11 */
	{ "TEXT_POKE records", .flags = WM_ATTR_TEXT_POKE },                           /* 5.9 */
	{ "cgroups", .flags = WM_ATTR_CGROUP, .sample_type = WM_SAMPLE_CGROUP },       /* 5.7 */
	{ "BPF records", .flags = WM_ATTR_KSYMBOL | WM_ATTR_BPF_EVENT },               /* 5.1 */
	{ "NAMESPACES records", .flags = WM_ATTR_NAMESPACES },                         /* 4.12 */
	{ "SWITCH records", .flags = WM_ATTR_CONTEXT_SWITCH },                         /* 4.3 */
	{ "a choice of clock", .flags = WM_ATTR_USE_CLOCKID },                         /* 4.1 */
	{ "marking of execs", .flags = WM_ATTR_COMM_EXEC },                            /* 3.16 */
	{ "MMAP2 records", .flags = WM_ATTR_MMAP2 },                                   /* 3.16 */
	{ "stack copies", .sample_type = WM_SAMPLE_REGS_USER | WM_SAMPLE_STACK_USER }, /* 3.7 */
	{ "exclusion of guests", .flags = WM_ATTR_EXCLUDE_GUEST },                     /* 3.2 */
};

static bool uses(const struct wm_attr *attr, const struct optional_feature *feature)
{
	return attr->flags & feature->flags || attr->sample_type & feature->sample_type ||
	       attr->read_format & feature->read_format;
}

static struct wm_attr reduce(const struct wm_opener *opener, const struct wm_event_spec *spec)
{
	struct wm_attr attr = spec->attr;

	for (size_t i = 0; i < WM_COUNT(ladder); i++) {
		if (opener->missing & WM_BIT(i)) {
			attr.flags &= ~ladder[i].flags;
			attr.sample_type &= ~ladder[i].sample_type;
			attr.read_format &= ~ladder[i].read_format;
		}
	}
	if (opener->kernel_denied && !spec->modes_given)
		attr.flags |= WM_ATTR_EXCLUDE_KERNEL | WM_ATTR_EXCLUDE_HV;
	if (attr.flags & WM_ATTR_EXCLUDE_KERNEL && attr.sample_type & WM_SAMPLE_CALLCHAIN)
		attr.flags |= WM_ATTR_EXCLUDE_CALLCHAIN_KERNEL;
	/* An old kernel refuses any byte that it does not know unless it is zero. */
	if (!(attr.flags & WM_ATTR_USE_CLOCKID))
		attr.clockid = 0;
	if (!(attr.sample_type & WM_SAMPLE_REGS_USER))
		attr.sample_regs_user = 0;
	if (!(attr.sample_type & WM_SAMPLE_STACK_USER))
		attr.sample_stack_user = 0;
	attr.size = wm_attr_needed_size(&attr);
	return attr;
}

static int call_kernel(const struct wm_opener *opener, struct wm_attr attr,
		       struct wm_event_target target)
{
	if (opener->system_call)
		return opener->system_call(opener->context, &attr, target);

	long fd = syscall(SYS_perf_event_open, &attr, target.pid, target.cpu, target.group_fd,
			  target.flags | WM_OPEN_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

/* Before Linux 6.6, Arm's PMUs refuse a generic event that names a PMU, but know its number. */
static bool use_arm_number(const struct wm_event_spec *spec, struct wm_attr *attr)
{
	/* From cycles to stalled-cycles-backend. */
	static const uint8_t numbers[] = { 0x11, 0x08, 0x04, 0x03, 0x21, 0x10, 0x1d, 0x23, 0x24 };
	uint32_t generic = (uint32_t)attr->config, pmu = (uint32_t)(attr->config >> 32);

	if (attr->type != WM_TYPE_HARDWARE || !pmu || generic >= WM_COUNT(numbers) ||
	    !(wm_starts_with(spec->pmu, "armv8_") || wm_starts_with(spec->pmu, "armv9_")))
		return false;
	attr->type = pmu;
	attr->config = numbers[generic];
	return true;
}

static int attempt(const struct wm_opener *opener, const struct wm_event_spec *spec,
		   struct wm_event_target target)
{
	struct wm_attr attr = reduce(opener, spec);
	int fd = call_kernel(opener, attr, target);

	return fd == -ENOENT && use_arm_number(spec, &attr) ? call_kernel(opener, attr, target)
							    : fd;
}

/* Gives up one more thing that could be the cause of a refusal. */
static bool step_down(struct wm_opener *opener, const struct wm_event_spec *spec, int refusal)
{
	if (refusal == -EACCES || refusal == -EPERM) {
		bool helps = !opener->kernel_denied && !spec->modes_given;

		opener->kernel_denied |= helps;
		return helps;
	}
	if (refusal != -EINVAL && refusal != -E2BIG && refusal != -EOPNOTSUPP && refusal != -ENOSYS)
		return false;
	for (size_t i = 0; i < WM_COUNT(ladder); i++) {
		if (!(opener->missing & WM_BIT(i)) && uses(&spec->attr, &ladder[i])) {
			opener->missing |= WM_BIT(i);
			return true;
		}
	}
	return false;
}

/* Only the last feature dropped is surely missing: distributions backport newer ones. */
static int take_back(struct wm_opener *opener, uint32_t dropped, const struct wm_event_spec *spec,
		     struct wm_event_target target, int fd)
{
	for (; dropped & (dropped - 1); dropped &= dropped - 1) {
		struct wm_opener bolder = *opener;

		bolder.missing &= ~(dropped & -dropped);
		int better = attempt(&bolder, spec, target);

		if (better >= 0) {
			close(fd);
			fd = better;
			*opener = bolder;
		}
	}
	return fd;
}

static int open_with_fallbacks(struct wm_opener *opener, struct wm_event_spec *spec,
			       struct wm_event_target target)
{
	struct wm_opener trial = *opener;
	int fd;

	do {
		fd = attempt(&trial, spec, target);
	} while (fd < 0 && step_down(&trial, spec, fd));
	if (fd < 0)
		return fd;
	fd = take_back(&trial, trial.missing & ~opener->missing, spec, target, fd);
	*opener = trial;
	spec->attr = reduce(opener, spec);
	return fd;
}

int wm_event_open(struct wm_opener *opener, struct wm_event_spec *spec,
		  struct wm_event_target target)
{
	for (unsigned level = spec->most_precise ? 3 : 0; level > 0; level--) {
		struct wm_event_spec precise = *spec;

		precise.attr.flags =
			(spec->attr.flags & ~WM_ATTR_PRECISE(3)) | WM_ATTR_PRECISE(level);
		precise.most_precise = false;

		int fd = open_with_fallbacks(opener, &precise, target);

		if (fd >= 0) {
			*spec = precise;
			return fd;
		}
	}
	return open_with_fallbacks(opener, spec, target);
}

void wm_opener_forgo_clock(struct wm_opener *opener)
{
	for (size_t i = 0; i < WM_COUNT(ladder); i++)
		if (ladder[i].flags == WM_ATTR_USE_CLOCKID)
			opener->missing |= WM_BIT(i);
}

const char *wm_opener_missing(const struct wm_opener *opener, size_t index)
{
	for (size_t i = 0; i < WM_COUNT(ladder); i++)
		if (opener->missing & WM_BIT(i) && index-- == 0)
			return ladder[i].name;
	return NULL;
}
