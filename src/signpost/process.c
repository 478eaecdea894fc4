#include "signpost/process.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "signpost/public.h"

/* Clear of the numbers that programs count on, yet within the kernel's first descriptor table. */
enum { SWITCH_FD = 60 };

static uint32_t no_switch_yet = 1;
static uint32_t private_switch; /* where no memfd can be had */

uint32_t *wm_process_switch = &no_switch_yet;
const uint32_t *wm_signpost_switch = &no_switch_yet;

/* The program may close our descriptor and reuse its number, so we note what it stood for. */
static struct {
	int fd;
	dev_t device;
	ino_t inode;
} switch_file = { .fd = -1 };

void wm_shelter_enter(struct wm_shelter *shelter)
{
	sigset_t signals;

	shelter->error = errno;
	sigfillset(&signals);
	sigdelset(&signals, SIGSYS); /* blocked, it would turn a sandbox's trap into a kill */
	pthread_sigmask(SIG_BLOCK, &signals, &shelter->signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter->cancel_state);
}

void wm_shelter_leave(struct wm_shelter *shelter)
{
	pthread_setcancelstate(shelter->cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &shelter->signals, NULL);
	errno = shelter->error;
}

int wm_sealed_memory(const char *name, size_t size)
{
	struct rlimit limit;

	/* To grow a file past this limit raises SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
		return -1;

	WM_AUTO_CLOSE int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || ftruncate(fd, (off_t)size) != 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
		return -1;
	return wm_take_fd(&fd);
}

static struct wm_signpost_switch *map_switch(int fd)
{
	void *mapped = mmap(NULL, sizeof(struct wm_signpost_switch), PROT_READ | PROT_WRITE,
			    MAP_SHARED, fd, 0);

	return mapped == MAP_FAILED ? NULL : mapped;
}

static int move_out_of_the_way(int fd)
{
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, SWITCH_FD);

	if (moved < 0)
		moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(fd);
	return moved;
}

static void replace_word(uint32_t *word, uint32_t expected, uint32_t value)
{
	__atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_RELAXED);
}

/* Threads may race here. Each makes a switch, and the first to finish wins. */
static void make_switch(void)
{
	uint32_t *word = &private_switch, *expected = &no_switch_yet;
	WM_AUTO_CLOSE int fd = wm_sealed_memory(WM_SWITCH_NAME, sizeof(struct wm_signpost_switch));
	struct wm_signpost_switch *shared = fd < 0 ? NULL : map_switch(fd);
	struct rlimit limit;
	struct stat status;

	if (shared) {
		fd = move_out_of_the_way(fd);
		shared->magic = WM_SIGNPOST_MAGIC;
		word = &shared->token;
	}
	/* A recorder sets the limit and then looks for switches, so one of us sees the other. */
	if (getrlimit(RLIMIT_LOCKS, &limit) == 0)
		replace_word(word, 0, wm_token_in_limit(limit.rlim_cur));

	if (!__atomic_compare_exchange_n(&wm_process_switch, &expected, word, false,
					 __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
		if (shared)
			munmap(shared, sizeof(*shared));
		return;
	}
	__atomic_store_n(&wm_signpost_switch, word, __ATOMIC_RELEASE);
	if (fd >= 0 && fstat(fd, &status) == 0) {
		switch_file.device = status.st_dev;
		switch_file.inode = status.st_ino;
		switch_file.fd = wm_take_fd(&fd);
	}
}

uint32_t wm_process_token(void)
{
	if (__atomic_load_n(&wm_process_switch, __ATOMIC_ACQUIRE) == &no_switch_yet)
		make_switch();
	return wm_process_peek();
}

void wm_process_switch_off(uint32_t token)
{
	replace_word(__atomic_load_n(&wm_process_switch, __ATOMIC_ACQUIRE), token, 0);
}

/* Anyone can listen on any name. Arguments and stacks go only to who may profile us anyway. */
static bool is_trusted(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
		return false;
	return peer.uid == 0 ||
	       (peer.uid == geteuid() && !getauxval(AT_SECURE) && prctl(PR_GET_DUMPABLE) == 1);
}

int wm_process_connect(uint32_t token)
{
	struct sockaddr_un address;
	socklen_t size = wm_token_address(token, &address);
	WM_AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, size) == 0) {
		if (is_trusted(fd))
			return wm_take_fd(&fd);
	} else if (errno == EAGAIN || errno == EMFILE || errno == ENFILE || errno == ENOMEM ||
		   errno == ENOBUFS) {
		return -1;
	}
	wm_process_switch_off(token);
	return -1;
}

/* For dlclose. The mapping stays, because this also runs at exit, when threads may still read. */
__attribute__((destructor)) static void close_switch(void)
{
	int error = errno, fd = wm_take_fd(&switch_file.fd);
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == switch_file.device &&
	    status.st_ino == switch_file.inode)
		close(fd);
	errno = error;
}

void wm_process_forked(void)
{
	uint32_t *inherited = wm_process_switch;

	wm_signpost_switch = wm_process_switch = &no_switch_yet;
	close_switch();
	if (inherited != &no_switch_yet && inherited != &private_switch)
		munmap(inherited, sizeof(struct wm_signpost_switch));
}
