/* What a recording must say about this machine, beyond what the kernel reports. */
#pragma once

#include "perfdata/layout/header.h"
#include "record/synthesize.h"

bool wm_host_kernel_is_before(long major, long minor);

/* Fills in the host, kernel, CPU, clock and command line. argv may be NULL. */
int wm_host_describe(struct wm_header *header, char *const *argv);

/*
 * Synthesizes an MMAP record for the kernel's text and for each module, if their addresses are not
 * hidden.
 */
int wm_host_kernel_mappings(struct wm_record_sink sink);
/* Those of the modules in list, which is the text of /proc/modules and gets cut into lines. */
int wm_host_module_mappings(char *list, struct wm_record_sink sink);
