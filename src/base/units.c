#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct unit {
	const char *name;
	uint64_t scale;
};

/* In integers, since a double cannot hold a timestamp to the nanosecond. */
static bool parse_scaled(const char *text, const struct unit *units, size_t count, uint64_t *value)
{
	size_t whole = strspn(text, "0123456789");
	size_t places = text[whole] == '.' ? strspn(text + whole + 1, "0123456789") : 0;
	const char *suffix = text + whole + (places ? places + 1 : 0);
	const struct unit *unit = units;
	uint64_t sum = 0, fraction = 0;

	while (unit < units + count && strcmp(unit->name, suffix) != 0)
		unit++;
	if (unit == units + count || whole + places == 0)
		return false;
	for (size_t i = 0; i < whole; i++)
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, (text[i] - '0') * unit->scale, &sum))
			return false;
	for (size_t i = places; i > 0; i--)
		fraction = (fraction + (text[whole + i] - '0') * unit->scale) / 10;
	return !__builtin_add_overflow(sum, fraction, value);
}

bool wm_parse_duration(const char *text, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", WM_US },
		{ "ms", WM_MS },
		{ "s", WM_SECOND },
		{ "m", 60 * WM_SECOND },
		{ "h", 3600 * WM_SECOND },
		{ "d", 86400 * WM_SECOND },
	};

	return parse_scaled(text, units, WM_COUNT(units), ns);
}

bool wm_parse_seconds(const char *text, uint64_t *ns)
{
	return parse_scaled(text, &(struct unit){ "", WM_SECOND }, 1, ns);
}

bool wm_parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "B", 1 }, { "K", 1 << 10 }, { "k", 1 << 10 }, { "M", 1 << 20 }, { "G", 1 << 30 },
	};

	return parse_scaled(text, units, WM_COUNT(units), bytes);
}

bool wm_parse_count(const char *text, uint64_t *count)
{
	return !strchr(text, '.') && parse_scaled(text, &(struct unit){ "", 1 }, 1, count);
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
