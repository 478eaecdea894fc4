#include "doctor/trial.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "abi/codec.h"
#include "base/text/units.h"
#include "event/refusal.h"
#include "record/bpf/loader.h"
#include "ring/ring.h"
#include "unwind/unwind.h"

enum {
	CLOCK_PERIOD = 100000, /* in nanoseconds or cycles */
	STACK_COPY = 512,      /* small, so that the least allowance holds the ring */
	RING_PAGES = 16,
	SPINS = 50000,
	SYSTEM_CALLS = 200,
};

/* How much CPU time an event gets to deliver all that it was opened for. */
#define PATIENCE (100 * WM_MS)

/* Computes, calls the kernel, and sleeps. */
static void work_a_little(void)
{
	for (volatile int i = 0; i < SPINS; i++)
		;
	for (int i = 0; i < SYSTEM_CALLS; i++)
		getppid();
	usleep(1);
}

static bool has_kernel_frames(const struct wm_sample *sample)
{
	return sample->callchain.count > 1 && sample->callchain.items[0] == WM_CONTEXT_KERNEL;
}

static void look_at_records(struct wm_sampling_trial *trial, struct wm_ring *ring, uint8_t *scratch)
{
	struct wm_layout layout = wm_layout_of(&trial->spec.attr);
	struct wm_record record;
	struct wm_bytes bytes;

	wm_ring_look(ring);
	while (wm_ring_next(ring, scratch, &bytes) > 0) {
		if (!wm_record_decode(&layout, bytes.data, &record))
			continue;
		trial->switch_records |= record.header.type == WM_RECORD_SWITCH;
		if (record.header.type != WM_RECORD_SAMPLE)
			continue;
		trial->sampled = true;
		trial->kernel_frames |= has_kernel_frames(&record.sample);
		trial->stack_copy |= record.sample.stack_used > 0;
	}
	wm_ring_release(ring);
}

static bool has_seen_all(const struct wm_sampling_trial *trial)
{
	const struct wm_attr *attr = &trial->spec.attr;

	if (attr->flags & WM_ATTR_EXCLUDE_KERNEL && wm_event_needs_kernel(attr))
		return true;
	return trial->sampled && (trial->kernel_frames || attr->flags & WM_ATTR_EXCLUDE_KERNEL) &&
	       (trial->stack_copy || !attr->sample_stack_user) &&
	       (trial->switch_records || !(attr->flags & WM_ATTR_CONTEXT_SWITCH));
}

static int sample_self(struct wm_sampling_trial *trial, int fd)
{
	WM_CLEANUP(wm_ring_unmap) struct wm_ring ring = {};
	WM_AUTO_FREE uint8_t *scratch = malloc(WM_RECORD_MAX_SIZE);
	uint64_t deadline = wm_clock_ns(CLOCK_THREAD_CPUTIME_ID) + PATIENCE;

	if (!scratch)
		return -ENOMEM;
	trial->ring_refusal = wm_ring_map(&ring, fd, RING_PAGES * (size_t)getpagesize());
	if (trial->ring_refusal)
		return 0;
	ioctl(fd, WM_IOC_ENABLE, 0);
	while (!has_seen_all(trial) && wm_clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline) {
		work_a_little();
		look_at_records(trial, &ring, scratch);
	}
	return 0;
}

static void ask_for_all(struct wm_attr *attr)
{
	attr->sample_period = wm_event_needs_kernel(attr) ? 1 : CLOCK_PERIOD;
	attr->sample_type = WM_SAMPLE_IP | WM_SAMPLE_CALLCHAIN;
	attr->read_format = WM_READ_LOST;
	attr->flags |= WM_ATTR_DISABLED | WM_ATTR_EXCLUDE_GUEST | WM_ATTR_COMM_EXEC |
		       WM_ATTR_MMAP2 | WM_ATTR_KSYMBOL | WM_ATTR_CONTEXT_SWITCH |
		       WM_ATTR_USE_CLOCKID;
	attr->clockid = CLOCK_MONOTONIC;
	if (WM_ARCH_HOST != WM_ARCH_OTHER) {
		attr->sample_type |= WM_SAMPLE_REGS_USER | WM_SAMPLE_STACK_USER;
		attr->sample_regs_user = wm_unwind_regs_mask(WM_ARCH_HOST);
		attr->sample_stack_user = STACK_COPY;
	}
}

