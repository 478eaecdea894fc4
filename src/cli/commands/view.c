#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text/units.h"
#include "cli/args/values.h"
#include "cli/destination.h"
#include "cli/filter_checks.h"
#include "cli/reading.h"
#include "formats/html/html.h"

struct settings {
	struct cli_reading reading;
	struct wm_html_options html;
	const char *output;
	bool no_open;
};

static const struct cli_option options[] = {
	{ 'o', "output", "FILE",
	  "where to write (default: the recording's name with .html, in this directory); - for "
	  "standard output",
	  cli_text, offsetof(struct settings, output) },
	{ 0, "source", NULL, "put the sampled functions' source text in the page", cli_switch,
	  offsetof(struct settings, html.source) },
	{ 0, "source-dir", "DIR", "the same, looking for source files here first", cli_directory,
	  offsetof(struct settings, html.source_dir) },
	{ 0, "no-open", NULL, "do not start a browser", cli_switch,
	  offsetof(struct settings, no_open) },
	{},
};

/* NULL when memory runs out. A recording that is a directory may end in a slash. */
static char *default_output(const char *input)
{
	char *output;
	size_t end = strlen(input);

	while (end && input[end - 1] == '/')
		end--;

	const char *slash = memrchr(input, '/', end), *name = slash ? slash + 1 : input;

	if (strcmp(input, "-") == 0)
		return strdup("perf.data.html");
	return asprintf(&output, "%.*s.html", (int)(input + end - name), name) < 0 ? NULL : output;
}

static int write_page(struct settings *settings, struct wm_error *err)
{
	WM_CLEANUP(cli_destination_free) struct cli_destination destination;
	int rc = cli_destination_open(&destination, settings->output,
				      CLI_SOURCES(settings->reading.path), err);

	if (rc == 0)
		rc = wm_html_write(settings->reading.profile, &settings->html, &destination.out,
				   err);
	return rc < 0 ? rc : cli_destination_commit(&destination, err);
}

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);

	return value && value[0];
}

/* Under sudo the desktop is another user's, and a browser should not run as root. */
static bool has_desktop(void)
{
	return (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) && !is_set("SUDO_USER");
}

/* The browser outlives us, so it gets neither our terminal nor our pipes. */
static int start_browser(const char *path)
{
	WM_AUTO_FREE char *absolute = realpath(path, NULL);
	char *argv[] = { (char *)"xdg-open", absolute, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;

	if (!absolute)
		return -errno;
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);

	int error = posix_spawnp(NULL, argv[0], &actions, &attributes, argv, environ);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return -error;
}

static void present(const struct settings *settings)
{
	struct stat status;

	if (stat(settings->output, &status) < 0 || !S_ISREG(status.st_mode))
		return;

	bool opens = !settings->no_open && has_desktop();
	int rc = opens ? start_browser(settings->output) : 0;

	if (rc < 0)
		cli_say("cannot run xdg-open: %s", strerror(-rc));
	cli_say("wrote %s (%s); %s", settings->output, wm_size_text((uint64_t)status.st_size).text,
		opens && rc == 0 ? "opening it" : "open it in a browser");
	if (is_set("SUDO_USER") && !(status.st_mode & S_IROTH))
		cli_say("the page is as private as the recording; `sudo chown $USER` makes it "
			"yours");
}

static int run(const struct cli_command *command, char **argv)
{
	struct settings settings = {};
	struct wm_error err = {};

	cli_reading_prepare(&settings.reading, command, cli_parse(command, argv, &settings));

	WM_AUTO_FREE char *usual_output = default_output(settings.reading.path);

	if (!settings.output)
		settings.output = usual_output;
	else if (strcmp(settings.output, "-") == 0)
		settings.output = NULL;
	cli_refuse_to_overwrite(command, settings.reading.path, settings.output);
	settings.reading.options.names.lines = true;
	settings.reading.options.heap = true;
	settings.html.source |= settings.html.source_dir != NULL;

	int rc = usual_output ? cli_reading_open(&settings.reading, &err) : -ENOMEM;

	if (rc == 0)
		rc = write_page(&settings, &err);
	if (rc == 0)
		cli_warn_if_empty(settings.reading.profile);

	int status = cli_reading_finish(&settings.reading, NULL, rc, &err);

	if (status == CLI_DONE && settings.output)
		present(&settings);
	return status;
}

const struct cli_command cli_view_command = {
	.name = "view",
	.summary = "explore a recording in a browser: timeline, flame graph, source",
	.operands = "[FILE]",
	.description = "Write a recording as one HTML file, and open it if there is a desktop. The "
		       "page needs no network and no other file, so it can be mailed.",
	.examples = "waymark view --source\n"
		    "waymark view server.data --comm worker --time 2s,5s -o workers.html",
	.groups = { { "Options", options }, CLI_READING_GROUPS(struct settings) },
	.run = run,
};
