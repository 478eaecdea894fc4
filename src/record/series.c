#include "record/series.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/strings.h"

#define UNFINISHED ".part"

struct path {
	char text[PATH_MAX + 32];
};

static struct path path_of(const struct wm_series *series, uint64_t number, const char *suffix)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s.%" PRIu64 "%s", series->options->path, number,
		 suffix);
	return path;
}

uint64_t wm_series_highest_number(const char *path)
{
	const char *name = wm_base_name(path);
	size_t length = strlen(name);
	uint64_t highest = 0;
	struct path folder;

	snprintf(folder.text, sizeof(folder.text), "%.*s.", (int)(name - path), path);
	DIR *directory = opendir(folder.text);

	for (struct dirent *entry; directory && (entry = readdir(directory));) {
		if (!wm_starts_with(entry->d_name, name) || entry->d_name[length] != '.')
			continue;

		char *end;
		uint64_t number = strtoull(entry->d_name + length + 1, &end, 10);

		/* Larger numbers are the time stamps of perf's own files. */
		if (number <= UINT32_MAX && (!*end || strcmp(end, UNFINISHED) == 0))
			highest = WM_MAX(highest, number);
	}
	if (directory)
		closedir(directory);
	return highest;
}

int wm_series_init(struct wm_series *series, const struct wm_output_options *options,
		   struct wm_owner owner, struct wm_warnings *warnings, struct wm_error *err)
{
	*series = (struct wm_series){ options, owner, warnings,
				      .number = wm_series_highest_number(options->path) };
	series->oldest = series->number + 1;
	series->max_files =
		options->max_files || !options->flight ? options->max_files : WM_DEFAULT_SNAPSHOTS;

	WM_AUTO_CLOSE int trial = wm_series_create(series, err);

	if (trial >= 0)
		wm_series_discard(series);
	return WM_MIN(trial, 0);
}

void wm_series_free(struct wm_series *series)
{
	wm_vec_free(&series->finishers);
}

int wm_series_create(struct wm_series *series, struct wm_error *err)
{
	struct path path = path_of(series, series->number + 1, UNFINISHED);
	int fd = open(path.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return wm_fail_errno(err, "cannot create %s", path.text);
	series->number++;
	wm_give_file(fd, path.text, series->owner, series->warnings);
	return fd;
}

void wm_series_discard(struct wm_series *series)
{
	unlink(path_of(series, series->number--, UNFINISHED).text);
}

/* Even after a failure, what is in the file can be read. */
static int complete(const struct wm_series *series, struct wm_finish finish)
{
	int rc = finish.run(finish.context);

	if (rename(path_of(series, series->number, UNFINISHED).text,
		   path_of(series, series->number, "").text) < 0 &&
	    rc == 0)
		return -errno;
	return rc;
}

static int announce(struct wm_series *series, uint64_t number, const char *reason, int rc,
		    struct wm_error *err)
{
	struct path path = path_of(series, number, "");

	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot write %s", path.text);
	series->finished++;
	if (series->options->on_file)
		series->options->on_file(path.text, reason);
	for (; series->max_files && number - series->oldest >= series->max_files; series->oldest++)
		unlink(path_of(series, series->oldest, "").text);
	return 0;
}

static pid_t fork_finisher(const struct wm_series *series, struct wm_finish finish)
{
	sigset_t all;

	/* A lock that another thread held would stay locked in the copy, as some allocators' do. */
	wm_inflow_pause(finish.beside, true);
	pid_t pid = fork();

	wm_inflow_pause(finish.beside, false);
	if (pid != 0)
		return pid;
	/* Ctrl-C is for the recorder, which then waits for this. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	_exit(-complete(series, finish));
}

int wm_series_finish(struct wm_series *series, struct wm_finish finish, struct wm_error *err)
{
	bool may_fork =
		finish.beside && wm_vec_reserve(&series->finishers, series->finishers.count + 1);
	struct wm_finisher finisher = { may_fork ? fork_finisher(series, finish) : -1,
					series->number };

	if (finisher.pid < 0) {
		int rc = complete(series, finish), earlier = wm_series_reap(series, true, err);

		return earlier < 0 ? earlier
				   : announce(series, series->number, finish.reason, rc, err);
	}
	snprintf(finisher.reason, sizeof(finisher.reason), "%s", finish.reason);
	series->finishers.items[series->finishers.count++] = finisher;
	return 0;
}

int wm_series_reap(struct wm_series *series, bool wait, struct wm_error *err)
{
	int rc = 0, status = 0;

	while (rc == 0 && series->finishers.count) {
		struct wm_finisher first = series->finishers.items[0];

		if (TEMP_FAILURE_RETRY(waitpid(first.pid, &status, wait ? 0 : WNOHANG)) == 0)
			break;
		wm_vec_erase(&series->finishers, 0, 1);
		rc = announce(series, first.number, first.reason,
			      WIFEXITED(status) ? -WEXITSTATUS(status) : -ECANCELED, err);
	}
	return rc;
}
