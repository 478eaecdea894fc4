/* Takes the place of loader.c in a build without libbpf. Nothing loads, so the rest is never
 * called. */
#include "record/bpf/loader.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int wm_bpf_load(const struct wm_record_options *options, const struct wm_target *target,
		struct wm_bpf **loaded, struct wm_error *err)
{
	return wm_fail(err, ENOTSUP, "waymark was built without clang or libbpf 1.0");
}

void wm_bpf_free(struct wm_bpf *bpf)
{
}

int wm_bpf_enroll(struct wm_bpf *bpf, const uint64_t *tids, size_t count, struct wm_error *err)
{
	return -ENOTSUP;
}

int wm_bpf_attach_to_event(struct wm_bpf *bpf, const struct wm_attr *attr, int fd)
{
	return -ENOTSUP;
}

int wm_bpf_attach_hook(struct wm_bpf *bpf, uint32_t number, const struct wm_bpf_hook *hook, int fd)
{
	return -ENOTSUP;
}

struct wm_bpf_ring *wm_bpf_ring(const struct wm_bpf *bpf, uint32_t cpu)
{
	return NULL;
}

void wm_bpf_add_python(struct wm_bpf *bpf, const struct wm_python_program *program,
		       const struct wm_python_layout *layout)
{
}

size_t wm_bpf_ring_size(const struct wm_bpf *bpf)
{
	return 0;
}
