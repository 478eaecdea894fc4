/* The kernel's side of a recording: each event opened on each CPU, and a ring that they share
 * there. */
#pragma once

#include "event/open.h"
#include "perfdata/header.h"
#include "record/options.h"
#include "ring/ring.h"

/* Zero-initialised is closed. */
struct wm_sampler {
	struct wm_header events; /* as the kernel granted them */
	struct wm_opener opener;
	WM_VEC(struct wm_descriptor {
		int fd;
		uint32_t event;
	}) descriptors;
	WM_VEC(struct wm_cpu_ring {
		struct wm_ring ring;
		int fd; /* one of the descriptors */
		uint32_t cpu;
	}) rings;
	bool rings_limited; /* by the allowance for locked memory */
};

/* Sampling starts when pid execs, and follows its threads and children. Close even on failure. */
int wm_sampler_open(struct wm_sampler *sampler, const struct wm_record_options *options, pid_t pid,
		    struct wm_error *err);
void wm_sampler_close(struct wm_sampler *sampler);

void wm_sampler_stop(struct wm_sampler *sampler);
/* How many records the kernel has dropped in all; 0 if it is too old to say. */
uint64_t wm_sampler_lost(const struct wm_sampler *sampler);
