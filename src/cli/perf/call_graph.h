/* The value of report's -g: waymark's word for a shape, or perf's list as in graph,0.5,caller. */
#pragma once

#include "analysis/report/report.h"
#include "cli/args/command.h"

/* Zero-initialised is not given. */
struct cli_call_graph {
	bool given;
	bool has_shape; /* else it is a tree, either way up */
	enum wm_report_shape shape;
	bool folded;
	enum wm_fold value;
	bool by_line;
	bool has_threshold;
	double threshold;
	uint64_t limit;
};

extern const char *const cli_call_graph_words[];
cli_parser cli_call_graph; /* struct cli_call_graph; the text may be NULL */

/* Whether the word after -g is its value, and neither an option nor the recording. */
bool cli_is_call_graph(const char *word);
