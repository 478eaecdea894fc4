#include "cli/destination.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/os/directory.h"
#include "base/vec.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

static int stat_input(const char *path, struct stat *status)
{
	return strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status);
}

/* What a new file of this group may allow, if it is to tell nobody more than the other does. */
static mode_t mode_within(const struct stat *other, gid_t group)
{
	mode_t to_both = other->st_mode & other->st_mode >> 3 & S_IRWXO;

	if (!S_ISREG(other->st_mode))
		return S_IRWXU;
	return S_IRWXU | (other->st_gid == group ? other->st_mode : to_both << 3 | to_both);
}

static void choose_mode(const struct cli_destination *destination, const char *const *sources)
{
	mode_t mask = umask(0), mode = DEFFILEMODE & ~mask;
	struct stat own = {}, source;

	umask(mask);
	fstat(destination->out.fd, &own);
	if (destination->place.status.st_mode)
		mode &= mode_within(&destination->place.status, own.st_gid);
	for (; *sources; sources++)
		mode &= stat_input(*sources, &source) == 0 ? mode_within(&source, own.st_gid)
							   : S_IRWXU;
	fchmod(destination->out.fd, mode);
}

/* A file without a name leaves nothing behind, however we end. NFS and FAT have no such files. */
static int create_replacement(struct cli_destination *destination)
{
	int directory = destination->place.directory;
	int fd = access(OWN_DESCRIPTORS, X_OK)
			 ?: openat(directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	if (fd >= 0)
		return fd;
	wm_output_path_temporary_name(&destination->place, destination->temporary);
	return openat(directory, destination->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
		      0600);
}

static int find_place(struct cli_destination *destination, const char *path, struct wm_error *err)
{
	const struct wm_output_path *place = &destination->place;

	*destination = (struct cli_destination){ WM_OUT_FD(path ? -1 : STDOUT_FILENO), path,
						 WM_NO_OUTPUT_PATH };

	int rc = path ? wm_output_path_open(&destination->place, path, err) : 0;

	if (rc == 0 && path && wm_is_locked_recording(place->directory, place->name))
		return wm_fail(err, EBUSY, "cannot write %s: it is a recording under way", path);
	return rc;
}

static int open_at_end(const struct wm_output_path *place)
{
	return openat(place->directory, place->name,
		      O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY |
			      (place->is_descriptor ? 0 : O_NOFOLLOW) |
			      (place->status.st_mode ? 0 : O_CREAT | O_EXCL),
		      DEFFILEMODE);
}

int cli_destination_open(struct cli_destination *destination, const char *path,
			 const char *const *sources, struct wm_error *err)
{
	const struct wm_output_path *place = &destination->place;
	int rc = find_place(destination, path, err);

	if (rc < 0 || !path)
		return rc;
	destination->replaces =
		!place->is_descriptor && (!place->status.st_mode || S_ISREG(place->status.st_mode));
	destination->out.fd =
		destination->replaces ? create_replacement(destination) : open_at_end(place);
	if (destination->out.fd < 0)
		return wm_fail_errno(err, "cannot create %s", path);
	if (destination->replaces)
		choose_mode(destination, sources);
	return 0;
}

int cli_destination_append(struct cli_destination *destination, const char *path,
			   struct wm_error *err)
{
	int rc = find_place(destination, path, err);

	if (rc < 0 || !path)
		return rc;
	/* Another user may have left a hard link to a file that is not theirs to change. */
	if (S_ISREG(destination->place.status.st_mode) && destination->place.status.st_nlink > 1)
		return wm_fail(err, EPERM, "cannot add to %s: it has other names too", path);
	destination->out.fd = open_at_end(&destination->place);
	return destination->out.fd < 0 ? wm_fail_errno(err, "cannot open %s", path) : 0;
}

static int replace(struct cli_destination *destination)
{
	const struct wm_output_path *place = &destination->place;
	char self[64];

	if (!destination->temporary[0]) {
		snprintf(self, sizeof(self), OWN_DESCRIPTORS "/%d", destination->out.fd);
		wm_output_path_temporary_name(place, destination->temporary);
		if (linkat(AT_FDCWD, self, place->directory, destination->temporary,
			   AT_SYMLINK_FOLLOW) < 0)
			return -errno;
	}
	if (renameat(place->directory, destination->temporary, place->directory, place->name) < 0)
		return -errno;
	destination->temporary[0] = '\0';
	destination->replaces = false;
	return 0;
}

int cli_destination_commit(struct cli_destination *destination, struct wm_error *err)
{
	int rc = wm_out_flush(&destination->out);

	if (rc == 0 && destination->replaces)
		rc = replace(destination);
	if (rc < 0 && rc != -EPIPE)
		return wm_error_prefix(err, rc, "cannot write %s",
				       destination->path ? destination->path : "the output");
	return 0;
}

void cli_destination_free(struct cli_destination *destination)
{
	if (destination->temporary[0] && destination->out.fd >= 0)
		unlinkat(destination->place.directory, destination->temporary, 0);
	if (destination->path)
		wm_close_at(&destination->out.fd);
	wm_output_path_close(&destination->place);
	wm_out_free(&destination->out);
}

int cli_take_standard_output(void)
{
	int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	dup2(STDERR_FILENO, STDOUT_FILENO);
	return fd;
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* Whether a file is one of those that make up a recording which is a directory. */
static bool is_member(const char *input, const struct stat *file)
{
	WM_AUTO_CLOSE int directory = open(input, O_PATH | O_DIRECTORY | O_CLOEXEC);
	WM_AUTO_DIRECTORY struct wm_directory entries = {};
	struct stat member;

	if (directory >= 0 && wm_directory_read(directory, ".", &entries) == 0)
		wm_vec_each(entry, &entries)
			if (strncmp((*entry)->d_name, "data", strlen("data")) == 0 &&
			    fstatat(directory, (*entry)->d_name, &member, 0) == 0 &&
			    is_same_file(&member, file))
				return true;
	return false;
}

void cli_refuse_to_overwrite(const struct cli_command *command, const char *input,
			     const char *output)
{
	struct stat from, to;

	if (stat_input(input, &from) < 0 ||
	    (output ? stat(output, &to) : fstat(STDOUT_FILENO, &to)) < 0)
		return;
	if (S_ISREG(to.st_mode) && (is_same_file(&from, &to) || is_member(input, &to)))
		cli_usage_error(command, "%s is the recording being read; write to another file",
				output ?: "standard output");
}
