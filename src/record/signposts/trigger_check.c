#include "record/signposts/trigger_check.h"

#include "base/text/suggest.h"
#include "record/probes/file_set.h"
#include "record/signposts/triggers.h"
#include "signpost/protocol.h"
#include "signpost/protocol_v1.h"

/* Whether the target has the signpost library. */
enum prospect { NEVER, PERHAPS_LATER, NOW };

static bool mentions(struct wm_bytes bytes, const char *text)
{
	return bytes.size && memmem(bytes.data, bytes.size, text, strlen(text));
}

static enum prospect prospect_of_file(struct wm_code_file *file)
{
	static const char *const ways_to_more_code[] = { "dlopen",  "dlmopen",     "execl",
							 "execle",  "execlp",      "execv",
							 "execve",  "execvp",      "execvpe",
							 "fexecve", "posix_spawn", "posix_spawnp",
							 "system",  "popen",       NULL };
	struct wm_bytes constants = wm_elf_named(file->elf, ".rodata");

	if (mentions(constants, WM_SWITCH_NAME) || mentions(constants, WM_V1_SWITCH_NAME))
		return NOW;
	/* Static programs, and Go's, ask the kernel themselves. */
	return !wm_elf_section_of_type(file->elf, SHT_DYNSYM) ||
			       wm_elf_section(file->elf, ".go.buildinfo") ||
			       wm_code_file_imports(file, ways_to_more_code)
		       ? PERHAPS_LATER
		       : NEVER;
}

static int find_prospect(const struct wm_record_context *context)
{
	const struct wm_record_options *options = context->options;
	WM_CLEANUP(wm_file_set_free) struct wm_file_set files = { &options->lookup.search };

	/* Anything may join a cgroup, and signposts may be in files that we cannot read. */
	if (context->target->cpu_wide)
		return NOW;

	int rc = wm_file_set_add_target(&files, context->target, options->argv[0]);
	enum prospect best = files.is_incomplete || getenv("LD_PRELOAD") ? PERHAPS_LATER : NEVER;

	for (size_t i = 0; i < files.own.count && best != NOW; i++) {
		enum prospect own = prospect_of_file(files.own.items[i]);

		best = WM_MAX(best, own);
	}
	return rc ?: (int)best;
}

static int check_rule(const struct wm_record_context *context, const struct wm_trigger_rule *rule,
		      int *prospect, struct wm_error *err)
{
	WM_AUTO_FREE char *name = strndup(rule->text, rule->name_length);
	struct wm_suggestion probe = { name };

	if (!name)
		return -ENOMEM;
	wm_vec_each(spec, &context->options->probes) {
		if (strcmp(spec->name, name) == 0 && rule->is_span)
			return 0;
		wm_suggest(&probe, spec->name);
	}
	if (wm_trigger_is_for_busy(rule) && wm_wants_waits(context->options))
		return 0;
	if (*prospect < 0 && (*prospect = find_prospect(context)) < 0)
		return *prospect;
	if (*prospect != NOW && probe.best)
		return wm_fail(err, ENOENT, "nothing can fire it; did you mean '%s%s'?", probe.best,
			       rule->is_span ? rule->text + rule->name_length : ">20ms");
	if (*prospect == NEVER)
		return wm_fail(err, ENOENT,
			       "nothing can fire it, since the target has no signposts%s",
			       wm_trigger_is_for_busy(rule)
				       ? ", and its waits are not recorded"
				       : "; make spans with --probe, or try 'busy>20ms'");
	if (*prospect == PERHAPS_LATER && !context->target->command)
		wm_warn(context->warnings,
			"--trigger '%s': the target has no signposts, so only code that it has yet "
			"to load or start can fire this; see --probe",
			rule->text);
	return 0;
}

int wm_check_triggers(const struct wm_record_context *context, struct wm_error *err)
{
	int prospect = -1;

	wm_vec_each(rule, &context->options->output.triggers) {
		int rc = check_rule(context, rule, &prospect, err);

		if (rc < 0)
			return wm_error_prefix(err, rc, "--trigger '%s'", rule->text);
	}
	return 0;
}
