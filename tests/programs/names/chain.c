/* Two levels of inlining, a cold part, calls through the PLT, and code for the linker to drop. */
#include "probe.h"

/* Declared here so that it builds for machines whose headers are not installed. */
__SIZE_TYPE__ strlen(const char *text);
int rand(void);

volatile int sink;

#define TEN(statement)                                                                            \
	statement statement statement statement statement statement statement statement statement \
		statement

/* Moved to address 0 by --gc-sections, and long enough to lie over the real code from there. */
void unused(void)
{
	TEN(TEN(TEN(sink++; sink--;)))
}

static INLINED void leaf(void)
{
	PROBE(leaf); /* in leaf */
}

static INLINED void middle(int count)
{
	for (int i = 0; i < count; i++) {
		leaf(); /* in middle */
		sink++;
	}
}

NOT_INLINED __attribute__((cold)) void complain(void)
{
	sink = 0;
}

NOT_INLINED void outer(int count)
{
	middle(count); /* in outer */
	if (sink == 12345) {
		complain();
		PROBE(cold);
	}
	sink++;
}

static NOT_INLINED void hidden(void)
{
	sink++;
	PROBE(hidden);
	sink++;
}

int main(int argc, char **argv)
{
	outer(argc);
	hidden();
	sink = (int)strlen(argv[0]);
	sink = rand();
	return 0;
}
