#include "cli/commands/record_summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/text/escape.h"
#include "base/text/units.h"
#include "cli/terminal/terminal.h"

#define POOR_WHOLE_PERCENT 95
#define POOR_COVER_PERCENT 90
#define MOST_COVER_PERCENT 105
#define POOR_LOST_PERCENT 0.5

/* With fewer samples than this, shares say more about chance than about the recording. */
enum { ENOUGH_SAMPLES = 30 };

/* Never rounds up to a perfection that is not there. */
static double share(uint64_t part, uint64_t whole)
{
	return floor(WM_MIN(wm_percent(part, whole), 100) * 10) / 10;
}

static bool lost_many(const struct wm_record_counts *counts)
{
	return wm_percent(counts->lost, counts->lost + counts->samples) >= POOR_LOST_PERCENT;
}

/* The words that change the first event's rate: its own term prevails over the options. */
static const char *how_to_sample(const struct wm_record_options *options,
				 const struct wm_record_summary *summary, bool more)
{
	bool has_own_rate = options->events.count && options->events.items[0].attr.sample_period;

	if (summary->frequency && has_own_rate)
		return more ? "raise the event's freq=" : "lower the event's freq=";
	if (has_own_rate)
		return more ? "lower the event's period=" : "raise the event's period=";
	if (summary->frequency)
		return more ? "raise -F" : "lower -F";
	return more ? "lower -c" : "raise -c";
}

static void hint_at_losses(const struct wm_record_options *options,
			   const struct wm_record_summary *summary)
{
	const struct wm_record_counts *counts = &summary->counts;

	if (lost_many(counts))
		cli_say("hint: to lose fewer, %s%s, or copy less stack with --call-graph "
			"dwarf,16384",
			how_to_sample(options, summary, false),
			summary->rings_limited ? ", raise `ulimit -l` for larger rings"
					       : ", raise -m");
	if (counts->throttled)
		cli_say("hint: the kernel paused sampling %s times because it took too long; %s",
			wm_count_text(counts->throttled).text,
			how_to_sample(options, summary, false));
}

static void hint_at_cut_stacks(const struct wm_record_summary *summary, const char *operand)
{
	const struct wm_record_counts *counts = &summary->counts;

	if (counts->user_stacks < ENOUGH_SAMPLES ||
	    share(counts->whole_stacks, counts->user_stacks) >= POOR_WHOLE_PERCENT)
		return;

	uint64_t stuck = counts->user_stacks - counts->whole_stacks - counts->deep_stacks -
			 counts->switched_stacks;

	if (counts->deep_stacks >= WM_MAX(stuck, counts->switched_stacks))
		cli_say("hint: most cut stacks go on beyond what was copied; "
			"-fno-omit-frame-pointer lets them be followed further");
	else if (counts->switched_stacks >= stuck)
		cli_say("hint: most cut stacks end where the thread switched stacks, as for a "
			"signal handler or a call from Go to C%s",
			summary->kernel_hidden ? "; as root, both stacks are copied" : "");
	else
		cli_say("hint: most cut stacks end in code whose caller cannot be found, as when "
			"it has no unwind tables; `waymark report -g top-down%s` shows it under "
			"[truncated]",
			operand);
}

static void hint_at_coverage(const struct wm_record_options *options,
			     const struct wm_record_summary *summary)
{
	uint64_t used = summary->cpu_time.user + summary->cpu_time.system,
		 covered = summary->counts.covered;
	uint64_t period = summary->frequency ? WM_SECOND / summary->frequency : summary->period;

	if (!covered || used < ENOUGH_SAMPLES * period ||
	    share(covered, used) >= POOR_COVER_PERCENT)
		return;

	uint64_t missed = used - covered;

	if (summary->kernel_hidden && 4 * summary->cpu_time.system >= missed)
		cli_say("hint: %s went to the kernel, which only root may sample: sudo waymark "
			"record %s...",
			wm_duration_text(WM_MIN(summary->cpu_time.system, missed)).text,
			options->argv[0] ? "--user $USER " : "");
	/* After losses, the advice was to lower the rate. */
	if (!summary->sees_short_tasks && 4 * summary->counts.tasks * period >= missed &&
	    !lost_many(&summary->counts))
		cli_say("hint: %s tasks began, and what each ran after its last sample has no "
			"stack; %s",
			wm_count_text(summary->counts.tasks).text,
			how_to_sample(options, summary, true));
}

static void hint_at_emptiness(const struct wm_record_options *options,
			      const struct wm_record_summary *summary, uint64_t used)
{
	if (options->delay)
		cli_say("hint: the target may have done its work before --delay ended, after %s",
			wm_duration_text(options->delay).text);
	else if (summary->period == 1)
		cli_say("hint: %s is sampled each time; check that the target causes it",
			summary->event);
	else if (used)
		cli_say("hint: the target used only %s of CPU time; give it more work, or %s",
			wm_duration_text(used).text, how_to_sample(options, summary, true));
}

