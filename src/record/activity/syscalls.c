#include "record/activity/syscalls.h"

#include <asm/unistd.h>

static const struct {
	unsigned number;
	const char *name;
} names[] = {
#define SYSCALL(name) { __NR_##name, #name },
#include "syscall_list.h"
#undef SYSCALL
};

/* A name here is a list, and may have calls that this architecture lacks. */
static const struct wm_syscall habits[] = {
	{ "open", WM_CALL_OPEN, WM_USE_OPEN, .path = 1, .flags = 2 },
	{ "creat", WM_CALL_OPEN, WM_USE_OPEN, .path = 1 },
	{ "openat", WM_CALL_OPEN, WM_USE_OPEN, .descriptor = 1, .path = 2, .flags = 3 },
	{ "openat2", WM_CALL_OPEN, WM_USE_OPEN, .descriptor = 1, .path = 2 },
	{ "read pread64 readv preadv preadv2 recvfrom recvmsg getdents getdents64",
	  .use = WM_USE_READ, .descriptor = 1 },
	{ "write pwrite64 writev pwritev pwritev2 sendto sendmsg sendfile", .use = WM_USE_WRITE,
	  .descriptor = 1 },
	{ "splice copy_file_range", .use = WM_USE_WRITE, .descriptor = 3 },
	{ "fsync fdatasync sync_file_range fallocate ftruncate flock lseek fstat fadvise64 connect "
	  "recvmmsg sendmmsg",
	  .use = WM_USE_OTHER, .descriptor = 1 },
	{ "close", WM_CALL_CLOSE, WM_USE_OTHER, .descriptor = 1 },
	{ "close_range", WM_CALL_CLOSE_RANGE },
	{ "dup dup2", WM_CALL_DUP, .descriptor = 1 },
	{ "dup3", WM_CALL_DUP, .descriptor = 1, .flags = 3 },
	{ "fcntl", WM_CALL_FCNTL, .descriptor = 1 },
	{ "ioctl", WM_CALL_IOCTL, WM_USE_OTHER, .descriptor = 1 },
	{ "socket accept accept4", WM_CALL_MAKE, .made = "[socket]" },
	{ "eventfd eventfd2", WM_CALL_MAKE, .made = "[eventfd]" },
	{ "timerfd_create", WM_CALL_MAKE, .made = "[timerfd]" },
	{ "signalfd signalfd4", WM_CALL_MAKE, .made = "[signalfd]" },
	{ "epoll_create epoll_create1", WM_CALL_MAKE, .made = "[eventpoll]" },
	{ "mmap", WM_CALL_MMAP },
	{ "munmap", WM_CALL_MUNMAP },
	{ "mremap", WM_CALL_MREMAP },
	{ "brk", WM_CALL_BRK },
	{ "clone clone3 fork vfork", WM_CALL_CLONE },
	{ "execve execveat", WM_CALL_EXEC },
	{ "exit exit_group", WM_CALL_EXIT },
};

static bool is_listed(const char *list, const char *name)
{
	for (size_t length; *list; list += length + (list[length] == ' ')) {
		length = strcspn(list, " ");
		if (strncmp(list, name, length) == 0 && !name[length])
			return true;
	}
	return false;
}

void wm_syscalls_list(struct wm_syscall calls[WM_SYSCALL_NUMBERS])
{
	for (size_t i = 0; i < WM_COUNT(names); i++) {
		if (names[i].number >= WM_SYSCALL_NUMBERS)
			continue;
		for (size_t j = 0; j < WM_COUNT(habits); j++)
			if (is_listed(habits[j].name, names[i].name))
				calls[names[i].number] = habits[j];
		calls[names[i].number].name = names[i].name;
	}
}
