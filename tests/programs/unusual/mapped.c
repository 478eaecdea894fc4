/* Code that is not where its file says. With -DLIBRARY, the functions that are put there. */
#define _GNU_SOURCE
#include "burn.h"

#ifdef LIBRARY
static FRAME void leaf(void)
{
	BURN(150);
}

void outer(void)
{
	leaf();
	NOT_A_TAIL_CALL();
}
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "waiting/meeting.h"

enum { PAGE = 4096, MEMBER = 3 * PAGE, RW = PROT_READ | PROT_WRITE, RX = PROT_READ | PROT_EXEC };

/* 1: dec %rdi; jnz 1b; ret */
static const unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };

static const ElfW(Phdr) * code_segment(const char *base)
{
	const ElfW(Phdr) *segment = (const void *)(base + ((const ElfW(Ehdr) *)base)->e_phoff);

	while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
		segment++;
	return segment;
}

static void *load(const char *path, char **code, size_t *size)
{
	void *library = dlopen(path, RTLD_NOW);
	Dl_info info;

	dladdr(dlsym(library, "outer"), &info);
	*code = (char *)info.dli_fbase + code_segment(info.dli_fbase)->p_vaddr;
	*size = code_segment(info.dli_fbase)->p_memsz;
	return library;
}

static void put_anonymously(char *at, const void *code, size_t size)
{
	memcpy(mmap(at, size, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), code, size);
	mprotect(at, size, RX);
}

static FRAME void run_generated(void *code)
{
	char path[64];

	sprintf(path, "/tmp/perf-%d.map", getpid());
	unlink(path); /* Whoever had the pid before may have left one. */

	FILE *map = fopen(path, "w");

	fprintf(map, "%lx %zx generated\n", (long)code, sizeof(loop));
	fclose(map);
	((void (*)(long))code)(300000000);
	meet_recorder(); /* It reads the code from memory. */
	NOT_A_TAIL_CALL();
}

/* With forever, it says when the copy is made. */
static FRAME void copied(const char *path, int forever)
{
	char *code;
	size_t size;
	void (*outer)(void) = dlsym(load(path, &code, &size), "outer");

	put_anonymously(code, memcpy(malloc(size), code, size), size);
	if (forever)
		close(STDOUT_FILENO);
	do
		outer();
	while (forever);
	NOT_A_TAIL_CALL();
}

static void generated_over_unloaded(const char *path)
{
	char *code;
	size_t size;

	dlclose(load(path, &code, &size));
	put_anonymously(code, loop, sizeof(loop));
	run_generated(code);
}

static void generated_in(int fd)
{
	if (ftruncate(fd, PAGE) < 0)
		exit(1);
	memcpy(mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0), loop, sizeof(loop));
	run_generated(mmap(NULL, PAGE, RX, MAP_SHARED, fd, 0));
}

static FRAME void member(const char *path)
{
	int fd = open(path, O_RDONLY);
	char *base = mmap(NULL, 16 * PAGE, PROT_READ, MAP_PRIVATE, fd, MEMBER);
	const ElfW(Phdr) *code = code_segment(base);

	mmap(base + code->p_vaddr, code->p_filesz, RX, MAP_PRIVATE | MAP_FIXED, fd,
	     MEMBER + code->p_offset);
	((void (*)(void))(base + ((ElfW(Ehdr) *)base)->e_entry))();
	NOT_A_TAIL_CALL();
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "copied"))
		copied(argv[2], argc > 3);
	else if (!strcmp(argv[1], "unloaded"))
		generated_over_unloaded(argv[2]);
	else if (!strcmp(argv[1], "memfd"))
		generated_in(memfd_create("code", 0));
	else if (!strcmp(argv[1], "file"))
		generated_in(open("code", O_RDWR | O_CREAT, 0600));
	else
		member(argv[2]);
	return 0;
}
#endif
