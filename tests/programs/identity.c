/*
 * Spends its time in a function called NAME, so that builds differ in nothing else.
 *
 *	identity                  just that
 *	identity unlink           deletes itself first
 *	identity exec FILE        runs a copy of FILE from a memfd
 *	identity load FILE        calls NAME in a copy of the library FILE in a memfd
 *
 * Then it waits for a byte of input, or for its end.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "burn.h"

#define QUOTE(name) #name
#define TEXT(name) QUOTE(name)

FRAME void NAME(void)
{
	BURN(30);
}

static int in_memory(const char *path)
{
	int copy = memfd_create("copy", MFD_CLOEXEC);

	sendfile(copy, open(path, O_RDONLY), NULL, 1 << 30);
	return copy;
}

int main(int argc, char **argv)
{
	void (*work)(void) = NAME;
	char path[32];

	if (argc == 2)
		unlink(argv[0]);
	if (argc == 3 && strcmp(argv[1], "exec") == 0)
		return fexecve(in_memory(argv[2]), (char *[]){ "copy", NULL }, environ);
	if (argc == 3) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", in_memory(argv[2]));
		work = dlsym(dlopen(path, RTLD_NOW), TEXT(NAME));
	}
	work();
	return read(STDIN_FILENO, path, 1) < 0;
}
