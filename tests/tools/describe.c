/*
 * Names the code of one ELF file. Reads file offsets in hex from standard input, and prints a line
 * for each: the offset within the function, then a function, file and line for each frame, all
 * separated by tabs. Warnings go to standard error.
 */
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>

#include "base/os/file.h"
#include "object/demangle/demangle.h"
#include "object/object.h"

struct settings {
	struct wm_search search;
	const char *path;
	const char *build_id;  /* find the file by this, instead of opening path */
	const char *overwrite; /* once the symbols are kept, copy this file over path */
	enum wm_name_style style;
	bool with_source;
	bool in_memory;
	bool quiet; /* for timing: neither demangle nor print */
};

static bool parse(int argc, char **argv, struct settings *settings)
{
	static const struct option options[] = {
		{ "symfs", required_argument, NULL, 's' },
		{ "build-id", required_argument, NULL, 'b' },
		{ "overwrite", required_argument, NULL, 'o' },
		{ "full-names", no_argument, NULL, 'f' },
		{ "no-source", no_argument, NULL, 'n' },
		{ "in-memory", no_argument, NULL, 'm' },
		{ "quiet", no_argument, NULL, 'q' },
		{},
	};

	for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (option == '?')
			return false;
		if (option == 's')
			settings->search.symfs = optarg;
		if (option == 'b')
			settings->build_id = optarg;
		if (option == 'o')
			settings->overwrite = optarg;
		if (option == 'f')
			settings->style = WM_NAME_FULL;
		settings->with_source &= option != 'n';
		settings->in_memory |= option == 'm';
		settings->quiet |= option == 'q';
	}
	settings->path = argv[optind];
	return optind == argc - 1;
}

static struct wm_build_id parse_build_id(const char *text)
{
	struct wm_build_id id = {};

	for (; text[0] && text[1] && id.size < WM_BUILD_ID_MAX; text += 2)
		id.bytes[id.size++] = (uint8_t)strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
	return id;
}

static int open_object(const struct settings *settings, struct wm_object **object,
		       struct wm_error *err)
{
	if (settings->build_id) {
		struct wm_build_id id = parse_build_id(settings->build_id);

		return wm_object_find(&id, settings->path, &settings->search, object);
	}
	if (settings->in_memory) {
		WM_AUTO_OUT struct wm_out file = WM_OUT_MEMORY;
		int rc = wm_read_file(settings->path, WM_MIB(64), &file);
		struct wm_bytes image = { (uint8_t *)file.data, file.size };

		return rc
			       ?: wm_object_open_memory(image, settings->path, &settings->search,
							object, err);
	}

	int fd = wm_open_regular(settings->path, NULL);

	return fd < 0 ? fd : wm_object_open(fd, settings->path, &settings->search, object, err);
}

static int overwrite(const struct settings *settings)
{
	WM_AUTO_OUT struct wm_out file = WM_OUT_MEMORY;
	WM_AUTO_CLOSE int fd = creat(settings->path, 0700);

	return wm_read_file(settings->overwrite, WM_MIB(64), &file)
		       ?: wm_write_all(fd, file.data, file.size);
}

static void print_place(const struct wm_place *place, enum wm_name_style style, struct wm_out *out)
{
	wm_out_decimal(out, place->function_offset, 0, ' ');
	for (uint32_t i = 0; i < place->depth; i++) {
		wm_out_char(out, '\t');
		wm_demangle(place->frames[i].function, style, out);
		wm_out_printf(out, "\t%s\t%u", place->frames[i].file ?: "", place->frames[i].line);
	}
	wm_out_char(out, '\n');
}

static int describe_all(const struct settings *settings, struct wm_object *object)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	struct wm_place place;
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		int rc = wm_object_describe(
			object, strtoull(line, NULL, 16),
			settings->with_source ? WM_WANT_LINES : WM_WANT_FUNCTION, &place);

		if (rc < 0)
			return rc;
		if (!settings->quiet)
			print_place(&place, settings->style, &out);
	}
	return wm_out_flush(&out);
}

int main(int argc, char **argv)
{
	struct wm_warnings warnings = {};
	struct settings settings = {
		.search = { .build_id_cache = getenv("PERF_BUILDID_DIR"),
			    .debuginfod_urls = getenv("DEBUGINFOD_URLS"),
			    .debuginfod_down = &(bool){ false },
			    .warnings = &warnings },
		.with_source = true,
	};
	struct wm_object *object = NULL;
	struct wm_error err = {};

	if (!parse(argc, argv, &settings))
		return 2;

	int rc = open_object(&settings, &object, &err);

	if (rc == 0 && settings.overwrite)
		rc = wm_object_keep_symbols(object) ?: overwrite(&settings);
	if (rc == 0)
		rc = describe_all(&settings, object);
	wm_object_close(object);
	for (size_t i = 0; i < warnings.count; i++)
		fprintf(stderr, "%s\n", warnings.messages[i]);
	wm_warnings_free(&warnings);
	if (rc < 0)
		fprintf(stderr, "%s\n", wm_error_text(&err, rc));
	return rc < 0;
}
