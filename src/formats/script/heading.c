#include "formats/script/heading.h"

#include "formats/text/frame.h"

enum { PERIOD_COLUMNS = 10, MICROSECOND_DIGITS = 6, NANOSECOND_DIGITS = 9 };

static bool is_number(struct wm_bytes word, unsigned base)
{
	return wm_text_number(word, base, &(uint64_t){ 0 });
}

static struct wm_bytes first_word(struct wm_bytes text)
{
	return wm_text_take_word(&text);
}

/* As in "12.000250:". Returns the number of decimals, or 0. */
static size_t parse_time(struct wm_bytes word, uint64_t *time)
{
	struct wm_bytes whole, decimals;
	uint64_t seconds, fraction;

	if (!wm_text_drop_end(&word, ":") || !wm_text_split_last(word, '.', &whole, &decimals) ||
	    decimals.size > NANOSECOND_DIGITS || !wm_text_number(decimals, 10, &fraction) ||
	    !wm_text_number(whole, 10, &seconds) || seconds >= INT64_MAX / WM_SECOND)
		return 0;
	for (size_t digits = decimals.size; digits < NANOSECOND_DIGITS; digits++)
		fraction *= 10;
	*time = seconds * WM_SECOND + fraction;
	return decimals.size;
}

/*
 * The sampled address with what follows, or nothing. Data addresses and weights are padded just as
 * it is, but come before it. Registers and branches come after its object.
 */
static struct wm_bytes find_frame(struct wm_bytes back)
{
	struct wm_bytes frame = wm_text_from(back, back.size);
	bool has_object = false;

	for (struct wm_bytes rest = back; rest.size;) {
		struct wm_bytes start = rest, word = wm_text_take_word(&rest);
		bool is_address =
			start.size - rest.size > WM_ADDRESS_COLUMNS && is_number(word, 16);

		if (is_address && (rest.size || !frame.size) &&
		    !wm_text_starts(first_word(rest), "|")) {
			frame = start;
			has_object = false;
		} else if (frame.size && !has_object &&
			   (wm_text_starts(word, "(/") || wm_text_starts(word, "([")) &&
			   wm_text_ends(word, ")")) {
			frame = wm_text_before(frame, rest);
			has_object = true;
		}
	}
	return frame;
}

/* Splits the line around its time. A name or a path may look like one, but has fewer decimals. */
static bool take_time(struct wm_bytes line, struct wm_script_heading *heading,
		      struct wm_bytes *front, struct wm_bytes *back)
{
	for (struct wm_bytes rest = line, word; (word = wm_text_take_word(&rest)).size;) {
		uint64_t time;
		size_t decimals = parse_time(word, &time);

		if (!decimals || (decimals < MICROSECOND_DIGITS &&
				  (heading->has_time || word.data > find_frame(line).data)))
			continue;
		heading->has_time = true;
		heading->time = time;
		*front = wm_text_before(line, word);
		*back = rest;
		if (decimals >= MICROSECOND_DIGITS)
			break;
	}
	return heading->has_time;
}

static bool parse_id(struct wm_bytes word, int32_t *id)
{
	uint64_t value = UINT64_MAX;

	if (!wm_text_is(word, "-1") && (!wm_text_number(word, 10, &value) || value > INT32_MAX))
		return false;
	*id = (int32_t)value;
	return true;
}

/* A single number is the tid, unless perf was asked for the pid alone. */
static bool parse_ids(struct wm_bytes word, struct wm_script_heading *heading)
{
	struct wm_bytes pid = word, tid = word;

	wm_text_split_last(word, '/', &pid, &tid);
	return parse_id(pid, &heading->pid) && parse_id(tid, &heading->tid);
}

static bool parse_cpu(struct wm_bytes word, struct wm_script_heading *heading)
{
	return wm_text_starts(word, "[") && wm_text_drop_end(&word, "]") &&
	       (wm_text_is(word, "[-01") || parse_id(wm_text_from(word, 1), &heading->cpu));
}

static bool is_made_of(struct wm_bytes word, const char *letters)
{
	for (size_t i = 0; i < word.size; i++)
		if (!strchr(letters, word.data[i]))
			return false;
	return word.size;
}

static bool is_ids_or_cpu(struct wm_bytes word)
{
	struct wm_script_heading unused;

	return parse_ids(word, &unused) || parse_cpu(word, &unused);
}

