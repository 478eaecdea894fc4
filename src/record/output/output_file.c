#include "record/output/output_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/os/file.h"

int wm_create_recording(int directory, const char *name, struct wm_owner owner,
			struct wm_warnings *warnings)
{
	int fd = openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	wm_lock_recording(fd, true);
	if (owner.user != (uid_t)-1 && fchown(fd, owner.user, owner.group) < 0)
		wm_warn(warnings, "the recording stays root's: %s", strerror(errno));
	return fd;
}

static int create_temporary(struct wm_output_file *output)
{
	wm_output_path_temporary_name(&output->place, output->temporary);
	return wm_create_recording(output->place.directory, output->temporary, output->owner,
				   output->warnings);
}

struct old_name {
	char text[NAME_MAX + sizeof(".old")];
};

static struct old_name old_name(const struct wm_output_file *output)
{
	struct old_name old;

	snprintf(old.text, sizeof(old.text), "%s.old", output->place.name);
	return old;
}

static bool is_taken(const struct wm_output_file *output)
{
	return wm_is_locked_recording(output->place.directory, output->place.name) ||
	       wm_is_locked_recording(output->place.directory, old_name(output).text);
}

int wm_output_file_create(struct wm_output_file *output, const char *path, struct wm_owner owner,
			  struct wm_warnings *warnings, struct wm_error *err)
{
	const struct wm_output_path *place = &output->place;

	*output = (struct wm_output_file){ -1, path, .owner = owner, .warnings = warnings };

	int rc = wm_output_path_open(&output->place, path, err);

	if (rc < 0)
		return rc;
	/* A device such as /dev/null is written to, never replaced. */
	if (S_ISCHR(place->status.st_mode)) {
		output->fd = openat(place->directory, place->name,
				    O_WRONLY | O_CLOEXEC | O_NOCTTY |
					    (place->is_descriptor ? 0 : O_NOFOLLOW));
		return output->fd < 0 ? wm_fail_errno(err, "cannot write %s", path) : 0;
	}
	if (place->status.st_mode && !S_ISREG(place->status.st_mode))
		return wm_fail(err, EINVAL, "cannot write %s: it is not a regular file", path);
	if (place->is_descriptor)
		return wm_fail(err, EINVAL,
			       "cannot write %s: name the file itself, or - for standard output",
			       path);
	if (is_taken(output))
		return wm_fail(
			err, EBUSY,
			"another waymark is still recording to %s; name another file with -o",
			path);
	output->fd = create_temporary(output);
	return output->fd < 0 ? wm_error_prefix(err, output->fd, "cannot create %s", path) : 0;
}

static int take_name(const struct wm_output_file *output)
{
	const struct wm_output_path *place = &output->place;
	int directory = place->directory;
	struct stat last;

	if (is_taken(output))
		return -EBUSY;
	if (fstatat(directory, place->name, &last, AT_SYMLINK_NOFOLLOW) == 0 && last.st_size > 0 &&
	    renameat(directory, place->name, directory, old_name(output).text) < 0)
		return -errno;
	return renameat(directory, output->temporary, directory, place->name) < 0 ? -errno : 0;
}

void wm_output_file_publish(struct wm_output_file *output)
{
	int rc = output->temporary[0] ? take_name(output) : 0;

	if (rc < 0)
		wm_warn(output->warnings,
			"the recording goes to %s, since %s cannot be replaced: %s",
			output->temporary, output->path, strerror(-rc));
	output->temporary[0] = '\0';
}

/* Its contents are still behind our descriptor. */
static int restore(struct wm_output_file *output)
{
	WM_AUTO_CLOSE int removed = wm_take_fd(&output->fd);
	int directory = output->place.directory;

	output->fd =
		wm_create_recording(directory, output->place.name, output->owner, output->warnings);
	if (output->fd == -EEXIST)
		output->fd = create_temporary(output);
	output->temporary[0] = '\0';
	if (output->fd < 0)
		return output->fd;
	return lseek(removed, 0, SEEK_SET) < 0 ? -errno : wm_copy_rest(removed, output->fd);
}

static void find_name(struct wm_output_file *output)
{
	struct stat own = {}, named = {};
	char self[64];

	fstat(output->fd, &own);
	stat(output->path, &named);
	snprintf(self, sizeof(self), "/proc/self/fd/%d", output->fd);
	if ((own.st_dev != named.st_dev || own.st_ino != named.st_ino) &&
	    readlink(self, output->moved_to, sizeof(output->moved_to) - 1) > 0)
		output->path = output->moved_to;
}

int wm_output_file_finish(struct wm_output_file *output, struct wm_error *err)
{
	struct stat status;

	if (fstat(output->fd, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;

	int rc = status.st_nlink ? 0 : restore(output);

	if (rc < 0)
		return wm_error_prefix(err, rc, "%s was removed, and cannot be written again",
				       output->path);
	find_name(output);
	wm_lock_recording(output->fd, false);
	return 0;
}

void wm_output_file_close(struct wm_output_file *output)
{
	if (output->temporary[0] && output->fd >= 0)
		unlinkat(output->place.directory, output->temporary, 0);
	output->temporary[0] = '\0';
	wm_close_at(&output->fd);
	wm_output_path_close(&output->place);
}
