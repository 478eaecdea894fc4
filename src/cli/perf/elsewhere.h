/* What to tell someone who types a command or flag of perf's that waymark has no use for. */
#pragma once

/* These give the way to do its job, or NULL. */
const char *cli_instead_of_command(const char *name);
/* By letter, or else by name. */
const char *cli_instead_of_option(const char *command, char letter, const char *name);
