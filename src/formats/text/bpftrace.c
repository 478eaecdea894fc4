/*
 * The maps that bpftrace prints, as a recording. Each map with stacks in its keys is an event.
 *
 *	@reads[
 *	    vfs_read+12
 *	,
 *	    read+18
 *	    main+44
 *	, server]: 7
 */
#include "base/text/units.h"
#include "formats/import.h"
#include "formats/text/frame.h"
#include "formats/text/sums.h"
#include "symbols/names.h"

enum { MAX_MAPS = 256, MAX_KEY_PARTS = 64 };

struct map {
	const char *key;       /* its name */
	uint64_t kernel_parts; /* a bit for each part of its keys that is the kernel's stack */
	uint64_t last_value;
	bool has_stacks;
	bool repeats;
	uint32_t event;
};

struct entry {
	uint32_t map;
	uint64_t value;
	struct wm_bytes thread;
	size_t first_frame;
	size_t end_frame;
};

struct frame {
	struct wm_bytes name;
	unsigned part; /* of its key */
};

struct printout {
	struct wm_strings names;
	WM_TABLE(struct map) maps;
	WM_VEC(struct entry) entries;
	WM_VEC(struct frame) frames; /* each stack's innermost first */

	struct entry open; /* its key goes on in the next line, if opened_on is not 0 */
	size_t opened_on;
	unsigned part;
	size_t skipped;
	size_t first_skipped;
};

static void printout_free(struct printout *printout)
{
	wm_strings_free(&printout->names);
	wm_table_free(&printout->maps);
	wm_vec_free(&printout->entries);
	wm_vec_free(&printout->frames);
}

/* The length of "@NAME" in a line that starts with "@NAME[", or else 0. */
static size_t name_length(struct wm_bytes line)
{
	size_t length = 1;

	while (length < line.size && (isalnum(line.data[length]) || line.data[length] == '_'))
		length++;
	return length < line.size && line.data[0] == '@' && line.data[length] == '[' ? length : 0;
}

bool wm_looks_bpftrace(struct wm_bytes preview)
{
	WM_AUTO_OUT struct wm_out storage = WM_OUT_MEMORY;
	struct wm_text_lines lines = { wm_text_of_file(preview, &storage) };

	for (struct wm_bytes line; wm_text_next_line(&lines, &line);)
		if (name_length(wm_text_trimmed(line)) &&
		    (wm_text_ends(line, "[") || wm_text_ends(line, ",") || wm_text_has(line, "]:")))
			return true;
	return false;
}

/* A printout does not say which stack is the kernel's, but those have few roots. */
static bool shows_kernel(const struct wm_printed_frame *frame)
{
	static const char *const roots[] = {
		"0xffff",
		"asm_exc_",
		"asm_sysvec_",
		"common_startup_64",
		"do_syscall_64",
		"el0_svc",
		"el0t_64_",
		"entry_SYSCALL_",
		"ret_from_fork",
		"secondary_startup",
		"secondary_start_kernel",
		"start_kernel",
	};

	for (size_t i = 0; i < WM_COUNT(roots); i++)
		if (wm_text_starts(frame->function, roots[i]))
			return true;
	return wm_address_is_kernel(frame->address);
}

static int add_frame(struct printout *printout, struct wm_bytes line)
{
	struct wm_printed_frame frame = wm_printed_frame_parse(wm_text_trimmed(line));
	struct map *map = &printout->maps.items[printout->open.map];
	struct frame added = { frame.function.size ? frame.function : wm_text(WM_UNKNOWN_NAME),
			       printout->part };

	if (shows_kernel(&frame))
		map->kernel_parts |= WM_BIT(printout->part);
	return wm_vec_push(&printout->frames, added) ? 0 : -ENOMEM;
}

static void skip_entry(struct printout *printout)
{
	if (!printout->opened_on)
		return;
	if (!printout->skipped++)
		printout->first_skipped = printout->opened_on;
	printout->frames.count = printout->open.first_frame;
	printout->opened_on = 0;
}

/* The first that is no number stands for the thread. */
static void take_scalars(struct printout *printout, struct wm_bytes text)
{
	for (;; printout->part = WM_MIN(printout->part + 1, MAX_KEY_PARTS - 1U)) {
		bool is_last = !wm_text_has(text, ",");
		struct wm_bytes scalar = wm_text_trimmed(wm_text_take_until(&text, ","));

		if (!printout->open.thread.size && !wm_text_number(scalar, 10, &(uint64_t){ 0 }))
			printout->open.thread = scalar;
		if (is_last)
			return;
	}
}

/* A map is printed in order of its values, so a fall begins another printing. */
static int close_entry(struct printout *printout, struct wm_bytes value)
{
	struct entry *entry = &printout->open;
	struct map *map = &printout->maps.items[entry->map];

	entry->end_frame = printout->frames.count;
	if (!wm_text_number(wm_text_trimmed(value), 10, &entry->value)) {
		if (entry->end_frame > entry->first_frame)
			skip_entry(printout);
		printout->opened_on = 0;
		return 0;
	}
	map->has_stacks |= entry->end_frame > entry->first_frame;
	map->repeats |= entry->value < map->last_value;
	map->last_value = entry->value;
	printout->opened_on = 0;
	return wm_vec_push(&printout->entries, *entry) ? 0 : -ENOMEM;
}

