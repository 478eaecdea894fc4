#include "cli/destination.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

int cli_destination_open(struct cli_destination *destination, const char *path, bool private,
			 struct wm_error *err)
{
	mode_t mask = umask(0), mode = (private ? 0600 : 0666) & ~mask;
	struct stat status;
	int fd;

	umask(mask);
	*destination = (struct cli_destination){ WM_OUT_FD(path ? -1 : STDOUT_FILENO), path };
	if (!path)
		return 0;
	/* A link, a device or a FIFO is written through. */
	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, mode);
	} else if (asprintf(&destination->temporary, "%s.XXXXXX", path) < 0) {
		destination->temporary = NULL;
		return -ENOMEM;
	} else if ((fd = mkostemp(destination->temporary, O_CLOEXEC)) >= 0) {
		fchmod(fd, mode);
	}
	destination->out.fd = fd;
	return fd < 0 ? wm_fail_errno(err, "cannot create %s", path) : 0;
}

int cli_destination_commit(struct cli_destination *destination, struct wm_error *err)
{
	int rc = wm_out_flush(&destination->out);

	if (rc == 0 && destination->temporary &&
	    rename(destination->temporary, destination->path) < 0)
		rc = -errno;
	if (rc < 0 && rc != -EPIPE)
		return wm_error_prefix(err, rc, "cannot write %s",
				       destination->path ? destination->path : "the output");
	free(wm_take(destination->temporary));
	return 0;
}

void cli_destination_free(struct cli_destination *destination)
{
	if (destination->temporary && destination->out.fd >= 0)
		unlink(destination->temporary);
	free(wm_take(destination->temporary));
	if (destination->path)
		wm_close_at(&destination->out.fd);
	wm_out_free(&destination->out);
}

void cli_refuse_to_overwrite(const struct cli_command *command, const char *input,
			     const char *output)
{
	struct stat from, to;

	if (output && stat(input, &from) == 0 && stat(output, &to) == 0 &&
	    from.st_dev == to.st_dev && from.st_ino == to.st_ino)
		cli_usage_error(command, "%s is the recording being read; write to another file",
				output);
}
