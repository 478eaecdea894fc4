#include "base/text/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct unit {
	const char *name;
	uint64_t scale;
};

#define DIGITS "0123456789"

/* The longest unit with which text begins. */
static const struct unit *unit_at(const char *text, const struct unit *units, bool any_case)
{
	const struct unit *best = NULL;

	for (; units->name; units++)
		if ((any_case ? strncasecmp : strncmp)(text, units->name, strlen(units->name)) ==
			    0 &&
		    (!best || strlen(units->name) > strlen(best->name)))
			best = units;
	return best;
}

/*
 * Takes a number and its unit from *text, and returns the unit, or NULL. It works in integers,
 * since a double cannot hold a timestamp to the nanosecond.
 */
static const struct unit *take_scaled(const char **text, const struct unit *units, bool any_case,
				      uint64_t *value)
{
	const char *number = *text + strspn(*text, " ");
	size_t whole = strspn(number, DIGITS);
	size_t places = number[whole] == '.' ? strspn(number + whole + 1, DIGITS) : 0;
	const char *suffix = number + whole + (places ? places + 1 : 0);
	const struct unit *unit = unit_at(suffix += strspn(suffix, " "), units, any_case);
	uint64_t sum = 0, fraction = 0;

	if (!unit || whole + places == 0)
		return NULL;
	for (size_t i = 0; i < whole; i++)
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, (number[i] - '0') * unit->scale, &sum))
			return NULL;
	for (size_t i = places; i > 0; i--)
		fraction = (fraction + (number[whole + i] - '0') * unit->scale) / 10;
	suffix += strlen(unit->name);
	*text = suffix + strspn(suffix, " ");
	return __builtin_add_overflow(sum, fraction, value) ? NULL : unit;
}

static bool parse_scaled(const char *text, const struct unit *units, uint64_t *value)
{
	uint64_t taken;

	if (!take_scaled(&text, units, true, &taken) || *text)
		return false;
	*value = taken;
	return true;
}

bool wm_parse_duration(const char *text, uint64_t *ns)
{
	/* Keyboards give either the micro sign or the Greek letter. */
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", WM_US },
		{ "\u00b5s", WM_US },
		{ "\u03bcs", WM_US },
		{ "ms", WM_MS },
		{ "s", WM_SECOND },
		{ "sec", WM_SECOND },
		{ "m", 60 * WM_SECOND },
		{ "min", 60 * WM_SECOND },
		{ "h", 3600 * WM_SECOND },
		{ "d", 86400 * WM_SECOND },
		{},
	};
	uint64_t sum = 0, part, last_scale = UINT64_MAX;

	do {
		const struct unit *unit = take_scaled(&text, units, false, &part);

		if (!unit || unit->scale >= last_scale || __builtin_add_overflow(sum, part, &sum))
			return false;
		last_scale = unit->scale;
	} while (*text);
	*ns = sum;
	return true;
}

bool wm_parse_seconds(const char *text, uint64_t *ns)
{
	return parse_scaled(text, (struct unit[]){ { "", WM_SECOND }, {} }, ns);
}

bool wm_parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "K", 1 << 10 },
		{ "KB", 1 << 10 },
		{ "KiB", 1 << 10 },
		{ "M", 1 << 20 },
		{ "MB", 1 << 20 },
		{ "MiB", 1 << 20 },
		{ "G", 1 << 30 },
		{ "GB", 1 << 30 },
		{ "GiB", 1 << 30 },
		{ "B", 1 },
		{},
	};

	return parse_scaled(text, units, bytes);
}

bool wm_parse_count(const char *text, uint64_t *count)
{
	return !strchr(text, '.') && parse_scaled(text, (struct unit[]){ { "", 1 }, {} }, count);
}

/* Three significant digits, in the largest unit that the value reaches. */
static struct wm_short_text scaled_text(uint64_t value, const struct unit units[static 4])
{
	struct wm_short_text result;
	size_t i = 3;

	while (i > 0 && (double)value < 0.9995 * (double)units[i].scale)
		i--;

	double scaled = (double)value / (double)units[i].scale;
	int places = i == 0 ? 0 : (scaled < 9.995) + (scaled < 99.95);

	snprintf(result.text, sizeof(result.text), "%.*f %s", places, scaled, units[i].name);
	return result;
}

struct wm_short_text wm_duration_text(uint64_t ns)
{
	static const struct unit units[] = {
		{ "ns", 1 }, { "us", WM_US }, { "ms", WM_MS }, { "s", WM_SECOND }
	};

	return scaled_text(ns, units);
}

struct wm_short_text wm_size_text(uint64_t bytes)
{
	static const struct unit units[] = {
		{ "B", 1 }, { "KiB", 1 << 10 }, { "MiB", 1 << 20 }, { "GiB", 1 << 30 }
	};

	return scaled_text(bytes, units);
}

struct wm_short_text wm_count_text(uint64_t count)
{
	struct wm_short_text result = {};
	char digits[21], *to = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	return result;
}

struct wm_short_text wm_seconds_text(uint64_t ns)
{
	struct wm_short_text result;

	snprintf(result.text, sizeof(result.text), "%" PRIu64 ".%06" PRIu64, ns / WM_SECOND,
		 ns % WM_SECOND / WM_US);
	return result;
}

struct wm_short_text wm_utc_text(uint64_t ns)
{
	time_t seconds = (time_t)(ns / WM_SECOND);
	struct wm_short_text result = {};
	struct tm parts;

	if (gmtime_r(&seconds, &parts))
		strftime(result.text, sizeof(result.text), "%F %T", &parts);
	return result;
}
