#include "record/recorder.h"

#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/os/clock.h"
#include "base/os/thread.h"
#include "base/strings.h"
#include "event/reenabling.h"
#include "record/aux/trace.h"
#include "record/bpf/bpf_source.h"
#include "record/bpf/loader.h"
#include "record/convert/gc.h"
#include "record/events/ring_source.h"
#include "record/pipeline.h"
#include "record/probes/prober.h"
#include "record/signposts/link.h"
#include "record/signposts/signpost_source.h"
#include "record/signposts/trigger_check.h"
#include "record/target/arguments.h"
#include "record/target/cgroups.h"
#include "record/target/preload.h"
#include "record/target/running.h"

#define BUSY_WAKE (10 * WM_MS)
#define IDLE_WAKE (100 * WM_MS)
#define SLEEPING_WAKE (900 * WM_MS)

enum request { REQUEST_STOP, REQUEST_FILE, REQUESTS };

struct wm_recorder {
	const struct wm_record_options *options;
	struct wm_command command;
	struct wm_target target;
	struct wm_record_context context;
	struct wm_sampler sampler;
	struct wm_waits waits;
	struct wm_activity activity;
	struct wm_signpost_source signposts;
	struct wm_prober *prober; /* NULL without probes */
	struct wm_trace trace;
	struct wm_pipeline pipeline;
	struct wm_kallsyms *kallsyms; /* until the pipeline takes them */
	int requests[REQUESTS];       /* eventfds */
	uint32_t token;               /* for signposts */

	bool sampling;  /* the delay is over */
	uint64_t roles; /* of the events that are on, while sampling */
	struct wm_reenabling reenabling;
	uint64_t begin;
	uint64_t deadline;
	uint64_t next_look; /* at whether the target lives */
	const char *ending;
	struct wm_cpu_time cpu_time;
};

static struct wm_warnings *warnings_of(const struct wm_recorder *recorder)
{
	return recorder->options->lookup.search.warnings;
}

int wm_recorder_create(const struct wm_record_options *options, struct wm_recorder **created,
		       struct wm_error *err)
{
	WM_CLEANUP(wm_preload_free) struct wm_preload preload = {};
	struct wm_recorder *recorder = malloc(sizeof(*recorder));
	int rc = 0;

	if (!recorder)
		return -ENOMEM;
	*recorder =
		(struct wm_recorder){ options, WM_NO_COMMAND, WM_NO_TARGET,
				      .pipeline = WM_NO_PIPELINE, .ending = "the recording ended" };
	for (size_t i = 0; i < REQUESTS; i++)
		if ((recorder->requests[i] = eventfd(0, EFD_CLOEXEC)) < 0)
			rc = wm_fail_errno(err, "cannot start");
	recorder->context =
		(struct wm_record_context){ options, warnings_of(recorder), &recorder->target };
	recorder->command.ended = true;
	recorder->token = wm_link_new_token();
	if (rc == 0 && wm_wants_signposts(options))
		rc = wm_preload_token(&preload, recorder->token);
	if (rc == 0 && options->heap_interval && !wm_wants_heap_probes(options))
		rc = wm_preload_heap(&preload, options->heap_interval, err);
	if (rc == 0 && options->argv && options->argv[0])
		rc = wm_command_prepare(&recorder->command, options->argv, preload.variables,
					options->user, err);
	if (rc < 0)
		wm_recorder_free(recorder);
	else
		*created = recorder;
	return rc;
}

void wm_recorder_free(struct wm_recorder *recorder)
{
	if (!recorder)
		return;
	wm_pipeline_close(&recorder->pipeline);
	wm_prober_free(recorder->prober);
	wm_signpost_source_close(&recorder->signposts);
	wm_trace_close(&recorder->trace);
	wm_activity_free(&recorder->activity);
	wm_waits_free(&recorder->waits);
	wm_sampler_close(&recorder->sampler);
	wm_context_free(&recorder->context);
	wm_bpf_free(recorder->context.bpf);
	wm_readings_free(recorder->context.readings);
	wm_kallsyms_free(recorder->kallsyms);
	wm_target_free(&recorder->target);
	wm_command_free(&recorder->command);
	for (size_t i = 0; i < REQUESTS; i++)
		wm_close_at(&recorder->requests[i]);
	free(recorder);
}

