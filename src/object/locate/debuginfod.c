#include "object/locate/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <string.h>
#include <time.h>

#include "base/os/library.h"

#define LIBRARY "libdebuginfod.so.1"

/* Unless the user sets a limit. The library would wait 90 s for each file, and then try again. */
enum { PATIENCE_SECONDS = 10 };

struct download {
	long patience; /* in seconds; 0 or less for no limit */
	long progress;
	time_t last_progress;
	bool stalled;
};

static time_t seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

/* Once loaded the library stays, because curl and TLS cannot be unloaded safely. */
static void *load_library(void)
{
	return dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
}

/* Called about once a second; 1 cancels. Until a server is chosen, done counts the calls. */
static int on_progress(debuginfod_client *client, long done, long total)
{
	struct download *download = WM_LOOK_UP(load_library(), debuginfod_get_user_data)(client);
	bool has_begun = total > 0 || WM_LOOK_UP(load_library(), debuginfod_get_url)(client);

	if (has_begun && done != download->progress) {
		download->progress = done;
		download->last_progress = seconds_now();
	}
	download->stalled = download->patience > 0 &&
			    seconds_now() - download->last_progress > download->patience;
	return download->stalled;
}

static int download_file(void *library, enum wm_debuginfod_kind kind, const char *id, char **path)
{
	const char *limit = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	struct download download = { .patience = limit ? strtol(limit, NULL, 10) : PATIENCE_SECONDS,
				     .last_progress = seconds_now() };
	debuginfod_client *client = WM_LOOK_UP(library, debuginfod_begin)();
	__typeof__(debuginfod_find_debuginfo) *find =
		kind == WM_DEBUGINFOD_DEBUG_FILE ? WM_LOOK_UP(library, debuginfod_find_debuginfo)
						 : WM_LOOK_UP(library, debuginfod_find_executable);

	if (!client)
		return -ENOMEM;

	WM_LOOK_UP(library, debuginfod_set_user_data)(client, &download);
	WM_LOOK_UP(library, debuginfod_set_progressfn)(client, on_progress);

	WM_AUTO_CLOSE int fd = find(client, (const unsigned char *)id, 0, path);

	WM_LOOK_UP(library, debuginfod_end)(client);
	if (fd >= 0)
		return 0;
	return download.stalled || fd == -ETIME ? -ETIMEDOUT : fd;
}

int wm_debuginfod_fetch(const struct wm_search *search, enum wm_debuginfod_kind kind,
			const char *id, char **path)
{
	const char *urls = search->debuginfod_urls;

	if (!urls || !urls[0] || (search->debuginfod_down && *search->debuginfod_down))
		return -ENOENT;

	void *library = load_library();

	/* The newest of the functions that we call. */
	if (!library || !WM_LOOK_UP(library, debuginfod_get_user_data)) {
		wm_warn(search->warnings,
			"DEBUGINFOD_URLS is set, but " LIBRARY " is not installed");
		return -ENOENT;
	}

	int rc = download_file(library, kind, id, path);

	if (rc < 0 && rc != -ENOENT)
		wm_warn(search->warnings, "debuginfod at %s: %s", urls, strerror(-rc));
	if (rc == -ETIMEDOUT && search->debuginfod_down)
		*search->debuginfod_down = true;
	return rc;
}
