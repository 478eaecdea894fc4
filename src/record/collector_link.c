#include "record/collector_link.h"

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

#include "record/collector_clock.h"

#define RING_SIZE_MAX WM_MIB(64)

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
static bool is_safe_to_map(int fd, size_t size)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;

	return seals >= 0 && seals & F_SEAL_SHRINK && is_plain_memory(fd) &&
	       fstat(fd, &status) == 0 && (uint64_t)status.st_size >= size;
}

static bool is_valid(const struct wm_signpost_hello *hello)
{
	size_t size = hello->ring_size;

	return hello->magic == WM_SIGNPOST_MAGIC && hello->version == WM_SIGNPOST_VERSION &&
	       hello->clock <= WM_CLOCK_TICKS && !(size & (size - 1)) &&
	       size >= (size_t)getpagesize() && size <= RING_SIZE_MAX;
}

int wm_link_receive(int connection, struct wm_signpost_hello *hello, struct wm_ring *ring)
{
	WM_AUTO_CLOSE int fd = -1;
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(fd))];
	} control = {};
	/* Room for exactly one descriptor: the kernel closes any others. */
	struct msghdr message = { .msg_iov = &(struct iovec){ hello, sizeof(*hello) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(fd)) };
	ssize_t size = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	if (size < 0)
		return errno == EAGAIN ? -EAGAIN : -ECONNRESET;
	if (control.header.cmsg_type == SCM_RIGHTS &&
	    control.header.cmsg_len == CMSG_LEN(sizeof(fd)))
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	if (!size)
		return -ECONNRESET;
	if (size != sizeof(*hello) || !is_valid(hello) ||
	    !is_safe_to_map(fd, (size_t)getpagesize() + hello->ring_size))
		return -EPROTO;
	return wm_ring_map(ring, fd, hello->ring_size);
}

static bool links_to_switch(int directory, const char *name)
{
	static const char expected[] = "/memfd:" WM_SWITCH_NAME " (deleted)";
	char target[sizeof(expected)];

	return readlinkat(directory, name, target, sizeof(target)) == sizeof(expected) - 1 &&
	       memcmp(target, expected, sizeof(expected) - 1) == 0;
}

/* The process can swap the link at any moment, so we pin its target and check that. */
static struct wm_signpost_switch *map_switch(int directory, const char *name)
{
	WM_AUTO_CLOSE int pinned = openat(directory, name, O_PATH | O_CLOEXEC);
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", pinned);
	if (pinned < 0 || !links_to_switch(AT_FDCWD, path) || !is_plain_memory(pinned))
		return NULL;

	WM_AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct wm_signpost_switch *shared;

	if (fd < 0 || !is_safe_to_map(fd, sizeof(*shared)))
		return NULL;
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return shared == MAP_FAILED ? NULL : shared;
}

struct flip {
	uint32_t token;
	bool on;
	size_t seen;
	size_t reached;
};

static void flip_switch(struct wm_signpost_switch *shared, struct flip *flip)
{
	uint32_t ours = flip->token;

	if (shared->magic != WM_SIGNPOST_MAGIC)
		return;
	if (flip->on)
		__atomic_store_n(&shared->token, ours, __ATOMIC_SEQ_CST);
	else
		__atomic_compare_exchange_n(&shared->token, &ours, 0, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_RELAXED);
}

static void flip_switches_in(int32_t pid, const char *folder, struct flip *flip)
{
	char path[40];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, folder);

	DIR *links = opendir(path);

	if (!links)
		return;
	for (struct dirent *entry; (entry = readdir(links));) {
		if (!links_to_switch(dirfd(links), entry->d_name))
			continue;

		struct wm_signpost_switch *shared = map_switch(dirfd(links), entry->d_name);

		flip->seen++;
		if (shared) {
			flip->reached++;
			flip_switch(shared, flip);
			munmap(shared, sizeof(*shared));
		}
	}
	closedir(links);
}

/* Each copy of the library has a switch. If its descriptor was closed, only root can reach it. */
static void flip_switches(int32_t pid, struct flip *flip)
{
	flip_switches_in(pid, "fd", flip);
	flip_switches_in(pid, "map_files", flip);
}

static bool is_listening(uint32_t token, int32_t pid)
{
	WM_AUTO_CLOSE int fd = wm_link_listen(token, pid);

	return fd == -EADDRINUSE;
}

/* What we inherited ourselves is a recorder's outside us, which gives way. */
static bool is_taken(int32_t pid, uint32_t token, uint32_t ours)
{
	struct rlimit own = {};

	getrlimit(RLIMIT_LOCKS, &own);
	return token && token != ours && token != wm_token_in_limit(own.rlim_cur) &&
	       is_listening(token, pid);
}

bool wm_link_has_token(int32_t pid, uint32_t token)
{
	struct rlimit limit;

	return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 &&
	       wm_token_in_limit(limit.rlim_cur) == token;
}

int wm_link_switch_on(int32_t pid, uint32_t token, uint64_t *old_limit, struct wm_error *err)
{
	struct flip flip = { .token = token, .on = true };
	struct rlimit limit;
	int refusal = 0;

	if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) != 0) {
		refusal = errno;
	} else if (is_taken(pid, wm_token_in_limit(limit.rlim_cur), token)) {
		return wm_fail(err, EBUSY, "another recorder has those of process %d", pid);
	} else {
		if (!wm_token_in_limit(limit.rlim_cur))
			*old_limit = limit.rlim_cur;
		limit.rlim_cur = WM_TOKEN_LIMIT | token;
		refusal = prlimit(pid, RLIMIT_LOCKS, &limit, NULL) == 0 ? 0 : errno;
	}
	flip_switches(pid, &flip);
	if (flip.reached)
		return 0;
	if (flip.seen)
		return wm_fail(err, EACCES,
			       "process %d has closed the descriptor of its signpost switch; "
			       "only root can reach it",
			       pid);
	if (refusal)
		return wm_fail(err, refusal, "cannot set RLIMIT_LOCKS of process %d: %s", pid,
			       strerror(refusal));
	return 0;
}

void wm_link_switch_off(int32_t pid, uint32_t token, uint64_t old_limit)
{
	struct rlimit limit;

	if (prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 &&
	    wm_token_in_limit(limit.rlim_cur) == token) {
		limit.rlim_cur = WM_MIN(old_limit, limit.rlim_max);
		prlimit(pid, RLIMIT_LOCKS, &limit, NULL);
	}
	flip_switches(pid, &(struct flip){ .token = token });
}
