/* Makes a span for each argument, with that as its label. Those that start with "slow" are. */
#include <string.h>
#include <unistd.h>
#include <waymark/signpost.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		wm_span span = WM_SPAN_BEGIN("request", i);

		wm_span_label(span, "replaced");
		if (strncmp(argv[i], "slow", 4) == 0)
			usleep(50000);
		WM_SPAN_LABEL(span, argv[i]);
		WM_SPAN_END(span);
	}
}
