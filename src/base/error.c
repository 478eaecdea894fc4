#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void wm_error_set(struct wm_error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
}

static WM_PRINTF(3, 0) void set_with_cause(struct wm_error *err, const char *cause,
					   const char *format, va_list args)
{
	vsnprintf(err->message, sizeof(err->message), format, args);
	size_t used = strlen(err->message);

	strncat(err->message, ": ", sizeof(err->message) - used - 1);
	used = strlen(err->message);
	strncat(err->message, cause, sizeof(err->message) - used - 1);
}

int wm_error_set_errno(struct wm_error *err, const char *format, ...)
{
	int code = errno;
	va_list args;

	va_start(args, format);
	set_with_cause(err, strerror(code), format, args);
	va_end(args);
	return -code;
}

int wm_error_prefix(struct wm_error *err, int rc, const char *format, ...)
{
	struct wm_error cause = *err;
	va_list args;

	va_start(args, format);
	set_with_cause(err, wm_error_text(&cause, rc), format, args);
	va_end(args);
	return rc;
}

const char *wm_error_text(const struct wm_error *err, int rc)
{
	return err->message[0] ? err->message : strerror(-rc);
}

static void add_warning(struct wm_warnings *warnings, const char *text)
{
	for (size_t i = 0; i < warnings->count; i++)
		if (strcmp(warnings->messages[i], text) == 0)
			return;

	char *copy = warnings->count < WM_MAX_WARNINGS ? strdup(text) : NULL;

	if (copy)
		warnings->messages[warnings->count++] = copy;
	else
		warnings->omitted++;
}

void wm_warn(struct wm_warnings *warnings, const char *format, ...)
{
	char text[1024];
	va_list args;

	if (!warnings)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pthread_mutex_lock(&warnings->lock);
	add_warning(warnings, text);
	pthread_mutex_unlock(&warnings->lock);
}

void wm_warnings_free(struct wm_warnings *warnings)
{
	for (size_t i = 0; i < warnings->count; i++)
		free(warnings->messages[i]);
	*warnings = (struct wm_warnings){};
}
