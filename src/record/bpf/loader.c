#include "record/bpf/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/arch.h"
#include "base/os/file.h"
#include "base/os/library.h"
#include "event/refusal.h"
#include "record/target/host.h"

/* cmake/Bpf.cmake says how the two differ. */
__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"plain_programs:\n"
	".incbin \"" WM_BPF_FOLDER "/plain.bpf.o\"\n"
	".balign 8\n"
	"full_programs:\n"
	".incbin \"" WM_BPF_FOLDER "/full.bpf.o\"\n"
	"programs_end:\n"
	".popsection");
extern const char plain_programs[] __attribute__((visibility("hidden")));
extern const char full_programs[] __attribute__((visibility("hidden")));
extern const char programs_end[] __attribute__((visibility("hidden")));

/* A ring holds half a second of a CPU that does little but switch. */
#define LARGEST_RING WM_MIB(16)
#define SMALLEST_RING WM_MIB(4)
#define ALL_RINGS WM_MIB(512)

enum { MOST_BLOCKS = 1 << 20 }; /* that were sampled, and are not yet freed */

#define NEEDS_PRIVILEGE "it needs root, or CAP_BPF and CAP_PERFMON"

/* Every function of libbpf that is used here is in its version 1.0. */
#define CALL(function) WM_LOOK_UP(bpf->library, function)

struct wm_bpf {
	void *library;
	struct bpf_object *object;
	WM_VEC(struct bpf_link *) links;
	struct bpf_link *iterator;
	uint8_t *rings;
	size_t ring_size;
	size_t ring_stride;
	uint32_t ring_count;
};

void wm_bpf_free(struct wm_bpf *bpf)
{
	if (!bpf)
		return;
	wm_vec_each(link, &bpf->links)
		CALL(bpf_link__destroy)(*link);
	wm_vec_free(&bpf->links);
	if (bpf->rings)
		munmap(bpf->rings, bpf->ring_stride * bpf->ring_count);
	CALL(bpf_object__close)(bpf->object);
	dlclose(bpf->library);
	free(bpf);
}

static struct bpf_program *program(const struct wm_bpf *bpf, const char *name)
{
	return CALL(bpf_object__find_program_by_name)(bpf->object, name);
}

static int map_fd(const struct wm_bpf *bpf, const char *name)
{
	return CALL(bpf_object__find_map_fd_by_name)(bpf->object, name);
}

static bool has_traced_events(const struct wm_record_options *options)
{
	wm_vec_each(event, &options->events)
		if (event->attr.type == WM_TYPE_TRACEPOINT)
			return true;
	return wm_wants_activity(options);
}

static bool has_uprobes(const struct wm_record_options *options)
{
	return options->probes.count || wm_wants_heap_probes(options) || has_traced_events(options);
}

static bool has_return_tracepoint(void)
{
	return !wm_host_kernel_is_before(6, 16);
}

/* Each program takes the verifier's time, and those on tracepoints a little of every task's. */
static bool is_needed(const char *name, const struct wm_record_options *options,
		      const struct wm_target *target)
{
	if (strcmp(name, "enroll_threads") == 0)
		return !target->command;
	if (strcmp(name, has_return_tracepoint() ? "return_by_kprobe" : "return_by_tracepoint") ==
	    0)
		return false;
	if (strcmp(name, "follow_span") == 0)
		return options->probes.count;
	if (strcmp(name, "follow_heap") == 0)
		return wm_wants_heap_probes(options);
	if (strcmp(name, "copy_at_tracepoint") == 0 || strcmp(name, "copy_at_probe") == 0)
		return has_traced_events(options);
	return strcmp(name, "copy_at_sample") == 0 || strcmp(name, "follow_birth") == 0 ||
	       strcmp(name, "follow_fork") == 0 || strcmp(name, "follow_exec") == 0 ||
	       wm_wants_waits(options);
}

