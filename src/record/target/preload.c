#include "record/target/preload.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>

#include "signpost/protocol.h"

#define LIBRARY "libwaymark-heap.so"

static int find_library(char path[PATH_MAX], struct wm_error *err)
{
	static const char *const places[] = { ".", WM_HEAP_DIRECTORY };
	char program[PATH_MAX] = "", candidate[2 * PATH_MAX];

	if (readlink("/proc/self/exe", program, sizeof(program) - 1) < 0 || !strchr(program, '/'))
		return wm_fail_errno(err, "--heap cannot tell where waymark is installed");
	*strrchr(program, '/') = '\0';
	for (size_t i = 0; i < WM_COUNT(places); i++) {
		snprintf(candidate, sizeof(candidate), "%s/%s/" LIBRARY, program, places[i]);
		if (realpath(candidate, path))
			return 0;
	}
	return wm_fail(err, ELIBACC, "--heap needs " LIBRARY ", in %s or %s/%s", program, program,
		       WM_HEAP_DIRECTORY);
}

/* Puts an item in front of what a list in our environment holds. */
static bool prepend(struct wm_preload *preload, const char *name, const char *item, bool keep)
{
	const char *rest = keep ? getenv(name) ?: "" : "";
	char **slot = preload->variables;

	while (*slot)
		slot++;
	if (asprintf(slot, "%s=%s%s%s", name, item, rest[0] ? ":" : "", rest) < 0)
		*slot = NULL;
	return *slot;
}

/* LD_PRELOAD is split at spaces too, which the search path is not. */
static bool name_library(struct wm_preload *preload, char *path)
{
	if (!strchr(path, ' '))
		return prepend(preload, "LD_PRELOAD", path, true);
	*strrchr(path, '/') = '\0';
	return prepend(preload, "LD_PRELOAD", LIBRARY, true) &&
	       prepend(preload, "LD_LIBRARY_PATH", path, true);
}

int wm_preload_heap(struct wm_preload *preload, uint64_t interval, struct wm_error *err)
{
	char path[PATH_MAX], number[24];
	int rc = find_library(path, err);

	if (rc < 0)
		return rc;
	if (strpbrk(path, ":;"))
		return wm_fail(err, EINVAL, "cannot preload %s: the loader splits it at ':' or ';'",
			       path);
	snprintf(number, sizeof(number), "%" PRIu64, interval);
	/* AddressSanitizer would refuse to run behind another library. */
	return name_library(preload, path) && prepend(preload, WM_HEAP_VARIABLE, number, false) &&
			       prepend(preload, "ASAN_OPTIONS", "verify_asan_link_order=0", true)
		       ? 0
		       : -ENOMEM;
}

int wm_preload_token(struct wm_preload *preload, uint32_t token)
{
	struct rlimit locks;
	char digits[16];

	if (getrlimit(RLIMIT_LOCKS, &locks) == 0 && locks.rlim_max >= (WM_TOKEN_LIMIT | token))
		return 0;
	snprintf(digits, sizeof(digits), "%" PRIx32, token);
	return prepend(preload, WM_TOKEN_VARIABLE, digits, false) ? 0 : -ENOMEM;
}

void wm_preload_free(struct wm_preload *preload)
{
	for (size_t i = 0; i < WM_PRELOAD_VARIABLES; i++)
		free(wm_take(preload->variables[i]));
}
