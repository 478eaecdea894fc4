#include "signpost/process.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "signpost/limits.h"
#include "signpost/public.h"

/* Clear of the numbers that programs count on, yet within the kernel's first descriptor table. */
enum { FIRST_FD = 60, LAST_FD_SEARCHED = 4096 };
enum { SWITCH, POOL, IDENTITY };
enum { SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL };

#define MAIN_STACK_MAX WM_MIB(64)

static const struct wm_signpost_switch not_loaded = { .token = 2 }, off;
static struct wm_identity no_identity;

struct wm_process wm_process = { &not_loaded, &no_identity };
const uint32_t *wm_signpost_switch = &not_loaded.token;

static uint64_t soft_limit(int resource)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

/* A few bits of the kernel's random bytes, which are new at each exec and also guard the stack. */
static uint64_t program_id(void)
{
	uint64_t words[2] = {};

	if (getauxval(AT_RANDOM))
		memcpy(words, (const void *)getauxval(AT_RANDOM), sizeof(words));
	return (uint32_t)wm_key_mix(wm_key_mix(0, words[0]), words[1]);
}

static void use(const struct wm_signpost_switch *made)
{
	wm_process.pool = (void *)(uintptr_t)made->addresses[POOL];
	wm_process.identity = (void *)(uintptr_t)made->addresses[IDENTITY];
	wm_process.units = made->units;
	__atomic_store_n(&wm_process.shared, (void *)(uintptr_t)made->addresses[SWITCH],
			 __ATOMIC_RELEASE);
}

/*
 * The library has no destructor, since that would make system calls at exit. So a plugin that is
 * loaded again and again must find the pool that it left.
 */
static bool use_earlier_pool(void)
{
	struct wm_signpost_switch found;

	for (int fd = FIRST_FD; fd < LAST_FD_SEARCHED; fd++) {
		int seals = fcntl(fd, F_GET_SEALS);

		if (seals < 0 && errno == EBADF)
			break;
		if (seals >= 0 && (seals & SEALS) == SEALS &&
		    pread(fd, &found, sizeof(found), 0) == sizeof(found) &&
		    found.magic == WM_SIGNPOST_MAGIC && found.version == WM_SIGNPOST_VERSION &&
		    found.program == program_id()) {
			use(&found);
			return true;
		}
	}
	return false;
}

static int sealed_memory(const char *name, size_t size)
{
	WM_AUTO_CLOSE int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || ftruncate(fd, (off_t)size) != 0 || fcntl(fd, F_ADD_SEALS, SEALS) != 0)
		return -1;
	return wm_take_fd(&fd);
}

/* A child that gives up its privileges must not be able to switch its parent on. */
static int read_only_view(int fd)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fchmod(fd, S_IRUSR | S_IWUSR);

	int view = open(path, O_RDONLY | O_CLOEXEC);

	return view >= 0 ? view : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/* To grow a file past RLIMIT_FSIZE raises SIGXFSZ, and a memfd is a file. */
static uint32_t choose_units(void)
{
	uint64_t size = WM_MIN((uint64_t)wm_spare_addresses(wm_pool_size(WM_POOL_UNITS_MAX)),
			       soft_limit(RLIMIT_FSIZE));
	uint64_t units = (size - WM_MIN(size, (uint64_t)WM_POOL_HEADER)) / WM_UNIT;

	return (uint32_t)(units - units % WM_CHUNK_UNITS_MAX);
}

/* Not by libc's prctl, which a program that links us statically would then seem to import. */
static long ask_kernel(int option)
{
	return syscall(SYS_prctl, option, 0, 0, 0, 0);
}

/* A recorder corrects this, once it has looked at the process. */
static bool seems_unconfined(void)
{
	return !wm_program_imports("prctl") && !wm_program_imports("seccomp_load") &&
	       ask_kernel(PR_GET_SECCOMP) == 0;
}

static bool map_all(struct wm_signpost_switch *made, int view, int pool)
{
	size_t sizes[] = { sizeof(*made), wm_pool_size(made->units), sizeof(struct wm_identity) };
	void *maps[] = {
		[SWITCH] = mmap(NULL, sizes[SWITCH], PROT_READ, MAP_SHARED, view, 0),
		[POOL] = mmap(NULL, sizes[POOL], PROT_READ | PROT_WRITE, MAP_SHARED, pool, 0),
		[IDENTITY] = mmap(NULL, sizes[IDENTITY], PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	};
	bool all = maps[SWITCH] != MAP_FAILED && maps[POOL] != MAP_FAILED &&
		   maps[IDENTITY] != MAP_FAILED;

	for (size_t i = 0; i < WM_COUNT(maps); i++) {
		made->addresses[i] = (uintptr_t)maps[i];
		if (!all && maps[i] != MAP_FAILED)
			munmap(maps[i], sizes[i]);
	}
	if (!all)
		return false;
	madvise(maps[POOL], sizes[POOL], MADV_DONTDUMP);
	madvise(maps[IDENTITY], sizes[IDENTITY], MADV_WIPEONFORK);
	((struct wm_identity *)maps[IDENTITY])->pid_bits = (uint64_t)getpid() << 32;
	return true;
}

static void keep_out_of_the_way(int fd)
{
	if (fcntl(fd, F_DUPFD_CLOEXEC, FIRST_FD) < 0)
		fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static uint32_t inherited_token(void)
{
	const char *text = secure_getenv(WM_TOKEN_VARIABLE);

	return wm_token_in_limit(soft_limit(RLIMIT_LOCKS))
		       ?: wm_token_in_limit(text ? WM_TOKEN_LIMIT | strtoul(text, NULL, 16) : 0);
}

/* Anyone can listen on any name. Arguments and stacks go only to who may profile us anyway. */
static int connect_to_recorder(uint32_t token)
{
	struct sockaddr_un address;
	socklen_t size = wm_token_address(token, &address);
	WM_AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct ucred peer;

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, size) != 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) != 0)
		return -1;
	if (peer.uid != 0 &&
	    (peer.uid != geteuid() || getauxval(AT_SECURE) || ask_kernel(PR_GET_DUMPABLE) != 1))
		return -1;
	wm_process.recorder = peer.pid;
	return wm_take_fd(&fd);
}

