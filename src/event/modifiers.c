#include "event/modifiers.h"

#include <stdio.h>

#include "base/strings.h"
#include "event/tracers.h"

#define MODES (WM_ATTR_EXCLUDE_USER | WM_ATTR_EXCLUDE_KERNEL | WM_ATTR_EXCLUDE_HV)
#define SIDES (WM_ATTR_EXCLUDE_HOST | WM_ATTR_EXCLUDE_GUEST)
#define HEX_DIGITS "0123456789abcdefABCDEF"

static const char known_letters[] = "ukhIGHpPSDe:";

char *wm_find_modifiers(char *text)
{
	char *colon = strchrnul(text, ':');

	while (*colon && (!colon[1] || colon[1 + strspn(colon + 1, known_letters)]))
		colon = strchrnul(colon + 1, ':');
	return colon;
}

static uint64_t if_has(const char *letters, char letter, uint64_t flag)
{
	return strchr(letters, letter) ? flag : 0;
}

int wm_apply_modifiers(const char *letters, struct wm_event_spec *spec, struct wm_error *err)
{
	uint64_t *flags = &spec->attr.flags;
	uint64_t modes = if_has(letters, 'u', WM_ATTR_EXCLUDE_USER) |
			 if_has(letters, 'k', WM_ATTR_EXCLUDE_KERNEL) |
			 if_has(letters, 'h', WM_ATTR_EXCLUDE_HV);
	uint64_t sides = if_has(letters, 'G', WM_ATTR_EXCLUDE_GUEST) |
			 if_has(letters, 'H', WM_ATTR_EXCLUDE_HOST);
	uint64_t precise = (*flags & WM_ATTR_PRECISE(3)) / WM_ATTR_PRECISE(1);

	for (const char *letter = letters; *letter; letter++)
		precise += *letter == 'p';
	if (letters[strspn(letters, known_letters)] || precise > 3)
		return wm_fail(err, EINVAL,
			       "the modifiers are u, k, h, I, G, H, p to ppp, P, S, D and e");
	if (modes) {
		*flags = (*flags | (spec->modes_given ? 0 : MODES)) & ~modes;
		spec->modes_given = true;
	}
	if (sides) {
		*flags = (*flags | (spec->sides_given ? 0 : SIDES)) & ~sides;
		spec->sides_given = true;
	}
	*flags = (*flags & ~WM_ATTR_PRECISE(3)) | WM_ATTR_PRECISE(precise);
	*flags |= if_has(letters, 'I', WM_ATTR_EXCLUDE_IDLE);
	/* The kernel takes these from a group's leader alone. */
	if (!spec->is_member)
		*flags |= if_has(letters, 'D', WM_ATTR_PINNED) |
			  if_has(letters, 'e', WM_ATTR_EXCLUSIVE);
	spec->most_precise |= strchr(letters, 'P') != NULL;
	spec->read_in_sample |= strchr(letters, 'S') != NULL;
	return 0;
}

int wm_next_term(const char **terms, struct wm_term *term, struct wm_error *err)
{
	const char *text = *terms + strspn(*terms, " ");
	size_t length = strcspn(text, ","), key = strcspn(text, ",=");

	if (!*text)
		return 0;
	if (!key)
		return wm_fail(err, EINVAL, "a term has no name");
	if (key >= sizeof(term->key) || length - key > sizeof(term->value))
		return wm_fail(err, EINVAL, "a term and its value have at most %zu bytes each",
			       sizeof(term->key) - 1);
	*term = (struct wm_term){ .has_value = key < length };
	memcpy(term->key, text, key);
	if (term->has_value)
		memcpy(term->value, text + key + 1, length - key - 1);
	*terms = text + length + (text[length] == ',');
	return 1;
}

static bool take_digits(const char **text, unsigned base, uint64_t *number)
{
	size_t count = strspn(*text, base == 16 ? HEX_DIGITS : "0123456789");

	for (*number = 0; count && **text && strchr(HEX_DIGITS, **text); ++*text) {
		unsigned digit =
			(unsigned)(**text <= '9' ? **text - '0' : (**text | ' ') - 'a' + 10);

		if (digit >= base || __builtin_mul_overflow(*number, base, number) ||
		    __builtin_add_overflow(*number, digit, number))
			return false;
	}
	return count;
}

