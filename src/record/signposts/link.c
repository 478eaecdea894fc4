#include "record/signposts/link.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "record/signposts/tick_clock.h"
#include "signpost/protocol_v1.h"

enum { MAX_MEMFDS = 256 };

uint32_t wm_link_new_token(void)
{
	uint32_t token;

	if (getrandom(&token, sizeof(token), GRND_NONBLOCK) != sizeof(token))
		token = (uint32_t)wm_key_mix(wm_now(), (uint64_t)getpid());
	return (token & ~WM_TOKEN_TICKS) | WM_TOKEN_VALID |
	       (wm_ticks_are_reliable() ? WM_TOKEN_TICKS : 0);
}

static int open_network(int32_t pid)
{
	char path[40] = "/proc/thread-self/ns/net";

	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

uint64_t wm_link_network_of(int32_t pid)
{
	WM_AUTO_CLOSE int network = open_network(pid);
	struct stat status;

	return network >= 0 && fstat(network, &status) == 0 ? status.st_ino : 0;
}

static int new_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	return fd < 0 ? wm_negative(-errno) : fd;
}

/* A socket stays in the namespace where it was made. */
static int new_socket_beside(int32_t pid)
{
	if (!pid || wm_link_network_of(pid) == wm_link_network_of(0))
		return new_socket();

	WM_AUTO_CLOSE int ours = open_network(0);
	WM_AUTO_CLOSE int theirs = open_network(pid);

	/* Entering our own first proves that we can come back. */
	if (ours < 0 || theirs < 0 || setns(ours, CLONE_NEWNET) != 0 ||
	    setns(theirs, CLONE_NEWNET) != 0)
		return wm_negative(-errno);

	WM_AUTO_CLOSE int fd = new_socket();

	return setns(ours, CLONE_NEWNET) == 0 ? wm_take_fd(&fd) : wm_negative(-errno);
}

int wm_link_listen(uint32_t token, int32_t pid)
{
	struct sockaddr_un address;
	socklen_t size = wm_token_address(token, &address);
	WM_AUTO_CLOSE int fd = new_socket_beside(pid);

	if (fd < 0)
		return fd;
	if (bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, INT32_MAX) != 0)
		return wm_negative(-errno);
	return wm_take_fd(&fd);
}

static bool is_plain_memory(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

/* A file that can shrink, or one of huge pages, could make us die of SIGBUS. */
bool wm_link_is_safe_to_map(int fd, size_t size)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;

	return seals >= 0 && seals & F_SEAL_SHRINK && is_plain_memory(fd) &&
	       fstat(fd, &status) == 0 && (uint64_t)status.st_size >= size;
}

void *wm_link_map(int fd, size_t size)
{
	void *memory = wm_link_is_safe_to_map(fd, size)
			       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
			       : MAP_FAILED;

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_DONTFORK);
	return memory;
}

static bool links_to_memfd(int directory, const char *link, const char *name)
{
	char expected[64], target[sizeof(expected)];
	int length = snprintf(expected, sizeof(expected), "/memfd:%s (deleted)", name);

	return readlinkat(directory, link, target, sizeof(target)) == length &&
	       memcmp(target, expected, (size_t)length) == 0;
}

/* A descriptor from a target may be of any file, and opening a device can have effects. */
static int reopen_memfd(int fd, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!links_to_memfd(AT_FDCWD, path, name) || !is_plain_memory(fd))
		return -1;
	return open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int wm_link_reopen(int fd)
{
	return reopen_memfd(fd, WM_POOL_NAME);
}

