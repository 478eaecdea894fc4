/* What info shows of a file, and report and script too when given perf's flags for that. */
#pragma once

#include "base/text/grid.h"
#include "cli/reading.h"

/* Zero-initialised is nothing. */
struct cli_file_facts {
	bool header; /* before the usual output; the others come in its place */
	bool header_only;
	bool stats;
	bool dump;
};

extern const struct cli_option cli_file_fact_options[]; /* of a struct cli_file_facts */

static inline bool cli_wants_only_facts(struct cli_file_facts facts)
{
	return facts.header_only || facts.stats || facts.dump;
}

/* Does the whole of such a command, once reading is prepared. Returns the exit status. */
int cli_show_file_facts(struct cli_reading *reading, struct cli_file_facts facts,
			enum wm_table_format format);
