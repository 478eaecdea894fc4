/* The public functions: each turns a signpost into a record of its thread's stream. */
#include "signpost/public.h"
#include "signpost/stack.h"
#include "signpost/stream_writer.h"

enum { WORD = sizeof(uint64_t), SITE_WAYS = 2, KNOWN_SITES = 16384, PREFETCH_WORDS = 64 };

/* The id of a span whose beginning was dropped. Its end is still worth counting. */
#define LOST_SPAN UINT64_MAX

/* Which sites each stream has described of late, by their keys mixed with the stream's salt. */
static uint64_t known_sites[KNOWN_SITES];

static struct wm_bytes head_of(const char *text)
{
	if (!text)
		text = "";
	return (struct wm_bytes){ (const uint8_t *)text, strnlen(text, WM_SITE_TEXT_MAX) };
}

static struct wm_site_text text_of(const struct wm_signpost_site *site)
{
	size_t length = site->file ? strlen(site->file) : 0;
	const char *file =
		length > WM_SITE_TEXT_MAX ? site->file + length - WM_SITE_TEXT_MAX : site->file;

	return (struct wm_site_text){
		site->line, { head_of(site->name), head_of(file), head_of(site->function) }
	};
}

static bool put_site(struct wm_stream_writer *writer, const struct wm_site_text *site)
{
	size_t size = (2 + WM_SITE_TEXTS) * WORD;

	for (size_t i = 0; i < WM_SITE_TEXTS; i++)
		size += site->texts[i].size;

	uint64_t *body = wm_stream_reserve(writer, WM_RING_SITE, WM_ALIGN_UP(size, WORD));

	if (!body)
		return false;

	void *text = body + 1 + WM_SITE_TEXTS;

	body[0] = site->line;
	for (size_t i = 0; i < WM_SITE_TEXTS; i++) {
		body[1 + i] = site->texts[i].size;
		text = mempcpy(text, site->texts[i].data, site->texts[i].size);
	}
	wm_stream_publish(writer);
	return true;
}

WM_INLINE uint64_t key_of(const struct wm_signpost_site *site)
{
	return __atomic_load_n(&site->key, __ATOMIC_RELAXED);
}

WM_INLINE uint64_t known_at(uint64_t salted, size_t way)
{
	return __atomic_load_n(&known_sites[(salted + way) % KNOWN_SITES], __ATOMIC_RELAXED);
}

/* Sets the site's key, and describes the site in the stream unless it has been. */
static bool introduce(struct wm_stream_writer *writer, struct wm_signpost_site *site)
{
	struct wm_site_text text;

	if (!key_of(site)) {
		text = text_of(site);
		__atomic_store_n(&site->key, wm_site_key(&text), __ATOMIC_RELAXED);
	}

	uint64_t salted = key_of(site) ^ writer->salt;
	/* Entries of dead streams are never removed, so a new one takes either way. */
	size_t place = known_at(salted, 0) ? wm_key_mix(salted, (uintptr_t)writer->at) % 2 : 0;

	for (size_t way = 0; way < SITE_WAYS; way++)
		if (known_at(salted, way) == salted)
			return true;
	text = text_of(site);
	if (!put_site(writer, &text))
		return false;
	__atomic_store_n(&known_sites[(salted + place) % KNOWN_SITES], salted, __ATOMIC_RELAXED);
	return true;
}

/* A record is a header, a time, a site's key, and some words. */
WM_INLINE size_t record_size(size_t words)
{
	return (3 + words) * WORD;
}

WM_INLINE size_t words_of(enum wm_ring_record type)
{
	return type == WM_RING_MARK || type == WM_RING_BEGIN ? 2 : 1;
}

/* Returns the first word, which for a BEGIN is made here: its span's id. */
WM_INLINE uint64_t fill(struct wm_stream_writer *writer, uint64_t *body, enum wm_ring_record type,
			uint64_t key, uint64_t first, uint64_t second)
{
	if (type == WM_RING_BEGIN)
		first = writer->next_span++;
	body[1] = key;
	body[2] = first;
	if (words_of(type) == 2)
		body[3] = second;
	return first;
}

static void finish(struct wm_stream_writer *writer, bool written)
{
	if (written)
		wm_stream_publish(writer);
	else
		wm_stream_drop(writer);
	wm_stream_leave(writer);
}

/* Without a site, second is the key. Only a BEGIN's result means anything. */
static __attribute__((noinline)) wm_span post_slowly(struct wm_signpost_site *site, uint64_t first,
						     uint64_t second, enum wm_ring_record type)
{
	struct wm_stream_writer spare, *writer = wm_stream_enter(&spare);
	uint64_t *body = NULL;

	if (!writer)
		return (wm_span){};
	if (!site || introduce(writer, site))
		body = wm_stream_reserve(writer, type, record_size(words_of(type)));

	wm_span span = { LOST_SPAN, site ? key_of(site) : second };

	if (body) {
		span.id_ = fill(writer, body, type, span.site_, first, second);
		body[0] = wm_stream_time(writer);
	}
	finish(writer, body);
	return span;
}

