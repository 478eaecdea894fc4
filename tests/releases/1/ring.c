/*
 * Speaks to the recorder as this release's signpost library does, for programs carry that library
 * for years. It shares no header with waymark.
 *
 * Usage: ring VERSION, which is 1 in this release.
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
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define POST(type, ...) post(type, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

enum { MAGIC = 0x70736d77, RING_SIZE = 1 << 16, HEAD_AT = 1024, DROPPED_AT = 1088, LINE = 42 };
enum { SITE = 2, MARK, BEGIN, END, COUNTER, FROM_A_LATER_LIBRARY = 1000 };

static char *ring;
static uint64_t head;

static void post(uint32_t type, const void *body, size_t size)
{
	struct {
		uint32_t type;
		uint16_t misc, size;
	} header = { type, 0, (uint16_t)(8 + size) };

	memcpy(ring + head, &header, 8);
	memcpy(ring + head + 8, body, size);
	head += header.size;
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

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int hand_over(int fd, uint32_t version)
{
	uint32_t hello[] = { MAGIC, version, RING_SIZE, 0, (uint32_t)getpid(), (uint32_t)getpid() };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int connection = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(fd))];
	} control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ hello, sizeof(hello) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	struct rlimit token;

	if (getrlimit(RLIMIT_LOCKS, &token) < 0 || token.rlim_cur >> 32 != 0x776d)
		return 1;

	int length =
		sprintf(address.sun_path + 1, "waymark-signposts-%08x", (uint32_t)token.rlim_cur);

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return connect(connection, (struct sockaddr *)&address,
		       (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + length) < 0 ||
	       sendmsg(connection, &message, 0) < 0;
}

int main(int argc, char **argv)
{
	int size = getpagesize() + RING_SIZE, fd = memfd_create("ring", MFD_ALLOW_SEALING);

	if (argc != 2 || ftruncate(fd, size) < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) < 0)
		return 1;

	char *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return 1;
	ring = page + getpagesize();

	uint64_t key = post_site(), begin = now(), dropped = 3;

	POST(BEGIN, begin, key, 1, 11);
	POST(FROM_A_LATER_LIBRARY, 0);
	POST(MARK, begin, key, 22, 33);
	POST(COUNTER, begin, key, -44);
	POST(END, begin + 1, key, 1);
	memcpy(page + HEAD_AT, &head, sizeof(head));
	memcpy(page + DROPPED_AT, &dropped, sizeof(dropped));
	return hand_over(fd, (uint32_t)atoi(argv[1]));
}
