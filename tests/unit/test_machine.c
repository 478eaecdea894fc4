#include <sys/mman.h>

#include "base/random.h"
#include "machine/machine.h"
#include "unit.h"

enum { PAGE = 4096 };

static struct wm_machine machine;
static uint64_t now;

static int set_up(void **state)
{
	(void)state;
	return wm_machine_init(&machine);
}

static int tear_down(void **state)
{
	(void)state;
	wm_machine_free(&machine);
	return 0;
}

static void apply(uint32_t type, uint16_t misc, struct wm_record record)
{
	record.header = (struct wm_record_header){ type, misc };
	record.sample.time = ++now;
	assert_int_equal(wm_machine_apply(&machine, &record), 0);
}

static void map_file(int32_t pid, uint64_t start, const char *path, struct wm_inode inode)
{
	apply(WM_RECORD_MMAP2, WM_MODE_USER,
	      (struct wm_record){
		      .mmap = { pid, pid, start, PAGE, .inode = inode, .path = path } });
}

static void map(int32_t pid, uint64_t start, const char *path)
{
	map_file(pid, start, path, (struct wm_inode){});
}

static void clone_task(int32_t parent, int32_t pid, int32_t tid)
{
	apply(WM_RECORD_FORK, 0, (struct wm_record){ .task = { pid, parent, tid, parent } });
}

static void exit_task(int32_t pid, int32_t tid)
{
	apply(WM_RECORD_EXIT, 0, (struct wm_record){ .task = { .pid = pid, .tid = tid } });
}

static void exec(int32_t pid, const char *name)
{
	apply(WM_RECORD_COMM, WM_MISC_COMM_EXEC, (struct wm_record){ .comm = { pid, pid, name } });
}

static const struct wm_dso *dso_in(const struct wm_space *space, uint64_t address)
{
	const struct wm_mapping *mapping = wm_space_find(space, address);

	return wm_machine_dso(&machine, mapping ? mapping->dso : WM_UNKNOWN_DSO);
}

static const struct wm_dso *dso_at(int32_t pid, int32_t tid, uint64_t address)
{
	return dso_in(wm_machine_thread(&machine, pid, tid)->process->space, address);
}

#define assert_mapped(pid, tid, address, path) \
	assert_string_equal(dso_at(pid, tid, address)->key.name, path)
#define assert_named(pid, tid, wanted) \
	assert_string_equal(wm_machine_thread(&machine, pid, tid)->name, wanted)

TEST(threads_share_mappings_and_children_copy_them)
{
	exec(10, "server");
	map(10, PAGE, "/before");
	clone_task(10, 10, 11);
	clone_task(10, 20, 20);
	map(10, PAGE, "/parent");
	map(20, 2 * PAGE, "/child");
	assert_mapped(10, 11, PAGE, "/parent");
	assert_mapped(10, 10, 2 * PAGE, "[unknown]");
	assert_mapped(20, 20, PAGE, "/before");
	assert_mapped(20, 20, 2 * PAGE, "/child");
	assert_named(10, 11, "server");
	assert_named(20, 20, "server");
}

static void map_code(uint64_t start, const char *path, uint32_t flags)
{
	apply(WM_RECORD_MMAP2, WM_MODE_USER,
	      (struct wm_record){ .mmap = { 10, 10, start, PAGE, .prot = PROT_EXEC, .flags = flags,
					    .path = path } });
}

TEST(only_a_program_is_taken_to_be_copied_and_shared_code_to_be_generated)
{
	exec(10, "server");
	map_code(PAGE, "/server", MAP_PRIVATE);
	map_code(2 * PAGE, "/library", MAP_PRIVATE);
	map_code(PAGE, "//anon", MAP_PRIVATE);
	map_code(2 * PAGE, "//anon", MAP_PRIVATE);
	map_code(3 * PAGE, "/memfd:doublemapper (deleted)", MAP_SHARED);
	assert_mapped(10, 10, PAGE, "/server");
	assert_int_equal(dso_at(10, 10, 2 * PAGE)->kind, WM_DSO_JIT);
	assert_int_equal(dso_at(10, 10, 3 * PAGE)->kind, WM_DSO_JIT);
}

TEST(an_exec_forgets_mappings_and_a_new_name_does_not)
{
	map(10, PAGE, "/bin/sh");
	clone_task(10, 20, 20);
	apply(WM_RECORD_COMM, 0, (struct wm_record){ .comm = { 20, 20, "renamed" } });
	assert_mapped(20, 20, PAGE, "/bin/sh");
	exec(20, "ls");
	assert_mapped(20, 20, PAGE, "[unknown]");
	assert_mapped(10, 10, PAGE, "/bin/sh");
	assert_named(20, 20, "ls");
	assert_named(10, 10, ":10");
	assert_named(0, 0, "swapper");
}

