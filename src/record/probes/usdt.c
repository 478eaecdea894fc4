#include "record/probes/usdt.h"

#include "base/strings.h"

enum { NOTE_TYPE = 3, NOTE_ALIGNMENT = 4 };

static struct wm_cursor take_padded(struct wm_cursor *notes, uint32_t size)
{
	struct wm_cursor part = wm_cursor_part(notes, size);

	wm_cursor_take(notes, WM_MIN(-size % NOTE_ALIGNMENT, notes->left));
	return part;
}

static bool read_note(struct wm_elf *elf, struct wm_cursor *note, struct wm_usdt *site)
{
	const struct wm_elf_section_entry *base = wm_elf_section(elf, ".stapsdt.base");
	uint64_t address = wm_elf_word(elf, note), noted_base = wm_elf_word(elf, note);
	uint64_t semaphore = wm_elf_word(elf, note);
	/* prelink moves a file, and leaves its notes as they were. */
	uint64_t moved = base && noted_base ? base->header.sh_addr - noted_base : 0;

	site->provider = wm_cursor_string(note);
	site->name = wm_cursor_string(note);
	site->arguments = wm_cursor_string(note);
	site->address = address + moved;
	site->semaphore = semaphore ? semaphore + moved : 0;
	return !note->overrun && address;
}

int wm_usdt_list(struct wm_elf *elf, wm_usdt_vec *sites)
{
	struct wm_cursor notes = wm_elf_cursor(elf, wm_elf_named(elf, ".note.stapsdt"));

	while (notes.left) {
		uint32_t name_size = wm_cursor_u32(&notes), size = wm_cursor_u32(&notes);
		uint32_t type = wm_cursor_u32(&notes);
		struct wm_cursor owner = take_padded(&notes, name_size);
		struct wm_cursor note = take_padded(&notes, size);
		struct wm_usdt site;

		if (type == NOTE_TYPE && strcmp(wm_cursor_string(&owner), "stapsdt") == 0 &&
		    read_note(elf, &note, &site) && !wm_vec_push(sites, site))
			return -ENOMEM;
	}
	return 0;
}

bool wm_usdt_has_name(const struct wm_usdt *site, const char *provider, const char *name)
{
	const char *own = site->name;

	for (; *name; name++, own++) {
		if (*name == '-' && wm_starts_with(own, "__"))
			own++;
		else if (*name != *own)
			return false;
	}
	return !*own && strcmp(site->provider, provider) == 0;
}

/* Spaces part the arguments, but also stand within their brackets. */
struct wm_bytes wm_usdt_argument(const struct wm_usdt *site, unsigned number)
{
	const char *start = site->arguments, *end = start;

	while (number--) {
		start = end + strspn(end, " ");
		end = start;
		for (bool is_inside = false; *end && (is_inside || *end != ' '); end++)
			is_inside = *end == '[' || *end == '(' ||
				    (is_inside && *end != ']' && *end != ')');
	}
	return (struct wm_bytes){ (const uint8_t *)start, (size_t)(end - start) };
}

unsigned wm_usdt_count_arguments(const struct wm_usdt *site)
{
	enum { MOST = 64 };
	unsigned count = 0;

	while (count < MOST && wm_usdt_argument(site, count + 1).size)
		count++;
	return count;
}

static size_t stem_before(const char *name, const char *const *words)
{
	for (; *words; words++)
		if (wm_ends_with(name, *words))
			return strlen(name) - strlen(*words) + 1;
	return 0;
}

size_t wm_usdt_pairing(const char *begin, const char *end)
{
	static const char *const begins[] = { "start", "startup", "begin", "entry", "enter", NULL };
	static const char *const ends[] = { "done",     "end",  "return", "exit",     "finish",
					    "finished", "stop", "leave",  "shutdown", NULL };
	size_t stem = stem_before(begin, begins);

	return stem && stem == stem_before(end, ends) && strncmp(begin, end, stem - 1) == 0 ? stem
											    : 0;
}
