#include "cli/perf/sampling.h"

#include <stdio.h>
#include <strings.h>

#include "cli/args/values.h"
#include "event/modifiers.h"
#include "event/open.h"
#include "event/refusal.h"

#define FIELD(name) offsetof(struct wm_record_options, name)

CLI_PARSER(cli_user_mode)
{
	((struct cli_modes *)field)->modifier = "u";
	return 0;
}

CLI_PARSER(cli_kernel_mode)
{
	((struct cli_modes *)field)->modifier = "k";
	return 0;
}

const struct cli_option cli_mode_options[] = {
	{ 0, "all-user", NULL, NULL, cli_user_mode },
	{ 0, "all-kernel", NULL, NULL, cli_kernel_mode },
	{},
};

/* So that no count of one mode passes for the whole. */
static void name_modes(struct wm_event_spec *event, const char *modifier)
{
	size_t length = strlen(event->name);
	bool has_start = *wm_find_modifiers(event->name) || wm_ends_with(event->name, "/");

	snprintf(event->name + length, sizeof(event->name) - length, "%s%s", has_start ? "" : ":",
		 modifier);
}

int cli_apply_modes(struct cli_modes modes, wm_event_specs *events, struct wm_error *err)
{
	int rc = 0;

	wm_vec_each(event, events) {
		if (rc < 0 || !modes.modifier || event->modes_given)
			continue;
		rc = wm_apply_modifiers(modes.modifier, event, err);
		name_modes(event, modes.modifier);
	}
	return rc;
}

CLI_PARSER(cli_frequency)
{
	if (strcmp(text, "max") != 0)
		return cli_positive(text, field, err);
	*(uint64_t *)field = wm_permissions_read().max_rate;
	return 0;
}

static CLI_PARSER(parse_clock)
{
	static const char *const names[] = { "monotonic", "mono", "CLOCK_MONOTONIC", "1" };

	for (size_t i = 0; i < WM_COUNT(names); i++)
		if (strcasecmp(text, names[i]) == 0)
			return 0;
	return wm_fail(
		err, EINVAL,
		"the clock is always CLOCK_MONOTONIC, which signposts share; 'waymark script "
		"-F +tod' gives the time of day");
}

const struct cli_option cli_perf_record_options[] = {
	{ 'q', "quiet", NULL, NULL, cli_quiet },
	{ 'k', "clockid", "CLOCK", NULL, parse_clock },
	{ 0, "off-cpu", NULL, NULL, cli_switch_off, FIELD(no_waits) },
	{ 0, "switch-events", NULL, NULL, cli_switch_off, FIELD(no_waits) },
	{ 0, "per-thread", NULL, NULL, cli_switch, FIELD(target.no_inherit) },
	CLI_IGNORED('v', "verbose"),
	CLI_IGNORED('T', "timestamp"),
	CLI_IGNORED('P', "period"),
	CLI_IGNORED('R', "raw-samples"),
	CLI_IGNORED('B', "no-buildid"),
	CLI_IGNORED('N', "no-buildid-cache"),
	CLI_IGNORED(0, "buildid-all"),
	CLI_IGNORED(0, "buildid-mmap"),
	CLI_IGNORED(0, "sample-cpu"),
	CLI_IGNORED(0, "sample-identifier"),
	CLI_IGNORED(0, "timestamp-boundary"),
	CLI_IGNORED(0, "strict-freq"),
	CLI_IGNORED(0, "no-bpf-event"),
	CLI_IGNORED(0, "no-buffering"),
	{ 0, "proc-map-timeout", "MS", NULL, cli_ignore },
	{},
};

/* Any other refusal is for the recorder to explain. */
static bool lacks_counter(const struct wm_event_spec *event)
{
	struct wm_event_spec trial = { .attr = { .type = event->attr.type,
						 .config = event->attr.config,
						 .sample_period = WM_SECOND,
						 .flags = WM_ATTR_DISABLED } };
	WM_AUTO_CLOSE int fd =
		wm_event_open(&(struct wm_opener){}, &trial, (struct wm_event_target){ 0, -1, -1 });

	return fd == -ENOENT || fd == -ENODEV || fd == -ENXIO || fd == -EOPNOTSUPP;
}

static void become_clock(struct wm_event_spec *event)
{
	struct wm_attr *attr = &event->attr;
	bool in_user = !(attr->flags & WM_ATTR_EXCLUDE_USER),
	     in_kernel = !(attr->flags & WM_ATTR_EXCLUDE_KERNEL);

	attr->type = WM_TYPE_SOFTWARE;
	attr->config = WM_SW_CPU_CLOCK;
	attr->flags &= ~WM_ATTR_PRECISE(3);
	event->most_precise = false;
	snprintf(event->name, sizeof(event->name), "cpu-clock%s",
		 in_user == in_kernel ? ""
		 : in_user            ? ":u"
				      : ":k");
}

int cli_settle_events(struct cli_modes modes, struct wm_record_options *options,
		      struct wm_error *err)
{
	const char *usual = options->data_addresses ? "page-faults" : "cpu-clock";
	int rc = modes.modifier && !options->events.count
			 ? wm_events_parse(usual, &options->events, err)
			 : 0;

	rc = rc ?: cli_apply_modes(modes, &options->events, err);
	wm_vec_each(event, &options->events) {
		if (!wm_attr_is_cycles(&event->attr) || wm_event_is_half(event) ||
		    !lacks_counter(event))
			continue;
		become_clock(event);
		wm_warn(options->lookup.search.warnings,
			"this machine cannot sample cycles, so %s is sampled instead", event->name);
	}
	return rc;
}
