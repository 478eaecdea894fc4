/*
 * How a sample says that it stands for CPU time that was not sampled: its ip is a marker, which is
 * no valid address on any architecture. docs/file-format.md has the values.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* What is known of such time. */
enum wm_unsampled_kind {
	WM_UNSAMPLED_RUNNING,  /* only that the thread was on a CPU */
	WM_UNSAMPLED_KERNEL,   /* a tick was due, and the event leaves out the kernel */
	WM_UNSAMPLED_OWN_WORK, /* a tick was due while the kernel ran waymark's BPF programs */
	WM_UNSAMPLED_KINDS,
};

#define WM_UNSAMPLED_IP UINT64_C(0x6e6f7473616d7000) /* "notsamp", then the kind */

static inline bool wm_ip_is_unsampled(uint64_t ip)
{
	return ip - WM_UNSAMPLED_IP < WM_UNSAMPLED_KINDS;
}

/* Of its only frame, and of that frame's dso. */
static inline const char *wm_unsampled_name(enum wm_unsampled_kind kind)
{
	static const char *const names[] = { "[running, not sampled]", "[kernel, not sampled]",
					     "[waymark, not sampled]" };

	return names[kind];
}

/* The marker for such a name. 0 for another name, or NULL. */
static inline uint64_t wm_unsampled_ip_named(const char *name)
{
	for (enum wm_unsampled_kind kind = 0; name && kind < WM_UNSAMPLED_KINDS; kind++)
		if (strcmp(name, wm_unsampled_name(kind)) == 0)
			return WM_UNSAMPLED_IP + kind;
	return 0;
}
