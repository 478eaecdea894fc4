/* Finds a source file, and puts its text beside the counts. */
#include <limits.h>
#include <stdio.h>

#include "analysis/annotate/parts.h"
#include "base/os/file.h"
#include "base/text/units.h"
#include "object/elf/elf_file.h"

enum { LARGEST_SOURCE = 256 << 20, LONGEST_LINE = 1000, TAB_WIDTH = 8 };
/* Around the lines that have code: enough for a signature and a closing brace. */
enum { LINES_BEFORE = 2, LINES_AFTER = 1 };

/* Tries ever shorter tails of path under dir, since the tree may have been anywhere. */
static int open_under(const char *dir, const char *path, struct stat *status)
{
	/* The user has named the directory, but the target has named the rest. */
	for (const char *climb; (climb = strstr(path, "../"));)
		path = climb + strlen("..");
	for (const char *tail = path; tail; tail = strchr(tail + 1, '/')) {
		char whole[PATH_MAX];
		int length = snprintf(whole, sizeof(whole), "%s/%s", dir, tail);
		int fd = length < PATH_MAX ? wm_open_regular(whole, status) : -1;

		if (fd >= 0 || !tail[0])
			return fd;
	}
	return -ENOENT;
}

/* Reads only the size that the file states: those of /proc state none, and some would block. */
static const char *read_source(const char *dir, const struct wm_access *target, const char *path,
			       struct stat *status, struct wm_out *text)
{
	WM_AUTO_CLOSE int fd = dir ? open_under(dir, path, status) : -1;

	if (fd < 0 && path[0] != '/')
		return dir ? strerror(ENOENT) : "its path is relative to an unknown directory";
	if (fd < 0)
		fd = wm_open_as(target, path, status);
	if (fd == -EACCES && geteuid() == 0)
		return "the recorded process may not read it; name its directory with --source-dir";
	if (fd < 0)
		return fd == -ENODEV ? "it is not a regular file" : strerror(-fd);
	if (!status->st_size || status->st_size > LARGEST_SOURCE)
		return status->st_size ? "it is larger than 256 MiB" : "it is empty";

	void *data = wm_out_claim(text, (size_t)status->st_size);
	int rc = data ? wm_pread_all(fd, data, text->size, 0) : -ENOMEM;

	if (rc < 0)
		return strerror(-rc);
	return memchr(data, '\0', text->size) ? "it is not text" : NULL;
}

/* A time on the wall clock by which the dso had been built; 0 if none is known. */
static uint64_t built_by(struct wm_symbolizer *symbolizer, uint32_t id)
{
	const struct wm_dso *dso = wm_machine_dso(symbolizer->machine, id);
	const struct wm_binary *binary = wm_binaries_get(&symbolizer->binaries, id);
	uint64_t found = binary && binary->object ? wm_object_modified(binary->object) : 0;

	if (dso->modified)
		return dso->modified;
	return found && (!symbolizer->origin.modified || found < symbolizer->origin.modified)
		       ? found
		       : symbolizer->origin.modified;
}

struct line_range {
	uint64_t first;
	uint64_t last;
};

static struct line_range lines_with_code(const struct wm_annotation *annotation,
					 const struct wm_source_file *file)
{
	struct line_range range = { file->lines.items[0].number,
				    wm_vec_last(&file->lines)->number };

	wm_vec_each(body, &annotation->bodies) {
		wm_vec_each(code, &body->code) {
			if (code->file == file->path) {
				range.first = WM_MIN(range.first, code->line);
				range.last = WM_MAX(range.last, code->line);
			}
		}
	}
	return range;
}

static const char *keep_line(struct wm_arena *arena, const char *text, size_t length)
{
	char line[LONGEST_LINE + TAB_WIDTH];
	size_t size = 0;

	for (size_t i = 0; i < length && size < LONGEST_LINE; i++) {
		do
			line[size++] = text[i] == '\t' ? ' ' : text[i];
		while (text[i] == '\t' && size % TAB_WIDTH);
	}
	while (size && strchr(" \r\f", line[size - 1]))
		size--;
	return wm_arena_copy(arena, line, size);
}

static int add_text(struct wm_annotation *annotation, const char *text, struct wm_source_file *file)
{
	struct line_range range = lines_with_code(annotation, file);
	WM_AUTO_FREE struct wm_source_line *sampled = file->lines.items;
	size_t count = file->lines.count, next = 0;

	memset(&file->lines, 0, sizeof(file->lines));
	text = (const char *)wm_without_bom(
		       (struct wm_bytes){ (const uint8_t *)text, strlen(text) })
		       .data;
	for (uint32_t number = 1; text[0] && number <= range.last + LINES_AFTER; number++) {
		size_t length = strcspn(text, "\n");
		struct wm_source_line line = { number };

		if (next < count && sampled[next].number == number)
			line = sampled[next++];
		if (number + LINES_BEFORE >= range.first) {
			line.text = keep_line(&annotation->arena, text, length);
			if (!line.text || !wm_vec_push(&file->lines, line))
				return -ENOMEM;
		}
		text += length + (text[length] == '\n');
	}
	file->changed |= next < count;
	return wm_vec_append(&file->lines, sampled + next, count - next) ? 0 : -ENOMEM;
}

int wm_annotate_file(const struct wm_annotator *annotator, struct wm_annotation *annotation,
		     uint32_t dso, struct wm_source_file *file)
{
	struct wm_symbolizer *symbolizer = wm_profile_symbolizer(annotator->profile);
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
	struct stat status = {};
	struct wm_access target =
		wm_origin_access(&symbolizer->origin, wm_machine_dso(symbolizer->machine, dso));

	file->problem =
		read_source(annotator->options.source_dir, &target, file->path, &status, &text);

	const char *string = wm_out_string(&text);

	if (file->problem || text.error)
		return text.error;

	uint64_t built = built_by(symbolizer, dso);

	file->changed = built && wm_timespec_ns(status.st_mtim) > built;

	int rc = add_text(annotation, string, file);

	if (file->changed)
		wm_warn(symbolizer->search.warnings,
			"%s has changed since %s was built, so its text may not fit the counts",
			file->path, wm_base_name(annotation->function.dso));
	return rc;
}