TEST(a_thread_is_still_known_just_after_its_exit)
{
	exec(10, "brief");
	map(10, PAGE, "/brief");
	exit_task(10, 10);
	assert_int_equal(wm_machine_process(&machine, 10)->live_threads, 0);
	assert_mapped(10, 10, PAGE, "/brief");
	assert_named(-1, 10, "brief");
}

TEST(a_reused_pid_starts_afresh)
{
	exec(1, "init");
	exec(10, "first");
	map(10, PAGE, "/first");
	clone_task(10, 10, 11);
	exit_task(10, 11);
	exit_task(10, 10);
	clone_task(1, 10, 10);
	clone_task(1, 1, 11);
	assert_named(10, 10, "init");
	assert_mapped(10, 10, PAGE, "[unknown]");
	assert_mapped(1, 11, PAGE, "[unknown]");
}

TEST(the_dead_are_forgotten_but_not_a_process_whose_leader_left_first)
{
	map(10, PAGE, "/survivor");
	clone_task(10, 10, 11);
	exit_task(10, 10);
	for (int32_t pid = 100; pid < 100 + 3 * WM_KEPT_EXITS; pid++) {
		clone_task(1, pid, pid);
		exit_task(pid, pid);
	}
	assert_in_range(machine.threads.count, 1, WM_KEPT_EXITS + 1);
	assert_in_range(machine.processes.count, 1, WM_KEPT_EXITS + 1);
	assert_mapped(10, 11, PAGE, "/survivor");
}

TEST(overlapping_mappings_agree_with_a_table_of_pages)
{
	enum { PAGES = 64 };
	static const char *const paths[] = { "/a", "/b", "/c" };
	struct {
		const char *path;
		uint64_t offset;
	} pages[PAGES] = {};
	uint64_t seed = 1;

	for (int step = 0; step < 2000; step++) {
		uint64_t first = wm_random(&seed) % PAGES, offset = wm_random(&seed) % 100 * PAGE;
		uint64_t count = wm_random(&seed) % WM_MIN(PAGES - first + 1, 12U);
		const char *path = paths[step % WM_COUNT(paths)];

		apply(WM_RECORD_MMAP, WM_MODE_USER,
		      (struct wm_record){
			      .mmap = { 1, 1, first * PAGE, count * PAGE, offset, .path = path } });
		for (uint64_t i = 0; i < count; i++) {
			pages[first + i].path = path;
			pages[first + i].offset = offset + i * PAGE;
		}
		for (uint64_t i = 0; i < PAGES; i++) {
			const struct wm_mapping *found =
				wm_space_find(wm_machine_process(&machine, 1)->space, i * PAGE);

			assert_mapped(1, 1, i * PAGE + PAGE - 1,
				      pages[i].path ? pages[i].path : "[unknown]");
			assert_int_equal(found ? found->offset + i * PAGE - found->start : 0,
					 pages[i].offset);
		}
	}
}

TEST(copies_of_a_space_change_apart)
{
	enum { SPACES = 6, PAGES = 200 };
	struct wm_space *spaces[SPACES];
	uint32_t dsos[SPACES][PAGES] = {};
	uint64_t seed = 2;

	for (size_t i = 0; i < SPACES; i++)
		spaces[i] = wm_space_create(0);
	for (uint32_t step = 1; step < 3000; step++) {
		size_t chosen = wm_random(&seed) % SPACES, other = wm_random(&seed) % SPACES;
		uint64_t start = wm_random(&seed) % PAGES, length = wm_random(&seed) % 9;
		struct wm_mapping mapping = { start, WM_MIN(start + length, (uint64_t)PAGES),
					      .dso = step % 5 ? step : 0 };

		if (step % 7 == 0 && other != chosen) {
			wm_space_release(spaces[chosen]);
			spaces[chosen] = wm_space_copy(spaces[other], 0);
			memcpy(dsos[chosen], dsos[other], sizeof(dsos[0]));
		}
		assert_int_equal(mapping.dso ? wm_space_map(spaces[chosen], &mapping)
					     : wm_space_unmap(spaces[chosen], start, mapping.end),
				 0);
		for (uint64_t page = start; page < mapping.end; page++)
			dsos[chosen][page] = mapping.dso;
		for (size_t page = 0; page < PAGES; page++) {
			const struct wm_mapping *found = wm_space_find(spaces[other], page);

			assert_int_equal(found ? found->dso : 0, dsos[other][page]);
		}
	}
	for (size_t i = 0; i < SPACES; i++)
		wm_space_release(spaces[i]);
}

TEST(a_file_is_known_by_its_identity_and_not_its_path)
{
	static const struct wm_inode inodes[] = {
		{ 8, 1, 5, 7 }, { 9, 1, 5, 7 }, { 8, 2, 5, 7 }, { 8, 1, 6, 7 }, { 8, 1, 5, 8 }
	};

	map_file(10, PAGE, "/prog", inodes[0]);
	for (size_t i = 0; i < WM_COUNT(inodes); i++) {
		map_file(20, 2 * PAGE, "/prog", inodes[i]);
		assert_int_equal(dso_at(10, 10, PAGE) == dso_at(20, 20, 2 * PAGE), i == 0);
	}
}

