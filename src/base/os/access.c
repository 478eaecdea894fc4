#include "base/os/access.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/os/file.h"

enum { MAX_GROUPS = 256, MAX_RETRIES = 8 };

struct groups {
	int count;
	gid_t ids[MAX_GROUPS];
};

static int resolve(const struct wm_access *access, const char *path, int flags)
{
	bool is_contained = access->root >= 0;
	struct open_how how = { .flags = (uint64_t)(flags | O_CLOEXEC),
				.resolve = RESOLVE_NO_MAGICLINKS |
					   (is_contained ? RESOLVE_IN_ROOT : 0) };
	long fd;

	/* A rename anywhere on the machine can make the kernel unsure of a "..". */
	for (int tries = 0; (fd = syscall(SYS_openat2, is_contained ? access->root : AT_FDCWD, path,
					  &how, sizeof(how))) < 0 &&
			    errno == EAGAIN && tries < MAX_RETRIES;
	     tries++)
		continue;
	/* Before Linux 5.6 only a container's files are out of reach. */
	if (fd < 0 && (errno == ENOSYS || errno == EPERM) && !is_contained)
		fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

static int check_regular(int fd, struct stat *status)
{
	struct statfs system;

	if (fd < 0)
		return fd;
	if (fstat(fd, status) < 0 || fstatfs(fd, &system) < 0)
		return -errno;
	return S_ISREG(status->st_mode) && system.f_type != PROC_SUPER_MAGIC ? 0 : -ENODEV;
}

/* The first look opens nothing, since opening a device or a FIFO can block or have effects. */
static int open_regular(const struct wm_access *access, const char *path, struct stat *status)
{
	WM_AUTO_CLOSE int look = resolve(access, path, O_PATH);
	int rc = check_regular(look, status);
	WM_AUTO_CLOSE int fd = rc ?: resolve(access, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);

	return check_regular(fd, status) ?: wm_take_fd(&fd);
}

/* All of these calls concern this thread alone; libc's setgroups would change the others too. */
static int open_as_user(const struct wm_access *access, const struct groups *groups,
			const char *path, struct stat *status)
{
	struct wm_credentials who = access->credentials;
	struct groups own;
	int dumpable = prctl(PR_GET_DUMPABLE), death_signal = 0;

	own.count = getgroups(MAX_GROUPS, own.ids);
	if (own.count < 0)
		return -errno;
	prctl(PR_GET_PDEATHSIG, &death_signal);
	syscall(SYS_setgroups, groups->count, groups->ids);

	gid_t own_group = (gid_t)setfsgid(who.group);
	uid_t own_user = (uid_t)setfsuid(who.user);
	int fd = (uid_t)setfsuid((uid_t)-1) == who.user ? open_regular(access, path, status)
							: -EACCES;

	setfsuid(own_user);
	setfsgid(own_group);
	syscall(SYS_setgroups, own.count, own.ids);
	/* The kernel has reset both, as it does at any change of identity. */
	if (dumpable == 1)
		prctl(PR_SET_DUMPABLE, 1);
	prctl(PR_SET_PDEATHSIG, death_signal);
	return fd;
}

static bool find_groups(struct wm_credentials who, struct groups *groups)
{
	struct passwd account, *found = NULL;
	char strings[16384];

	groups->count = MAX_GROUPS;
	getpwuid_r(who.user, &account, strings, sizeof(strings), &found);
	return found && getgrouplist(found->pw_name, who.group, groups->ids, &groups->count) > 1;
}

int wm_open_as(const struct wm_access *access, const char *path, struct stat *status)
{
	struct groups groups = {};
	struct stat local;

	if (!access)
		return wm_open_regular(path, status);
	status = status ?: &local;
	if (geteuid() != 0 || !access->credentials.user)
		return open_regular(access, path, status);

	int fd = open_as_user(access, &groups, path, status);

	/* The user's other groups are looked up only if they might help, since that can be slow. */
	if (fd == -EACCES && access->root < 0 && find_groups(access->credentials, &groups))
		fd = open_as_user(access, &groups, path, status);
	return fd;
}
