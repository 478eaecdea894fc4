/* The event syntax, on machines that exist only as a directory like sysfs. */
#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/random.h"
#include "event/cpus.h"
#include "event/generic.h"
#include "event/names.h"
#include "event/open.h"
#include "event/pfm.h"
#include "event/refusal.h"

#define MODES (WM_ATTR_EXCLUDE_USER | WM_ATTR_EXCLUDE_KERNEL | WM_ATTR_EXCLUDE_HV)
#define ONLY_USER (WM_ATTR_EXCLUDE_KERNEL | WM_ATTR_EXCLUDE_HV)
#define OF_PMU(type, config) ((uint64_t)(type) << 32 | (config))

static const char *const files[][2] = {
	{ "plain/cpu/type", "4" },
	{ "plain/cpu/format/event", "config:0-7,32-35" },
	{ "plain/cpu/format/umask", "config:8-15" },
	{ "plain/cpu/format/inv", "config:23" },
	{ "plain/cpu/format/ldlat", "config1:0-15" },
	{ "plain/cpu/format/broken", "config:70-80" },
	{ "plain/cpu/events/instructions", "event=0xc0" },
	{ "plain/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "plain/cpu/events/open-ended", "event=1,umask=?" },
	{ "plain/cpu/events/whole", "config=0x1234,period=9" },
	{ "plain/intel_pt/type", "8" },
	{ "plain/intel_pt/format/pt", "config:0" },
	{ "plain/intel_pt/format/tsc", "config:10" },
	{ "plain/intel_pt/format/branch", "config:13" },
	{ "plain/power/type", "9" },
	{ "plain/power/cpumask", "0,8" },
	{ "plain/power/format/event", "config:0-7" },
	{ "plain/power/events/energy-pkg", "event=0x02" },
	{ "plain/power/events/energy-pkg.scale", "2.5e-1" },
	{ "plain/power/events/energy-pkg.unit", "Joules" },
	{ "plain/uncore_imc_0/type", "20" },
	{ "plain/uncore_imc_1/type", "21" },
	{ "plain/uncore_imc_free/type", "22" },
	{ "hybrid/cpu_core/type", "4" },
	{ "hybrid/cpu_core/cpus", "0-3" },
	{ "hybrid/cpu_core/format/event", "config:0-7" },
	{ "hybrid/cpu_core/events/slots", "event=4" },
	{ "hybrid/cpu_core/events/mem-stores", "event=0xcd" },
	{ "hybrid/cpu_atom/type", "10" },
	{ "hybrid/cpu_atom/cpus", "4-7,12" },
	{ "hybrid/cpu_atom/format/event", "config:0-7" },
	{ "hybrid/cpu_atom/events/mem-stores", "event=0xd0" },
	{ "tracefs/events/enable", "0" },
	{ "tracefs/events/sched/filter", "" },
	{ "tracefs/events/sched/sched_switch/id", "300" },
	{ "tracefs/events/sched/sched_waking/id", "301" },
	{ "tracefs/events/syscalls/sys_enter_read/id", "700" },
};

static const struct wm_catalog plain = { "plain", "tracefs" }, hybrid = { "hybrid", "tracefs" };
static char root[] = "/tmp/waymark-test-XXXXXX";
static wm_event_specs specs;

static int make_machines(void **state __attribute__((unused)))
{
	if (!mkdtemp(root) || chdir(root) < 0)
		return -1;
	for (size_t i = 0; i < WM_COUNT(files); i++) {
		for (const char *slash = files[i][0]; (slash = strchr(slash + 1, '/'));) {
			WM_AUTO_FREE char *folder =
				strndup(files[i][0], (size_t)(slash - files[i][0]));

			mkdir(folder, 0700);
		}

		FILE *file = fopen(files[i][0], "w");

		if (!file || fprintf(file, "%s\n", files[i][1]) < 0 || fclose(file) < 0)
			return -1;
	}
	return setenv("LIBPFM_FORCE_PMU", "skl", 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static int remove_machines(void **state __attribute__((unused)))
{
	wm_vec_free(&specs);
	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static struct wm_event_spec *parse(const struct wm_catalog *catalog, const char *list, size_t count)
{
	struct wm_error err = {};

	specs.count = 0;
	if (wm_events_parse_in(catalog, list, &specs, &err) < 0)
		fail_msg("%s: %s", list, err.message);
	assert_int_equal(specs.count, count);
	return specs.items;
}

static void expect(const struct wm_event_spec *spec, const char *name, uint32_t type,
		   uint64_t config)
{
	assert_string_equal(spec->name, name);
	assert_int_equal(spec->attr.type, type);
	assert_int_equal(spec->attr.config, config);
}

/* The numbers are those that `perf stat -vv` shows. */
TEST(single_events)
{
	static const struct {
		const char *text;
		uint32_t type;
		uint64_t config, flags, config1, config2;
	} cases[] = {
		{ "cpu-cycles", 0, 0 },
		{ "branch-misses:k", 0, 5, WM_ATTR_EXCLUDE_USER | WM_ATTR_EXCLUDE_HV },
		{ "cycles:upp", 0, 0, ONLY_USER | WM_ATTR_PRECISE(2) },
		{ "cycles:ID", 0, 0, WM_ATTR_EXCLUDE_IDLE | WM_ATTR_PINNED },
		{ "cycles:G", 0, 0, WM_ATTR_EXCLUDE_HOST },
		{ "cs", 1, 3 },
		{ "L1-dcache-load-misses", 3, 0x10000 },
		{ "LLC-stores", 3, 0x102 },
		{ "dtlb-prefetch-miss", 3, 0x10203 },
		{ "branch-loads", 3, 5 },
		{ "r01c2:u", 4, 0x1c2, ONLY_USER },
		{ "cpu/event=0x1c2,umask=3,inv/u", 4, 0x1008003c2, ONLY_USER },
		{ "cpu/instructions/", 0, 1 },
		{ "cpu/inv,instructions/", 4, 0x8000c0 },
		{ "cpu/instructions,inv/", 4, 0x8000c0 },
		{ "cpu/r1a8/", 4, 0x1a8 },
		{ "cpu/config=5,config2=0x10/", 4, 5, 0, 0, 16 },
		{ "cpu/mem-loads/", 4, 0x1cd, 0, 3 },
		{ "cpu/MEM-Loads/", 4, 0x1cd, 0, 3 },
		{ "cpu/ldlat=30,mem-loads/", 4, 0x1cd, 0, 30 },
		{ "cpu/open-ended,umask=2/", 4, 0x201 },
		{ "sched:sched_switch", 2, 300 },
		{ "mem:0x1000", 5, 0, 0, 0x1000, 4 },
		{ "mem:4096/8:w:u", 5, 0, ONLY_USER, 0x1000, 8 },
	};

	for (size_t i = 0; i < WM_COUNT(cases); i++) {
		const struct wm_event_spec *spec = parse(&plain, cases[i].text, 1);

		expect(spec, cases[i].text, cases[i].type, cases[i].config);
		assert_int_equal(spec->attr.flags, cases[i].flags);
		assert_int_equal(spec->attr.config1, cases[i].config1);
		assert_int_equal(spec->attr.config2, cases[i].config2);
	}
}

TEST(terms_mean_the_same_in_either_order)
{
	static const struct {
		const char *pmu, *terms[2];
		uint64_t config, config1, period;
	} cases[] = {
		{ "cpu", { "inv", "r3c" }, 0x80003c },
		{ "cpu", { "inv", "config=0x3c" }, 0x80003c },
		{ "cpu", { "ldlat=3", "config1=0x10000" }, 0, 0x10003 },
		{ "cpu", { "umask=2", "r13c" }, 0x33c },
		{ "cpu", { "umask=2", "umask=1" }, 0x300 },
		{ "cpu", { "mem-loads", "r800000" }, 0x8001cd, 3 },
		{ "cpu", { "instructions", "r800000" }, 0x8000c0 },
		{ "cpu", { "instructions", "config=0x800000" }, 0x8000c0 },
		{ "cpu", { "inv", "whole" }, 0x801234, 0, 9 },
		{ "cpu", { "r3c", "whole" }, 0x3c, 0, 9 },
		{ "cpu", { "freq=5", "whole" }, 0x1234, 0, 5 },
		{ "intel_pt", { "branch=0", "period=1" }, 0x401, 0, 1 },
		{ "intel_pt", { "branch=0", "config=0x2001" }, 1 },
	};

	for (size_t i = 0; i < 2 * WM_COUNT(cases); i++) {
		const typeof(*cases) *each = &cases[i / 2];
		char text[64];

		snprintf(text, sizeof(text), "%s/%s,%s/", each->pmu, each->terms[i % 2],
			 each->terms[1 - i % 2]);
		const struct wm_event_spec *spec = parse(&plain, text, 1);

		expect(spec, text, strcmp(each->pmu, "cpu") == 0 ? 4 : 8, each->config);
		assert_int_equal(spec->attr.config1, each->config1);
		assert_int_equal(spec->attr.sample_period, each->period);
	}
}

TEST(terms_units_and_wildcards)
{
	struct wm_event_spec *spec = parse(
		&plain, "faults/period=7,name=mine,call-graph=no/,energy-pkg,imc/config=1/,sched:*",
		6);

	expect(&spec[0], "mine", WM_TYPE_SOFTWARE, WM_SW_PAGE_FAULTS);
	assert_true(spec[0].attr.sample_period == 7 && spec[0].no_stack);
	expect(&spec[1], "power/energy-pkg/", 9, 2);
	assert_true(spec[1].is_uncore && spec[1].scale == 0.25);
	assert_string_equal(spec[1].unit, "Joules");
	assert_string_equal(spec[1].cpus, "0,8");
	expect(&spec[2], "uncore_imc_0/config=1/", 20, 1);
	expect(&spec[3], "uncore_imc_1/config=1/", 21, 1);
	expect(&spec[4], "sched:sched_switch", WM_TYPE_TRACEPOINT, 300);
	expect(&spec[5], "sched:sched_waking", WM_TYPE_TRACEPOINT, 301);

	spec = parse(&plain, "uretprobe:/lib/a.so:ns::f,cs", 2);
	assert_string_equal(spec->probe.file, "/lib/a.so");
	assert_string_equal(spec->probe.function, "ns::f");
	assert_true(spec->probe.on_return);
}

TEST(groups)
{
	struct wm_event_spec *spec =
		parse(&plain, "cs, {cycles, cpu/event=1,inv/k}:uSD,{faults}", 4);

	assert_int_equal(wm_group_size(&specs, &spec[0]), 1);
	assert_int_equal(wm_group_size(&specs, &spec[1]), 2);
	assert_int_equal(wm_group_size(&specs, &spec[3]), 1);
	assert_int_equal(spec[1].attr.flags, ONLY_USER | WM_ATTR_PINNED);
	assert_int_equal(spec[2].attr.flags, WM_ATTR_EXCLUDE_HV);
	assert_true(spec[1].read_in_sample && !spec[3].read_in_sample);

	spec = parse(&plain, "{cycles:G,cycles:H,cycles}:H", 3);
	assert_int_equal(spec[0].attr.flags, 0);
	assert_int_equal(spec[1].attr.flags, WM_ATTR_EXCLUDE_GUEST);
	assert_int_equal(spec[2].attr.flags, WM_ATTR_EXCLUDE_GUEST);
}

TEST(both_halves_of_a_hybrid)
{
	struct wm_event_spec *spec =
		parse(&hybrid, "cycles:u,faults,r3c,mem-stores,cpu_atom/LLC-loads/,slots", 9);

	expect(&spec[0], "cpu_atom/cycles/u", WM_TYPE_HARDWARE, OF_PMU(10, 0));
	expect(&spec[1], "cpu_core/cycles/u", WM_TYPE_HARDWARE, OF_PMU(4, 0));
	expect(&spec[2], "faults", WM_TYPE_SOFTWARE, WM_SW_PAGE_FAULTS);
	expect(&spec[3], "cpu_atom/r3c/", 10, 0x3c);
	expect(&spec[4], "cpu_core/r3c/", 4, 0x3c);
	expect(&spec[5], "cpu_atom/mem-stores/", 10, 0xd0);
	expect(&spec[6], "cpu_core/mem-stores/", 4, 0xcd);
	expect(&spec[7], "cpu_atom/LLC-loads/", WM_TYPE_HW_CACHE, OF_PMU(10, 2));
	expect(&spec[8], "cpu_core/slots/", 4, 4);
	assert_true(spec[0].whole == spec[1].whole && spec[1].whole < spec[2].whole);
	assert_true(spec[5].whole == spec[6].whole && spec[5].whole != spec[4].whole &&
		    spec[6].whole != spec[7].whole);
	assert_true(wm_cpus_include(spec[0].cpus, 12) && !wm_cpus_include(spec[0].cpus, 3));
	assert_true(wm_cpus_include(spec[1].cpus, 3) && wm_cpus_include(spec[2].cpus, 99));

	spec = parse(&hybrid, "{slots,instructions,faults}", 5);
	expect(&spec[0], "cpu_atom/instructions/", WM_TYPE_HARDWARE, OF_PMU(10, 1));
	expect(&spec[1], "cpu_atom/faults/", WM_TYPE_SOFTWARE, WM_SW_PAGE_FAULTS);
	expect(&spec[2], "cpu_core/slots/", 4, 4);
	assert_int_equal(wm_group_size(&specs, &spec[0]), 2);
	assert_int_equal(wm_group_size(&specs, &spec[2]), 3);
}

/* The encodings are those of Intel's manual for Skylake. */
TEST(names_from_libpfm)
{
	if (wm_pfm_encode("INST_RETIRED", &(struct wm_event_spec){}) < 0)
		skip();

	struct wm_event_spec *spec =
		parse(&plain, "br_misp_retired.near_taken:u,skl::MEM_LOAD_RETIRED:L3_MISS:pp", 2);

	assert_int_equal(spec[0].attr.type, WM_TYPE_RAW);
	assert_int_equal(spec[0].attr.config & 0xffff, 0x20c5);
	assert_int_equal(spec[0].attr.flags, ONLY_USER);
	assert_int_equal(spec[1].attr.config & 0xffff, 0x20d1);
	assert_int_equal(spec[1].attr.flags, WM_ATTR_PRECISE(2));
}

TEST(mistakes_are_explained)
{
	static const char *const cases[][2] = {
		{ "cylces", "did you mean 'cycles'" },
		{ "cycles:z", "the modifiers are" },
		{ "cycles:pppp", "the modifiers are" },
		{ "cycles,", "missing" },
		{ "{cycles,cs", "lacks its }" },
		{ "{cycles,{cs}}", "cannot nest" },
		{ "cycles}", "a comma should come" },
		{ "cpu/event=1", "need a /" },
		{ "cpu/umask=256/", "too large for the 8 bits" },
		{ "cpu/evnt=1/", "event, inv, ldlat, umask" },
		{ "cpu/event=1x/", "needs a number" },
		{ "cpu/config=0x10000000000000000/", "needs a number" },
		{ "cpu/inv,cycles/", "takes no fields" },
		{ "cpu/cycles,r3c/", "takes no fields" },
		{ "cpu/config=5,cycles/", "takes no fields" },
		{ "cpu/cycles,branches/", "takes no fields" },
		{ "cpu/instructions,mem-loads/", "a second event" },
		{ "cpu/broken=1/", "not understood" },
		{ "cpu/open-ended/", "needs a value for umask" },
		{ "cs/period=0/", "goes from 1" },
		{ "gpu/event=1/", "unknown event or PMU" },
		{ "iTLB-stores", "unknown event" },
		{ "sched:nothing", "unknown event" },
		{ "mem:main", "mem:ADDRESS" },
		{ "mem:0x10:wx", "x goes with neither" },
		{ "uprobe:./a", "a file and a function" },
	};

	for (size_t i = 0; i < WM_COUNT(cases); i++) {
		struct wm_error err = {};

		parse(&plain, "cs", 1);
		assert_true(wm_events_parse_in(&plain, cases[i][0], &specs, &err) < 0);
		assert_int_equal(specs.count, 1);
		if (!strstr(err.message, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], err.message);
	}
}

TEST(generic_names_survive_a_round_trip)
{
	struct wm_generic_event event;
	struct wm_arena arena = {};
	size_t count = 0;

	for (; wm_generic_event_at(count, &event); count++)
		assert_string_equal(wm_event_name(&parse(&plain, event.name, 1)->attr, &arena),
				    event.name);
	assert_int_equal(count, 22 + 32);
	wm_arena_free(&arena);
}

/* Whatever the text: an error with a message and no events, or events that are well formed. */
TEST(any_text_parses_or_is_refused)
{
	static const char *const pieces[] = {
		"cycles",  "cs",     "cpu",  "cpu_core",
		"slots",   "r1f",    "mem:", "0x40",
		"uprobe:", "sched:", "*",    "event=",
		"period=", "name=",  "7",    "99999999999999999999",
		":u",      ":pp",    "k",    "w",
		",",       ",",      ",",    "{",
		"}",       "/",      "/",    ":",
		"=",       " ",      "-",    "\xff",
		"..",
	};
	uint64_t seed = 8;
	size_t accepted = 0;

	for (int round = 0; round < 20000; round++) {
		WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
		struct wm_error err = {};

		for (uint64_t left = 1 + wm_random(&seed) % 7; left; left--)
			wm_out_text(&text, pieces[wm_random(&seed) % WM_COUNT(pieces)]);
		wm_out_repeat(&text, 'u', round % 50 ? 0 : wm_random(&seed) % 600);
		specs.count = 0;

		int rc = wm_events_parse_in(round % 2 ? &plain : &hybrid, wm_out_string(&text),
					    &specs, &err);

		assert_true(rc < 0 ? err.message[0] && !specs.count
				   : specs.count && !specs.items[0].is_member);
		accepted += rc == 0;
		wm_vec_each(spec, &specs)
			assert_true(spec->name[0] && (spec->attr.flags & MODES) != MODES);
	}
	assert_true(accepted > 200);
}

/* A list means what its items mean alone, and a PMU's fields land where its format says. */
TEST(lists_are_the_sum_of_their_items)
{
	uint64_t seed = 80;

	for (int round = 0; round < 300; round++) {
		WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
		uint64_t configs[8], count = 1 + wm_random(&seed) % WM_COUNT(configs);
		bool members[8], in_group = false;

		for (size_t i = 0; i < count; i++) {
			unsigned event = wm_random(&seed) % 4096, mask = wm_random(&seed) % 256;
			bool opens = !in_group && wm_random(&seed) % 2,
			     closes = i == count - 1 || wm_random(&seed) % 2;

			members[i] = in_group;
			configs[i] = (uint64_t)(event >> 8) << 32 | mask << 8 | (event & 0xff);
			wm_out_printf(&text, "%s%scpu/umask=%u,event=0x%x/%s", i ? "," : "",
				      opens ? "{" : "", mask, event,
				      (opens || in_group) && closes ? "}" : "");
			in_group = (opens || in_group) && !closes;
		}
		parse(&plain, wm_out_string(&text), count);
		for (size_t i = 0; i < count; i++)
			assert_true(specs.items[i].attr.config == configs[i] &&
				    specs.items[i].is_member == members[i]);
	}
}

static int kernel_for_a_user(void *context, const struct wm_attr *attr,
			     struct wm_event_target target)
{
	(void)context, (void)target;
	if (!(attr->flags & WM_ATTR_EXCLUDE_KERNEL))
		return -EACCES;
	return (attr->flags & WM_ATTR_PRECISE(3)) > WM_ATTR_PRECISE(1) ? -EOPNOTSUPP
								       : dup(STDERR_FILENO);
}

TEST(silent_events_are_refused)
{
	static const char *const cases[][2] = {
		{ "cs", "only to root" }, { "sched:sched_switch", "only to root" },
		{ "cs:u", "never fire" }, { "syscalls:sys_enter_read", "" },
		{ "faults", "" },         { "cycles:P", "" },
	};
	const struct wm_permissions user = { .has_perf_events = true, .paranoid = 2 };

	for (size_t i = 0; i < WM_COUNT(cases); i++) {
		struct wm_event_spec *spec = parse(&plain, cases[i][0], 1);
		WM_AUTO_CLOSE int fd = wm_event_open(&(struct wm_opener){ kernel_for_a_user }, spec,
						     (struct wm_event_target){});
		struct wm_error err = {};

		assert_true(fd >= 0);
		assert_int_equal(wm_event_check_audible(spec, &user, &err) < 0,
				 cases[i][1][0] != '\0');
		assert_non_null(strstr(err.message, cases[i][1]));
	}
	assert_int_equal(specs.items[0].attr.flags & WM_ATTR_PRECISE(3), WM_ATTR_PRECISE(1));
}

TEST(lists_of_cpus_may_have_gaps_and_go_beyond_1024)
{
	WM_AUTO_VEC wm_u32_vec cpus = {};

	assert_int_equal(wm_cpus_parse("0,2-1500,4095\n", &cpus), 0);
	assert_int_equal(cpus.count, 1501);
	assert_int_equal(cpus.items[1], 2);
	assert_int_equal(*wm_vec_last(&cpus), 4095);
	assert_int_equal(wm_cpus_parse("4294967296", &cpus), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(single_events),
		cmocka_unit_test(terms_mean_the_same_in_either_order),
		cmocka_unit_test(terms_units_and_wildcards),
		cmocka_unit_test(groups),
		cmocka_unit_test(both_halves_of_a_hybrid),
		cmocka_unit_test(names_from_libpfm),
		cmocka_unit_test(mistakes_are_explained),
		cmocka_unit_test(generic_names_survive_a_round_trip),
		cmocka_unit_test(any_text_parses_or_is_refused),
		cmocka_unit_test(lists_are_the_sum_of_their_items),
		cmocka_unit_test(silent_events_are_refused),
		cmocka_unit_test(lists_of_cpus_may_have_gaps_and_go_beyond_1024),
	};

	return cmocka_run_group_tests(tests, make_machines, remove_machines);
}