int wm_try_sampling(const char *event, struct wm_sampling_trial *trial, struct wm_error *err)
{
	WM_AUTO_VEC wm_event_specs specs = {};
	int rc = wm_events_parse(event, &specs, err);

	if (rc < 0)
		return rc;
	*trial = (struct wm_sampling_trial){ .spec = specs.items[0] };

	ask_for_all(&trial->spec.attr);

	WM_AUTO_CLOSE int fd = wm_event_open(&trial->opener, &trial->spec,
					     (struct wm_event_target){ 0, -1, .group_fd = -1 });

	trial->refusal = WM_MIN(fd, 0);
	return fd < 0 ? 0 : sample_self(trial, fd);
}

static int open_idle_clock(int pid, int cpu, uint64_t frequency)
{
	struct wm_opener opener = {};
	struct wm_event_spec spec = { .attr = { .type = WM_TYPE_SOFTWARE,
						.config = WM_SW_CPU_CLOCK,
						.sample_freq = frequency,
						.flags = WM_ATTR_DISABLED | WM_ATTR_FREQ } };

	return wm_event_open(&opener, &spec, (struct wm_event_target){ pid, cpu, .group_fd = -1 });
}

static bool rings_fit(const wm_u32_vec *cpus, size_t size)
{
	WM_AUTO_FREE struct wm_ring *rings = calloc(cpus->count, sizeof(*rings));
	size_t mapped = 0;

	for (; rings && mapped < cpus->count; mapped++) {
		WM_AUTO_CLOSE int fd = open_idle_clock(0, (int)cpus->items[mapped], 1);

		if (fd < 0 || wm_ring_map(&rings[mapped], fd, size) < 0)
			break;
	}
	for (size_t i = 0; i < mapped; i++)
		wm_ring_unmap(&rings[i]);
	return mapped == cpus->count;
}

size_t wm_try_rings(const wm_u32_vec *cpus, size_t wanted)
{
	for (size_t size = wanted; size >= (size_t)getpagesize(); size /= 2)
		if (rings_fit(cpus, size))
			return size;
	return 0;
}

int wm_try_bpf(const wm_u32_vec *cpus, struct wm_error *err)
{
	struct wm_target nobody = { .cgroup = -1, .online_cpus = *cpus };
	struct wm_bpf *bpf = NULL;
	int rc = wm_bpf_load(&(struct wm_record_options){}, &nobody, &bpf, err);

	wm_bpf_free(bpf);
	return rc;
}

int wm_try_frequency(uint64_t frequency)
{
	WM_AUTO_CLOSE int fd = open_idle_clock(0, -1, frequency);

	return WM_MIN(fd, 0);
}

int wm_try_whole_cpu(uint32_t cpu)
{
	WM_AUTO_CLOSE int fd = open_idle_clock(-1, (int)cpu, 1);

	return WM_MIN(fd, 0);
}

/* After a fork, both processes have the byte at one address. */
static int read_a_byte_of(pid_t pid)
{
	static char byte;
	char copy;
	struct iovec local = { &copy, 1 }, remote = { &byte, 1 };

	return process_vm_readv(pid, &local, 1, &remote, 1, 0) < 0 ? -errno : 0;
}

int wm_try_reading_memory(bool of_child)
{
	int lifeline[2], status = 0;
	char nothing;

	if (pipe2(lifeline, O_CLOEXEC) < 0)
		return -errno;

	pid_t child = fork();

	if (child == 0) {
		close(lifeline[1]);
		_exit(of_child ? (int)read(lifeline[0], &nothing, 1) : -read_a_byte_of(getppid()));
	}

	int rc = child < 0 ? -errno : of_child ? read_a_byte_of(child) : 0;

	close(lifeline[0]);
	close(lifeline[1]);
	if (child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return -errno;
	if (rc < 0 || of_child)
		return rc;
	return WIFEXITED(status) ? -WEXITSTATUS(status) : -EPERM;
}
