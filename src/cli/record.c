#include <fcntl.h>
#include <malloc.h>
#include <signal.h>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/record_options.h"
#include "cli/record_summary.h"

/* How long a command that was told to stop may take, before the file is finished without waiting.
 */
#define TIME_TO_EXIT (2 * WM_SECOND)

enum { KILLED = 128 };

static struct wm_recorder *active;
static volatile sig_atomic_t signal_to_pass_on;
static volatile sig_atomic_t interrupted;

static void on_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	/* What the terminal sends, the command has had too. */
	if (info->si_code != SI_KERNEL)
		signal_to_pass_on = number;
	interrupted = true;
	wm_recorder_ask_to_stop(active);
}

static void on_request(int number)
{
	(void)number;
	wm_recorder_ask_for_file(active);
}

static void on_file(const char *path, const char *reason)
{
	cli_say("wrote %s%s%s", path, reason[0] ? ": " : "", reason);
}

/* Under nohup, SIGHUP stays ignored. */
static void handle_signals(bool handle)
{
	static const int stopping[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO }, before;

	signal(SIGUSR2, handle ? on_request : SIG_IGN);
	if (!handle)
		action = (struct sigaction){ .sa_handler = SIG_DFL };
	for (size_t i = 0; i < WM_COUNT(stopping); i++)
		if (sigaction(stopping[i], NULL, &before) == 0 &&
		    (before.sa_handler != SIG_IGN || stopping[i] != SIGHUP))
			sigaction(stopping[i], &action, NULL);
}

/* After the fork, so that the command inherits none of it. */
static void adapt_process(void)
{
	struct rlimit files;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	/* Each mapped file is held open. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	/* Stack copies come and go by the megabyte; returning that memory each time costs more than
	 * it. */
	mallopt(M_TRIM_THRESHOLD, (int)WM_MIB(16));
}

/* Returns the signal that was sent only because the time was up, or 0. */
static int end_command(struct wm_command *command)
{
	int number = interrupted ? signal_to_pass_on : SIGTERM;

	if (wm_command_wait(command, 0))
		return 0;
	if (number)
		kill(command->pid, number);
	wm_command_wait(command, TIME_TO_EXIT);
	return interrupted ? 0 : number;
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
		own_signal = end_command(command);
		rc = wm_recorder_finish(recorder, &summary, &err);
	}
	handle_signals(false);
	cli_say_warnings(options->lookup.search.warnings);
	if (rc == 0)
		cli_say_record_summary(options, &summary);
	else
		cli_say("%s; what was written before that can be read", wm_error_text(&err, rc));
	if (!wm_command_wait(command, 0))
		cli_say("waiting for %s to end", command->name);
	wm_command_wait(command, UINT64_MAX);
	if (rc < 0)
		return CLI_FAILED;
	return own_signal && command->status == KILLED + own_signal ? CLI_DONE : command->status;
}

/* The pipe is the recording's alone, so what the command prints goes to standard error. */
static int take_standard_output(void)
{
	int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	dup2(STDERR_FILENO, STDOUT_FILENO);
	return fd;
}

static int run(const struct cli_command *command, char **argv)
{
	struct wm_record_options options = { .output = { "perf.data", .on_file = on_file },
					     .own_argv = argv };
	struct wm_warnings warnings = {};
	struct wm_error err = {};

	options.argv = cli_parse(command, argv, &options);
	options.output.writer.pipe = strcmp(options.output.path, "-") == 0;
	cli_check_record_options(command, &options);
	if (options.output.writer.pipe)
		options.output.pipe_fd = take_standard_output();
	cli_complete_lookup(&options.lookup, &warnings);

	int rc = wm_recorder_create(&options, &active, &err), status;

	if (rc < 0) {
		status = cli_fail(&err, rc);
	} else {
		adapt_process();
		handle_signals(true);
		status = record(active, &options);
		handle_signals(false);
		wm_recorder_free(active);
	}
	cli_free_record_options(&options);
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
		    "sudo waymark record --user $USER -- make -j8   # with the kernel's frames",
	.groups = { { "Options", cli_record_options },
		    { "Targets", cli_target_options },
		    { "Sampling", cli_sampling_options },
		    { "Long recordings", cli_flight_options },
		    { "From ring to disk", cli_throughput_options } },
	.runs_command = true,
	.run = run,
};
