#include "event/tracefs.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/os/file.h"

static int mount_privately(void)
{
	WM_AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -errno;

	int fd = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}

int wm_tracefs_open(void)
{
	static const char *const usual[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

	for (size_t i = 0; i < WM_COUNT(usual); i++) {
		WM_AUTO_CLOSE int fd = open(usual[i], O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (fd >= 0 && faccessat(fd, "events", R_OK, 0) == 0)
			return wm_take_fd(&fd);
	}
	return mount_privately();
}

int wm_tracefs_read(int tracefs, const char *path, struct wm_out *out)
{
	char whole[PATH_MAX];

	snprintf(whole, sizeof(whole), "/proc/self/fd/%d/%s", tracefs, path);
	return wm_read_file(whole, WM_MIB(16), out);
}

static long number_after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? strtol(at + strlen(label), NULL, 10) : -ENOENT;
}

long wm_tracepoint_id(const char *format)
{
	return number_after(format, "\nID: ");
}

long wm_tracepoint_field_offset(const char *format, const char *field)
{
	char label[96];

	snprintf(label, sizeof(label), " %s;\toffset:", field);
	return number_after(format, label);
}

/*
 * The descriptor is sent to a socket along with that socket itself. Nothing can receive them then,
 * and the kernel's collector of such cycles closes both in a thread of its own.
 */
void wm_close_in_background(int fd)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) < 0) {
		close(fd);
		return;
	}

	int sent[] = { fd, ends[1] };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(sent))] = {};
	struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	*rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(sent)),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), sent, sizeof(sent));
	sendmsg(ends[0], &message, MSG_DONTWAIT);
	close(fd);
	close(ends[1]);
	close(ends[0]);
}
