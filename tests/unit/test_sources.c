#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/os/file.h"
#include "record/target/host.h"
#include "tracker/tracker.h"
#include "unit.h"

struct rig {
	struct wm_header header;
	struct wm_tracker tracker;
	int kallsyms;
	char kallsyms_path[32];
};

static int set_up(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof(*rig));

	rig->kallsyms = memfd_create("kallsyms", 0);
	snprintf(rig->kallsyms_path, sizeof(rig->kallsyms_path), "/proc/self/fd/%d", rig->kallsyms);
	return wm_tracker_init(&rig->tracker, &(struct wm_origin){ &rig->header },
			       &(struct wm_lookup){ .kallsyms_path = rig->kallsyms_path });
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	wm_tracker_free(&rig->tracker);
	close(rig->kallsyms);
	free(rig);
	return 0;
}

/* Returns the mapping's dso. */
static uint32_t map(struct rig *rig, enum wm_cpu_mode mode, struct wm_mmap mapped)
{
	struct wm_machine *machine = &rig->tracker.machine;
	struct wm_record record = { { WM_RECORD_MMAP2, mode }, .mmap = mapped };

	assert_int_equal(wm_machine_apply(machine, &record), 0);
	return wm_space_find(mode == WM_MODE_KERNEL
				     ? machine->kernel
				     : wm_machine_process(machine, mapped.pid)->space,
			     mapped.start)
		->dso;
}

static const struct wm_binary *map_ourselves(struct rig *rig, int32_t pid, const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);

	struct wm_inode inode = { major(status.st_dev), minor(status.st_dev), status.st_ino };
	uint32_t dso = map(rig, WM_MODE_USER,
			   (struct wm_mmap){ pid, pid, 4096, 4096, .inode = inode, .path = path });

	return wm_binaries_get(&rig->tracker.symbolizer.binaries, dso);
}

TEST(a_file_is_parsed_once_for_all_its_processes_and_paths)
{
	struct rig *rig = *state;

	for (int32_t pid = 1; pid <= 1000; pid++)
		assert_non_null(map_ourselves(rig, pid,
					      pid % 2 ? "/proc/self/exe" : "/proc/thread-self/exe")
					->object);
	assert_int_equal(rig->tracker.symbolizer.binaries.objects.count, 1);
}

TEST(another_hosts_inode_proves_nothing)
{
	struct rig *rig = *state;

	rig->header.hostname = "another host";

	const struct wm_binary *binary = map_ourselves(rig, 1, "/proc/self/exe");

	assert_null(binary->object);
	assert_non_null(strstr(binary->problem, "another host"));
}

static const char *name_at(struct rig *rig, uint32_t dso, uint64_t address)
{
	struct wm_place place;
	const char *problem;

	assert_int_equal(wm_symbolizer_describe(&rig->tracker.symbolizer,
						(struct wm_code_point){ dso, address },
						WM_WANT_FUNCTION, &place, &problem),
			 0);
	return place.depth ? place.frames[0].function : "";
}

TEST(the_kernel_may_have_moved_but_a_module_has_only_its_own_names)
{
	static const char listing[] = "ffffffff81000000 T _text\n"
				      "ffffffff81000100 T schedule\n"
				      "ffffffff81000200 T _etext\n"
				      "ffffffffc0100000 t nat_hook\t[nf_nat]\n"
				      "ffffffffc0200000 t xfs_read\t[xfs]\n";
	const uint64_t text = 0xffffffff91000000, nat = 0xffffffffc0100000,
		       ext4 = 0xffffffffc0200000;
	struct rig *rig = *state;

	assert_int_equal(wm_write_all(rig->kallsyms, listing, strlen(listing)), 0);

	uint32_t dsos[3];

	dsos[0] =
		map(rig, WM_MODE_KERNEL,
		    (struct wm_mmap){ -1, 0, text, 4096, text, .path = "[kernel.kallsyms]_text" });
	dsos[1] = map(
		rig, WM_MODE_KERNEL,
		(struct wm_mmap){ -1, 0, nat, 4096, .path = "/lib/modules/6.1.0/nf-nat.ko.xz" });
	dsos[2] = map(rig, WM_MODE_KERNEL, (struct wm_mmap){ -1, 0, ext4, 4096, .path = "[ext4]" });
	assert_string_equal(name_at(rig, dsos[0], text + 0x110), "schedule");
	assert_string_equal(name_at(rig, dsos[1], nat + 16), "nat_hook");
	assert_string_equal(name_at(rig, dsos[2], ext4 + 16), "");
}

TEST(a_module_that_has_moved_is_found_through_the_list_of_modules)
{
	static const char listing[] = "ffffffffc0100000 t nat_hook\t[nf_nat]\n"
				      "ffffffffc0100100 t nat_table\t[nf_nat]\n";
	char list[] = "nf_nat 4096 0 - Live 0xffffffffc0100000\n";
	const uint64_t then = 0xffffffffc0700000;
	struct rig *rig = *state;
	struct wm_kernel_names *kernel = &rig->tracker.symbolizer.kernel;

	/* These two stand in for the running kernel's files. */
	assert_int_equal(wm_write_all(rig->kallsyms, listing, strlen(listing)), 0);
	assert_int_equal(wm_kallsyms_load(rig->kallsyms_path, &kernel->kallsyms), 0);
	assert_int_equal(wm_modules_parse(list, &kernel->modules), 0);
	kernel->kallsyms_path = NULL;
	kernel->ready = true;

	uint32_t nat =
		map(rig, WM_MODE_KERNEL, (struct wm_mmap){ -1, 0, then, 4096, .path = "[nf_nat]" });

	assert_string_equal(name_at(rig, nat, then + 0x10), "nat_hook");
	assert_string_equal(name_at(rig, nat, then + 0x110), "nat_table");

	struct wm_file_note note = { "[nf_nat]", wm_build_id_from((const uint8_t *)"then", 4),
				     WM_MODE_KERNEL };

	assert_int_equal(wm_dsos_note(&rig->tracker.machine.dsos, &note), 0);
	kernel->modules.items->build_id = note.build_id;
	assert_string_equal(name_at(rig, nat, then + 0x10), "nat_hook");
	kernel->modules.items->build_id = wm_build_id_from((const uint8_t *)"anew", 4);
	assert_string_equal(name_at(rig, nat, then + 0x10), "");
}

static int list_mapping(void *out, struct wm_record *record)
{
	const struct wm_mmap *module = &record->mmap;

	wm_out_printf(out, "%s %" PRIx64 "+%" PRIx64 " ", module->path, module->start,
		      module->length);
	return 0;
}

TEST(a_module_ends_where_the_next_begins)
{
	char list[] = "new 4096 0 - Live 0xffffffffc0002000 (OE)\n"
		      "hidden 4096 0 - Live 0x0000000000000000\n"
		      "old 65536 1 new, Live 0xffffffffc0000000\n";
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;

	assert_int_equal(
		wm_host_module_mappings(list, (struct wm_record_sink){ list_mapping, &out }), 0);
	assert_string_equal(wm_out_string(&out),
			    "[old] ffffffffc0000000+2000 [new] ffffffffc0002000+1000 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(
			a_file_is_parsed_once_for_all_its_processes_and_paths, set_up, tear_down),
		cmocka_unit_test_setup_teardown(another_hosts_inode_proves_nothing, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			the_kernel_may_have_moved_but_a_module_has_only_its_own_names, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(
			a_module_that_has_moved_is_found_through_the_list_of_modules, set_up,
			tear_down),
		cmocka_unit_test(a_module_ends_where_the_next_begins),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
