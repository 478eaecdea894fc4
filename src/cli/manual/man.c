#include <ctype.h>

#include "cli/manual/manual.h"

/* Text as roff takes it, such that options and examples can be copied from the page. */
static void write_roff(struct wm_out *out, const char *text)
{
	static const char *const escapes[] = {
		['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
		['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
	};

	for (const char *at = text; *at; at++) {
		unsigned char c = (unsigned char)*at;

		if (c == '.' && (at == text || at[-1] == '\n'))
			wm_out_text(out, "\\&");
		if (c < WM_COUNT(escapes) && escapes[c])
			wm_out_text(out, escapes[c]);
		else
			wm_out_char(out, *at);
	}
}

static void write_line(struct wm_out *out, const char *before, const char *text)
{
	wm_out_text(out, before);
	write_roff(out, text);
	if (!*text || text[strlen(text) - 1] != '\n')
		wm_out_char(out, '\n');
}

static void write_verbatim(struct wm_out *out, const char *text)
{
	write_line(out, ".nf\n", text + strspn(text, "\n"));
	wm_out_text(out, ".fi\n");
}

static void write_capitals(struct wm_out *out, const char *text)
{
	for (; *text; text++)
		wm_out_char(out, (char)toupper((unsigned char)*text));
}

/* command is NULL for the overview. */
static void write_top(struct wm_out *out, const char *command, const char *summary)
{
	wm_out_text(out, command ? ".TH WAYMARK\\-" : ".TH WAYMARK");
	write_capitals(out, command ?: "");
	wm_out_text(out, " 1 \"\" \"waymark " WM_VERSION "\" \"waymark manual\"\n.nh\n.ad l\n");
	wm_out_printf(out, ".SH NAME\nwaymark%s%s", command ? "\\-" : "", command ?: "");
	write_line(out, " \\- ", summary);
}

static void write_option(const struct cli_option *option, struct wm_out *out)
{
	wm_out_text(out, ".TP\n");
	if (option->letter)
		wm_out_printf(out, "\\fB\\-%c\\fR, ", option->letter);
	wm_out_text(out, "\\fB\\-\\-");
	write_roff(out, option->name);
	if (option->value) {
		bool optional = option->value[0] == '[';

		wm_out_text(out, optional ? "\\fR[=\\fI" : "\\fR \\fI");
		write_roff(out, option->value + optional);
	}
	write_line(out, "\\fR\n", option->help);
}

static void write_options(const struct cli_command *command, struct wm_out *out)
{
	struct manual_position position = {};
	const char *last_title = NULL;

	for (const struct cli_option *option; (option = manual_next_option(command, &position));) {
		const char *title = command->groups[position.group].title ?: last_title ?: "Options";

		if (title != last_title) {
			wm_out_text(out, ".SH ");
			write_capitals(out, title);
			wm_out_char(out, '\n');
		}
		last_title = title;
		write_option(option, out);
	}
}

void manual_write_page(const struct cli_command *command, struct wm_out *out)
{
	WM_AUTO_OUT struct wm_out more = WM_OUT_MEMORY;

	write_top(out, command->name, command->summary);
	wm_out_printf(out, ".SH SYNOPSIS\n.B waymark %s\n[\\fIOPTIONS\\fR]", command->name);
	write_line(out, command->operands ? " " : "", command->operands ?: "");
	write_line(out, ".SH DESCRIPTION\n", command->description);
	if (command->write_more_help) {
		command->write_more_help(&more);
		wm_out_text(out, ".PP\n");
		write_verbatim(out, wm_out_string(&more));
	}
	write_options(command, out);
	wm_out_text(out, ".SH EXAMPLES\n");
	write_verbatim(out, command->examples);
	wm_out_text(out, ".SH SEE ALSO\n.BR waymark (1)\n");
}

void manual_write_overview(struct wm_out *out)
{
	write_top(out, NULL, "a Linux profiler");
	wm_out_text(out, ".SH SYNOPSIS\n.B waymark\n\\fICOMMAND\\fR [\\fIOPTIONS\\fR]\n");
	write_line(out, ".SH DESCRIPTION\n", cli_overview.description);
	wm_out_text(out, ".SH COMMANDS\n");
	for (const struct cli_command *const *command = cli_commands; *command; command++) {
		wm_out_printf(out, ".TP\n.BR waymark\\-%s (1)\n", (*command)->name);
		write_line(out, "", (*command)->summary);
	}
	wm_out_text(out, ".SH EXAMPLES\n");
	write_verbatim(out, cli_overview.examples);
	write_line(out, ".SH EXIT STATUS\n",
		   "0 if the work was done, even with warnings; 1 if it failed; 2 for wrong usage. "
		   "A command that runs a program passes on that program's status.");
	wm_out_text(out, ".SH ENVIRONMENT\n");
	write_line(out, ".TP\n.B DEBUGINFOD_URLS\n", "servers to ask for missing debug files");
	write_line(out, ".TP\n.B PERF_BUILDID_DIR\n",
		   "perf's cache of binaries (default ~/.debug)");
	wm_out_text(out, ".SH SEE ALSO\n.BR perf (1),\n.BR perf_event_open (2)\n");
}
