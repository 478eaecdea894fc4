#include "fleet/dates.h"

#include <ctype.h>

/* Nanoseconds in 64 bits run out in 2554. */
enum { LAST_YEAR = 2500 - 1900 };

/* Returns the rest of text, which stays as it is if the format does not fit. */
static const char *take(const char *text, const char *format, struct tm *date)
{
	struct tm tried = *date;
	const char *rest = strptime(text, format, &tried);

	if (rest)
		*date = tried;
	return rest ? rest : text;
}

/* ISO 8601 allows a comma for the point, and `date -Ins` writes one. */
static const char *take_fraction(const char *text, uint64_t *ns)
{
	if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
		return text;
	for (uint64_t worth = WM_SECOND / 10; isdigit((unsigned char)*++text); worth /= 10)
		*ns += worth * (uint64_t)(*text - '0');
	return text;
}

bool wm_parse_date(const char *text, uint64_t now, uint64_t *time)
{
	struct tm date = { .tm_isdst = -1 };

	if (wm_parse_duration(text, time)) {
		*time = now - WM_MIN(*time, now);
		return true;
	}

	const char *clock = take(text, "%Y-%m-%d", &date);
	const char *zone = take(clock, *clock == 'T' ? "T%H:%M" : " %H:%M", &date);
	uint64_t fraction = 0;

	if (zone != clock) {
		const char *minutes_end = zone;

		zone = take(zone, ":%S", &date);
		if (zone != minutes_end)
			zone = take_fraction(zone, &fraction);
	}
	if (clock == text || *take(zone, "%z", &date) || date.tm_year > LAST_YEAR)
		return false;

	int day = date.tm_mday;
	long offset = date.tm_gmtoff;
	time_t seconds = *zone ? timegm(&date) - offset : mktime(&date);

	*time = (uint64_t)seconds * WM_SECOND + fraction;
	/* The conversion turns 31 April into 1 May. */
	return seconds >= 0 && date.tm_mday == day;
}

struct wm_short_text wm_date_text(uint64_t time)
{
	struct wm_short_text result = {};
	time_t seconds = (time_t)(time / WM_SECOND);
	struct tm date;

	if (gmtime_r(&seconds, &date))
		strftime(result.text, sizeof(result.text), "%Y-%m-%dT%H:%M:%SZ", &date);
	return result;
}
