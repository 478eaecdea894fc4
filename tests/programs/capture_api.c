/* Drives capture.h. Usage: capture_api self FLAGS | command MILLISECONDS COMMAND... | pid PID */
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <waymark/capture.h>
#include <waymark/signpost.h>

#include "burn.h"

static struct wm_capture *capture;
static pthread_barrier_t sampling;

static void check(int rc, const struct wm_error *err)
{
	if (rc >= 0)
		return;
	fprintf(stderr, "error %d: %s\n", -rc, err->message);
	wm_capture_close(capture);
	exit(1);
}

static void start(const char *path, struct wm_capture_options options)
{
	struct wm_error err;

	options.size = sizeof(options);
	options.frequency_hz = 2000;
	check(wm_capture_start(path, &options, &capture, &err), &err);
}

static void finish(void)
{
	struct wm_error err;
	const char *warning;

	check(wm_capture_finish(capture, &err), &err);
	for (size_t i = 0; (warning = wm_capture_warning(capture, i)); i++)
		fprintf(stderr, "warning: %s\n", warning);
	printf("%d %d\n", wm_capture_pid(capture), wm_capture_exit_status(capture));
	wm_capture_close(capture);
}

static int count_entries(const char *path)
{
	DIR *directory = opendir(path);
	int count = 0;

	while (directory && readdir(directory))
		count++;
	if (directory)
		closedir(directory);
	return count;
}

FRAME static void *old_thread(void *result)
{
	pthread_barrier_wait(&sampling);
	BURN(30);
	return result;
}

FRAME static void *new_thread(void *result)
{
	WM_SCOPE("new thread");

	BURN(30);
	return result;
}

FRAME static void outside(void)
{
	BURN(20);
}

/* As an exit handler would, that a child inherits. */
FRAME static void child(void)
{
	int rc = wm_capture_finish(capture, NULL);

	wm_capture_stop(capture);
	wm_capture_close(capture);
	BURN(30);
	_exit(rc >= 0);
}

static int capture_self(const char *path, uint64_t flags)
{
	pthread_t threads[2];
	int status;

	pthread_create(&threads[0], NULL, old_thread, NULL);
	outside();
	start(path, (struct wm_capture_options){ .flags = flags });
	if (fork() == 0)
		child();
	wait(&status);
	pthread_barrier_wait(&sampling);
	pthread_create(&threads[1], NULL, new_thread, NULL);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	finish();
	outside();
	return status;
}

/* Twice, since the first must leave nothing behind. */
static int capture_self_twice(uint64_t flags)
{
	pthread_barrier_init(&sampling, NULL, 2);

	int status = capture_self("first.data", flags);
	int descriptors = count_entries("/proc/self/fd");

	status |= capture_self("perf.data", flags);
	return status || count_entries("/proc/self/fd") > descriptors;
}

static void stop(int number)
{
	(void)number;
	wm_capture_stop(capture); /* NOLINT(bugprone-signal-handler): it is safe there */
}

int main(int argc, char **argv)
{
	uint64_t number = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
	struct wm_capture_options options = { .pid = (int64_t)number };

	if (argc > 1 && strcmp(argv[1], "self") == 0)
		return capture_self_twice(number);
	if (argc > 1 && strcmp(argv[1], "command") == 0)
		options = (struct wm_capture_options){ .command = argv + 3,
						       .duration_ns = number * 1000000 };
	options.events = getenv("EVENTS");
	start("perf.data", options);
	signal(SIGUSR1, stop);
	fputs("started\n", stderr);
	finish();
	return 0;
}