static int add_payload_event(struct wm_recorder *recorder)
{
	struct wm_sampler *sampler = &recorder->sampler;
	uint64_t id;

	if (!wm_wants_signposts(recorder->options) && !wm_wants_waits(recorder->options))
		return 0;
	if (sampler->context->events.events.items[0].attr.flags & WM_ATTR_USE_CLOCKID)
		return wm_context_add_event(sampler->context, wm_payload_event_attr(), "waymark",
					    WM_ROLE_PAYLOADS, &id);
	wm_warn(warnings_of(recorder), "signposts and waits are not recorded: these events cannot "
				       "use the monotonic clock");
	return 0;
}

/*
 * The first stack of a wait needs the kernel's symbols. And the machine's first event on a task
 * waits some 15 ms for the scheduler's hooks, which then stay for a second.
 */
static void *prepare_meanwhile(void *kallsyms)
{
	struct wm_event_spec spec = wm_software_event("dummy", WM_SW_DUMMY);
	WM_AUTO_CLOSE int first =
		wm_event_open(&(struct wm_opener){}, &spec, (struct wm_event_target){ 0, -1, -1 });

	wm_kallsyms_load("/proc/kallsyms", kallsyms);
	return NULL;
}

static int load_bpf(struct wm_recorder *recorder)
{
	struct wm_record_context *context = &recorder->context;
	pthread_t loader;
	bool is_loading = wm_permissions_read().privileged &&
			  wm_thread_start(&loader, "waymark-prepare", prepare_meanwhile,
					  &recorder->kallsyms) == 0;
	int rc =
		wm_bpf_load(context->options, context->target, &context->bpf, &context->why_no_bpf);

	if (is_loading)
		pthread_join(loader, NULL);
	return rc;
}

/* Fails only if BPF was asked for by name. */
static int choose_source(struct wm_recorder *recorder, struct wm_error *err)
{
	const struct wm_record_options *options = recorder->options;
	struct wm_error *why = &recorder->context.why_no_bpf;
	int rc;

	if (options->source == WM_SOURCE_PERF)
		rc = wm_fail(why, ENOTSUP, "they were asked for");
	else if (options->overwrite || wm_wants_trace(options))
		rc = wm_fail(why, ENOTSUP, "it serves neither --overwrite nor hardware traces");
	else
		rc = load_bpf(recorder);
	if (rc < 0 && options->source == WM_SOURCE_BPF)
		return wm_fail(err, -rc, "cannot use BPF: %s", why->message);
	return 0;
}

static int open_events(struct wm_recorder *recorder, struct wm_error *err)
{
	const struct wm_record_options *options = recorder->options;
	struct wm_sampler *sampler = &recorder->sampler;
	int rc;

	if ((rc = choose_source(recorder, err)) < 0 ||
	    (rc = wm_prober_create(&recorder->context, &recorder->prober, err)) < 0 ||
	    (rc = wm_sampler_open(sampler, &recorder->context, err)) < 0 ||
	    (rc = wm_activity_add_events(&recorder->activity, sampler)) < 0 ||
	    (rc = add_payload_event(recorder)) < 0)
		return rc;
	if ((wm_needs_task_event(options, &recorder->target) || sampler->other_clock) &&
	    (rc = wm_sampler_add(sampler, wm_software_event("tasks", WM_SW_DUMMY), WM_ROLE_TASKS,
				 err)) < 0)
		return rc;
	if ((rc = wm_activity_open_inputs(&recorder->activity, sampler, err)) < 0 ||
	    (recorder->context.bpf && (rc = wm_bpf_source_add_events(&recorder->context)) < 0))
		return rc;
	if (wm_wants_waits(options) &&
	    wm_context_find(sampler->context, WM_ROLE_PAYLOADS) != WM_NONE)
		wm_waits_open(&recorder->waits, sampler);
	wm_fault_time_open(&recorder->pipeline.fault_time, sampler);
	wm_other_clock_open(&recorder->pipeline.other_clock, sampler);
	wm_fast_clock_open(&recorder->pipeline.fast_clock, sampler);
	rc = wm_sampler_catch_up(sampler, err);
	wm_waits_settle(&recorder->waits);
	if (recorder->target.hidden_descendants)
		wm_warn(warnings_of(recorder),
			"%zu of the target's child processes run as another user, or hide "
			"themselves; only root can record them",
			recorder->target.hidden_descendants);
	return rc < 0 ? rc : wm_trace_open(&recorder->trace, sampler, err);
}

