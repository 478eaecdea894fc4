/*
 * Turns uprobes into tracepoints, for as long as they are needed.
 *
 * The kernel can also make a uprobe from a path in the attr, with nothing to clean up. But it reads
 * that path again at each fork, from the target's memory and with its rights, so that fork and
 * pthread_create fail in the target.
 */
#pragma once

#include "event/names.h"
#include "record/probes/code_file.h"

/* Zero-initialised has none. */
struct wm_probes {
	char system[40]; /* of our tracepoints */
	uint32_t count;
};

struct wm_probe_site {
	struct wm_code_file *file;
	uint64_t address;
	uint64_t semaphore; /* or 0 */
	/* Its distance from the instruction that it stands for, and what SP gains there. */
	uint32_t slide;
	int32_t sp_change;
	bool needs_stepping;
};

/*
 * These three define one tracepoint, at any number of sites. The first returns a descriptor for the
 * second. Remove the probes even on failure.
 */
int wm_probes_begin(struct wm_probes *probes, struct wm_error *err);
int wm_probes_place(const struct wm_probes *probes, int definitions,
		    const struct wm_probe_site *site, const char *fields, struct wm_error *err);
int wm_probes_bind(const struct wm_probes *probes, struct wm_event_spec *spec);

/* Gives each uprobe among specs its config. Remove them even on failure. */
int wm_probes_define(struct wm_probes *probes, wm_event_specs *specs,
		     const struct wm_search *search, struct wm_error *err);
/* One event on the C library's ways to open a file. Its fields are the path and its address. */
int wm_probes_define_opens(struct wm_probes *probes, struct wm_event_spec *spec,
			   struct wm_error *err);
/* Their descriptors must be closed. */
void wm_probes_remove(struct wm_probes *probes);
