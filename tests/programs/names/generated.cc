/* A recursive method that a macro wrote, so that all of it has one place but "this", which has
 * none. */
volatile int ready;

__attribute__((noipa)) void effect(int value)
{
	ready = value;
}

/* clang-format off */
#define DEFINE(T) struct T { int step; void walk(int depth) { if (depth) { walk(depth - 1); effect(step); } } };
DEFINE(Tree)
/* clang-format on */

int main(int argc, char **)
{
	Tree{ ready }.walk(argc);
	return 0;
}