/* The part of a key that is on one line, and perhaps the value. */
static int take_key_text(struct printout *printout, struct wm_bytes text)
{
	struct wm_bytes key = text, value = {};
	bool closes = wm_text_split_last(text, ']', &key, &value) && wm_text_starts(value, ":");

	take_scalars(printout, closes ? key : text);
	return closes ? close_entry(printout, wm_text_from(value, 1)) : 0;
}

static int open_entry(struct printout *printout, struct wm_bytes line, size_t number,
		      struct wm_error *err)
{
	size_t length = name_length(line);
	uint32_t id = wm_strings_id(&printout->names, (const char *)line.data, length);

	if (id == WM_NONE || !wm_table_put(&printout->maps, &printout->names.all.items[id]))
		return -ENOMEM;
	if (id == MAX_MAPS)
		return wm_fail(err, E2BIG, "it has over %d maps", MAX_MAPS);
	skip_entry(printout);
	printout->open = (struct entry){ id, .first_frame = printout->frames.count };
	printout->opened_on = number;
	printout->part = 0;
	return take_key_text(printout, wm_text_from(line, length + 1));
}

/* What lies between entries is whatever else the script printed. */
static int parse(struct printout *printout, struct wm_bytes text, struct wm_error *err)
{
	struct wm_text_lines lines = { text };
	int rc = 0;

	for (struct wm_bytes line; rc == 0 && wm_text_next_line(&lines, &line);) {
		struct wm_bytes bare = wm_text_trimmed(line);

		if (wm_text_has_nul(line))
			skip_entry(printout);
		else if (name_length(bare))
			rc = open_entry(printout, bare, lines.number, err);
		else if (!printout->opened_on || !bare.size)
			continue;
		else if (bare.data[0] == ',' || bare.data[0] == ']')
			rc = take_key_text(printout, bare);
		else
			rc = add_frame(printout, line);
	}
	skip_entry(printout);
	return rc;
}

/* Where neither of two stacks is known for the kernel's, the first in the key is the inner. */
static bool take_frames(const struct printout *printout, const struct entry *entry, bool in_kernel,
			struct wm_sums_builder *sums)
{
	uint64_t kernel_parts = printout->maps.items[entry->map].kernel_parts;

	for (size_t i = entry->end_frame; i-- > entry->first_frame;) {
		const struct frame *frame = &printout->frames.items[i];

		if ((kernel_parts >> frame->part & 1) == in_kernel &&
		    !wm_vec_push(&sums->frames, (struct wm_summed_frame){ frame->name, in_kernel }))
			return false;
	}
	return true;
}

static int add_entry(const struct printout *printout, const struct entry *entry,
		     struct wm_sums_builder *sums, struct wm_error *err)
{
	const struct map *map = &printout->maps.items[entry->map];
	struct wm_summed_frame unknown = { wm_text(WM_UNKNOWN_NAME) };

	if (!map->has_stacks || !entry->value)
		return 0;
	if (!take_frames(printout, entry, false, sums) ||
	    !take_frames(printout, entry, true, sums) ||
	    (!sums->frames.count && !wm_vec_push(&sums->frames, unknown)))
		return -ENOMEM;
	return wm_sums_add(sums, map->event, entry->thread, entry->value, err);
}

static int add_events(struct printout *printout, struct wm_sums_builder *sums,
		      const struct wm_import *import, struct wm_error *err)
{
	wm_vec_each(map, &printout->maps) {
		int event = map->has_stacks ? wm_sums_add_event(sums, map->key, 1) : 0;

		if (event < 0)
			return event;
		map->event = (uint32_t)event;
		if (map->has_stacks && map->repeats)
			wm_warn(import->warnings,
				"%s: %s was printed more than once, and is added up; that is right "
				"only if it was cleared in between",
				import->name, map->key);
	}
	if (!sums->builder.header.events.count)
		return wm_fail(err, EBADMSG,
			       "it is bpftrace's output, but no map has stacks with plain numbers, "
			       "as from @[kstack, ustack, comm] = count()");
	if (printout->skipped)
		wm_warn(import->warnings,
			"%s: skipped %s stack%s without a plain number, first at line %zu",
			import->name, wm_count_text(printout->skipped).text,
			wm_plural(printout->skipped), printout->first_skipped);
	return 0;
}

int wm_import_bpftrace(const struct wm_import *import, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out storage = WM_OUT_MEMORY;
	WM_CLEANUP(wm_sums_builder_free) struct wm_sums_builder sums = { WM_BUILDER };
	WM_CLEANUP(printout_free) struct printout printout = {};
	struct wm_bytes text = wm_text_of_file(import->source, &storage);

	if (storage.error)
		return wm_error_prefix(err, storage.error, "cannot read it as UTF-16");

	int rc = parse(&printout, text, err) ?: add_events(&printout, &sums, import, err);

	wm_vec_each(entry, &printout.entries)
		rc = rc ?: add_entry(&printout, entry, &sums, err);
	return rc < 0 ? rc : wm_sums_finish(&sums, import);
}
