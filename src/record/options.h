/* What to record, and how. Zero means the default throughout. */
#pragma once

#include "event/names.h"
#include "event/tracers.h"
#include "perfdata/write/writer.h"
#include "record/probes/spec.h"
#include "tracker/tracker.h"

/* With none of the first five, the target is the command. */
struct wm_target_options {
	wm_u64_vec pids;
	wm_u64_vec tids;
	wm_u32_vec cpus; /* all that runs on them, unless tasks are named */
	bool all_cpus;
	const char *cgroup;

	bool no_inherit;
	bool threads_only; /* new threads are followed, but not child processes */
};

enum wm_call_graph {
	WM_CALL_GRAPH_DEFAULT,
	WM_CALL_GRAPH_DWARF, /* copy the stack, and unwind it */
	WM_CALL_GRAPH_FP,    /* the kernel's walk of frame pointers */
	WM_CALL_GRAPH_NONE,
};

enum { WM_DEFAULT_FREQUENCY = 999, WM_DEFAULT_HEAP_INTERVAL = 65536, WM_DEFAULT_PROBE_BUDGET = 10 };

enum wm_source_choice { WM_SOURCE_BEST, WM_SOURCE_BPF, WM_SOURCE_PERF };

enum wm_affinity { WM_AFFINITY_NONE, WM_AFFINITY_CPU, WM_AFFINITY_NODE };

enum { WM_MAX_TRIGGERS = 64, WM_MAX_THREADS = 64, WM_DEFAULT_SNAPSHOTS = 10 };

struct wm_trigger_rule {
	const char *text; /* begins with the name */
	size_t name_length;
	bool is_span;
	uint64_t longer_than;
};

typedef WM_VEC(struct wm_trigger_rule) wm_trigger_rules;

/* Where the records go: to one file, or to numbered ones. */
struct wm_output_options {
	const char *path;
	int pipe_fd; /* borrowed; takes the place of a file if the writer's options say pipe */
	struct wm_writer_options writer;

	bool rotate;
	uint64_t rotate_time;
	uint64_t rotate_size;
	uint64_t flight; /* how long a segment to keep */
	wm_trigger_rules triggers;
	uint64_t max_files;
	void (*on_file)(const char *path,
			const char *reason); /* a numbered one is complete; may be NULL */
};

/* How a recording stands between two rounds. */
struct wm_progress {
	struct wm_tracker *tracker;
	const struct wm_event *event; /* the first */
	uint64_t reached;             /* the time up to which samples have been given */
	uint64_t lost;
	bool is_last;
};

/* Follows a recording live, on the recorder's own thread. A failure of either call ends it. */
struct wm_observer {
	void *context;
	int fd; /* when it is readable, a progress call comes at once */
	/* Gets each record that is written. A stack copy has become its sample's call chain. */
	int (*record)(void *context, struct wm_tracker *tracker, const struct wm_attr *attr,
		      const struct wm_record *record);
	/* Returns 1 to have the locations forgotten, which leaves a file without their names. */
	int (*progress)(void *context, const struct wm_progress *progress);
};

/* See activity.h. */
struct wm_activity_options {
	bool syscalls;
	bool faults;
	bool mappings;
	bool kmem;
	bool tasks;
};

struct wm_record_options {
	char *const *argv; /* the command; may be empty if there is another target */
	const char *user;  /* to run it as */
	struct wm_target_options target;
	uint64_t delay;
	uint64_t duration; /* after the delay */

	enum wm_source_choice source;
	wm_event_specs events;
	uint64_t frequency;
	uint64_t period; /* in place of a frequency */
	enum wm_call_graph call_graph;
	uint32_t stack_copy; /* bytes */
	bool data_addresses;
	struct wm_activity_options activity;
	bool no_signposts;
	bool no_runtimes; /* Python, Java and Node.js keep their native frames */
	bool no_waits;
	bool bare_waits;        /* only their switches, without stacks and wakers */
	bool all_waits;         /* keep every stack, whatever it costs */
	uint64_t heap_interval; /* bytes between sampled allocations; 1 for all, 0 for none */
	wm_probe_specs probes;
	double probe_budget; /* the percentage of a CPU that each may cost */

	uint64_t trace_size; /* bytes of a hardware trace's area, for each CPU */
	bool trace_snapshots;
	uint64_t trace_sample_size; /* for the members of its group that name none */

	uint64_t ring_size;  /* bytes for each CPU */
	uint64_t flush_size; /* the least that is worth draining from a ring */
	bool overwrite;      /* samples stay in the kernel's rings until they are asked for */
	enum wm_affinity affinity;
	uint64_t threads; /* that drain, and that unwind */
	struct wm_output_options output;
	struct wm_observer observer;

	char *const *own_argv;   /* the recorder's command line, for the header; may be NULL */
	struct wm_lookup lookup; /* its warnings hear of all that goes less than well */
};

static inline bool wm_wants_activity(const struct wm_record_options *options)
{
	const struct wm_activity_options *asked = &options->activity;

	return asked->syscalls || asked->faults || asked->mappings || asked->kmem || asked->tasks;
}

static inline bool wm_wants_data_mappings(const struct wm_record_options *options)
{
	return options->data_addresses || options->activity.faults || options->activity.mappings;
}

/* Of all CPU time. Only faults have data addresses on every machine, so those are the default then.
 */
static inline bool wm_wants_only_a_clock(const struct wm_record_options *options)
{
	const struct wm_event_spec *event = options->events.items;

	if (!options->events.count)
		return !options->data_addresses;
	return options->events.count == 1 && wm_attr_is_clock(&event->attr) &&
	       !event->read_in_sample && !event->stack_copy &&
	       !(event->attr.flags & (WM_ATTR_EXCLUDE_KERNEL | WM_ATTR_EXCLUDE_USER));
}

static inline bool wm_wants_trace(const struct wm_record_options *options)
{
	wm_vec_each(event, &options->events)
		if (wm_tracer_of(event))
			return true;
	return false;
}

/*
 * Both would keep the recorder awake, which --overwrite is meant to avoid. And both need the
 * monotonic clock, which the times in a hardware trace cannot be set beside.
 */
static inline bool wm_wants_waits(const struct wm_record_options *options)
{
	return !options->no_waits && !options->overwrite && !wm_wants_trace(options);
}

static inline bool wm_wants_signposts(const struct wm_record_options *options)
{
	return !options->no_signposts && !wm_wants_trace(options) &&
	       (!options->overwrite || options->output.triggers.count);
}

/* The heap library can only be loaded into a command. */
static inline bool wm_wants_heap_probes(const struct wm_record_options *options)
{
	const struct wm_target_options *target = &options->target;

	return options->heap_interval &&
	       (target->pids.count || target->tids.count || !options->argv || !options->argv[0]);
}

/* Rings that are not drained would hold too few stack copies. */
static inline enum wm_call_graph wm_call_graph_of(const struct wm_record_options *options)
{
	if (options->call_graph != WM_CALL_GRAPH_DEFAULT)
		return options->call_graph;
	return options->overwrite ? WM_CALL_GRAPH_FP : WM_CALL_GRAPH_DWARF;
}
