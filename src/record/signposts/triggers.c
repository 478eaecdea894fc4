#include "record/signposts/triggers.h"

#include "base/strings.h"
#include "base/text/units.h"
#include "perfdata/payload/signposts.h"

/* Spans that never end would pile up. Beyond this many, the older half is forgotten. */
enum { MAX_OPEN_SPANS = 1 << 18 };

void wm_triggers_free(struct wm_triggers *triggers)
{
	wm_vec_free(&triggers->site_rules);
	wm_table_free(&triggers->halves);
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

static int learn_sites(struct wm_triggers *triggers, struct wm_cursor *body)
{
	struct wm_site site;
	uint32_t number;

	while (wm_site_decode(body, &number, &site) > 0) {
		if (!wm_vec_extend_to(&triggers->site_rules, (size_t)number + 1))
			return -ENOMEM;
		for (size_t i = 0; i < triggers->rules->count; i++) {
			const struct wm_trigger_rule *rule = &triggers->rules->items[i];

			if (strlen(site.name) == rule->name_length &&
			    memcmp(site.name, rule->text, rule->name_length) == 0)
				triggers->site_rules.items[number] |= WM_BIT(i);
		}
		triggers->named |= triggers->site_rules.items[number];
	}
	return 0;
}

static void forget_oldest(struct wm_triggers *triggers)
{
	unsigned __int128 sum = 0;

	wm_vec_each(half, &triggers->halves)
		sum += half->time;

	uint64_t mean = (uint64_t)(sum / triggers->halves.count);

	for (size_t i = triggers->halves.count; i-- > 0;)
		if (triggers->halves.items[i].time <= mean)
			wm_table_remove(&triggers->halves, &triggers->halves.items[i]);
}

/* Sets *length if this is the second end of its span to arrive. */
static int pair(struct wm_triggers *triggers, int32_t pid, const struct wm_signpost *signpost,
		uint64_t *length)
{
	struct wm_half_span_key key = { signpost->span, pid };
	struct wm_half_span *half = wm_table_get(&triggers->halves, &key);

	if (half) {
		*length = WM_MAX(half->time, signpost->time) - WM_MIN(half->time, signpost->time);
		wm_table_remove(&triggers->halves, half);
		return 0;
	}
	if (triggers->halves.count >= MAX_OPEN_SPANS)
		forget_oldest(triggers);
	half = wm_table_put(&triggers->halves, &key);
	if (half)
		half->time = signpost->time;
	return half ? 0 : -ENOMEM;
}

static int check(struct wm_triggers *triggers, int32_t pid, const struct wm_signpost *signpost,
		 const struct wm_trigger_rule **fired)
{
	uint64_t rules = signpost->site < triggers->site_rules.count
				 ? triggers->site_rules.items[signpost->site]
				 : 0;
	bool is_span = signpost->kind == WM_SIGNPOST_BEGIN || signpost->kind == WM_SIGNPOST_END;
	uint64_t length = 0;
	int rc = rules && is_span ? pair(triggers, pid, signpost, &length) : 0;

	for (; rules; rules &= rules - 1) {
		const struct wm_trigger_rule *rule =
			&triggers->rules->items[__builtin_ctzll(rules)];

		if (rule->is_span ? length > rule->longer_than : signpost->kind == WM_SIGNPOST_MARK)
			*fired = rule;
	}
	return rc;
}

int wm_triggers_watch(struct wm_triggers *triggers, const struct wm_record *record,
		      const struct wm_trigger_rule **fired)
{
	struct wm_payload payload = wm_payload_of(record->sample.raw);
	struct wm_signpost signpost;
	struct wm_batch batch = {};
	int rc = 0;

	if (!triggers->rules->count)
		return 0;
	if (payload.kind == WM_PAYLOAD_SITES)
		return learn_sites(triggers, &payload.body);
	while (rc == 0 && payload.kind == WM_PAYLOAD_SIGNPOSTS &&
	       wm_signpost_decode(&payload.body, &batch, &signpost) > 0)
		rc = check(triggers, record->sample.pid, &signpost, fired);
	return rc;
}

void wm_triggers_warn_of_unused(const struct wm_triggers *triggers, struct wm_warnings *warnings)
{
	for (size_t i = 0; triggers->rules && i < triggers->rules->count; i++) {
		const struct wm_trigger_rule *rule = &triggers->rules->items[i];

		if (!(triggers->named & WM_BIT(i)))
			wm_warn(warnings, "--trigger: no signpost named '%.*s' occurred",
				(int)rule->name_length, rule->text);
	}
}