WM_INLINE bool is_known(const struct wm_stream_writer *writer, uint64_t key)
{
	uint64_t salted = key ^ writer->salt;

	return wm_likely(known_at(salted, 0) == salted) || known_at(salted, 1) == salted;
}

/*
 * post_slowly, for the usual case. Reading the counter twice takes most of what a span may cost,
 * so this calls nothing that would make it save registers.
 */
WM_INLINE wm_span post(struct wm_signpost_site *site, uint64_t first, uint64_t second,
		       enum wm_ring_record type)
{
	struct wm_stream_writer *writer = &wm_own_writer;
	uint64_t key = type == WM_RING_END ? second : key_of(site);
	size_t size = record_size(words_of(type));

	if (wm_unlikely(writer->busy))
		return post_slowly(site, first, second, type);
	wm_stream_set_busy(writer, true);
	if (wm_unlikely(writer->owner != wm_process_owner() || !(writer->owner & WM_TOKEN_TICKS) ||
			!wm_stream_has_room(writer, size) ||
			(type != WM_RING_END && !is_known(writer, key)))) {
		wm_stream_set_busy(writer, false);
		return post_slowly(site, first, second, type);
	}

	uint64_t *body = wm_stream_start_record(writer, type, size);
	wm_span span = { fill(writer, body, type, key, first, second), key };

	__builtin_prefetch(body + PREFETCH_WORDS, 1);
	body[0] = wm_ticks();
	wm_stream_publish(writer);
	wm_stream_set_busy(writer, false);
	return span;
}

void wm_signpost_mark(struct wm_signpost_site *site, uint64_t arg1, uint64_t arg2)
{
	post(site, arg1, arg2, WM_RING_MARK);
}

void wm_signpost_counter(struct wm_signpost_site *site, uint64_t value)
{
	post(site, value, 0, WM_RING_COUNTER);
}

wm_span wm_signpost_begin(struct wm_signpost_site *site, uint64_t arg)
{
	return post(site, 0, arg, WM_RING_BEGIN);
}

void wm_span_end(wm_span span)
{
	if (wm_likely(span.id_))
		post(NULL, span.id_, span.site_, WM_RING_END);
}

void wm_span_label(wm_span span, const char *text)
{
	bool is_wanted = span.id_ && span.id_ != LOST_SPAN && text;
	struct wm_stream_writer spare, *writer = is_wanted ? wm_stream_enter(&spare) : NULL;

	if (!writer)
		return;

	size_t length = strnlen(text, WM_LABEL_MAX);
	uint64_t *body = wm_stream_reserve(writer, WM_RING_LABEL,
					   record_size(1) + WM_ALIGN_UP(length, WORD));

	if (body) {
		body[0] = wm_stream_time(writer);
		body[1] = span.id_;
		body[2] = length;
		memcpy(body + 3, text, length);
	}
	finish(writer, body);
}

/* Inlined, so that exactly one frame of ours is on the stack: the recorder leaves that one out. */
WM_INLINE void mark_stack(struct wm_signpost_site *site, uint64_t arg1, uint64_t arg2)
{
	struct wm_stream_writer spare, *writer = wm_stream_enter(&spare);

	if (!writer)
		return;

	uint64_t words[3 + WM_STACK_REGS] = { arg1, arg2, WM_STACK_REGS_MASK };
	uint64_t time = wm_stream_time(writer);

	wm_stack_registers(&words[3]);

	struct wm_stack_copy copy = wm_stack_measure(words[3 + WM_STACK_SP]);
	size_t size = record_size(WM_COUNT(words)) + copy.size;
	uint64_t *body = introduce(writer, site)
				 ? wm_stream_reserve(writer, WM_RING_STACK_MARK, size)
				 : NULL;

	if (body) {
		body[0] = time;
		body[1] = key_of(site);
		wm_stack_copy(copy, mempcpy(body + 2, words, sizeof(words)));
	}
	finish(writer, body);
}

__attribute__((noinline)) void wm_signpost_mark_stack(struct wm_signpost_site *site, uint64_t arg1,
						      uint64_t arg2)
{
	mark_stack(site, arg1, arg2);
}

__attribute__((noinline)) void wm_mark_stack(const char *name, uint64_t arg1, uint64_t arg2)
{
	mark_stack(&(struct wm_signpost_site){ .name = name }, arg1, arg2);
}

void wm_mark(const char *name, uint64_t arg1, uint64_t arg2)
{
	post_slowly(&(struct wm_signpost_site){ .name = name }, arg1, arg2, WM_RING_MARK);
}

wm_span wm_span_begin(const char *name, uint64_t arg)
{
	return post_slowly(&(struct wm_signpost_site){ .name = name }, 0, arg, WM_RING_BEGIN);
}

void wm_counter(const char *name, int64_t value)
{
	post_slowly(&(struct wm_signpost_site){ .name = name }, (uint64_t)value, 0,
		    WM_RING_COUNTER);
}

/* Early, so that the program's own constructors and fork handlers may use signposts. */
__attribute__((constructor(101))) static void load(void)
{
	wm_process_load(WM_FOR_SIGNPOSTS);
	wm_stream_watch_for_forks();
}