static uint64_t inode_at(int directory, const char *path)
{
	struct stat status;

	return fstatat(directory, path, &status, AT_EMPTY_PATH) == 0 ? status.st_ino : 0;
}

static int configure(struct wm_bpf *bpf, const struct wm_record_options *options,
		     const struct wm_target *target)
{
	struct bpf_map *rings = CALL(bpf_object__find_map_by_name)(bpf->object, "rings");
	enum wm_call_graph call_graph = wm_call_graph_of(options);
	struct wm_bpf_settings settings = {
		.cgroup = target->cgroup >= 0 ? inode_at(target->cgroup, "") : 0,
		.ring_size = (uint32_t)bpf->ring_size,
		.pid_namespace = (uint32_t)inode_at(AT_FDCWD, "/proc/self/ns/pid"),
		.longest_copy = call_graph != WM_CALL_GRAPH_DWARF
					? 0
					: WM_ALIGN_UP(options->stack_copy, 8) ?: WM_BPF_LONGEST_COPY,
		.heap_interval = (uint32_t)options->heap_interval,
		.scope = target->cgroup >= 0 ? WM_BPF_CGROUP
			 : target->cpu_wide  ? WM_BPF_MACHINE
					     : WM_BPF_TASKS,
		.heirs = options->target.no_inherit     ? WM_BPF_NO_HEIRS
			 : options->target.threads_only ? WM_BPF_THREADS
							: WM_BPF_ALL_HEIRS,
		.has_nmi = !wm_wants_only_a_clock(options),
		.has_uprobes = has_uprobes(options),
		.wait_stacks = call_graph != WM_CALL_GRAPH_NONE && !options->bare_waits,
		.all_wait_stacks = options->all_waits,
	};
	struct bpf_program *each = NULL;

	if (!settings.pid_namespace)
		return -ENOENT;
	memset(settings.hole, 0xff, sizeof(settings.hole));
	while ((each = CALL(bpf_object__next_program)(bpf->object, each)))
		CALL(bpf_program__set_autoload)
	(each, is_needed(CALL(bpf_program__name)(each), options, target));
	/* The kernel makes all of a table's buckets at once. */
	if (wm_wants_heap_probes(options))
		CALL(bpf_map__set_max_entries)
	(CALL(bpf_object__find_map_by_name)(bpf->object, "blocks"), MOST_BLOCKS);
	return CALL(bpf_map__set_max_entries)(rings, bpf->ring_count)
		       ?: CALL(bpf_map__set_value_size)(rings, (uint32_t)bpf->ring_stride)
		       ?: CALL(bpf_map__set_initial_value)(CALL(bpf_object__find_map_by_name)(bpf->object, ".rodata"),
						     &settings, sizeof(settings));
}

static int map_rings(struct wm_bpf *bpf)
{
	void *rings = mmap(NULL, bpf->ring_stride * bpf->ring_count, PROT_READ | PROT_WRITE,
			   MAP_SHARED, map_fd(bpf, "rings"), 0);

	if (rings == MAP_FAILED)
		return wm_negative(-errno);
	bpf->rings = rings;
	/* A forked copy of the recorder, which names a finished file, has no use for them. */
	madvise(rings, bpf->ring_stride * bpf->ring_count, MADV_DONTFORK);
	return 0;
}

static int keep(struct wm_bpf *bpf, struct bpf_link *link)
{
	if (!link)
		return wm_negative(-errno);
	if (wm_vec_push(&bpf->links, link))
		return 0;
	CALL(bpf_link__destroy)(link);
	return -ENOMEM;
}

/* gcc renames the function when it changes its arguments. */
static int attach_to_returns(struct wm_bpf *bpf)
{
	struct bpf_program *probe = program(bpf, "return_by_kprobe");

	if (has_return_tracepoint())
		return keep(bpf, CALL(bpf_program__attach_raw_tracepoint)(
					 program(bpf, "return_by_tracepoint"), "sched_exit_tp"));
	return keep(bpf, CALL(bpf_program__attach_kprobe)(probe, false, "finish_task_switch.isra.0")
				 ?: CALL(bpf_program__attach_kprobe)(probe, false,
								     "finish_task_switch"));
}

