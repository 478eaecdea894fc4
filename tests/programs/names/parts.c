/* Functions that GCC splits into a head and a part, and two that it inlines into themselves. */
#define KEPT __attribute__((noipa))
#define EIGHT(call) call, call, call, call, call, call, call, call

volatile int ready;

KEPT void effect(int value)
{
	ready = value;
}

static void split(int value)
{
	if (__builtin_expect(ready, 1))
		return;
	EIGHT(effect(value));
	EIGHT(effect(value + 1));
}

/* Its part is small enough to be inlined into the head again. */
void rejoined(int value)
{
	if (__builtin_expect(ready, 1))
		return;
	EIGHT(effect(value));
}

/* clang-format off */
static inline void recursive(int depth) { if (depth) { recursive(depth - 1); effect(depth); } }
#define DEFINE(f) static inline void f(int depth) { if (depth) { f(depth - 1); effect(-depth); } }
DEFINE(generated)
/* clang-format on */

KEPT void second(int value)
{
	rejoined(value);
	rejoined(value + 2);
	ready = 1;
}

KEPT void first(int value)
{
	split(value);
	split(value + 2);
	ready = 1;
}

int main(int argc, char **argv)
{
	(void)argv;
	first(argc);
	split(argc);
	recursive(argc);
	generated(argc);
	return 0;
}
