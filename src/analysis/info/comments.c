/* A recording's header in the layout of perf's --header, which other tools know. */
#include <inttypes.h>

#include "analysis/info/info.h"
#include "base/text/escape.h"
#include "base/text/units.h"
#include "perfdata/payload/payload.h"

#define RULE "# ========\n"

static void write_text(struct wm_out *out, const char *name, const char *text)
{
	if (!text || !text[0])
		return;
	wm_out_printf(out, "# %s : ", name);
	wm_out_plain(out, text);
	wm_out_char(out, '\n');
}

static void write_number(struct wm_out *out, const char *name, uint64_t value, const char *unit)
{
	if (value)
		wm_out_printf(out, "# %s : %" PRIu64 "%s\n", name, value, unit);
}

static void write_command_line(const struct wm_header *header, struct wm_out *out)
{
	wm_vec_each(word, &header->command_line) {
		wm_out_text(out, word == header->command_line.items ? "# cmdline : " : " ");
		wm_out_plain(out, *word);
	}
	if (header->command_line.count)
		wm_out_char(out, '\n');
}

static void write_event(const struct wm_event *event, struct wm_out *out)
{
	const struct wm_attr *attr = &event->attr;

	wm_out_text(out, "# event : name = ");
	wm_out_plain(out, event->name);
	wm_out_printf(out, ", type = %" PRIu32 ", config = %#" PRIx64 ", %s = %" PRIu64 "\n",
		      attr->type, attr->config,
		      attr->flags & WM_ATTR_FREQ ? "sample_freq" : "sample_period",
		      attr->sample_period);
}

static void write_times(const struct wm_header *header, struct wm_out *out)
{
	if (header->end_time <= header->start_time)
		return;
	write_text(out, "time of first sample", wm_seconds_text(header->start_time).text);
	write_text(out, "time of last sample", wm_seconds_text(header->end_time).text);
	wm_out_printf(out, "# sample duration : %.3f ms\n",
		      (double)(header->end_time - header->start_time) / WM_MS);
}

void wm_info_write_comments(const struct wm_header *header, struct wm_out *out)
{
	wm_out_text(out, RULE);
	if (header->clock.wall_time)
		wm_out_printf(out, "# captured on : %s UTC\n",
			      wm_utc_text(header->clock.wall_time).text);
	write_text(out, "hostname", header->hostname);
	write_text(out, "os release", header->kernel_release);
	write_text(out, "perf version", header->tool_version);
	write_text(out, "arch", header->arch);
	write_number(out, "nrcpus online", header->cpus_online, "");
	write_number(out, "nrcpus avail", header->cpus_available, "");
	write_text(out, "cpudesc", header->cpu_name);
	write_text(out, "cpuid", header->cpu_id);
	write_number(out, "total memory", header->memory_kib, " kB");
	write_command_line(header, out);
	wm_vec_each(event, &header->events)
		if (!wm_attr_is_payload_event(&event->attr))
			write_event(event, out);
	write_times(header, out);
	wm_out_text(out, RULE "#\n");
}