/* The programs whose sections name their places. */
static int attach_all(struct wm_bpf *bpf, bool has_waits, struct wm_error *err)
{
	struct bpf_program *each = NULL;
	int rc = has_waits ? attach_to_returns(bpf) : 0;

	if (rc < 0)
		return wm_fail(err, -rc, "it needs Linux 6.16, or kprobes");
	/* What ends an interrupt comes first, or one could seem to go on for ever. */
	while ((each = CALL(bpf_object__prev_program)(bpf->object, each))) {
		const char *section = CALL(bpf_program__section_name)(each);

		if (!CALL(bpf_program__autoload)(each) || !strchr(section, '/'))
			continue;
		if ((rc = keep(bpf, CALL(bpf_program__attach)(each))) < 0)
			return wm_error_prefix(err, rc, "cannot attach to %s", section);
		if (each == program(bpf, "enroll_threads"))
			bpf->iterator = *wm_vec_last(&bpf->links);
	}
	return 0;
}

/* It has no ids until it is executed, so nothing of it is recorded before that. */
static int enroll_command(const struct wm_bpf *bpf, pid_t command)
{
	WM_AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, command, 0);

	return pidfd < 0 ? wm_negative(-errno)
			 : CALL(bpf_map_update_elem)(map_fd(bpf, "threads"), &pidfd,
						     &(struct wm_bpf_thread){}, BPF_ANY);
}

static int start(struct wm_bpf *bpf, const struct wm_record_options *options,
		 const struct wm_target *target, struct wm_error *err)
{
	LIBBPF_OPTS(bpf_object_open_opts, how, .object_name = "waymark");
	bool is_full = target->cgroup >= 0 || has_uprobes(options);
	const char *programs = is_full ? full_programs : plain_programs;
	const char *end = is_full ? programs_end : full_programs;
	int rc;

	bpf->ring_count = *wm_vec_last(&target->online_cpus) + 1;
	bpf->ring_size = LARGEST_RING;
	while (bpf->ring_size > SMALLEST_RING && bpf->ring_size * bpf->ring_count > ALL_RINGS)
		bpf->ring_size /= 2;
	bpf->ring_stride =
		WM_ALIGN_UP(sizeof(struct wm_bpf_ring) + bpf->ring_size + WM_BPF_RING_SLACK,
			    (size_t)WM_BPF_PAGE);
	if (access("/sys/kernel/btf/vmlinux", R_OK) < 0)
		return wm_fail(err, ENOTSUP, "this kernel has no BTF");
	bpf->object = CALL(bpf_object__open_mem)(programs, (size_t)(end - programs), &how);
	rc = bpf->object ? configure(bpf, options, target) ?: CALL(bpf_object__load)(bpf->object)
			 : -errno;
	if (rc < 0)
		return wm_fail(err, rc == -EPERM ? EPERM : ENOTSUP,
			       rc == -EPERM
				       ? NEEDS_PRIVILEGE
				       : "this kernel refuses the programs, which need Linux 6.1");
	if ((rc = map_rings(bpf)) < 0 || (rc = attach_all(bpf, wm_wants_waits(options), err)) < 0)
		return rc;
	if (target->cpu_wide)
		return wm_bpf_enroll(bpf, NULL, 0, err);
	return target->command ? enroll_command(bpf, target->command) : 0;
}

int wm_bpf_load(const struct wm_record_options *options, const struct wm_target *target,
		struct wm_bpf **loaded, struct wm_error *err)
{
	if (WM_ARCH_HOST == WM_ARCH_OTHER)
		return wm_fail(err, ENOTSUP, "it needs x86-64 or arm64");

	if (!wm_permissions_read().privileged)
		return wm_fail(err, EPERM, NEEDS_PRIVILEGE);

