#include "cli/perf/elsewhere.h"

#include <stdbool.h>
#include <string.h>

#include "base/macros.h"

#define ONLY_READ "waymark does not record that; 'waymark script' reads it from perf's recordings"

/* Each list has words with spaces between them. */
static const struct {
	const char *commands;
	const char *advice;
} commands[] = {
	{ "sched", "every recording has the waits: see 'waymark report --measure off-cpu "
		   "--wakers', and for latency 'waymark explain --busy'" },
	{ "timechart", "'waymark view' has each thread's timeline, and 'waymark explain --elapsed' "
		       "says what a command waited for" },
	{ "lock", "record as usual, and 'waymark locks' ranks the program's locks" },
	{ "trace",
	  "use 'waymark record --syscalls', and then 'waymark script' or 'waymark report'" },
	{ "probe", "'waymark probes' lists what can be probed, and 'waymark record --probe "
		   "FUNCTION' probes it" },
	{ "ftrace", "'waymark record --probe FUNCTION' times a program's function, and 'waymark "
		    "spans' shows the result" },
	{ "mem c2c", "use 'waymark record -d' and 'waymark maps --shared' for data addresses, or "
		     "'waymark record --heap' for allocations" },
	{ "kmem", "use 'waymark record --kmem', and then 'waymark report'" },
	{ "evlist buildid-list", "'waymark info' lists a recording's events and build ids" },
	{ "archive buildid-cache",
	  "waymark's recordings hold their names; for one of perf's, 'waymark export -o "
	  "named.data' adds them" },
	{ "inject", "jitdumps and build ids are read as they are; 'waymark export -o new.data' "
		    "rewrites a recording with its names" },
	{ "data", "'waymark export' converts a recording" },
	{ "daemon", "use 'waymark record --flight' or 'waymark record --switch-output'" },
	{ "test check", "'waymark doctor' finds out what works here" },
};

static const struct {
	const char *commands;
	const char *options; /* a single letter is a short one */
	const char *advice;
} options[] = {
	{ "record top", "b branch-any j branch-filter", ONLY_READ },
	{ "record", "W weight I intr-regs user-regs phys-data data-page-size code-page-size",
	  ONLY_READ },
	{ "record top", "u uid", "give that user's processes to -p, or their slice to --cgroup" },
	{ "record top", "r realtime", "run waymark under chrt" },
	{ "record top stat", "group", "write the group as in -e '{cycles,instructions}'" },
	{ "record", "s stat n no-samples", "'waymark stat' counts events" },
	{ "record", "max-size", "use --switch-output=SIZE with --switch-max-files" },
	{ "record", "timestamp-filename", "name the file with -o, or use --switch-output" },
	{ "record", "control switch-output-event",
	  "use --flight, which writes a file on SIGUSR2 or a --trigger" },
	{ "record", "user-callchains kernel-callchains",
	  "stacks are whole; --all-user leaves the kernel out" },
	{ "record", "kcore vmlinux", "the recording holds the kernel's names" },
	{ "top", "k vmlinux kallsyms", "the kernel's names come from /proc/kallsyms" },
	{ "report script annotate", "k vmlinux",
	  "give a copy of that kernel's /proc/kallsyms with --kallsyms" },
	{ "report script annotate", "itrace insn-trace call-trace call-ret-trace",
	  "hardware traces are not decoded; 'waymark export --format aux' extracts one" },
	{ "report", "b branch-stack branch-history",
	  "'waymark script -F +brstacksym' has branches" },
	{ "report", "tasks mmaps", "'waymark maps' lists processes and their mappings" },
	{ "report", "mem-mode", "use 'waymark maps --shared' or 'waymark script -F +addr'" },
	{ "report", "hierarchy", "use -g with --sort, as in: --sort comm,dso,symbol -g" },
	{ "report", "T threads", "use --sort comm,tid" },
	{ "report", "p parent symbol-filter", "-S FUNCTION -g shows what a function calls" },
	{ "report", "w column-widths", "names are shortened only on a terminal" },
	{ "report", "percentage", "shares are of all that passes --comm, --dso and --time" },
	{ "report", "show-cpu-utilization", "--sort dso sets the kernel apart" },
	{ "report", "M disassembler-style source asm-raw",
	  "'waymark annotate' lists instructions" },
	{ "annotate", "percent-limit", "name a function; code far from its samples is left out" },
	{ "report", "gtk", "'waymark view' opens a recording in a browser" },
	{ "script", "s script g gen-script l list dlfilter",
	  "scripts are not run; 'waymark export -o flame.svg' draws a flame graph, and programs "
	  "can use libwaymark" },
	{ "script",
	  "show-namespace-events show-cgroup-events show-round-events show-bpf-events "
	  "show-text-poke-events",
	  "use --show-all-events" },
	{ "annotate", "tui", "press a on a function in 'waymark report --tui'" },
	{ "annotate", "objdump", "the disassembler is built in; -M chooses its syntax" },
	{ "annotate", "prefix prefix-strip", "use --source-dir" },
	{ "stat", "A no-aggr per-core per-socket per-die per-node",
	  "counts are added up; choose CPUs with -C" },
	{ "stat", "per-thread", "counts are added up; choose threads with -t" },
	{ "stat", "M metrics topdown metric-only T transaction",
	  "name the events with -e; the usual ratios are worked out" },
	{ "stat", "g", "write the group as in -e '{cycles,instructions}'" },
	{ "stat", "for-each-cgroup", "count one cgroup at a time, with -G" },
	{ "stat", "table", "--format json has each run's values" },
	{ "top", "comms dsos symbols percent-limit hierarchy",
	  "/ searches the rows, and --sort chooses what they are; for more, use 'waymark record' "
	  "and 'waymark "
	  "report'" },
	{ "diff", "t field-separator", "use --format csv" },
	{ "diff", "b baseline-only S symbols", "--format csv has every function of both sides" },
};

static bool lists(const char *list, const char *word)
{
	for (size_t length; *list; list += length + (list[length] == ' ')) {
		length = strcspn(list, " ");
		if (length == strlen(word) && strncmp(list, word, length) == 0)
			return true;
	}
	return false;
}

const char *cli_instead_of_command(const char *name)
{
	for (size_t i = 0; i < WM_COUNT(commands); i++)
		if (lists(commands[i].commands, name))
			return commands[i].advice;
	return NULL;
}

const char *cli_instead_of_option(const char *command, char letter, const char *name)
{
	char short_name[] = { letter, '\0' };

	for (size_t i = 0; i < WM_COUNT(options); i++)
		if (lists(options[i].commands, command) &&
		    lists(options[i].options, letter ? short_name : name))
			return options[i].advice;
	return NULL;
}
