#include "language/memory.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/os/clock.h"
#include "base/table.h"

enum { PAGE = 4096 };

struct wm_cached_page {
	uint64_t owner;
	uint64_t address;
	uint64_t time;
	uint8_t bytes[PAGE];
};

void wm_memory_free(struct wm_memory *memory)
{
	free(wm_take(memory->pages));
}

static int fetch(int32_t task, uint64_t address, void *to)
{
	struct iovec local = { to, PAGE }, remote = { (void *)address, PAGE };

	return process_vm_readv(task, &local, 1, &remote, 1, 0) == PAGE ? 0 : -errno;
}

static const uint8_t *page_at(struct wm_memory *memory, uint64_t address)
{
	if (!memory->pages)
		memory->pages = calloc(memory->slots, sizeof(*memory->pages));
	if (!memory->pages || !address)
		return NULL;

	struct wm_cached_page *page =
		&memory->pages[wm_hash_mix(memory->owner, address / PAGE) % memory->slots];
	bool is_cached = page->address == address && page->owner == memory->owner;

	if (is_cached && page->time >= memory->since)
		return page->bytes;

	uint64_t now = wm_record_time();
	int rc = fetch(memory->pid, address, page->bytes);

	if (rc == -ESRCH && memory->tid != memory->pid)
		rc = fetch(memory->tid, address, page->bytes);
	memory->is_refused |= rc == -EPERM;
	/* Of a process that has ended, the last that was seen is all there is. */
	if (rc < 0 && !(is_cached && rc == -ESRCH))
		return NULL;
	page->owner = memory->owner;
	page->address = address;
	page->time = WM_MAX(now, memory->since);
	return page->bytes;
}

bool wm_memory_read(struct wm_memory *memory, uint64_t address, void *to, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t within = (address + done) % PAGE;
		const uint8_t *page = page_at(memory, address + done - within);

		if (!page) {
			memset(to, 0, size);
			return false;
		}
		part = WM_MIN(size - done, PAGE - within);
		memcpy((uint8_t *)to + done, page + within, part);
	}
	return true;
}

uint64_t wm_memory_number(struct wm_memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	wm_memory_read(memory, address, &number, WM_MIN(size, sizeof(number)));
	return number;
}

bool wm_memory_text(struct wm_memory *memory, uint64_t address, char *text, size_t size)
{
	size_t length = 0;

	while (length + 1 < size && (text[length] = (char)wm_memory_byte(memory, address + length)))
		length++;
	text[length] = '\0';
	return length > 0;
}

static size_t put_utf8(uint32_t character, char *to)
{
	size_t length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;

	for (size_t i = length - 1; i > 0; i--, character >>= 6)
		to[i] = (char)(0x80 | (character & 0x3f));
	to[0] = (char)(length == 1 ? character : 0xf00 >> length | character);
	return length;
}

bool wm_memory_characters(struct wm_memory *memory, uint64_t address, uint64_t count, size_t width,
			  char *text, size_t size)
{
	enum { LONGEST = 4, HIGH = 0xd800, LOW = 0xdc00, PAST_LOW = 0xe000, REPLACEMENT = 0xfffd };
	size_t length = 0;

	text[0] = '\0';
	for (uint64_t i = 0; i < count && length + LONGEST < size; i++) {
		uint32_t character = (uint32_t)wm_memory_number(memory, address + i * width, width);

		if (!character)
			return false;
		if (character >= HIGH && character < LOW && i + 1 < count) {
			uint64_t low = wm_memory_number(memory, address + (i + 1) * width, width);

			if (low >= LOW && low < PAST_LOW) {
				character = 0x10000 + ((character - HIGH) << 10) + (low - LOW);
				i++;
			}
		}
		if ((character >= HIGH && character < PAST_LOW) || character > 0x10ffff)
			character = REPLACEMENT;
		length += put_utf8(character, text + length);
		text[length] = '\0';
	}
	return true;
}
