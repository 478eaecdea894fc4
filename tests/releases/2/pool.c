/*
 * Speaks to the recorder as this release's signpost library does, for programs carry that library
 * for years. It shares no header with waymark.
 *
 * Usage: pool VERSION, which is 2 in this release.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define POST(type, ...) post(type, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

enum { MAGIC = 0x70736d77, UNIT = 1024, UNITS = 1024, POOL_HEADER = 8192, CHUNK_HEADER = 32 };
enum { USED_AT = 64, NEWCOMERS_AT = 68, DROPPED_AT = 72, TAKEN_AT = 128, LINE = 42 };
enum { SITE = 2, MARK, BEGIN, END, COUNTER, LABEL = 11, FROM_A_LATER_LIBRARY = 1000 };

static char *chunk;
static uint32_t filled = CHUNK_HEADER;

static void post(uint32_t type, const void *body, size_t size)
{
	struct {
		uint32_t type;
		uint16_t misc, size;
	} header = { type, 0, (uint16_t)(8 + size) };

	memcpy(chunk + filled, &header, 8);
	memcpy(chunk + filled + 8, body, size);
	filled += header.size;
}

static uint64_t mix(uint64_t key, uint64_t word)
{
	key = (key ^ word) * 0xbf58476d1ce4e5b9;
	key = (key ^ key >> 32) * 0x94d049bb133111eb;
	return key ^ key >> 29;
}

/* Returns the site's key. */
static uint64_t post_site(void)
{
	static const char *const texts[] = { "an old name", "old.c", "function" };
	struct {
		uint64_t line, lengths[3];
		char texts[24];
	} site = { LINE, { 0 }, "" };
	uint64_t key = LINE;

	for (size_t i = 0, used = 0; i < 3; used += site.lengths[i++]) {
		uint64_t word = 0;

		site.lengths[i] = strlen(texts[i]);
		memcpy(site.texts + used, texts[i], site.lengths[i]);
		for (size_t at = 0; texts[i][at]; at++) {
			word = word << 8 | (uint8_t)texts[i][at];
			if (at % 8 == 7)
				key = mix(key, word);
		}
		key = mix(key + site.lengths[i], word);
	}
	post(SITE, &site, sizeof(site));
	return key;
}

/* The token's lowest bit asks for the CPU's counter. */
static uint64_t now(uint32_t token)
{
	struct timespec time;
	uint64_t ticks = 0;

#if defined(__x86_64__)
	ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
	if (token & 1)
		return ticks;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int sealed_memory(const char *name, int size)
{
	int fd = memfd_create(name, MFD_ALLOW_SEALING);

	if (ftruncate(fd, size) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		exit(1);
	return fd;
}

static int make_switch(uint32_t token, uint32_t version, int pool)
{
	uint32_t words[16] = { token, MAGIC, version, 1, UNITS };
	int fd = sealed_memory("waymark-control", sizeof(words));
	struct stat status;

	if (fstat(pool, &status) < 0)
		exit(1);
	memcpy(words + 6, &(uint64_t){ status.st_ino }, 8);
	return write(fd, words, sizeof(words)) < 0 ? -1 : fd;
}

static int hand_over(uint32_t token, uint32_t version, int pool)
{
	uint32_t hello[] = { MAGIC, version, 0, 0, (uint32_t)getpid(), 0 };
	int fds[] = { make_switch(token, version, pool), pool };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = sprintf(address.sun_path + 1, "waymark-signposts-%08x", token);
	int connection = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(fds))];
	} control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fds)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ hello, sizeof(hello) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), fds, sizeof(fds));
	return connect(connection, (struct sockaddr *)&address,
		       (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + length) < 0 ||
	       sendmsg(connection, &message, 0) < 0;
}

static void post_all(uint32_t token)
{
	uint64_t key = post_site(), begin = now(token), label;

	memcpy(&label, "old text", sizeof(label));
	POST(BEGIN, begin, key, 1, 11);
	POST(LABEL, begin, 1, sizeof(label), label);
	POST(FROM_A_LATER_LIBRARY, 0);
	POST(MARK, begin, key, 22, 33);
	POST(COUNTER, begin, key, -44);
	POST(END, begin + 1, key, 1);

	uint32_t pid = (uint32_t)getpid(), header[] = { filled, 0, 1, 0, token, 0, pid, pid };

	memcpy(chunk, header, sizeof(header));
}

int main(int argc, char **argv)
{
	int size = POOL_HEADER + UNITS * UNIT, fd = sealed_memory("waymark-pool", size);
	char *pool = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct rlimit limit;

	if (argc != 2 || pool == MAP_FAILED || getrlimit(RLIMIT_LOCKS, &limit) < 0 ||
	    limit.rlim_cur >> 32 != 0x776d ||
	    fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK }) < 0)
		return 1;
	chunk = pool + POOL_HEADER;
	post_all((uint32_t)limit.rlim_cur);
	memcpy(pool + USED_AT, &(uint32_t){ 1 }, 4);
	memcpy(pool + NEWCOMERS_AT, &(uint32_t){ 1 }, 4);
	memcpy(pool + DROPPED_AT, &(uint64_t){ 3 }, 8);
	memcpy(pool + TAKEN_AT, &(uint64_t){ 1 }, 8);
	return hand_over((uint32_t)limit.rlim_cur, (uint32_t)atoi(argv[1]), fd);
}
