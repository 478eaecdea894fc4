#include "record/output.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/strings.h"

/* As /dev/stdout is. Root could replace that, for the whole machine. */
static bool is_link_to_descriptor(const char *path)
{
	char target[PATH_MAX] = "";

	return readlink(path, target, sizeof(target) - 1) > 0 &&
	       (wm_starts_with(target, "/proc/") || wm_starts_with(target, "fd/"));
}

int wm_output_create(struct wm_output *output, const char *path, struct wm_error *err)
{
	struct stat status;

	*output = (struct wm_output){ .fd = -1, .path = path };
	/* A device such as /dev/null is written to, never replaced. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		if (!S_ISCHR(status.st_mode))
			return wm_fail(err, EINVAL, "cannot write %s: it is not a regular file",
				       path);
		output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else if (is_link_to_descriptor(path)) {
		return wm_fail(err, EINVAL,
			       "cannot write %s: name the file itself, or - for standard output",
			       path);
	} else if (asprintf(&output->temporary, "%s.XXXXXX", path) < 0) {
		output->temporary = NULL;
		return -ENOMEM;
	} else {
		output->fd = mkostemp(output->temporary, O_CLOEXEC);
	}
	return output->fd < 0 ? wm_fail_errno(err, "cannot create %s", path) : 0;
}

void wm_give_file(int fd, const char *path, struct wm_owner owner, struct wm_warnings *warnings)
{
	if (owner.user != (uid_t)-1 && fchown(fd, owner.user, owner.group) < 0)
		wm_warn(warnings, "%s stays root's: %s", path, strerror(errno));
}

int wm_output_publish(struct wm_output *output, struct wm_error *err)
{
	WM_AUTO_FREE char *temporary = wm_take(output->temporary);
	WM_AUTO_FREE char *old = NULL;
	struct stat status;

	if (!temporary)
		return 0;
	if (asprintf(&old, "%s.old", output->path) < 0) {
		old = NULL;
		return -ENOMEM;
	}

	bool worth_keeping = stat(output->path, &status) == 0 && status.st_size > 0;

	if ((worth_keeping && rename(output->path, old) < 0) || rename(temporary, output->path) < 0)
		return wm_fail_errno(err, "the recording goes to %s, since %s cannot be replaced",
				     temporary, output->path);
	return 0;
}

void wm_output_close(struct wm_output *output)
{
	if (output->temporary && output->fd >= 0)
		unlink(output->temporary);
	free(wm_take(output->temporary));
	wm_close_at(&output->fd);
}
