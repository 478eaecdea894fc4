#include "record/output/rotation.h"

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

static struct path numbered(const char *stem, uint64_t number, const char *suffix)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s.%" PRIu64 "%s", stem, number, suffix);
	return path;
}

static void remove_file(const struct wm_series *series, uint64_t number, const char *suffix)
{
	unlinkat(series->place.directory, numbered(series->place.name, number, suffix).text, 0);
}

uint64_t wm_series_highest_number(int directory, const char *name)
{
	int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	size_t length = strlen(name);
	uint64_t highest = 0;

	for (struct dirent *entry; entries && (entry = readdir(entries));) {
		if (!wm_starts_with(entry->d_name, name) || entry->d_name[length] != '.')
			continue;

		char *end;
		uint64_t number = strtoull(entry->d_name + length + 1, &end, 10);

		/* Larger numbers are the time stamps of perf's own files. */
		if (number <= UINT32_MAX && (!*end || strcmp(end, UNFINISHED) == 0))
			highest = WM_MAX(highest, number);
	}
	if (entries)
		closedir(entries);
	else
		wm_close_at(&fd);
	return highest;
}

int wm_series_init(struct wm_series *series, const struct wm_output_options *options,
		   struct wm_owner owner, struct wm_warnings *warnings, struct wm_error *err)
{
	*series = (struct wm_series){ options, owner, warnings };
	series->max_files =
		options->max_files || !options->flight ? options->max_files : WM_DEFAULT_SNAPSHOTS;

	/* Whatever has the bare name is none of our files, and is left alone. */
	int rc = wm_output_path_open(&series->place, numbered(options->path, 0, "x").text, err);

	wm_copy_text(series->place.name, sizeof(series->place.name), wm_base_name(options->path));

	WM_AUTO_CLOSE int trial = rc ?: wm_series_create(series, err);

	if (trial >= 0)
		wm_series_discard(series);
	return WM_MIN(trial, 0);
}

void wm_series_free(struct wm_series *series)
{
	if (series->options)
		wm_output_path_close(&series->place);
	wm_vec_free(&series->finishers);
	wm_vec_free(&series->kept);
}

/* -EEXIST if another recorder has the number, for a file that is complete or not. */
static int claim(const struct wm_series *series, uint64_t number)
{
	const struct wm_output_path *place = &series->place;
	int fd = wm_create_recording(place->directory,
				     numbered(place->name, number, UNFINISHED).text, series->owner,
				     series->warnings);
	struct stat status;

	if (fd < 0 || fstatat(place->directory, numbered(place->name, number, "").text, &status,
			      AT_SYMLINK_NOFOLLOW) < 0)
		return fd;
	close(fd);
	remove_file(series, number, UNFINISHED);
	return -EEXIST;
}

int wm_series_create(struct wm_series *series, struct wm_error *err)
{
	uint64_t highest = wm_series_highest_number(series->place.directory, series->place.name);
	uint64_t number = WM_MAX(highest, series->number);
	int fd;

	while ((fd = claim(series, ++number)) == -EEXIST)
		;
	if (fd < 0)
		return wm_error_prefix(err, fd, "cannot create %s",
				       numbered(series->options->path, number, UNFINISHED).text);
	series->number = number;
	return fd;
}

void wm_series_discard(struct wm_series *series)
{
	remove_file(series, series->number--, UNFINISHED);
}

/* Even after a failure, what is in the file can be read. */
static int complete(const struct wm_series *series, struct wm_finish finish)
{
	const struct wm_output_path *place = &series->place;
	int rc = finish.run(finish.context);

	if (renameat(place->directory, numbered(place->name, series->number, UNFINISHED).text,
		     place->directory, numbered(place->name, series->number, "").text) < 0 &&
	    rc == 0)
		return -errno;
	return rc;
}

static int announce(struct wm_series *series, uint64_t number, const char *reason, int rc,
		    struct wm_error *err)
{
	struct path path = numbered(series->options->path, number, "");

	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot write %s", path.text);
	series->finished++;
	if (series->options->on_file)
		series->options->on_file(path.text, reason);
	if (series->max_files && !wm_vec_push(&series->kept, number))
		return -ENOMEM;
	if (series->kept.count > series->max_files) {
		remove_file(series, series->kept.items[0], "");
		wm_vec_erase(&series->kept, 0, 1);
	}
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
