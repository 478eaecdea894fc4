#include "record/activity/open_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/os/clock.h"
#include "base/os/directory.h"
#include "base/os/file.h"
#include "base/strings.h"

/* The kernel's usual fs.nr_open. */
enum { MAX_DESCRIPTORS = 1 << 20 };

static struct wm_known_file *find(const struct wm_open_files *files, uint64_t descriptor)
{
	/* The kernel ignores the upper half of the register. */
	uint32_t index = (uint32_t)descriptor;

	return index < files->by_descriptor.count ? &files->by_descriptor.items[index] : NULL;
}

static void forget(struct wm_known_file *file)
{
	if (file) {
		free(file->name);
		*file = (struct wm_known_file){};
	}
}

void wm_open_files_free(struct wm_open_files *files)
{
	wm_vec_each(file, &files->by_descriptor)
		forget(file);
	wm_vec_free(&files->by_descriptor);
}

/* The name is copied. */
static int set(struct wm_open_files *files, uint32_t descriptor, struct wm_known_file file)
{
	if (descriptor >= MAX_DESCRIPTORS)
		return 0;
	if (!wm_vec_extend_to(&files->by_descriptor, (size_t)descriptor + 1) ||
	    (file.name && !(file.name = strdup(file.name))))
		return -ENOMEM;
	forget(&files->by_descriptor.items[descriptor]);
	files->by_descriptor.items[descriptor] = file;
	return 0;
}

/* Sockets and pipes go by their kind, as their inodes tell nobody anything. */
static const char *name_of_link(const char *link)
{
	if (wm_starts_with(link, "socket:"))
		return "[socket]";
	if (wm_starts_with(link, "pipe:"))
		return "[pipe]";
	return wm_starts_with(link, "anon_inode:") ? strchr(link, ':') + 1 : link;
}

static bool survives_exec(int32_t pid, uint32_t descriptor)
{
	char path[64], text[128] = {};

	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%u", pid, descriptor);

	WM_AUTO_CLOSE int fd = wm_open_regular(path, NULL);
	const char *flags =
		fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, "flags:") : NULL;

	return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_CLOEXEC);
}

static int ask_proc(struct wm_open_files *files, int32_t pid, uint32_t descriptor)
{
	char path[64], link[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/%d/fd/%u", pid, descriptor);

	ssize_t length = readlink(path, link, sizeof(link) - 1);
	struct wm_known_file file = {};

	if (length > 0) {
		link[length] = '\0';
		file.name = (char *)name_of_link(link);
		file.survives_exec = survives_exec(pid, descriptor);
	}
	file.since = wm_record_time();
	return set(files, descriptor, file);
}

int wm_open_files_survey(struct wm_open_files *files, int32_t pid)
{
	WM_AUTO_DIRECTORY struct wm_directory links = {};
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);

	int rc = wm_directory_read(AT_FDCWD, path, &links) == -ENOMEM ? -ENOMEM : 0;

	for (size_t i = 0; i < links.count && rc == 0; i++)
		rc = ask_proc(files, pid, (uint32_t)strtoul(links.items[i]->d_name, NULL, 10));
	return rc;
}

int wm_open_files_inherit(struct wm_open_files *files, const struct wm_open_files *parent,
			  uint64_t time)
{
	int rc = 0;

	for (uint32_t i = 0; i < parent->by_descriptor.count && rc == 0; i++) {
		const struct wm_known_file *file = &parent->by_descriptor.items[i];

		if (file->name && file->since <= time)
			rc = set(files, i, *file);
	}
	return rc;
}

void wm_open_files_exec(struct wm_open_files *files)
{
	wm_vec_each(file, &files->by_descriptor)
		if (!file->survives_exec)
			forget(file);
}

const char *wm_open_files_name(struct wm_open_files *files, int32_t pid, uint64_t descriptor,
			       uint64_t time)
{
	const struct wm_known_file *file = find(files, descriptor);

	if (file && (file->name || file->since))
		return file->since <= time ? file->name : NULL;
	if ((uint32_t)descriptor < MAX_DESCRIPTORS)
		ask_proc(files, pid, (uint32_t)descriptor);
	return NULL;
}

void wm_open_files_enter(struct wm_open_files *files, const struct wm_thread_call *call)
{
	uint32_t first = (uint32_t)call->arguments[1];

	if (call->kind->effect == WM_CALL_CLOSE)
		forget(find(files, first));
	if (call->kind->effect != WM_CALL_CLOSE_RANGE)
		return;
	for (uint32_t i = first; i <= (uint32_t)call->arguments[2] && find(files, i); i++) {
		if (call->arguments[3] & CLOSE_RANGE_CLOEXEC)
			find(files, i)->survives_exec = false;
		else
			forget(find(files, i));
	}
}

static int follow_fcntl(struct wm_open_files *files, const struct wm_thread_call *call,
			const char *name)
{
	struct wm_known_file *file = find(files, call->arguments[1]);
	int command = (int)call->arguments[2];

	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		return set(files, (uint32_t)call->result,
			   (struct wm_known_file){ (char *)name, 0, command == F_DUPFD });
	if (command == F_SETFD && file)
		file->survives_exec = !(call->arguments[3] & FD_CLOEXEC);
	return 0;
}

/* In doubt, a descriptor is taken to close at exec: a name that is lost does less harm. */
int wm_open_files_leave(struct wm_open_files *files, const struct wm_thread_call *call,
			const char *file)
{
	const struct wm_syscall *kind = call->kind;
	bool may_survive = !(call->arguments[kind->flags] & O_CLOEXEC);
	uint32_t result = (uint32_t)call->result;

	if (call->result < 0)
		return 0;
	switch (kind->effect) {
	case WM_CALL_OPEN:
		return set(files, result,
			   (struct wm_known_file){ (char *)file, 0, kind->flags && may_survive });
	case WM_CALL_MAKE:
		return set(files, result, (struct wm_known_file){ (char *)kind->made });
	case WM_CALL_DUP:
		if (result == (uint32_t)call->arguments[1])
			return 0;
		return set(files, result, (struct wm_known_file){ (char *)file, 0, may_survive });
	case WM_CALL_FCNTL:
		return follow_fcntl(files, call, file);
	case WM_CALL_IOCTL:
		if ((uint32_t)call->arguments[2] == FIOCLEX && find(files, call->arguments[1]))
			find(files, call->arguments[1])->survives_exec = false;
		return 0;
	default:
		return 0;
	}
}