/* Of a whole machine, only the command is asked for its signposts. */
static int open_signposts(struct wm_recorder *recorder)
{
	const struct wm_target *target = &recorder->target;
	uint32_t payload_event = wm_context_find(&recorder->context, WM_ROLE_PAYLOADS);
	bool is_whole_machine = target->cpu_wide && target->cgroup < 0;
	pid_t command = is_whole_machine ? recorder->command.pid : target->command;
	WM_AUTO_VEC wm_u64_vec pids = {};

	if (!wm_wants_signposts(recorder->options) || payload_event == WM_NONE)
		return 0;
	if (!is_whole_machine && wm_target_list_running(target, &pids) == -ENOMEM)
		return -ENOMEM;
	wm_signpost_source_open(&recorder->signposts,
				&recorder->context.events.events.items[payload_event],
				recorder->token, warnings_of(recorder));
	if (command && recorder->signposts.collector)
		wm_collector_attach_command(recorder->signposts.collector, command);
	if (target->cgroup >= 0)
		recorder->signposts.joinable = target;
	wm_vec_each(pid, &pids)
		wm_signpost_source_attach(&recorder->signposts, (int32_t)*pid);
	return 0;
}

static int start_probes(struct wm_recorder *recorder, struct wm_error *err)
{
	if (!recorder->prober)
		return 0;
	if (!recorder->signposts.collector)
		return wm_fail(err, ENOTSUP,
			       "probes are stored as signposts, which cannot be recorded here");
	recorder->signposts.prober = recorder->prober;
	return wm_prober_start(recorder->prober, err);
}

/* Its events come on a moment before its exec names it, and the exec itself is an operation. */
static int name_command(const struct wm_recorder *recorder, struct wm_record_sink sink)
{
	pid_t pid = recorder->target.command;
	struct wm_record record = wm_synthesize(WM_RECORD_COMM, 0, pid, pid, 0);
	char name[16]; /* as the kernel will cut it */

	snprintf(name, sizeof(name), "%s", wm_base_name(recorder->command.name));
	record.comm = (struct wm_comm){ pid, pid, name };
	return sink.take(sink.context, &record);
}

/* With the kernel reporting changes already, so that none falls in between. */
static int describe_running(struct wm_recorder *recorder)
{
	struct wm_record_sink sink = wm_converter_sink(&recorder->pipeline.converter);
	WM_AUTO_VEC wm_u64_vec pids = {};
	int rc = wm_target_list_running(&recorder->target, &pids);

	if (rc == 0 && recorder->target.command)
		rc = name_command(recorder, sink);
	if (rc == 0 && recorder->target.cpu_wide)
		rc = wm_cgroups_describe(sink);
	wm_vec_each(pid, &pids)
		if (rc == 0)
			rc = wm_describe_running((int32_t)*pid,
						 wm_wants_data_mappings(recorder->options), sink);
	return rc;
}

static int start_sources(struct wm_recorder *recorder, struct wm_error *err)
{
	struct wm_record_context *context = &recorder->context;
	bool *has_all_stacks = &recorder->waits.blocked_sampler.kernel_has_stacks;
	int rc = (context->bpf ? wm_bpf_source_add(context, has_all_stacks) : 0) ?: wm_ring_sources_add(&recorder->sampler)
			 ?: wm_trace_add_source(&recorder->trace, context)
			 ?: wm_blocked_sampler_add_source(&recorder->waits.blocked_sampler, context)
			 ?: wm_arguments_source_add(context) ?: wm_prober_add_source(recorder->prober) ?: wm_signpost_source_add(&recorder->signposts, context);

	if (rc < 0)
		return rc;
	if (!recorder->target.command)
		wm_context_enable(context, WM_BIT(WM_ROLE_TASKS), true);
	rc = wm_record_queue_start(&recorder->pipeline.record_queue, context);
	return rc < 0 ? wm_error_prefix(err, rc, "cannot start a thread") : 0;
}

