/* Functions that tail calls reach take a page fault, and then call one that makes a tail call. */
#include <sys/mman.h>

#define APART __attribute__((noipa))

enum { WAYS = 8, FAR = 1 << 22 /* beyond a huge page */ };

APART static void touch(volatile char *page)
{
	*page = 1;
}

APART static void inner(char *page)
{
	touch(page);
}

#define WAY(n)                                           \
	APART static void middle##n(volatile char *page) \
	{                                                \
		*page = 1;                               \
		inner((char *)page + FAR);               \
		*page = 2;                               \
	}                                                \
	APART static void outer##n(char *pages)          \
	{                                                \
		middle##n(pages + 2L * FAR * (n));       \
	}

WAY(0)
WAY(1)
WAY(2)
WAY(3)
WAY(4)
WAY(5)
WAY(6)
WAY(7)

int main(void)
{
	char *pages = mmap(0, 2L * FAR * WAYS, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	if (pages == MAP_FAILED)
		return 1;
	outer0(pages);
	outer1(pages);
	outer2(pages);
	outer3(pages);
	outer4(pages);
	outer5(pages);
	outer6(pages);
	outer7(pages);
	return 0;
}
