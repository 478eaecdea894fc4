/* The public functions: each turns a signpost into a record of its thread's ring. */
#include "signpost/outlet.h"
#include "signpost/public.h"
#include "signpost/stack.h"

enum { WORD = sizeof(uint64_t), SITE_WAYS = 4, PREFETCH_WORDS = 512 };

/* The id of a span whose beginning was dropped. Its end is still worth counting. */
#define LOST_SPAN UINT64_MAX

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

static bool put_site(struct wm_outlet *outlet, const struct wm_site_text *site)
{
	size_t size = (2 + WM_SITE_TEXTS) * WORD;
	uint64_t at;

	for (size_t i = 0; i < WM_SITE_TEXTS; i++)
		size += site->texts[i].size;

	uint64_t *body = wm_outlet_reserve(outlet, WM_RING_SITE, WM_ALIGN_UP(size, WORD), &at);

	if (!body)
		return false;

	void *text = body + 1 + WM_SITE_TEXTS;

	body[0] = site->line;
	for (size_t i = 0; i < WM_SITE_TEXTS; i++) {
		body[1 + i] = site->texts[i].size;
		text = mempcpy(text, site->texts[i].data, site->texts[i].size);
	}
	wm_ring_publish(&outlet->ring, at);
	return true;
}

/* Sets the site's key, and describes the site in the ring unless the ring remembers it. */
static bool introduce(struct wm_outlet *outlet, struct wm_signpost_site *site)
{
	uint64_t *known = wm_outlet_page(outlet)->known_sites;
	uint64_t key = __atomic_load_n(&site->key, __ATOMIC_RELAXED);
	struct wm_site_text text;

	if (!key) {
		text = text_of(site);
		key = wm_site_key(&text);
		__atomic_store_n(&site->key, key, __ATOMIC_RELAXED);
	}

	/* If every way is taken, any may go. */
	uint64_t *place = &known[(key + outlet->ring.head / 64 % SITE_WAYS) % WM_KNOWN_SITES];

	for (size_t way = SITE_WAYS; way-- > 0;) {
		uint64_t *slot = &known[(key + way) % WM_KNOWN_SITES];

		if (*slot == key)
			return true;
		if (!*slot)
			place = slot;
	}
	text = text_of(site);
	if (!put_site(outlet, &text))
		return false;
	wm_signal_fence();
	*place = key;
	return true;
}

WM_INLINE uint64_t key_of(const struct wm_signpost_site *site)
{
	return __atomic_load_n(&site->key, __ATOMIC_RELAXED);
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
WM_INLINE uint64_t fill(const struct wm_outlet *outlet, uint64_t *body, uint64_t at,
			enum wm_ring_record type, uint64_t key, uint64_t first, uint64_t second)
{
	if (type == WM_RING_BEGIN)
		first = outlet->first_span + at;
	body[1] = key;
	body[2] = first;
	if (words_of(type) == 2)
		body[3] = second;
	return first;
}

static void finish(struct wm_outlet *outlet, bool written, uint64_t at)
{
	if (written)
		wm_ring_publish(&outlet->ring, at);
	else
		wm_outlet_drop(outlet);
}

/* Without a site, second is the key. Only a BEGIN's result means anything. */
static __attribute__((noinline)) wm_span post_slowly(struct wm_signpost_site *site, uint64_t first,
						     uint64_t second, enum wm_ring_record type)
{
	struct wm_outlet *outlet = wm_outlet_get();
	uint64_t *body = NULL, at = 0;

	if (outlet && (!site || introduce(outlet, site)))
		body = wm_outlet_reserve(outlet, type, record_size(words_of(type)), &at);

	wm_span span = { wm_process_peek() ? LOST_SPAN : 0, site ? key_of(site) : second };

	if (body) {
		span.id_ = fill(outlet, body, at, type, span.site_, first, second);
		body[0] = wm_outlet_time(outlet);
	}
	if (outlet)
		finish(outlet, body, at);
	return span;
}

WM_INLINE bool is_known(const struct wm_outlet *outlet, uint64_t key)
{
	const uint64_t *known = wm_outlet_page(outlet)->known_sites;

	return key && (wm_likely(known[key % WM_KNOWN_SITES] == key) ||
		       known[(key + 1) % WM_KNOWN_SITES] == key);
}

/*
 * post_slowly, for the usual case. Reading the counter twice takes most of what a span may cost,
 * so this calls nothing that would make it save registers.
 */
WM_INLINE wm_span post(struct wm_signpost_site *site, uint64_t first, uint64_t second,
		       enum wm_ring_record type)
{
	struct wm_outlet *outlet = wm_own_outlet;
	uint32_t token = wm_process_peek();
	uint64_t key = type == WM_RING_END ? second : key_of(site), at;
	size_t size = record_size(words_of(type));

	if (wm_unlikely(outlet->ticks_token != token || !wm_ring_has_room(&outlet->ring) ||
			(type != WM_RING_END && !is_known(outlet, key)) ||
			!wm_ring_reserve_first(&outlet->ring, size, &at)))
		return post_slowly(site, first, second, type);

	uint64_t *body = wm_ring_start_record(&outlet->ring, at, type, size);
	wm_span span = { fill(outlet, body, at, type, key, first, second), key };

	__builtin_prefetch(body + PREFETCH_WORDS, 1);
	body[0] = wm_ticks();
	wm_ring_publish_first(&outlet->ring, at + size);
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

/* Inlined, so that exactly one frame of ours is on the stack: the recorder leaves that one out. */
WM_INLINE void mark_stack(struct wm_signpost_site *site, uint64_t arg1, uint64_t arg2)
{
	struct wm_outlet *outlet = wm_outlet_get();

	if (!outlet)
		return;

	WM_UNDISTURBED;
	WM_CLEANUP(wm_stack_copy_free) struct wm_stack_copy copy;
	uint64_t words[3 + WM_STACK_REGS] = { arg1, arg2, WM_STACK_REGS_MASK }, at = 0;
	uint64_t time = wm_outlet_time(outlet);

	wm_stack_registers(&words[3]);
	wm_stack_copy_take(&copy, words[3 + WM_STACK_SP]);

	size_t size = record_size(WM_COUNT(words)) + copy.size;
	uint64_t *body = introduce(outlet, site)
				 ? wm_outlet_reserve(outlet, WM_RING_STACK_MARK, size, &at)
				 : NULL;

	if (body) {
		body[0] = time;
		body[1] = key_of(site);
		wm_stack_copy_put(&copy, mempcpy(body + 2, words, sizeof(words)));
	}
	finish(outlet, body, at);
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
