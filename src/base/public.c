#include "base/public.h"

#include <string.h>

/* A larger size is a field that was never set. */
enum { MAX_OPTIONS_SIZE = 4096 };

int wm_options_import(void *ours, size_t our_size, const void *theirs, struct wm_error *err)
{
	const uint8_t *bytes = theirs;
	size_t size;

	memset(ours, 0, our_size);
	if (!theirs)
		return 0;
	memcpy(&size, theirs, sizeof(size));
	if (size < sizeof(size) || size > MAX_OPTIONS_SIZE)
		return wm_fail(err, EINVAL, "the options' size is %zu; set it with sizeof", size);
	for (size_t at = our_size; at < size; at++)
		if (bytes[at])
			return wm_fail(err, ENOTSUP,
				       "an option needs a newer libwaymark than " WM_VERSION);
	memcpy(ours, theirs, WM_MIN(size, our_size));
	return 0;
}

int wm_error_export(struct wm_error *theirs, const struct wm_error *ours, int rc)
{
	if (rc < 0 && theirs)
		wm_error_set(theirs, "%s", wm_error_text(ours, rc));
	return rc;
}
