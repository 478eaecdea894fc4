/* Options of record that do not go together. */
#include "base/text/units.h"
#include "cli/commands/record_options.h"
#include "record/signposts/triggers.h"

static const char *target_conflict(const struct wm_record_options *options)
{
	const struct wm_target_options *target = &options->target;
	bool names_tasks = target->pids.count || target->tids.count,
	     is_wide = target->all_cpus || target->cgroup;

	if (!options->argv[0] && !names_tasks && !is_wide && !target->cpus.count)
		return "name a command to record, as in: waymark record -- ./server; or a process, "
		       "with -p";
	if (names_tasks && is_wide)
		return "-p and -t do not go with -a or --cgroup";
	if (target->no_inherit && target->threads_only)
		return "--no-inherit and --inherit-threads contradict each other";
	if (options->user && !options->argv[0])
		return "--user needs a command to run";
	if ((options->probes.count || wm_wants_heap_probes(options)) && !names_tasks &&
	    !target->cgroup && (target->all_cpus || target->cpus.count))
		return "probes slow each process that they are in, so name a command, -p or "
		       "--cgroup, and not whole CPUs";
	if (options->probes.count && !(wm_wants_signposts(options) && !options->overwrite))
		return "--probe makes signposts, so it goes with none of --no-signposts, "
		       "--overwrite and a hardware trace";
	if (options->probe_budget > 0 && !options->probes.count)
		return "--probe-budget needs --probe";
	if (options->heap_interval && (options->no_signposts || options->overwrite))
		return "--heap needs the signpost rings, so it goes with neither --no-signposts "
		       "nor --overwrite";
	return NULL;
}

static const char *output_conflict(const struct wm_record_options *options)
{
	const struct wm_output_options *output = &options->output;
	bool is_numbered = output->flight || output->rotate;

	if (output->flight && output->rotate)
		return "--flight and --switch-output both say when to write; give one";
	if (output->triggers.count && !output->flight)
		return "--trigger needs --flight, as in: --flight 10s";
	wm_vec_each(rule, &output->triggers)
		if (options->no_signposts &&
		    !(wm_trigger_is_for_busy(rule) && wm_wants_waits(options)))
			return "--trigger needs signposts";
	if (output->max_files && !is_numbered)
		return "--switch-max-files needs --switch-output or --flight";
	if (output->rotate_size && options->overwrite)
		return "with --overwrite, --switch-output takes a time or the signal, not a size";
	if (options->overwrite && wm_wants_activity(options))
		return "--overwrite cannot follow calls, faults or tasks; use --flight without it";
	if (output->writer.pipe && is_numbered)
		return "--flight and --switch-output write files, not a pipe";
	if (output->writer.pipe && isatty(STDOUT_FILENO))
		return "-o - would write to the terminal; pipe it, as in: | waymark report -";
	return NULL;
}

static const char *trace_conflict(const struct wm_record_options *options)
{
	const struct wm_output_options *output = &options->output;

	if (!wm_wants_trace(options))
		return options->trace_snapshots || options->trace_sample_size || options->trace_size
			       ? "-S, --aux-sample and a second size in -m need a hardware trace, "
				 "such as -e intel_pt//u"
			       : NULL;
	if (output->flight || output->rotate || options->overwrite)
		return "a hardware trace goes into one file; -S keeps only its end";
	if (wm_wants_activity(options))
		return "calls, faults and tasks need a clock that a hardware trace cannot use";
	if (output->writer.compression_level)
		return "perf cannot read a hardware trace that -z has compressed";
	wm_vec_each(event, &options->events)
		if (options->trace_sample_size && wm_tracer_of(event) &&
		    wm_group_size(&options->events, event) == 1)
			return "--aux-sample needs a group, as in -e "
			       "'{intel_pt//u,branch-misses:u}'";
	return NULL;
}

/* As in "--heap 4K -- ./program". */
static bool command_is_heap_value(const struct wm_record_options *options)
{
	const char *word = options->argv[0];
	uint64_t size;

	return options->heap_interval && word &&
	       (strcmp(word, "exact") == 0 || wm_parse_count(word, &size) ||
		wm_parse_size(word, &size));
}

void cli_check_record_options(const struct cli_command *command,
			      const struct wm_record_options *options)
{
	const char *conflict = target_conflict(options) ?: output_conflict(options);
	struct wm_error err = {};

	conflict = conflict ?: trace_conflict(options);
	if (wm_check_tracers(&options->events, &err) < 0)
		cli_usage_error(command, "%s", err.message);
	if (conflict)
		cli_usage_error(command, "%s", conflict);
	if (options->all_waits && !wm_wants_waits(options))
		cli_usage_error(command, "--all-waits does not go with --no-waits, --overwrite or "
					 "a hardware trace, which record no waits");
	if (command_is_heap_value(options))
		cli_usage_error(command, "write --heap=%s, since its value is optional",
				options->argv[0]);
	if (options->frequency && options->period)
		cli_usage_error(command, "-F and -c both set the rate; give one");
}
