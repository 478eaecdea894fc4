/*
 * Signposts: marks, spans and counters that `waymark record` puts on the timeline of its samples.
 * For C99 and C++, with GCC or Clang. Link with -lwaymark-signpost.
 *
 *	WM_MARK("table full", arg1, arg2);		an instant with two 64-bit words
 *	WM_MARK_STACK("retry", arg1, arg2);		the same, with the whole call stack
 *	wm_span request = WM_SPAN_BEGIN("request", id);	may nest, overlap, end on another thread
 *	WM_SPAN_LABEL(request, url);			any text; its first 256 bytes are copied
 *	WM_SPAN_END(request);
 *	WM_SCOPE("parse");				a span until the end of the block
 *	WM_COUNTER("queue depth", depth);		a signed 64-bit value
 *
 * The macros take a string literal as the name, and note their file, line and function. They
 * evaluate each other argument once, whether or not anything records. Nothing here blocks,
 * allocates from the heap or changes errno, and all of it may be used in a signal handler.
 *
 * With WAYMARK_DISABLE defined, all of it compiles to nothing and needs no library.
 */
#ifndef WAYMARK_SIGNPOST_H
#define WAYMARK_SIGNPOST_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A span that has begun. Copy it freely, and end it once. Ending one of all zeros does nothing. */
typedef struct wm_span {
	uint64_t id_, site_;
} wm_span;

#define WM_MARK(name, arg1, arg2) wm_mark_(WM_SITE_(name), WM_WORD_(arg1), WM_WORD_(arg2))
#define WM_MARK_STACK(name, arg1, arg2) \
	wm_mark_stack_(WM_SITE_(name), WM_WORD_(arg1), WM_WORD_(arg2))
#define WM_SPAN_BEGIN(name, arg) wm_span_begin_(WM_SITE_(name), WM_WORD_(arg))
#define WM_SPAN_LABEL(span, text) wm_span_label_(span, text)
#define WM_SPAN_END(span) wm_span_end_(span)
#define WM_SCOPE(name)                                 \
	const wm_span WM_JOIN_(wm_scope_, __COUNTER__) \
		__attribute__((__cleanup__(wm_scope_end_), __unused__)) = WM_SPAN_BEGIN(name, 0)
#define WM_COUNTER(name, value) wm_counter_(WM_SITE_(name), WM_WORD_(value))

#ifndef WAYMARK_DISABLE
/* For names made at run time, and for other languages. The name is copied; there is no site. */
void wm_mark(const char *name, uint64_t arg1, uint64_t arg2);
void wm_mark_stack(const char *name, uint64_t arg1, uint64_t arg2);
wm_span wm_span_begin(const char *name, uint64_t arg);
void wm_span_label(wm_span span, const char *text);
void wm_span_end(wm_span span);
void wm_counter(const char *name, int64_t value);
#endif

/* The rest serves the macros. Programs have it compiled in, so it can never change. */

#define WM_INLINE_ static __inline__ __attribute__((__always_inline__))
#define WM_JOIN_(a, b) WM_PASTE_(a, b)
#define WM_PASTE_(a, b) a##b
#ifdef __cplusplus
#define WM_WORD_(value) (uint64_t(value))
#else
#define WM_WORD_(value) ((uint64_t)(value))
#endif

#ifndef WAYMARK_DISABLE

struct wm_signpost_site {
	uint64_t key; /* the library's; 0 at first */
	const char *name, *file, *function;
	uintptr_t line;
};

/* Points at a word that is 0 while the library has nothing to do. */
extern const uint32_t *wm_signpost_switch;

void wm_signpost_mark(struct wm_signpost_site *site, uint64_t arg1, uint64_t arg2);
void wm_signpost_mark_stack(struct wm_signpost_site *site, uint64_t arg1, uint64_t arg2);
wm_span wm_signpost_begin(struct wm_signpost_site *site, uint64_t arg);
void wm_signpost_counter(struct wm_signpost_site *site, uint64_t value);

typedef struct wm_signpost_site *wm_site_;

#define WM_SITE_(name)                                                                      \
	(__extension__({                                                                    \
		static struct wm_signpost_site wm_here_ = { 0, "" name, __FILE__, __func__, \
							    __LINE__ };                     \
		&wm_here_;                                                                  \
	}))
#define WM_IF_ON_(statement)                                                                \
	if (__builtin_expect(                                                               \
		    __atomic_load_n(__atomic_load_n(&wm_signpost_switch, __ATOMIC_RELAXED), \
				    __ATOMIC_RELAXED),                                      \
		    0))                                                                     \
	statement

WM_INLINE_ void wm_mark_(wm_site_ site, uint64_t arg1, uint64_t arg2)
{
	WM_IF_ON_(wm_signpost_mark(site, arg1, arg2));
}

/* No inline function, which would show in the stack; and no tail call, which would hide a frame. */
#define wm_mark_stack_(site, arg1, arg2)                                     \
	(__extension__({                                                     \
		const uint64_t wm_arg1_ = (arg1), wm_arg2_ = (arg2);         \
		WM_IF_ON_(wm_signpost_mark_stack(site, wm_arg1_, wm_arg2_)); \
		__asm__ __volatile__("");                                    \
	}))

WM_INLINE_ wm_span wm_span_begin_(wm_site_ site, uint64_t arg)
{
	wm_span span = { 0, 0 };

	WM_IF_ON_(span = wm_signpost_begin(site, arg));
	return span;
}

WM_INLINE_ void wm_span_label_(wm_span span, const char *text)
{
	if (__builtin_expect(span.id_ != 0, 0))
		wm_span_label(span, text);
}

WM_INLINE_ void wm_span_end_(wm_span span)
{
	if (__builtin_expect(span.id_ != 0, 0))
		wm_span_end(span);
}

WM_INLINE_ void wm_counter_(wm_site_ site, uint64_t value)
{
	WM_IF_ON_(wm_signpost_counter(site, value));
}

#else

#define WM_SITE_(name) ("" name)
#define wm_mark_(name, arg1, arg2) ((void)(name), (void)(arg1), (void)(arg2))
#define wm_mark_stack_ wm_mark_
#define wm_counter_(name, value) ((void)(name), (void)(value))
#define wm_mark wm_mark_
#define wm_mark_stack wm_mark_
#define wm_span_begin wm_span_begin_
#define wm_span_label wm_span_label_
#define wm_span_end wm_span_end_
#define wm_counter(name, value) wm_counter_(name, value)

WM_INLINE_ wm_span wm_span_begin_(const char *name, uint64_t arg)
{
	wm_span span = { 0, 0 };

	(void)name;
	(void)arg;
	return span;
}

WM_INLINE_ void wm_span_label_(wm_span span, const char *text)
{
	(void)span;
	(void)text;
}

WM_INLINE_ void wm_span_end_(wm_span span)
{
	(void)span;
}

#endif

WM_INLINE_ void wm_scope_end_(const wm_span *span)
{
	wm_span_end_(*span);
}

#ifdef __cplusplus
}
#endif

#endif
