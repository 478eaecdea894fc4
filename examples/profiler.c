/* A whole profiler: runs a command, and prints each function that took 1% of its CPU time. */
#include <stdio.h>
#include <waymark/capture.h>
#include <waymark/recording.h>

enum { MAX_FUNCTIONS = 100000 };
static const char *functions[MAX_FUNCTIONS + 1];
static double periods[MAX_FUNCTIONS + 1], total;

int main(int argc, char **argv)
{
	struct wm_capture_options options = { .size = sizeof(options), .command = argv + !!argc };
	struct wm_recording_options how = { .size = sizeof(how), .flags = WM_RECORDING_ALL_TIME };
	const struct wm_recording_item *sample;
	struct wm_recording *recording = NULL;
	struct wm_capture *capture;
	struct wm_error err;
	int rc;

	if ((rc = wm_capture_start("perf.data", &options, &capture, &err)) == 0 &&
	    (rc = wm_capture_finish(capture, &err)) == 0)
		rc = wm_recording_open("perf.data", &how, &recording, &err);
	while (rc >= 0 && (rc = wm_recording_next(recording, &sample, &err)) > 0) {
		size_t i = 0; /* equal names have equal pointers */

		while (i < MAX_FUNCTIONS && functions[i] && functions[i] != sample->stack->function)
			i++;
		functions[i] = sample->stack->function;
		periods[i] += (double)sample->period;
		total += (double)sample->period;
	}
	for (size_t i = 0; i < MAX_FUNCTIONS && functions[i]; i++)
		if (periods[i] >= total / 100)
			printf("%5.1f%%  %s\n", 100 * periods[i] / total, functions[i]);
	if (rc < 0)
		fprintf(stderr, "profiler: %s\n", err.message);
	wm_recording_close(recording);
	wm_capture_close(capture);
	return rc < 0;
}
