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

static void remove_file(const struct wm_rotation *rotation, uint64_t number, const char *suffix)
{
	unlinkat(rotation->place.directory, numbered(rotation->place.name, number, suffix).text, 0);
}

uint64_t wm_rotation_highest_number(int directory, const char *name)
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

int wm_rotation_init(struct wm_rotation *rotation, const struct wm_output_options *options,
		     struct wm_owner owner, struct wm_warnings *warnings, struct wm_error *err)
{
	*rotation = (struct wm_rotation){ options, owner, warnings };
	rotation->max_files =
		options->max_files || !options->flight ? options->max_files : WM_DEFAULT_SNAPSHOTS;

	/* Whatever has the bare name is none of our files, and is left alone. */
	int rc = wm_output_path_open(&rotation->place, numbered(options->path, 0, "x").text, err);

	wm_copy_text(rotation->place.name, sizeof(rotation->place.name),
		     wm_base_name(options->path));

	WM_AUTO_CLOSE int trial = rc ?: wm_rotation_create(rotation, err);

	if (trial >= 0)
		wm_rotation_discard(rotation);
	return WM_MIN(trial, 0);
}

void wm_rotation_free(struct wm_rotation *rotation)
{
	if (rotation->options)
		wm_output_path_close(&rotation->place);
	wm_vec_free(&rotation->finishers);
	wm_vec_free(&rotation->kept);
}

/* -EEXIST if another recorder has the number, for a file that is complete or not. */
static int claim(const struct wm_rotation *rotation, uint64_t number)
{
	const struct wm_output_path *place = &rotation->place;
	int fd = wm_create_recording(place->directory,
				     numbered(place->name, number, UNFINISHED).text,
				     rotation->owner, rotation->warnings);
	struct stat status;

	if (fd < 0 || fstatat(place->directory, numbered(place->name, number, "").text, &status,
			      AT_SYMLINK_NOFOLLOW) < 0)
		return fd;
	close(fd);
	remove_file(rotation, number, UNFINISHED);
	return -EEXIST;
}

int wm_rotation_create(struct wm_rotation *rotation, struct wm_error *err)
{
	uint64_t highest =
		wm_rotation_highest_number(rotation->place.directory, rotation->place.name);
	uint64_t number = WM_MAX(highest, rotation->number);
	int fd;

	while ((fd = claim(rotation, ++number)) == -EEXIST)
		;
	if (fd < 0)
		return wm_error_prefix(err, fd, "cannot create %s",
				       numbered(rotation->options->path, number, UNFINISHED).text);
	rotation->number = number;
	return fd;
}

void wm_rotation_discard(struct wm_rotation *rotation)
{
	remove_file(rotation, rotation->number--, UNFINISHED);
}

/* Even after a failure, what is in the file can be read. */
static int complete(const struct wm_rotation *rotation, struct wm_finish finish)
{
	const struct wm_output_path *place = &rotation->place;
	int rc = finish.run(finish.context);

	if (renameat(place->directory, numbered(place->name, rotation->number, UNFINISHED).text,
		     place->directory, numbered(place->name, rotation->number, "").text) < 0 &&
	    rc == 0)
		return -errno;
	return rc;
}

static int announce(struct wm_rotation *rotation, uint64_t number, const char *reason, int rc,
		    struct wm_error *err)
{
	struct path path = numbered(rotation->options->path, number, "");

	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot write %s", path.text);
	rotation->finished++;
	if (rotation->options->on_file)
		rotation->options->on_file(path.text, reason);
	if (rotation->max_files && !wm_vec_push(&rotation->kept, number))
		return -ENOMEM;
	if (rotation->kept.count > rotation->max_files) {
		remove_file(rotation, rotation->kept.items[0], "");
		wm_vec_erase(&rotation->kept, 0, 1);
	}
	return 0;
}

static pid_t fork_finisher(const struct wm_rotation *rotation, struct wm_finish finish)
{
	sigset_t all;

	/* A lock that another thread held would stay locked in the copy, as some allocators' do. */
	wm_record_queue_pause(finish.beside, true);
	pid_t pid = fork();

	wm_record_queue_pause(finish.beside, false);
	if (pid != 0)
		return pid;
	/* Ctrl-C is for the recorder, which then waits for this. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	_exit(-complete(rotation, finish));
}

int wm_rotation_finish(struct wm_rotation *rotation, struct wm_finish finish, struct wm_error *err)
{
	bool may_fork = finish.beside &&
			wm_vec_reserve(&rotation->finishers, rotation->finishers.count + 1);
	struct wm_finisher finisher = { may_fork ? fork_finisher(rotation, finish) : -1,
					rotation->number };

	if (finisher.pid < 0) {
		int rc = complete(rotation, finish),
		    earlier = wm_rotation_reap(rotation, true, err);

		return earlier < 0 ? earlier
				   : announce(rotation, rotation->number, finish.reason, rc, err);
	}
	snprintf(finisher.reason, sizeof(finisher.reason), "%s", finish.reason);
	rotation->finishers.items[rotation->finishers.count++] = finisher;
	return 0;
}

int wm_rotation_reap(struct wm_rotation *rotation, bool wait, struct wm_error *err)
{
	int rc = 0, status = 0;

	while (rc == 0 && rotation->finishers.count) {
		struct wm_finisher first = rotation->finishers.items[0];

		if (TEMP_FAILURE_RETRY(waitpid(first.pid, &status, wait ? 0 : WNOHANG)) == 0)
			break;
		wm_vec_erase(&rotation->finishers, 0, 1);
		rc = announce(rotation, first.number, first.reason,
			      WIFEXITED(status) ? -WEXITSTATUS(status) : -ECANCELED, err);
	}
	return rc;
}
