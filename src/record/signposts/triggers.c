#include "record/signposts/triggers.h"

#include "base/strings.h"
#include "base/text/units.h"
#include "perfdata/payload/signposts.h"
#include "profile/origins/made_spans.h"

/* Spans that never end would pile up. Beyond this many, the older half is forgotten. */
enum { MAX_OPEN_SPANS = 1 << 18 };

void wm_triggers_free(struct wm_triggers *triggers)
{
	wm_signposts_free(&triggers->signposts);
}

/* The last comparison in text that a number follows, and its length. A mark may be named "a->b". */
static const char *find_comparison(const char *text, size_t *length)
{
	static const char *const signs[] = { ">=", "=>", "\u2265", ">", "<=", "\u2264", "<" };
	const char *found = NULL;

	for (const char *at = text; *at; at++)
		for (size_t i = 0; i < WM_COUNT(signs); i++) {
			if (!wm_starts_with(at, signs[i]))
				continue;

			const char *number = at + strlen(signs[i]);

			if (strspn(number + strspn(number, " "), ".0123456789")) {
				found = at;
				*length = strlen(signs[i]);
				at = number - 1;
			}
			break;
		}
	return found;
}

int wm_trigger_parse(const char *text, struct wm_trigger_rule *rule, struct wm_error *err)
{
	size_t length = 0;
	const char *sign = find_comparison(text, &length);

	*rule = (struct wm_trigger_rule){ .text = text, .name_length = strlen(text) };
	if (sign) {
		if (*sign == '<' || wm_starts_with(sign, "\u2264"))
			return wm_fail(err, EINVAL,
				       "only a long span can be a trigger, as in 'request>20ms'");
		if (!wm_parse_duration(sign + length, &rule->longer_than))
			return wm_fail(err, EINVAL, "'%s' is not a duration, such as 20ms",
				       sign + length + strspn(sign + length, " "));
		if (length > 1 && rule->longer_than)
			rule->longer_than--;
		rule->is_span = true;
		rule->name_length = (size_t)(sign - text);
		while (rule->name_length && text[rule->name_length - 1] == ' ')
			rule->name_length--;
	}
	return rule->name_length ? 0
				 : wm_fail(err, EINVAL, "give 'SPAN>20ms', or the name of a mark");
}

int wm_triggers_take(struct wm_triggers *triggers, const struct wm_record *record)
{
	triggers->signposts.wanted = WM_SIGNPOSTS_KEEP | WM_SIGNPOSTS_UNLABELLED;
	return wm_signposts_add(&triggers->signposts, wm_payload_of(record->sample.raw),
				(struct wm_emitter_key){ record->sample.pid }, 0);
}

static bool names(const struct wm_trigger_rule *rule, const struct wm_site *site)
{
	return strncmp(site->name, rule->text, rule->name_length) == 0 &&
	       !site->name[rule->name_length];
}

/* Keeps the earliest firing. length is 0 for a mark. */
static void check(const struct wm_triggers *triggers, uint32_t site, uint64_t time, uint64_t length,
		  struct wm_firing *first)
{
	wm_vec_each(rule, triggers->rules)
		if ((rule->is_span ? length > rule->longer_than : !length) && time < first->time &&
		    names(rule, wm_signposts_site(&triggers->signposts, site)))
			*first = (struct wm_firing){ rule, time };
}

static void forget_older_half(struct wm_signposts *signposts)
{
	const struct wm_paired_span *spans = signposts->spans.items;
	uint64_t mean = 0;

	wm_vec_each(lone, &signposts->lone_ends)
		mean += spans[lone->span].begin / signposts->lone_ends.count + 1;
	for (size_t i = signposts->lone_ends.count; i-- > 0;)
		if (spans[signposts->lone_ends.items[i].span].begin <= mean)
			wm_table_remove(&signposts->lone_ends, &signposts->lone_ends.items[i]);
}

int wm_triggers_check(struct wm_triggers *triggers, struct wm_firing *first)
{
	struct wm_signposts *signposts = &triggers->signposts;

	*first = (struct wm_firing){ .time = UINT64_MAX };
	wm_vec_each(span, &signposts->spans)
		if (wm_span_is_whole(span) && wm_span_duration(span))
			check(triggers, span->site, span->end, wm_span_duration(span), first);
	wm_vec_each(mark, &signposts->marks)
		check(triggers, mark->site, mark->time, 0, first);
	if (signposts->lone_ends.count >= MAX_OPEN_SPANS)
		forget_older_half(signposts);
	return wm_signposts_keep_only_open(signposts);
}

static bool has_occurred(const struct wm_triggers *triggers, const struct wm_trigger_rule *rule)
{
	wm_vec_each(site, &triggers->signposts.sites)
		if (names(rule, site))
			return true;
	return false;
}

bool wm_trigger_is_for_busy(const struct wm_trigger_rule *rule)
{
	return rule->is_span && names(rule, &(struct wm_site){ WM_BUSY_NAME });
}

const struct wm_trigger_rule *wm_triggers_busy_rule(const struct wm_triggers *triggers)
{
	const struct wm_trigger_rule *strictest = NULL;

	wm_vec_each(rule, triggers->rules)
		if (wm_trigger_is_for_busy(rule) && !has_occurred(triggers, rule) &&
		    (!strictest || rule->longer_than < strictest->longer_than))
			strictest = rule;
	return strictest;
}

void wm_triggers_warn_of_unused(const struct wm_triggers *triggers, struct wm_warnings *warnings)
{
	for (size_t i = 0; triggers->rules && i < triggers->rules->count; i++) {
		const struct wm_trigger_rule *rule = &triggers->rules->items[i];

		if (!has_occurred(triggers, rule) && !wm_trigger_is_for_busy(rule))
			wm_warn(warnings, "--trigger: no signpost named '%.*s' occurred",
				(int)rule->name_length, rule->text);
	}
}
