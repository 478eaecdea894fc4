/* The public functions: each turns a signpost into a record of its thread's ring. */
#include "signpost/outlet.h"
#include "signpost/public.h"
#include "signpost/stack.h"

enum { WORD = sizeof(uint64_t), SITE_WAYS = 4 };

/* The id of a span whose beginning had no ring. Its end is still worth counting. */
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
	if (!wm_outlet_reserve(outlet, WM_RING_SITE, WM_ALIGN_UP(size, WORD), &at))
		return false;
	wm_ring_put(&outlet->ring, &at, site->line);
	for (size_t i = 0; i < WM_SITE_TEXTS; i++)
		wm_ring_put(&outlet->ring, &at, site->texts[i].size);
	for (size_t i = 0; i < WM_SITE_TEXTS; i++)
		wm_ring_put_bytes(&outlet->ring, &at, site->texts[i].data, site->texts[i].size);
	return true;
}

/* Sets the site's key, and describes the site in the ring unless the ring remembers it. */
static __attribute__((noinline)) bool introduce(struct wm_outlet *outlet,
						struct wm_signpost_site *site)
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

WM_INLINE bool is_introduced(struct wm_outlet *outlet, struct wm_signpost_site *site)
{
	uint64_t key = key_of(site);

	return wm_likely(key && wm_outlet_page(outlet)->known_sites[key % WM_KNOWN_SITES] == key) ||
	       introduce(outlet, site);
}

/* Puts the time, the key and count words, and leaves *at at more bytes for the caller to fill. */
WM_INLINE bool put(struct wm_outlet *outlet, enum wm_ring_record type, uint64_t key,
		   const uint64_t *words, size_t count, size_t more, uint64_t *at)
{
	if (!wm_outlet_reserve(outlet, type, (3 + count) * WORD + more, at))
		return false;

	/* A copy, which the compiler knows that our stores leave alone. */
	const struct wm_ring_writer ring = { .data = outlet->ring.data, .size = outlet->ring.size };

	wm_ring_put(&ring, at, wm_outlet_time(outlet));
	wm_ring_put(&ring, at, key);
	for (size_t i = 0; i < count; i++)
		wm_ring_put(&ring, at, words[i]);
	return true;
}

WM_INLINE void finish(struct wm_outlet *outlet, bool written)
{
	if (wm_unlikely(!written))
		wm_outlet_drop(outlet);
	wm_ring_publish(&outlet->ring);
}

WM_INLINE void post(struct wm_outlet *outlet, enum wm_ring_record type,
		    struct wm_signpost_site *site, const uint64_t *words, size_t count)
{
	uint64_t at;

	finish(outlet, is_introduced(outlet, site) &&
			       put(outlet, type, key_of(site), words, count, 0, &at));
}

void wm_signpost_mark(struct wm_signpost_site *site, uint64_t arg1, uint64_t arg2)
{
	struct wm_outlet *outlet = wm_outlet_enter();

	if (outlet)
		post(outlet, WM_RING_MARK, site, (uint64_t[]){ arg1, arg2 }, 2);
}

void wm_signpost_counter(struct wm_signpost_site *site, uint64_t value)
{
	struct wm_outlet *outlet = wm_outlet_enter();

	if (outlet)
		post(outlet, WM_RING_COUNTER, site, &value, 1);
}

wm_span wm_signpost_begin(struct wm_signpost_site *site, uint64_t arg)
{
	struct wm_outlet *outlet = wm_outlet_enter();

	if (!outlet)
		return (wm_span){ wm_process_peek() ? LOST_SPAN : 0, key_of(site) };

	uint64_t id = wm_local_add(&outlet->next_span, 1);

	post(outlet, WM_RING_BEGIN, site, (uint64_t[]){ id, arg }, 2);
	return (wm_span){ id, key_of(site) };
}

void wm_span_end(wm_span span)
{
	struct wm_outlet *outlet = span.id_ ? wm_outlet_enter() : NULL;
	uint64_t at;

	if (outlet)
		finish(outlet, put(outlet, WM_RING_END, span.site_, &span.id_, 1, 0, &at));
}

/* Inlined, so that exactly one frame of ours is on the stack: the recorder leaves that one out. */
WM_INLINE void mark_stack(struct wm_signpost_site *site, uint64_t arg1, uint64_t arg2)
{
	struct wm_outlet *outlet = wm_outlet_enter();

	if (!outlet)
		return;

	WM_UNDISTURBED;
	WM_CLEANUP(wm_stack_copy_free) struct wm_stack_copy copy;
	uint64_t words[3 + WM_STACK_REGS] = { arg1, arg2, WM_STACK_REGS_MASK }, at;

	wm_stack_registers(&words[3]);
	wm_stack_copy_take(&copy, words[3 + WM_STACK_SP]);

	bool written = is_introduced(outlet, site) && put(outlet, WM_RING_STACK_MARK, key_of(site),
							  words, WM_COUNT(words), copy.size, &at);

	if (written)
		wm_stack_copy_put(&copy, &outlet->ring, at);
	finish(outlet, written);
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
	wm_signpost_mark(&(struct wm_signpost_site){ .name = name }, arg1, arg2);
}

wm_span wm_span_begin(const char *name, uint64_t arg)
{
	return wm_signpost_begin(&(struct wm_signpost_site){ .name = name }, arg);
}

void wm_counter(const char *name, int64_t value)
{
	wm_signpost_counter(&(struct wm_signpost_site){ .name = name }, (uint64_t)value);
}
