/* What perf's decoders need to know of a hardware trace, beside its bytes. */
#pragma once

#include "abi/mmap_page.h"
#include "base/out.h"
#include "event/tracers.h"

struct wm_trace_facts {
	const struct wm_event_spec *event;
	const struct wm_mmap_page *page; /* of one of its rings */
	bool in_snapshots;
	bool cpu_wide;
};

/*
 * Appends TIME_CONV and AUXTRACE_INFO records. Returns false, without the second, for a tracer
 * whose description we cannot write.
 */
bool wm_trace_info_encode(const struct wm_trace_facts *facts, struct wm_out *out);
