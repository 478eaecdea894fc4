/* The whole public header, as both C and C++. Exits with the number of arguments evaluated. */
#include <waymark/signpost.h>

int main(int count, char **words)
{
	int evaluated = 0;
	WM_SCOPE("one");
	WM_SCOPE("two");
	wm_span span = WM_SPAN_BEGIN("span", ++evaluated);

	WM_MARK("mark", ++evaluated, words);
	WM_MARK_STACK("stack", count, ++evaluated);
	WM_COUNTER("counter", ++evaluated);
	WM_SPAN_END(span);

	wm_mark(words[0], 1, 2);
	wm_mark_stack(words[0], 1, 2);
	wm_counter(words[0], -1);
	wm_span_end(wm_span_begin(words[0], 1));
	return evaluated;
}