static void drop_time_of_day(struct wm_bytes *front)
{
	struct wm_bytes rest = *front, time = wm_text_take_last_word(&rest);

	if (wm_text_has(time, ":") && is_made_of(time, "0123456789:.") &&
	    is_made_of(wm_text_take_last_word(&rest), "0123456789-"))
		*front = rest;
}

static void drop_misc(struct wm_bytes *front)
{
	struct wm_bytes rest = *front, word = wm_text_take_last_word(&rest), before = rest;

	if (is_made_of(word, "KUHGgMESp") && is_ids_or_cpu(wm_text_take_last_word(&before)))
		*front = rest;
}

/* From its end, since a thread's name may hold anything. */
static void parse_front(struct wm_bytes front, struct wm_script_heading *heading)
{
	drop_time_of_day(&front);
	drop_misc(&front);

	struct wm_bytes rest = front;

	if (parse_cpu(wm_text_take_last_word(&rest), heading))
		front = rest;
	rest = front;
	heading->has_ids = parse_ids(wm_text_take_last_word(&rest), heading);
	heading->comm_and_ids = wm_text_trimmed(front);
	heading->comm = wm_text_trimmed(heading->has_ids ? rest : front);
}

/* With no time between them, only its width tells a period from a tid. */
static void take_last_period(struct wm_bytes *front, struct wm_script_heading *heading)
{
	struct wm_bytes rest = *front, word = wm_text_take_last_word(&rest), before = rest;
	struct wm_bytes previous = wm_text_take_last_word(&before);
	size_t columns = rest.size - (before.size + previous.size) + word.size;

	heading->has_period = columns >= PERIOD_COLUMNS + (size_t)(previous.size > 0) &&
			      wm_text_number(word, 10, &heading->period);
	if (heading->has_period)
		*front = rest;
}

static void take_first_period(struct wm_bytes *back, struct wm_script_heading *heading)
{
	struct wm_bytes rest = *back, word = wm_text_take_word(&rest), next = first_word(rest);
	bool may_be_address = back->size - rest.size > WM_ADDRESS_COLUMNS;

	heading->has_period = (wm_text_ends(next, ":") ||
			       (!may_be_address && (!next.size || is_number(next, 16)))) &&
			      wm_text_number(word, 10, &heading->period);
	if (heading->has_period)
		*back = rest;
}

static void parse_back(struct wm_bytes back, struct wm_script_heading *heading)
{
	struct wm_bytes rest = back, word = wm_text_take_word(&rest);

	/* perf prints the event that carries waymark's signposts and waits as any other. */
	heading->is_other_record = wm_text_starts(word, "PERF_RECORD_") ||
				   wm_text_is(word, "waymark:") ||
				   (wm_text_starts(word, "waymark:") && !heading->has_period);
	if (wm_text_drop_end(&word, ":")) {
		heading->event = word;
		back = rest;
	}
	heading->frame = find_frame(back);
	/* Pasting may have squeezed the padding out. */
	if (!heading->frame.size && is_number(first_word(back), 16) && wm_text_ends(back, ")"))
		heading->frame = back;
}

/* Where the event's name begins, or else the frame. "tmux: server" is a thread's name. */
static size_t front_length(struct wm_bytes line)
{
	struct wm_bytes before_frame = wm_text_before(line, find_frame(line)), previous = {};

	for (struct wm_bytes rest = before_frame, word; (word = wm_text_take_word(&rest)).size;
	     previous = word)
		if (wm_text_starts(word, "PERF_RECORD_") ||
		    (wm_text_ends(word, ":") &&
		     (is_ids_or_cpu(previous) || !first_word(rest).size)))
			return wm_text_before(line, word).size;
	return before_frame.size;
}

struct wm_script_heading wm_script_heading_parse(struct wm_bytes line)
{
	struct wm_script_heading heading = { .cpu = -1 };
	struct wm_bytes front, back;

	if (take_time(line, &heading, &front, &back)) {
		take_first_period(&back, &heading);
	} else {
		front = wm_text_first(line, front_length(line));
		back = wm_text_from(line, front.size);
		take_last_period(&front, &heading);
	}
	parse_front(front, &heading);
	parse_back(back, &heading);
	return heading;
}
