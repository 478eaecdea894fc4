#include "symbols/identity.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/text/units.h"

/* These give stat a device for each layer or subvolume, and mappings another. */
static bool device_is_unreliable(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

bool wm_is_same_inode(int fd, const struct stat *status, const struct wm_inode *inode)
{
	long generation = 0;

	if (status->st_ino != inode->number)
		return false;
	/*
	 * A generation is random, so it settles the matter even if a reboot renumbered the device.
	 */
	if (inode->generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 && generation)
		return (uint32_t)generation == (uint32_t)inode->generation;
	return status->st_dev == makedev(inode->major, inode->minor) || device_is_unreliable(fd);
}

/* An mtime alone may lie in the future, and a ctime alone moves with a mere rename. */
bool wm_written_after(const struct stat *status, uint64_t wall_time)
{
	return wm_timespec_ns(status->st_mtim) > wall_time &&
	       wm_timespec_ns(status->st_ctim) > wall_time;
}