	void *library = dlopen("libbpf.so.1", RTLD_LAZY | RTLD_NODELETE);
	struct wm_bpf *bpf = library ? calloc(1, sizeof(*bpf)) : NULL;

	if (!bpf)
		return wm_fail(err, ELIBACC, "libbpf.so.1 cannot be loaded");
	bpf->library = library;

	libbpf_print_fn_t printer = CALL(libbpf_set_print)(NULL);
	int rc = start(bpf, options, target, err);

	CALL(libbpf_set_print)(printer);
	if (rc < 0 && !err->message[0])
		wm_error_set(err, "%s", strerror(-rc));
	if (rc < 0)
		wm_bpf_free(bpf);
	else
		*loaded = bpf;
	return rc;
}

/* Reading an iterator runs its program on every task. */
int wm_bpf_enroll(struct wm_bpf *bpf, const uint64_t *tids, size_t count, struct wm_error *err)
{
	int wanted = map_fd(bpf, "wanted"), rc = 0;

	if (!bpf->iterator)
		return 0;
	for (size_t i = 0; i < count && rc == 0; i++)
		rc = CALL(bpf_map_update_elem)(wanted, &(int32_t){ (int32_t)tids[i] },
					       &(uint8_t){ 1 }, BPF_ANY);

	WM_AUTO_CLOSE int tasks = rc ?: CALL(bpf_iter_create)(CALL(bpf_link__fd)(bpf->iterator));

	rc = WM_MIN(tasks, 0);
	while (rc == 0 && read(tasks, &(char){ 0 }, 1) < 0)
		rc = errno == EAGAIN || errno == EINTR ? 0 : -errno;
	for (size_t i = 0; i < count; i++)
		CALL(bpf_map_delete_elem)(wanted, &(int32_t){ (int32_t)tids[i] });
	return rc < 0 ? wm_error_prefix(err, rc, "cannot follow the target's threads with BPF") : 0;
}

static int attach(const struct wm_bpf *bpf, const char *name, int fd)
{
	return ioctl(fd, WM_IOC_SET_BPF, CALL(bpf_program__fd)(program(bpf, name))) < 0 ? -errno
											: 0;
}

/* Only trying tells a probe from a tracepoint. Two events may share either. */
int wm_bpf_attach_to_event(struct wm_bpf *bpf, const struct wm_attr *attr, int fd)
{
	if (attr->type != WM_TYPE_TRACEPOINT)
		return attach(bpf, "copy_at_sample", fd);

	int rc = attach(bpf, "copy_at_tracepoint", fd);

	if (rc == -EINVAL)
		rc = attach(bpf, "copy_at_probe", fd);
	return rc == -EEXIST ? 0 : rc;
}

int wm_bpf_attach_hook(struct wm_bpf *bpf, uint32_t number, const struct wm_bpf_hook *hook, int fd)
{
	LIBBPF_OPTS(bpf_link_create_opts, how, .perf_event.bpf_cookie = number);
	const char *name = hook->role >= WM_HOOK_ALLOCATES ? "follow_heap" : "follow_span";

	return CALL(bpf_map_update_elem)(map_fd(bpf, "hooks"), &number, hook, BPF_ANY)
		       ?: CALL(bpf_link_create)(CALL(bpf_program__fd)(program(bpf, name)), fd,
						BPF_PERF_EVENT, &how);
}

struct wm_bpf_ring *wm_bpf_ring(const struct wm_bpf *bpf, uint32_t cpu)
{
	return cpu < bpf->ring_count ? (void *)(bpf->rings + cpu * bpf->ring_stride) : NULL;
}

void wm_bpf_add_python(struct wm_bpf *bpf, const struct wm_python_program *program,
		       const struct wm_python_layout *layout)
{
	CALL(bpf_map_update_elem)(map_fd(bpf, "pythons"), program, layout, BPF_ANY);
}

size_t wm_bpf_ring_size(const struct wm_bpf *bpf)
{
	return bpf->ring_size;
}
