/* Names kernel code from kallsyms, but only a recording's own kernel. */
#pragma once

#include <pthread.h>

#include "machine/machine.h"
#include "object/kernel/kallsyms_copy.h"
#include "object/kernel/modules.h"
#include "symbols/origin.h"

struct wm_kernel_names {
	const struct wm_machine *machine;
	const struct wm_origin *origin;
	const char *kallsyms_path;  /* the user's copy; NULL for the running kernel's */
	const char *build_id_cache; /* perf's; or NULL */

	/* The cache's copy. It may be from another boot, so it serves only the kernel proper. */
	bool cache_tried;
	struct wm_kallsyms_copy *cached;
	uint64_t cached_slide;

	bool begun;
	bool loading; /* until it is joined, the loader owns kallsyms and load_status */
	bool ready;
	pthread_t loader;
	int load_status;
	struct wm_kallsyms *kallsyms;
	uint64_t slide;        /* from a recorded address of the kernel proper to today's */
	wm_module_vec modules; /* today's, for a recording from the past */
	const char *problem;
};

void wm_kernel_names_free(struct wm_kernel_names *names);

/*
 * Says that names will be wanted. The kernel takes tens of milliseconds to list its symbols, so
 * another thread reads them meanwhile.
 */
void wm_kernel_names_expect(struct wm_kernel_names *names);

/* Takes over the running kernel's symbols, which may be NULL, before any name is asked for. */
void wm_kernel_names_adopt(struct wm_kernel_names *names, struct wm_kallsyms *running);

/* Sets *problem to why a dso has no names, if it has none. */
int wm_kernel_describe(struct wm_kernel_names *names, uint32_t id, uint64_t address,
		       struct wm_place *place, const char **problem);
