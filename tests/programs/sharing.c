/*
 * sharing FILE PAGE...: maps FILE, at an address that depends on the pid, and writes to those of
 * its 4 KiB pages.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int fd = open(argv[1], O_RDWR);
	void *hint = (void *)((uintptr_t)(getpid() % 4096 + 4096) << 24);
	size_t size = lseek(fd, 0, SEEK_END);
	volatile char *file = mmap(hint, size, PROT_WRITE, MAP_SHARED, fd, 0);

	for (int i = 2; i < argc; i++) {
		file[atoi(argv[i]) * 4096L] = 1;
		/* The fault may have mapped a large folio, with the next page in it. */
		madvise((void *)file, size, MADV_DONTNEED);
	}
}