int wm_link_receive(int connection, struct wm_greeting *greeting)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(greeting->fds))];
	} control = {};
	/* Room for exactly two descriptors: the kernel closes any others. */
	struct msghdr message = { .msg_iov = &(struct iovec){ &greeting->hello,
							      sizeof(greeting->hello) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(greeting->fds)) };
	ssize_t size = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	greeting->fds[0] = greeting->fds[1] = -1;
	if (size < 0)
		return errno == EAGAIN ? -EAGAIN : -ECONNRESET;
	if (control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len > CMSG_LEN(0))
		memcpy(greeting->fds, CMSG_DATA(&control.header),
		       control.header.cmsg_len - CMSG_LEN(0));
	if (!size)
		return -ECONNRESET;
	return size == sizeof(greeting->hello) && greeting->hello.magic == WM_SIGNPOST_MAGIC
		       ? 0
		       : -EPROTO;
}

void wm_greeting_close(struct wm_greeting *greeting)
{
	wm_close_at(&greeting->fds[0]);
	wm_close_at(&greeting->fds[1]);
}

static void find_memfds_in(int32_t pid, const char *folder, const char *name,
			   struct wm_memfds *found)
{
	char path[40];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, folder);

	DIR *links = opendir(path);

	if (!links)
		return;
	for (struct dirent *entry; found->seen < MAX_MEMFDS && (entry = readdir(links));) {
		if (!links_to_memfd(dirfd(links), entry->d_name, name))
			continue;

		/* The process can swap the link at any moment, so we pin its target and check that.
		 */
		WM_AUTO_CLOSE int pinned = openat(dirfd(links), entry->d_name, O_PATH | O_CLOEXEC);
		WM_AUTO_CLOSE int fd = reopen_memfd(pinned, name);

		found->seen++;
		if (fd >= 0 && wm_vec_push(&found->fds, fd))
			wm_take_fd(&fd);
	}
	closedir(links);
}

void wm_link_find_memfds(int32_t pid, const char *name, struct wm_memfds *found)
{
	*found = (struct wm_memfds){};
	find_memfds_in(pid, "fd", name, found);
	find_memfds_in(pid, "map_files", name, found);
}

void wm_memfds_close(struct wm_memfds *memfds)
{
	wm_vec_each(fd, &memfds->fds)
		close(*fd);
	wm_vec_free(&memfds->fds);
}

uint32_t wm_link_token_of(int32_t pid)
{
	struct rlimit limit;

	return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 ? wm_token_in_limit(limit.rlim_cur)
							     : 0;
}

/* What we inherited ourselves is a recorder's outside us, which gives way. */
bool wm_link_is_anothers(int32_t pid, uint32_t found, uint32_t ours)
{
	if (!found || found == ours || found == wm_link_token_of(0))
		return false;

	WM_AUTO_CLOSE int fd = wm_link_listen(found, pid);

	return fd == -EADDRINUSE;
}

bool wm_link_leave_token(int32_t pid, uint32_t token, uint64_t *old_limit)
{
	struct rlimit limit;

	if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) != 0)
		return false;
	if (!wm_token_in_limit(limit.rlim_cur))
		*old_limit = limit.rlim_cur;
	limit.rlim_cur = WM_TOKEN_LIMIT | token;
	return prlimit(pid, RLIMIT_LOCKS, &limit, NULL) == 0;
}

void wm_link_remove_token(int32_t pid, uint32_t token, uint64_t old_limit)
{
	struct rlimit limit;

	if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 &&
	    wm_token_in_limit(limit.rlim_cur) == token) {
		limit.rlim_cur = WM_MIN(old_limit, limit.rlim_max);
		prlimit(pid, RLIMIT_LOCKS, &limit, NULL);
	}
}

void wm_link_flip_v1(const struct wm_memfds *switches, uint32_t from, uint32_t to)
{
	wm_vec_each(fd, &switches->fds) {
		struct wm_v1_switch *shared = wm_link_map(*fd, sizeof(*shared));

		if (!shared)
			continue;

		uint32_t expected = from == UINT32_MAX
					    ? __atomic_load_n(&shared->token, __ATOMIC_SEQ_CST)
					    : from;

		if (shared->magic == WM_SIGNPOST_MAGIC)
			__atomic_compare_exchange_n(&shared->token, &expected, to, false,
						    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
		munmap(shared, sizeof(*shared));
	}
}