static void hand_over(uint32_t token, int writable_switch, int pool)
{
	WM_AUTO_CLOSE int connection = connect_to_recorder(token);
	int fds[] = { [SWITCH] = writable_switch, [POOL] = pool };
	struct wm_signpost_hello hello = { WM_SIGNPOST_MAGIC, WM_SIGNPOST_VERSION,
					   .pid = getpid() };
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(fds))];
	} control = { .space = {} };
	struct msghdr message = { .msg_iov = &(struct iovec){ &hello, sizeof(hello) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	if (connection < 0)
		return;
	control.header.cmsg_len = CMSG_LEN(sizeof(fds));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), fds, sizeof(fds));
	/* First, so that the recorder has the last word on the switch. */
	if (pwrite(writable_switch, &token, sizeof(token), 0) == sizeof(token) &&
	    sendmsg(connection, &message, MSG_NOSIGNAL) != sizeof(hello))
		(void)!pwrite(writable_switch, &off.token, sizeof(token), 0);
}

static void make_pool(enum wm_purpose purpose)
{
	struct wm_signpost_switch made = { 0,
					   WM_SIGNPOST_MAGIC,
					   WM_SIGNPOST_VERSION,
					   seems_unconfined(),
					   choose_units(),
					   purpose == WM_FOR_HEAP,
					   .program = program_id() };
	WM_AUTO_CLOSE int pool =
		made.units ? sealed_memory(WM_POOL_NAME, wm_pool_size(made.units)) : -1;
	WM_AUTO_CLOSE int writable = pool < 0 ? -1 : sealed_memory(WM_SWITCH_NAME, sizeof(made));
	WM_AUTO_CLOSE int view = writable < 0 ? -1 : read_only_view(writable);
	struct stat status;

	if (view < 0 || fstat(pool, &status) != 0 || !map_all(&made, view, pool))
		return;
	made.pool_inode = status.st_ino;
	/* The lock lasts while any process has the pool mapped, which tells a recorder when to let
	 * go. */
	fcntl(pool, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK });
	if (pwrite(writable, &made, sizeof(made), 0) != sizeof(made))
		return;
	use(&made);
	if (purpose == WM_FOR_SIGNPOSTS) {
		keep_out_of_the_way(view);
		keep_out_of_the_way(pool);
	}

	/* A recorder sets the limit and then looks for switches, so one of us sees the other. */
	uint32_t token = inherited_token();

	if (token)
		hand_over(token, writable, pool);
}

/* glibc's name for the stack pointer with which the program began. */
extern const char *const first_sp __asm__("__libc_stack_end") __attribute__((weak));

/*
 * The kernel puts its random bytes above the stack, and no mapping within the stack's limit. Below
 * those bytes come the vectors of arguments and environment, which would double a shallow copy.
 */
static void find_main_stack(void)
{
	enum { ABOVE_FIRST_SP = 16 };
	uintptr_t top = getauxval(AT_RANDOM);

	wm_process.stack_top =
		&first_sp && first_sp ? WM_MIN(top, (uintptr_t)first_sp + ABOVE_FIRST_SP) : top;
	wm_process.stack_low =
		top - WM_MIN(top, WM_MIN(soft_limit(RLIMIT_STACK), (uint64_t)MAIN_STACK_MAX));
}

void wm_process_load(enum wm_purpose purpose)
{
	const struct wm_signpost_switch *expected = &not_loaded;
	int error = errno, cancel_state;

	if (!__atomic_compare_exchange_n(&wm_process.shared, &expected, &off, false,
					 __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	find_main_stack();
	if (purpose == WM_FOR_HEAP ? inherited_token() != 0 : !use_earlier_pool())
		make_pool(purpose);
	/* Where copies share the public pointer, one that has no pool must not turn the others off.
	 */
	if (wm_process.pool || wm_signpost_switch == &not_loaded.token)
		__atomic_store_n(&wm_signpost_switch, &wm_process.shared->token, __ATOMIC_RELEASE);
	pthread_setcancelstate(cancel_state, NULL);
	errno = error;
}
