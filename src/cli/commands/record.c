#include "cli/commands/record_options.h"
#include "cli/commands/record_probes.h"
#include "cli/commands/record_summary.h"
#include "cli/destination.h"
#include "cli/perf/sampling.h"
#include "cli/reading.h"
#include "cli/recording.h"

struct settings {
	struct wm_record_options options; /* first, as most groups of options expect */
	struct cli_modes modes;
};

static void on_file(const char *path, const char *reason)
{
	if (!cli_is_quiet())
		cli_say("wrote %s%s%s", path, reason[0] ? ": " : "", reason);
}

static int record(struct wm_recorder *recorder, const struct wm_record_options *options)
{
	struct wm_command *command = wm_recorder_command(recorder);
	struct wm_record_summary summary;
	struct wm_error err = {};
	int own_signal = 0, rc = wm_recorder_start(recorder, &err);

	cli_say_warnings(options->lookup.search.warnings);
	if (rc < 0) {
		cli_fail(&err, rc);
		return command->pid && command->ended ? command->status : CLI_FAILED;
	}
	rc = wm_recorder_run(recorder, &err);
	if (rc == 0) {
		own_signal = cli_end_command(command);
		rc = wm_recorder_finish(recorder, &summary, &err);
	}
	cli_release_signals();
	cli_say_warnings(options->lookup.search.warnings);
	if (rc == 0 && !cli_is_quiet())
		cli_say_record_summary(options, &summary);
	else if (rc < 0)
		cli_say("%s; what was written before that can be read", wm_error_text(&err, rc));

	int status = cli_await_command(command, own_signal);

	return rc < 0 ? CLI_FAILED : status;
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = { { .output = { "perf.data", .on_file = on_file },
				       .own_argv = argv } };
	struct wm_record_options *options = &settings.options;
	struct wm_recorder *recorder = NULL;
	struct wm_warnings warnings = {};
	struct wm_error err = {};

	options->argv = cli_parse(command, argv, &settings);
	options->output.writer.pipe = strcmp(options->output.path, "-") == 0;
	cli_check_record_options(command, options);
	if (options->output.writer.pipe)
		options->output.pipe_fd = cli_take_standard_output();
	cli_complete_lookup(&options->lookup, &warnings);

	int rc = cli_settle_events(settings.modes, options, &err)
			 ?: cli_create_recorder(options, &recorder, &err);
	int status = rc < 0 ? cli_fail(&err, rc) : record(recorder, options);

	cli_release_signals();
	wm_recorder_free(recorder);
	cli_free_record_options(options);
	return status;
}

const struct cli_command cli_record_command = {
	.name = "record",
	.summary = "sample a command, process or machine, with whole stacks",
	.operands = "[[--] COMMAND [ARGUMENTS]]",
	.description =
		"Sample a command with all its threads and children, and write a perf.data that "
		"holds call chains and their names. It needs no frame pointers, and no root "
		"wherever the kernel lets users profile. The exit status is the command's. Beside "
		"another target, a command sets the length of the recording.",
	.examples = "waymark record -- ./server --port 8080\n"
		    "waymark record -F 10000 --duration 5s -o burst.data -- ./server\n"
		    "waymark record -p $(pidof server) --duration 10s\n"
		    "waymark record --flight 10s --trigger 'request>20ms' -- ./server\n"
		    "waymark record -e page-faults -c 1 -- ./import big.csv\n"
		    "sudo waymark record --syscalls --faults -- ./import big.csv\n"
		    "waymark record --heap -- ./server   # then: waymark report --measure leaked\n"
		    "sudo waymark record --user $USER -- make -j8   # with the kernel's frames",
	.groups = { { "Options", cli_record_options },
		    { "Targets", cli_target_options },
		    { "Sampling", cli_sampling_options },
		    { "Spans in a program without signposts", cli_probe_options },
		    { "What the target asks of the kernel, with stacks", cli_activity_options },
		    { "Long recordings", cli_flight_options },
		    { "From ring to disk", cli_throughput_options },
		    { NULL, cli_perf_record_options },
		    { NULL, cli_mode_options, offsetof(struct settings, modes) } },
	.runs_command = true,
	.run = run,
};
