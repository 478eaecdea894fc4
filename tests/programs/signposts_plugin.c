/* A plugin that marks with the name NAME, and ends its host's span. */
#include <waymark/signpost.h>

void finish(wm_span span);

void finish(wm_span span)
{
	WM_MARK(NAME, 0, 0);
	WM_SPAN_END(span);
}
