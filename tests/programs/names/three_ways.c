/* One function reaches another in three ways, two of them by tail calls. Each takes a page fault.
 */
#include <sys/mman.h>

#define APART __attribute__((noipa))

enum { FAR = 1 << 22 /* beyond a huge page */ };

APART static void touch(volatile char *page)
{
	*page = 1;
}

APART static void inner(char *page)
{
	touch(page);
}

APART static void outer(char *page)
{
	inner(page);
}

int main(void)
{
	char *pages = mmap(0, 3 * FAR, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return 1;
	touch(pages);
	inner(pages + FAR);
	outer(pages + 2 * FAR);
	return 0;
}