static uint64_t running_roles(const struct wm_recorder *recorder)
{
	return WM_BIT(WM_ROLE_TASKS) |
	       WM_BIT(wm_other_clock_running(&recorder->pipeline.other_clock)) |
	       WM_BIT(WM_ROLE_FACTS) | WM_BIT(WM_ROLE_STACKS_OF_FACTS) |
	       WM_BIT(WM_ROLE_FAULT_ENTRIES) | WM_BIT(WM_ROLE_FAULT_ENDS) |
	       wm_waits_roles(&recorder->waits);
}

static int begin_sampling(struct wm_recorder *recorder)
{
	/* A command's own events come on as it execs. */
	bool is_running = !recorder->target.command || recorder->options->delay;

	if (is_running)
		wm_context_enable(&recorder->context, running_roles(recorder), true);
	else
		recorder->roles = running_roles(recorder);
	if (wm_other_clock_leaves_cpus_ticking(&recorder->pipeline.other_clock))
		wm_context_enable(&recorder->context, WM_BIT(WM_ROLE_SAMPLES), true);
	wm_target_start_clock(&recorder->target);
	recorder->sampling = true;
	return wm_activity_begin(&recorder->activity, &recorder->target)
		       ?: wm_pipeline_note_detail(&recorder->pipeline, recorder->begin)
		       ?: (is_running ? wm_waits_expect_running(&recorder->waits) : 0);
}

int wm_recorder_start(struct wm_recorder *recorder, struct wm_error *err)
{
	const struct wm_record_options *options = recorder->options;
	struct wm_command *command = &recorder->command;
	struct wm_converter *converter = &recorder->pipeline.converter;
	struct wm_owner owner = { command->user, command->group };
	int rc;

	rc = wm_target_find(&recorder->target, &options->target, command->pid, err);
	if (recorder->target.command && command->user != (uid_t)-1)
		recorder->target.user = (struct wm_credentials){ command->user, command->group };
	if (rc < 0 || (rc = wm_check_triggers(&recorder->context, err)) < 0 ||
	    (rc = open_events(recorder, err)) < 0 ||
	    (rc = wm_pipeline_open(&recorder->pipeline, &recorder->context, &recorder->waits,
				   &recorder->activity, owner, err)) < 0 ||
	    (rc = wm_vms_begin(&converter->vms, &recorder->sampler, &converter->tracker,
			       wm_converter_sink(converter))) < 0 ||
	    (rc = open_signposts(recorder)) < 0 || (rc = start_probes(recorder, err)) < 0)
		return rc;
	wm_kernel_names_adopt(&recorder->pipeline.converter.tracker.symbolizer.kernel,
			      wm_take(recorder->kallsyms));
	wm_trace_describe(&recorder->trace, &recorder->pipeline.converter.records);

	uint64_t now = wm_record_time();

	recorder->begin = now + options->delay;
	if (options->delay && recorder->signposts.collector)
		wm_collector_ignore_before(recorder->signposts.collector, recorder->begin);
	if ((rc = start_sources(recorder, err)) < 0 ||
	    (rc = options->delay ? wm_pipeline_note_delay(&recorder->pipeline, now)
				 : begin_sampling(recorder)) < 0 ||
	    (rc = describe_running(recorder)) < 0 ||
	    (command->pid && (rc = wm_command_start(command, err)) < 0))
		return rc;
	if (!options->duration ||
	    __builtin_add_overflow(recorder->begin, options->duration, &recorder->deadline))
		recorder->deadline = UINT64_MAX;
	wm_output_publish(&recorder->pipeline.output, recorder->begin);
	return 0;
}

static bool target_has_ended(struct wm_recorder *recorder, bool command_stirred)
{
	struct wm_command *command = &recorder->command;
	uint64_t now = wm_record_time();

	if (command->pid && (command_stirred || command->pidfd < 0) && wm_command_wait(command, 0))
		return true;
	if (now < recorder->next_look)
		return false;
	recorder->next_look = now + IDLE_WAKE;
	return wm_target_has_ended(&recorder->target);
}