bool wm_take_number(const char **text, uint64_t *number)
{
	bool is_hex = wm_starts_with(*text, "0x");

	*text += is_hex ? 2 : 0;
	return take_digits(text, is_hex ? 16 : 10, number);
}

bool wm_parse_raw(const char *text, struct wm_attr *attr)
{
	uint64_t config;

	if (*text != 'r')
		return false;
	text += wm_starts_with(text, "r0x") ? 3 : 1;
	if (!take_digits(&text, 16, &config) || *text)
		return false;
	attr->config = config;
	return true;
}

int wm_term_number(const struct wm_term *term, uint64_t *number, struct wm_error *err)
{
	const char *text = term->has_value ? term->value : "1";

	if (!wm_take_number(&text, number) || *text)
		return wm_fail(err, EINVAL, "%s needs a number, not '%s'", term->key, term->value);
	return 0;
}

static int positive_term(const struct wm_term *term, uint64_t most, uint64_t *number,
			 struct wm_error *err)
{
	int rc = wm_term_number(term, number, err);

	if (rc == 0 && (!*number || *number > most))
		return wm_fail(err, EINVAL, "%s goes from 1 to %llu", term->key,
			       (unsigned long long)most);
	return rc < 0 ? rc : 1;
}

static int set_action(const char *value, struct wm_attr *attr, struct wm_error *err)
{
	static const char *const in_bit_order[] = { "start-paused", "pause", "resume" };

	for (size_t bit = 0; bit < WM_COUNT(in_bit_order); bit++) {
		if (strcmp(value, in_bit_order[bit]) == 0) {
			attr->aux_action = (uint32_t)WM_BIT(bit);
			return 1;
		}
	}
	return wm_fail(err, EINVAL, "aux-action is start-paused, pause or resume");
}

static int apply_aux_term(const struct wm_term *term, struct wm_event_spec *spec,
			  struct wm_error *err)
{
	bool is_output = strcmp(term->key, "aux-output") == 0;
	uint64_t number;

	if (strcmp(term->key, "aux-action") == 0)
		return set_action(term->value, &spec->attr, err);
	if (!is_output && strcmp(term->key, "aux-sample-size") != 0)
		return 0;

	int rc = wm_term_number(term, &number, err);

	if (rc < 0)
		return rc;
	if (number > WM_MAX_AUX_SAMPLE)
		return wm_fail(err, EINVAL, "%s is at most %d", term->key, WM_MAX_AUX_SAMPLE);
	if (!is_output) {
		spec->attr.aux_sample_size = (uint32_t)number;
	} else if (number) {
		/* The hardware writes such samples itself, and cannot walk a stack. */
		spec->attr.flags |= WM_ATTR_AUX_OUTPUT;
		spec->no_stack = true;
	}
	return 1;
}

int wm_apply_common_term(const struct wm_term *term, struct wm_event_spec *spec,
			 struct wm_error *err)
{
	bool is_frequency = strcmp(term->key, "freq") == 0;

	if (is_frequency || strcmp(term->key, "period") == 0) {
		spec->attr.flags =
			(spec->attr.flags & ~WM_ATTR_FREQ) | (is_frequency ? WM_ATTR_FREQ : 0);
		return positive_term(term, INT64_MAX, &spec->attr.sample_period, err);
	}
	if (strcmp(term->key, "stack-size") == 0) {
		uint64_t size = 0;
		int rc = positive_term(term, WM_MAX_STACK_COPY, &size, err);

		spec->stack_copy = (uint32_t)WM_ALIGN_UP(size, 8);
		return rc;
	}
	if (strcmp(term->key, "call-graph") == 0) {
		spec->no_stack = strcmp(term->value, "no") == 0;
		return spec->no_stack ? 1
				      : wm_fail(err, EINVAL,
						"an event takes only call-graph=no; --call-graph "
						"chooses the method");
	}
	if (strcmp(term->key, "name") != 0)
		return apply_aux_term(term, spec, err);
	snprintf(spec->name, sizeof(spec->name), "%s", term->value);
	return term->value[0] ? 1 : wm_fail(err, EINVAL, "name needs a value");
}
