/*
 * A tiny JIT. With "map" it runs code that a perf map calls early; with "dump", a jitdump file
 * calls it early and then late. Then it waits for a byte of input, or for its end.
 * With a second argument a grandchild runs the code, and calls it late in a file of its own.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

enum { PAGE = 4096 };

extern char __start_pattern[], __stop_pattern[];

__attribute__((section("pattern"), used)) static void spin(void)
{
	BURN(30);
}

static int open_dump(void)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), [5] = getpid() };
	char name[32];

	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0644);

	write(fd, header, sizeof(header));
	mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	return fd;
}

static void dump(int fd, const char *code, size_t size, const char *name, uint64_t number)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t mapping, address, code_size, number;
	} load = { 0,
		   sizeof(load) + strlen(name) + 1 + size,
		   now.tv_sec * 1000000000 + now.tv_nsec,
		   getpid(),
		   getpid(),
		   (uintptr_t)code,
		   (uintptr_t)code,
		   size,
		   number };

	write(fd, &load, sizeof(load));
	write(fd, name, strlen(name) + 1);
	write(fd, code, size);
}

static void write_map(const char *code, size_t size, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path); /* Whoever had the pid before may have left one. */
	dprintf(creat(path, 0644), "%lx %zx %s\n", (uintptr_t)code, size, name);
}

/* Returns in the child. */
static void hand_down(void)
{
	if (fork() > 0)
		_exit(wait(NULL) < 0);
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t size = __stop_pattern - __start_pattern;
	int forks = argc > 2, has_map = strcmp(argv[1], "map") == 0,
	    fd = has_map ? -1 : open_dump();
	void (*run)(void) = (void (*)(void))code;
	char byte;

	memcpy(code, __start_pattern, size);
	__builtin___clear_cache(code, code + size);
	if (has_map)
		write_map(code, size, "early");
	else
		dump(fd, code, size, "early", 1);
	if (forks) {
		hand_down();
		hand_down();
	}
	run();
	if (!has_map) {
		dump(forks ? open_dump() : fd, code, size, "late", 2);
		run();
	}
	if (read(STDIN_FILENO, &byte, 1) < 0)
		return 1;
	if (has_map && forks) {
		write_map(code, size, "late");
		run();
	}
	return 0;
}