static void ask_for_file(struct wm_recorder *recorder)
{
	wm_pipeline_request(&recorder->pipeline, "asked for");
	if (recorder->sampling)
		wm_trace_ask_for_snapshot(&recorder->trace);
}

/* Returns whether to go on. */
static bool wait_for_records(struct wm_recorder *recorder, bool soon)
{
	enum { RECORDS = REQUESTS, COMMAND, OBSERVER };
	const struct wm_observer *observer = &recorder->options->observer;
	struct pollfd waits[] = {
		[REQUEST_STOP] = { recorder->requests[REQUEST_STOP], POLLIN },
		[REQUEST_FILE] = { recorder->requests[REQUEST_FILE], POLLIN },
		[RECORDS] = { recorder->pipeline.record_queue.ready_fd, POLLIN },
		[COMMAND] = { recorder->command.pidfd, POLLIN },
		[OBSERVER] = { observer->progress ? observer->fd : -1, POLLIN },
	};
	uint64_t now = wm_record_time(),
		 next = recorder->sampling ? recorder->deadline : recorder->begin;
	uint64_t longest = soon                           ? BUSY_WAKE
			   : recorder->options->overwrite ? SLEEPING_WAKE
							  : IDLE_WAKE;

	if (now >= recorder->deadline)
		return false;
	ppoll(waits, WM_COUNT(waits),
	      &(struct timespec){ .tv_nsec = (long)WM_MIN(next - WM_MIN(next, now), longest) },
	      NULL);
	if (waits[REQUEST_FILE].revents &&
	    eventfd_read(waits[REQUEST_FILE].fd, &(eventfd_t){ 0 }) == 0)
		ask_for_file(recorder);
	if (target_has_ended(recorder, waits[COMMAND].revents)) {
		recorder->ending = "the target ended";
		return false;
	}
	return !waits[REQUEST_STOP].revents;
}

/* Passes on rc, the result of a round, unless the progress call fails. */
static int report_progress(struct wm_recorder *recorder, int rc, uint64_t reached, bool is_last)
{
	const struct wm_observer *observer = &recorder->options->observer;
	struct wm_converter *converter = &recorder->pipeline.converter;

	if (rc < 0 || !observer->progress)
		return rc;

	struct wm_progress progress = { &converter->tracker, converter->header.events.items,
					reached, converter->counts.lost, is_last };
	int answer = observer->progress(observer->context, &progress);

	if (answer > 0)
		answer = wm_forget_before(converter, converter->latest);
	return answer < 0 ? answer : rc;
}

/* A hardware trace is left alone, since the drain switches it too. */
static void keep_events_on(struct wm_recorder *recorder)
{
	uint64_t roles = running_roles(recorder);

	if (!recorder->sampling || recorder->target.cpu_wide || wm_wants_trace(recorder->options))
		return;
	if (roles & ~recorder->roles)
		recorder->reenabling = wm_reenabling_from_now();
	recorder->roles = roles;
	if (wm_reenabling_take(&recorder->reenabling))
		wm_context_enable(&recorder->context, roles, true);
}

int wm_recorder_run(struct wm_recorder *recorder, struct wm_error *err)
{
	struct wm_pipeline *pipeline = &recorder->pipeline;
	int rc = 0;

	keep_events_on(recorder);
	while (rc >= 0 && wait_for_records(recorder, rc > 0 || recorder->reenabling.due)) {
		rc = !recorder->sampling && wm_record_time() >= recorder->begin
			     ? begin_sampling(recorder)
			     : 0;
		if (rc == 0)
			rc = wm_pipeline_round(pipeline, err);
		if (rc >= 0 && recorder->sampling)
			rc = wm_pipeline_adjust_clocks(pipeline) ?: rc;
		keep_events_on(recorder);
		rc = report_progress(recorder, rc, pipeline->record_queue.settled, false);
	}

	uint64_t end = wm_record_time();

	wm_context_enable(&recorder->context, UINT64_MAX, false);
	recorder->cpu_time = wm_target_cpu_time(&recorder->target);
	wm_record_queue_stop(&pipeline->record_queue);
	wm_waits_read_losses(&recorder->waits);
	/* Nothing else would say how long the waits that go on have lasted. */
	if (rc >= 0 && recorder->sampling)
		rc = wm_pipeline_note_detail(pipeline, end);
	return report_progress(recorder, rc < 0 ? rc : wm_pipeline_flush(pipeline, err), end, true);
}

