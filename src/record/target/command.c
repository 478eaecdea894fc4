#include "record/target/command.h"

#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/text/units.h"

#define TIME_TO_EXIT (2 * WM_SECOND)

enum { POLL_MS = 10 };

struct account {
	struct passwd entry;
	char strings[16384];
};

static int find_account(const char *user, struct account *account, struct wm_error *err)
{
	struct passwd *found = NULL;
	uint64_t number;

	getpwnam_r(user, &account->entry, account->strings, sizeof(account->strings), &found);
	if (!found && wm_parse_count(user, &number) && number < UINT32_MAX)
		getpwuid_r((uid_t)number, &account->entry, account->strings,
			   sizeof(account->strings), &found);
	if (!found)
		return wm_fail(err, ENOENT, "there is no user '%s'", user);
	if (geteuid() != 0 && geteuid() != found->pw_uid)
		return wm_fail(err, EPERM, "only root can run a command as '%s'; use sudo", user);
	return 0;
}

static bool become(const struct passwd *user)
{
	return initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
	       setuid(user->pw_uid) == 0 && setenv("HOME", user->pw_dir, 1) == 0 &&
	       setenv("USER", user->pw_name, 1) == 0 && setenv("LOGNAME", user->pw_name, 1) == 0;
}

static bool set_all(char *const *variables)
{
	for (; variables && *variables; variables++)
		if (putenv(*variables) != 0)
			return false;
	return true;
}

static _Noreturn void run_child(int channel, char *const *argv, char *const *variables,
				const struct passwd *user)
{
	char word;

	if (TEMP_FAILURE_RETRY(read(channel, &word, 1)) != 1)
		_exit(EXIT_FAILURE);
	if (set_all(variables) && (!user || become(user)))
		execvp(argv[0], argv);

	int cause = errno;

	send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(cause == ENOENT ? WM_NOT_FOUND : WM_NOT_RUNNABLE);
}

int wm_command_prepare(struct wm_command *command, char *const *argv, char *const *variables,
		       const char *user, struct wm_error *err)
{
	struct account account;
	int ends[2], rc = user ? find_account(user, &account, err) : 0;

	*command = WM_NO_COMMAND;
	if (rc < 0)
		return rc;

	const struct passwd *other =
		user && account.entry.pw_uid != geteuid() ? &account.entry : NULL;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return wm_fail_errno(err, "cannot start %s", argv[0]);
	command->pid = fork();
	if (command->pid == 0) {
		close(ends[0]);
		run_child(ends[1], argv, variables, other);
	}
	rc = command->pid < 0 ? wm_fail_errno(err, "cannot start %s", argv[0]) : 0;
	close(ends[1]);
	command->channel = ends[0];
	command->name = argv[0];
	if (other) {
		command->user = other->pw_uid;
		command->group = other->pw_gid;
	}
	if (rc == 0)
		command->pidfd = (int)syscall(SYS_pidfd_open, command->pid, 0);
	return rc;
}

int wm_command_start(struct wm_command *command, struct wm_error *err)
{
	WM_AUTO_CLOSE int channel = wm_take_fd(&command->channel);
	int cause = EPIPE;

	/* A successful exec closes the channel with nothing said. */
	if (send(channel, "", 1, MSG_NOSIGNAL) == 1 &&
	    TEMP_FAILURE_RETRY(read(channel, &cause, sizeof(cause))) == 0)
		return 0;
	wm_command_wait(command, UINT64_MAX);
	return wm_fail(err, cause, "cannot run %s: %s", command->name,
		       cause == ENOENT && !strchr(command->name, '/') ? "command not found"
								      : strerror(cause));
}

bool wm_command_wait(struct wm_command *command, uint64_t timeout)
{
	uint64_t start = wm_now();

	while (!command->ended) {
		int status = 0;
		pid_t found = wait4(command->pid, &status, timeout == UINT64_MAX ? 0 : WNOHANG,
				    &command->usage);

		if (found > 0 || (found < 0 && errno != EINTR)) {
			command->ended = true;
			command->status = found < 0             ? -1
					  : WIFSIGNALED(status) ? WM_KILLED + WTERMSIG(status)
								: WEXITSTATUS(status);
		} else if (wm_now() - start >= timeout) {
			break;
		} else {
			poll(&(struct pollfd){ command->pidfd, POLLIN }, 1, POLL_MS);
		}
	}
	return command->ended;
}

bool wm_command_stop(struct wm_command *command, int number)
{
	if (number && !command->ended)
		kill(command->pid, number);
	return wm_command_wait(command, TIME_TO_EXIT);
}

void wm_command_free(struct wm_command *command)
{
	bool waiting_for_word = command->channel >= 0 && command->pid > 0;

	wm_close_at(&command->channel);
	if (waiting_for_word)
		wm_command_wait(command, UINT64_MAX);
	wm_close_at(&command->pidfd);
}
