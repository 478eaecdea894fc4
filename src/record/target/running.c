#include "record/target/running.h"

#include <errno.h>
#include <stdio.h>

#include "base/os/file.h"
#include "base/os/proc.h"
#include "base/strings.h"

/* The kernel's usual limit on mappings is 65,530; those who raise it go to about a million. */
#define MAX_MAPS_SIZE WM_MIB(512)

static uint64_t take_number(char **text, int base)
{
	uint64_t value = strtoull(*text, text, base);

	*text += **text != '\0';
	return value;
}

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH" */
static bool parse_mapping(char *line, struct wm_mmap *map)
{
	map->start = take_number(&line, 16);
	map->length = take_number(&line, 16) - map->start;
	if (strnlen(line, 5) < 5)
		return false;
	map->prot = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
		    (line[2] == 'x' ? PROT_EXEC : 0);
	map->flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	line += 5;
	map->offset = take_number(&line, 16);
	map->inode.major = (uint32_t)take_number(&line, 16);
	map->inode.minor = (uint32_t)take_number(&line, 16);
	map->inode.number = take_number(&line, 10);
	line += strspn(line, " ");
	map->path = line[0] ? line : "//anon";
	return true;
}

/* Returns how many mappings there are, of any kind. */
static int describe_mappings(int32_t pid, int32_t tid, bool with_data, struct wm_record_sink sink)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
	struct wm_mmap map = { .pid = pid, .tid = tid }, below = {};
	char path[64];
	int count = 0;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, tid);
	if (wm_read_file(path, MAX_MAPS_SIZE, &text) < 0 || !text.size)
		return text.error;
	for (char *rest = (char *)wm_out_string(&text), *line;
	     (line = strsep(&rest, "\n")) && parse_mapping(line, &map); count++) {
		bool is_told = map.prot & PROT_EXEC || (with_data && map.prot);
		/* Anonymous code may be copied from the file that begins just below it. */
		bool may_be_copy =
			map.prot & PROT_EXEC &&
			(!map.inode.number || wm_starts_with(map.path, "/anon_hugepage"));
		int rc = may_be_copy && below.inode.number ? wm_synthesize_mapping(sink, &below, 0)
							   : 0;

		if (rc == 0 && is_told)
			rc = wm_synthesize_mapping(sink, &map, 0);
		if (rc < 0)
			return rc;
		if (map.prot)
			below = is_told || map.offset ? (struct wm_mmap){} : map;
	}
	return count;
}

static int describe_thread(int32_t parent_pid, int32_t pid, int32_t tid, struct wm_record_sink sink)
{
	char path[64], name[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", pid, tid);
	return wm_synthesize_thread(sink, parent_pid, pid, tid,
				    wm_read_line(path, name, sizeof(name)) == 0 ? name : NULL, 0);
}

int wm_describe_running(int32_t pid, bool with_data, struct wm_record_sink sink)
{
	WM_AUTO_VEC wm_u64_vec tids = {};
	struct wm_proc_status status;
	int rc = wm_proc_list_threads(pid, &tids);

	if (rc < 0 || wm_proc_read_status(pid, &status) < 0)
		return rc == -ENOMEM ? rc : 0;
	rc = describe_thread(status.parent_pid, pid, pid, sink);
	wm_vec_each(tid, &tids)
		if (rc == 0 && *tid != (uint64_t)pid)
			rc = describe_thread(status.parent_pid, pid, (int32_t)*tid, sink);
	/* A first thread that has exited shows no mappings, so any thread that does will serve. */
	wm_vec_each(tid, &tids)
		if (rc == 0)
			rc = describe_mappings(pid, (int32_t)*tid, with_data, sink);
	return WM_MIN(rc, 0);
}