static void request(const struct wm_recorder *recorder, enum request which)
{
	int saved = errno;

	eventfd_write(recorder->requests[which], 1);
	errno = saved;
}

void wm_recorder_ask_to_stop(struct wm_recorder *recorder)
{
	request(recorder, REQUEST_STOP);
}

void wm_recorder_ask_for_file(struct wm_recorder *recorder)
{
	request(recorder, REQUEST_FILE);
}

/* Only where the samples were meant to cover it all. */
static struct wm_cpu_time cpu_time_of(const struct wm_recorder *recorder)
{
	const struct rusage *usage = &recorder->command.usage;

	if (recorder->options->overwrite || !recorder->sampling ||
	    (recorder->target.command && recorder->options->delay))
		return (struct wm_cpu_time){};
	if (!recorder->target.command)
		return recorder->cpu_time;
	return (struct wm_cpu_time){ wm_timeval_ns(usage->ru_utime),
				     wm_timeval_ns(usage->ru_stime) };
}

static void warn_of_lost_copies(const struct wm_record_context *context)
{
	uint64_t lost = wm_context_lost(context, WM_BIT(WM_ROLE_STACK_COPIES));

	if (lost)
		wm_warn(context->warnings,
			"stacks came too fast to copy, so %s are cut or missing; --call-graph "
			"dwarf,8192 or fp copies less",
			wm_count_text(lost).text);
}

int wm_recorder_finish(struct wm_recorder *recorder, struct wm_record_summary *summary,
		       struct wm_error *err)
{
	struct wm_pipeline *pipeline = &recorder->pipeline;
	struct wm_output *output = &pipeline->output;
	const char *reason = pipeline->request.reason ? pipeline->request.reason : recorder->ending;
	int rc = wm_output_finish(output, cpu_time_of(recorder), reason, err);
	struct stat status = {};

	wm_waits_warn(&recorder->waits, warnings_of(recorder));
	warn_of_lost_copies(&recorder->context);
	wm_prober_warn(recorder->prober);
	wm_trace_warn(&recorder->trace, warnings_of(recorder));
	wm_triggers_warn_of_unused(&pipeline->triggers, warnings_of(recorder));

	const struct wm_event *first = &pipeline->converter.header.events.items[0];
	bool by_frequency = first->attr.flags & WM_ATTR_FREQ;

	*summary = (struct wm_record_summary){
		.counts = pipeline->converter.counts,
		.signposts = recorder->signposts.totals.signposts,
		.trace_size = recorder->trace.bytes,
		.ops = recorder->activity.ops,
		.ops_without_stacks = recorder->activity.missing_stacks,
		.heap = recorder->signposts.totals.heap,
		.heap_probe_time = wm_prober_heap_time(recorder->prober),
		.cpu_time = cpu_time_of(recorder),
		.event = first->name,
		.frequency = by_frequency ? first->attr.sample_freq : 0,
		.period = by_frequency ? 0 : first->attr.sample_period,
		.kernel_hidden = recorder->sampler.opener.kernel_denied,
		.sees_short_tasks = recorder->target.cpu_wide ||
				    recorder->sampler.other_clock == WM_ROLE_CLOCK_OF_THREADS,
		.rings_limited = recorder->sampler.rings[WM_RINGS_SAMPLES].limited,
		.size = fstat(output->file.fd, &status) == 0
				? (uint64_t)status.st_size
				: output->writer.store.layout.data.size,
		.numbered_files = output->rotation.finished,
		.last_number = output->rotation.number,
		.path = output->file.path ?: recorder->options->output.path,
	};
	return rc;
}

struct wm_command *wm_recorder_command(struct wm_recorder *recorder)
{
	return &recorder->command;
}
