/*
 * Signposts as one more source of a recording's records: samples of the payload event, shaped as
 * the kernel would shape them, so that they are ordered and unwound with all the others.
 */
#pragma once

#include "record/context.h"
#include "record/drain/drain.h"
#include "record/probes/prober.h"
#include "record/signposts/collector.h"
#include "record/target/target.h"

/* Zero-initialised is closed, and every function accepts that. */
struct wm_signpost_source {
	struct wm_collector *collector;
	struct wm_warnings *warnings;
	struct wm_layout layout;
	uint64_t id;
	uint64_t last_pass;
	const struct wm_target
		*joinable;        /* NULL unless processes can join it, as they can a cgroup */
	struct wm_prober *prober; /* whose spans and allocations it stores too; or NULL */
	uint64_t last_roll_call;
	struct wm_error joining_error; /* the first */
	uint32_t event;
	struct wm_out records;
	struct wm_drain *drain; /* NULL before the first pass */
	bool is_last_pass;
	struct wm_collector_totals totals; /* after the last pass */
};

/* The payload event's attr, as far as it does not depend on the other events. */
struct wm_attr wm_payload_event_attr(void);

/* source must not move afterwards. A failure only warns, as it does in the next function. */
void wm_signpost_source_open(struct wm_signpost_source *source,
			     const struct wm_event *payload_event, uint32_t token,
			     struct wm_warnings *warnings);
/* Switches on the signposts of a process. Not while another thread is using the source. */
void wm_signpost_source_attach(struct wm_signpost_source *source, int32_t pid);
void wm_signpost_source_close(struct wm_signpost_source *source);

/* Does nothing if it is not open. Its last pass adds to the warnings. */
int wm_signpost_source_add(struct wm_signpost_source *source, struct wm_record_context *context);

/* Makes the unwound chain of a mark or an allocation begin in the caller of the library. */
void wm_signpost_trim_chain(struct wm_record *record);
