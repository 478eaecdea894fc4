#include "cli/recording.h"

#include "cli/args/values.h"

#include <malloc.h>
#include <signal.h>

#include "cli/args/command.h"
#include "cli/terminal/terminal.h"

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
	/*
	 * Stack copies come and go by the megabyte; returning that memory each time costs more than
	 * it.
	 */
	mallopt(M_TRIM_THRESHOLD, (int)WM_MIB(16));
}

const char *const cli_sources[] = { "bpf", "perf", NULL };

int cli_parse_source(const char *text, void *field, struct wm_error *err)
{
	int choice = cli_choose(text, CLI_CHOICES(cli_sources), err);

	*(enum wm_source_choice *)field = choice ? WM_SOURCE_PERF : WM_SOURCE_BPF;
	return WM_MIN(choice, 0);
}

int cli_create_recorder(struct wm_record_options *options, struct wm_recorder **recorder,
			struct wm_error *err)
{
	const char *source = options->source ? NULL : getenv("WAYMARK_SOURCE");
	int rc = source && source[0] ? cli_parse_source(source, &options->source, err) : 0;

	if (rc < 0)
		return wm_error_prefix(err, rc, "WAYMARK_SOURCE");
	if ((rc = wm_recorder_create(options, &active, err)) < 0)
		return rc;
	adapt_process();
	handle_signals(true);
	*recorder = active;
	return 0;
}

/* If we died of a Ctrl-C that the command outlives, the shell would take the terminal from it. */
static void on_signal_beside_command(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code == SI_KERNEL)
		return;
	signal(number, SIG_DFL);
	(void)raise(number);
}

void cli_release_signals(void)
{
	struct sigaction beside = { .sa_sigaction = on_signal_beside_command,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	const struct wm_command *command = active ? wm_recorder_command(active) : NULL;
	sigset_t keys, before;

	sigemptyset(&keys);
	sigaddset(&keys, SIGINT);
	sigprocmask(SIG_BLOCK, &keys, &before);
	handle_signals(false);
	if (command && !command->ended && getpgid(command->pid) == getpgrp()) {
		sigaction(SIGINT, &beside, NULL);
		sigaction(SIGQUIT, &beside, NULL);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
}

bool cli_was_interrupted(void)
{
	return interrupted;
}

int cli_end_command(struct wm_command *command)
{
	int number = interrupted ? signal_to_pass_on : SIGTERM;

	if (wm_command_wait(command, 0))
		return 0;
	wm_command_stop(command, number);
	return interrupted ? 0 : number;
}

int cli_await_command(struct wm_command *command, int own_signal)
{
	cli_release_signals();
	if (!wm_command_wait(command, 0))
		cli_say("waiting for %s to end", command->name);
	wm_command_wait(command, UINT64_MAX);
	return own_signal && command->status == WM_KILLED + own_signal ? CLI_DONE : command->status;
}
