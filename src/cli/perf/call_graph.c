#include "cli/perf/call_graph.h"

#include <ctype.h>
#include <stdio.h>

#include "cli/args/values.h"

enum word {
	FLAT,
	TOP_DOWN,
	BOTTOM_UP,
	NONE, /* these three are perf's words for the first */
	CALLER,
	CALLEE,
	FOLDED,
	PERCENT,
	PERIOD,
	COUNT,
	ADDRESS,
	SRCLINE,
};

/* The last three ask for what a tree is anyway. */
const char *const cli_call_graph_words[] = {
	"flat",   "top-down", "bottom-up", "none",    "caller",   "callee", "folded",  "percent",
	"period", "count",    "address",   "srcline", "function", "graph",  "fractal", NULL,
};

static int take_word(const char *text, struct cli_call_graph *graph, struct wm_error *err)
{
	int word = cli_choose(text, CLI_CHOICES(cli_call_graph_words), err);

	if (word < 0)
		return word;
	if (word <= CALLEE) {
		graph->has_shape = true;
		graph->shape = word % NONE;
	}
	if (word >= PERCENT && word <= COUNT)
		graph->value = WM_FOLD_PERCENT + word - PERCENT;
	graph->folded |= word == FOLDED;
	graph->by_line |= word == ADDRESS || word == SRCLINE;
	return 0;
}

/* The first is the least percentage, and the second the most rows. */
static int take_number(const char *text, struct cli_call_graph *graph, struct wm_error *err)
{
	if (graph->has_threshold)
		return cli_count(text, &graph->limit, err);
	graph->has_threshold = true;
	return cli_percent(text, &graph->threshold, err);
}

int cli_call_graph(const char *text, void *field, struct wm_error *err)
{
	struct cli_call_graph *graph = field;
	bool is_none = false;
	int rc = 0;

	*graph = (struct cli_call_graph){ .given = true, .value = WM_FOLD_PERCENT };
	while (rc == 0 && text) {
		char word[32];
		size_t length = strcspn(text, ",");

		snprintf(word, sizeof(word), "%.*s", (int)length, text);
		rc = isdigit((unsigned char)word[0]) || word[0] == '.'
			     ? take_number(word, graph, err)
			     : take_word(word, graph, err);
		is_none |= graph->has_shape && graph->shape == WM_REPORT_FLAT;
		text = text[length] ? text + length + 1 : NULL;
	}
	if (is_none)
		graph->shape = WM_REPORT_FLAT;
	return rc;
}

bool cli_is_call_graph(const char *word)
{
	return word[0] != '-' &&
	       (cli_call_graph(word, &(struct cli_call_graph){}, &(struct wm_error){}) == 0 ||
		access(word, F_OK) < 0);
}