static void say_heap(const struct wm_record_options *options,
		     const struct wm_record_summary *summary, const char *operand)
{
	const struct wm_heap_totals *heap = &summary->heap;
	bool exact = options->heap_interval == 1;

	if (heap->allocations)
		cli_say("%s allocation%s%s: see `waymark report%s --measure` with allocated, "
			"peak or leaked",
			wm_count_text(heap->allocations).text, wm_plural(heap->allocations),
			exact ? "" : " sampled", operand);
	else if (wm_wants_heap_probes(options))
		cli_say("no allocation was recorded: the target allocated %s",
			exact ? "nothing" : "nothing, or so little that it needs --heap=exact");
	else if (!heap->processes)
		cli_say("no process loaded the heap library; a static or setuid program cannot");
	else
		cli_say("no allocation was recorded: the program has its own malloc, or allocates "
			"%s",
			exact ? "nothing" : "so little that it needs --heap=exact");
	if (summary->heap_probe_time)
		cli_say("the probes on the allocator cost the target about %s of CPU time",
			wm_duration_text(summary->heap_probe_time).text);
}

/* What a suggested command needs after it, so as not to read an older perf.data. */
static const char *name_recording(const struct wm_record_options *options,
				  const struct wm_record_summary *summary, struct wm_out *operand)
{
	const char *path = summary->path;

	if (options->output.writer.pipe)
		return " FILE";
	if (!summary->numbered_files && strcmp(path, "perf.data") == 0)
		return "";
	wm_out_text(operand, path[0] == '-' ? " ./" : " ");
	wm_out_shell(operand, path);
	if (summary->numbered_files)
		wm_out_printf(operand, ".%" PRIu64, summary->last_number);
	return wm_out_string(operand);
}

/* The kernel's total lacks children that nobody waited for, and then gives no share. */
static void add_coverage(uint64_t covered, uint64_t used, struct wm_out *line)
{
	wm_out_text(line, line->size ? "; samples cover " : "samples cover ");
	if (wm_percent(covered, used) <= MOST_COVER_PERCENT)
		wm_out_printf(line, "%.1f%% of %s", share(covered, used),
			      wm_duration_text(used).text);
	else
		wm_out_text(line, wm_duration_text(covered).text);
	wm_out_text(line, " of CPU time");
}

void cli_say_record_summary(const struct wm_record_options *options,
			    const struct wm_record_summary *summary)
{
	const struct wm_record_counts *counts = &summary->counts;
	uint64_t used = summary->cpu_time.user + summary->cpu_time.system;
	WM_AUTO_OUT struct wm_out written = WM_OUT_MEMORY;
	WM_AUTO_OUT struct wm_out quality = WM_OUT_MEMORY;
	WM_AUTO_OUT struct wm_out name = WM_OUT_MEMORY;
	const char *operand = name_recording(options, summary, &name);

	if (summary->numbered_files)
		wm_out_printf(&written, "%s file%s; the whole run had",
			      wm_count_text(summary->numbered_files).text,
			      wm_plural(summary->numbered_files));
	else
		wm_out_printf(&written, "%s (%s):",
			      options->output.writer.pipe ? "to the pipe" : summary->path,
			      wm_size_text(summary->size).text);
	cli_say("wrote %s %s sample%s of %s%s, %s lost", wm_out_string(&written),
		wm_count_text(counts->samples).text, wm_plural(counts->samples), summary->event,
		options->events.count > 1 ? " and other events" : "",
		wm_count_text(counts->lost).text);
	if (counts->user_stacks)
		wm_out_printf(&quality, "%.1f%% of stacks reach their root",
			      share(counts->whole_stacks, counts->user_stacks));
	if (counts->covered && used)
		add_coverage(counts->covered, used, &quality);
	if (quality.size)
		cli_say("%s", wm_out_string(&quality));
	if (summary->ops)
		cli_say("%s calls, faults and other operations: see `waymark report%s`",
			wm_count_text(summary->ops).text, operand);
	if (summary->ops_without_stacks >= ENOUGH_SAMPLES)
		cli_say("hint: %s of them came too fast to keep their stacks; --call-graph "
			"dwarf,8192 or fp copies less",
			wm_count_text(summary->ops_without_stacks).text);
	if (summary->trace_size)
		cli_say("%s of trace: see `waymark export --format aux%s`",
			wm_size_text(summary->trace_size).text, operand);
	else if (summary->signposts)
		cli_say("%s signpost%s: see `waymark spans%s`",
			wm_count_text(summary->signposts).text, wm_plural(summary->signposts),
			operand);
	else if (!counts->samples && !counts->lost && !summary->ops)
		hint_at_emptiness(options, summary, used);
	if (options->heap_interval)
		say_heap(options, summary, operand);
	hint_at_losses(options, summary);
	hint_at_cut_stacks(summary, operand);
	hint_at_coverage(options, summary);
}