TEST(a_file_that_is_overwritten_has_each_build_id_in_its_time)
{
	struct wm_inode inode = { 8, 1, 5, 7 };

	for (int32_t pid = 1; pid <= 2; pid++) {
		struct wm_file_note note = { .path = "/prog",
					     .verified = true,
					     .inode = inode,
					     .since = now + 1,
					     .build_id = wm_build_id_from(&pid, sizeof(pid)) };

		assert_int_equal(wm_dsos_note(&machine.dsos, &note), 0);
		map_file(pid, PAGE, "/prog", inode);
	}
	assert_int_equal(dso_at(1, 1, PAGE)->key.build_id.bytes[0], 1);
	assert_int_equal(dso_at(2, 2, PAGE)->key.build_id.bytes[0], 2);
}

TEST(generated_code_becomes_a_childs_own)
{
	map(10, PAGE, "//anon");
	clone_task(10, 20, 20);
	assert_mapped(10, 10, PAGE, "/tmp/perf-10.map");
	assert_mapped(20, 20, PAGE, "/tmp/perf-20.map");
	assert_int_equal(dso_at(20, 20, PAGE)->parent, wm_machine_process(&machine, 10)->jit_dso);
}

TEST(modules_and_bpf_programs_come_and_go)
{
	const uint64_t module = 0xffffffffc0000000, program = module + PAGE;
	struct wm_record record = { .ksymbol = { program, 64, .name = "bpf_prog_1_filter" } };

	apply(WM_RECORD_MMAP, WM_MODE_KERNEL,
	      (struct wm_record){ .mmap = { -1, 0, module, PAGE, .path = "[ext4]" } });
	apply(WM_RECORD_KSYMBOL, 0, record);
	assert_int_equal(dso_in(machine.kernel, module)->kind, WM_DSO_MODULE);
	assert_string_equal(dso_in(machine.kernel, program + 63)->key.name, "bpf_prog_1_filter");
	record.ksymbol.flags = WM_KSYMBOL_UNREGISTER;
	apply(WM_RECORD_KSYMBOL, 0, record);
	assert_null(wm_space_find(machine.kernel, program));
}

TEST(any_order_of_records_keeps_the_counts_of_threads_right)
{
	uint64_t seed = 1;

	for (int step = 0; step < 20000; step++) {
		uint64_t dice = wm_random(&seed);
		int32_t a = (int32_t)(dice >> 8 & 7) - 1, b = (int32_t)(dice >> 16 & 7) - 1;

		if (dice % 4 == 0)
			clone_task((int32_t)(dice >> 24 & 7), a, b);
		else if (dice % 4 == 1)
			exit_task(a, b);
		else if (dice % 4 == 2)
			exec(a, "name");
		else
			map(a, (uint64_t)b * PAGE, b % 2 ? "//anon" : "/file");
		wm_vec_each(entry, &machine.processes) {
			size_t live = 0;

			wm_vec_each(thread, &machine.threads)
				live += thread->process == entry->process && !thread->exited;
			assert_int_equal(entry->process->live_threads, live);
		}
	}
}

TEST(an_address_is_remapped_only_by_a_later_file_in_its_place)
{
	const wm_word stack[] = { WM_CONTEXT_USER, 0x20010, 0x30010, 0x10010 };
	const struct wm_words chain = { stack, WM_COUNT(stack) };

	map(1, 0x10000, "/program");
	map(1, 0x20000, "//anon");
	map(1, 0x30000, "/one.so");

	const struct wm_process *process = wm_machine_process(&machine, 1);
	uint64_t taken = now;

	map(1, 0x20000, "//anon");
	map(1, 0x40000, "/elsewhere.so");
	assert_false(wm_machine_has_remapped(&machine, process, chain, taken));
	map(1, 0x30000, "/two.so");
	assert_true(wm_machine_has_remapped(&machine, process, chain, taken));
	assert_false(wm_machine_has_remapped(&machine, process, chain, now));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(threads_share_mappings_and_children_copy_them,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(an_exec_forgets_mappings_and_a_new_name_does_not,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_thread_is_still_known_just_after_its_exit, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_reused_pid_starts_afresh, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			the_dead_are_forgotten_but_not_a_process_whose_leader_left_first, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(overlapping_mappings_agree_with_a_table_of_pages,
						set_up, tear_down),
		cmocka_unit_test(copies_of_a_space_change_apart),
		cmocka_unit_test_setup_teardown(
			an_address_is_remapped_only_by_a_later_file_in_its_place, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(
			only_a_program_is_taken_to_be_copied_and_shared_code_to_be_generated,
			set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_file_is_known_by_its_identity_and_not_its_path,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			a_file_that_is_overwritten_has_each_build_id_in_its_time, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(generated_code_becomes_a_childs_own, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(modules_and_bpf_programs_come_and_go, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			any_order_of_records_keeps_the_counts_of_threads_right, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
