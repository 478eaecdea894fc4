#include "base/os/output_path.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/vfs.h>

enum { MAX_LINKS = 40, PATH_ONLY = O_PATH | O_CLOEXEC };

/* In a user namespace root's files show another owner, but that of / is the same. */
static bool is_trusted(uid_t owner)
{
	struct stat root;

	return owner == geteuid() || owner == 0 || (stat("/", &root) == 0 && owner == root.st_uid);
}

static bool is_in_proc(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static void change_directory(struct wm_output_path *output, int fd)
{
	wm_close_at(&output->directory);
	output->directory = fd;
}

static int walk(struct wm_output_path *output, const char *path, bool to_directory, int *links);

static int follow_link(struct wm_output_path *output, int link, bool to_directory, int *links)
{
	uid_t owner = output->status.st_uid;
	char text[PATH_MAX] = "";

	if (++*links > MAX_LINKS)
		return -ELOOP;
	if (!to_directory && !is_trusted(owner))
		return -EXDEV;
	if (readlinkat(link, "", text, sizeof(text) - 1) < 0)
		return -errno;

	int rc = walk(output, text, to_directory, links);

	if (rc < 0 || is_trusted(owner))
		return rc;
	return fstat(output->directory, &output->status) == 0 && output->status.st_uid == owner
		       ? 0
		       : -EXDEV;
}

/* Looks at the entry output->name, and enters it if it is to be a directory. */
static int step(struct wm_output_path *output, bool to_directory, int *links)
{
	/* The links of /proc have no text to follow, and only the kernel makes them. */
	bool in_proc = is_in_proc(output->directory);
	WM_AUTO_CLOSE int fd =
		openat(output->directory, output->name, PATH_ONLY | (in_proc ? 0 : O_NOFOLLOW));

	output->status = (struct stat){};
	output->is_descriptor = in_proc;
	if (fd < 0 || fstat(fd, &output->status) < 0)
		return errno == ENOENT && !to_directory ? 0 : -errno;
	if (S_ISLNK(output->status.st_mode))
		return follow_link(output, fd, to_directory, links);
	if (S_ISDIR(output->status.st_mode) != to_directory)
		return to_directory ? -ENOTDIR : -EISDIR;
	if (to_directory)
		change_directory(output, wm_take_fd(&fd));
	return 0;
}

static int walk(struct wm_output_path *output, const char *path, bool to_directory, int *links)
{
	int rc = 0;

	if (path[0] == '/')
		change_directory(output, open("/", PATH_ONLY));
	if (!to_directory && (!path[0] || path[strlen(path) - 1] == '/'))
		return -EISDIR;
	while (rc == 0 && *(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");

		if (length > NAME_MAX)
			return -ENAMETOOLONG;
		snprintf(output->name, sizeof(output->name), "%.*s", (int)length, path);
		path += length;
		rc = step(output, to_directory || *path, links);
	}
	return rc;
}

int wm_output_path_open(struct wm_output_path *output, const char *path, struct wm_error *err)
{
	*output = (struct wm_output_path){ .directory = open(".", PATH_ONLY) };

	int rc = walk(output, path, false, &(int){ 0 });

	if (rc == -EXDEV)
		return wm_fail(err, EPERM, "cannot write %s: it goes through another user's link",
			       path);
	if (rc == -EISDIR)
		return wm_fail(err, EISDIR, "cannot write %s: it is not a regular file", path);
	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot create %s", path);
	if (S_ISFIFO(output->status.st_mode) && !output->is_descriptor &&
	    !is_trusted(output->status.st_uid))
		return wm_fail(err, EPERM, "cannot write %s: it is another user's pipe", path);
	return 0;
}

void wm_output_path_close(struct wm_output_path *output)
{
	wm_close_at(&output->directory);
}

void wm_output_path_temporary_name(const struct wm_output_path *output,
				   char name[static NAME_MAX + 1])
{
	uint32_t chance = (uint32_t)getpid();

	(void)!getrandom(&chance, sizeof(chance), GRND_NONBLOCK);
	snprintf(name, NAME_MAX + 1, "%.240s.x%08" PRIx32, output->name, chance);
}

void wm_lock_recording(int fd, bool lock)
{
	fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = lock ? F_WRLCK : F_UNLCK });
}

bool wm_is_locked_recording(int directory, const char *name)
{
	struct flock lock = { .l_type = F_RDLCK };
	struct stat status;

	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
		return false;

	WM_AUTO_CLOSE int fd =
		openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);

	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
