#include "analysis/script/notes.h"

#include <inttypes.h>

#include "base/text/escape.h"

static void write_named(const char *kind, const char *name, struct wm_out *out)
{
	wm_out_printf(out, "waymark:%s: \"", kind);
	wm_out_plain(out, name);
	wm_out_char(out, '"');
}

void wm_write_signpost(const struct wm_signposts *signposts, const struct wm_signpost *signpost,
		       struct wm_out *out)
{
	const char *name = wm_signposts_site(signposts, signpost->site)->name;
	const uint64_t *args = signpost->args;

	switch (signpost->kind) {
	case WM_SIGNPOST_MARK:
		write_named("mark", name, out);
		wm_out_printf(out, " arg1=%" PRIu64 " arg2=%" PRIu64, args[0], args[1]);
		break;
	case WM_SIGNPOST_BEGIN:
		write_named("begin", name, out);
		wm_out_printf(out, " span=%#" PRIx64 " arg=%" PRIu64, signpost->span, args[0]);
		break;
	case WM_SIGNPOST_END:
		write_named("end", name, out);
		wm_out_printf(out, " span=%#" PRIx64, signpost->span);
		break;
	case WM_SIGNPOST_COUNTER:
		write_named("counter", name, out);
		wm_out_printf(out, " value=%" PRId64, (int64_t)args[0]);
		break;
	case WM_SIGNPOST_DROPPED:
		wm_out_printf(out, "waymark:dropped: signposts=%" PRIu64, args[0]);
		break;
	}
}

void wm_write_wait_note(struct wm_wait_note note, struct wm_out *out)
{
	static const char *const causes[] = { NULL, "timer", "disk", "network" };

	switch (note.kind) {
	case WM_WAIT_STACK_AT_SWITCH:
		wm_out_text(out, "waymark:wait: leaves the CPU");
		break;
	case WM_WAIT_STACK_WHILE_BLOCKED:
		wm_out_text(out, "waymark:wait: is blocked");
		break;
	case WM_WAIT_WOKEN_BY_THREAD:
		wm_out_printf(out, "waymark:wait: wakes tid=%" PRIu64, note.value);
		break;
	case WM_WAIT_WOKEN_BY_INTERRUPT:
		wm_out_printf(out, "waymark:wait: an interrupt wakes tid=%" PRIu64, note.value);
		if (note.extra && note.extra < WM_INTERRUPTS)
			wm_out_printf(out, " cause=%s", causes[note.extra]);
		return;
	case WM_WAIT_WOKEN_BY_OUTSIDER:
		wm_out_printf(out,
			      "waymark:wait: an outsider wakes tid=%" PRIu64 " pid=%" PRIu64
			      " comm=",
			      note.value, note.extra);
		wm_out_plain(out, note.name);
		return;
	case WM_WAIT_STACK_AT_RETURN:
		wm_out_text(out, "waymark:wait: comes back");
		break;
	case WM_WAIT_ON:
		wm_out_printf(out,
			      note.extra == WM_ON_FUTEX        ? "waymark:wait: on futex=%#" PRIx64
			      : note.extra == WM_ON_DESCRIPTOR ? "waymark:wait: on fd=%" PRIu64
							       : "waymark:wait: on the disk",
			      note.value);
		return;
	case WM_WAIT_NAMES_FUTEX:
		wm_out_printf(out, "waymark:wait: futex=%#" PRIx64 " is ", note.value);
		wm_out_plain(out, note.name);
		wm_out_printf(out, "+%" PRIu64, note.extra);
		return;
	case WM_WAIT_HELD_BY:
		wm_out_printf(out, "waymark:wait: its lock is held by tid=%" PRIu64, note.value);
		break;
	case WM_WAIT_THROTTLED:
		wm_out_text(out, "waymark:wait: was throttled");
		break;
	case WM_WAIT_RING_FULL:
		wm_out_printf(out, "waymark:wait: a ring is full for %" PRIu64 " ns", note.value);
		break;
	case WM_WAIT_DETAIL:
		wm_out_printf(out, "waymark:wait: recording switches=%d stacks=%d wakers=%d",
			      !!(note.value & WM_DETAIL_SWITCHES),
			      !!(note.value & WM_DETAIL_STACKS_AT_SWITCH),
			      !!(note.value & WM_DETAIL_WAKERS));
		if (note.value & WM_DETAIL_WEIGHTS)
			wm_out_text(out, note.value & WM_DETAIL_CLOCK_OF_CPUS ? " clock=cpus"
									      : " clock=threads");
		break;
	default:
		wm_out_printf(out, "waymark:wait: kind=%u value=%" PRIu64, note.kind, note.value);
	}
	if (note.extra)
		wm_out_printf(out, " weight=%" PRIu64, note.extra);
}

void wm_write_label(const struct wm_stored_label *label, struct wm_out *out)
{
	wm_out_printf(out, "waymark:label: span=%#" PRIx64 " ", label->span);
	wm_out_plain(out, label->text);
}

void wm_write_heap_item(const struct wm_heap_item *item, struct wm_out *out)
{
	switch (item->kind) {
	case WM_HEAP_ALLOCATED:
		wm_out_printf(out,
			      "waymark:malloc: ptr=%#" PRIx64 " size=%" PRIu64 " interval=%" PRIu64,
			      item->address, item->size, item->interval);
		break;
	case WM_HEAP_FREED:
		wm_out_printf(out, "waymark:free: ptr=%#" PRIx64, item->address);
		break;
	case WM_HEAP_STARTED:
		wm_out_text(out, "waymark:heap: started");
		break;
	case WM_HEAP_DROPPED:
		wm_out_printf(out, "waymark:heap: dropped=%" PRIu64, item->size);
		break;
	default:
		break;
	}
	/* The heading's time is the whole batch's. */
	wm_out_printf(out, " time=%" PRIu64 ".%09" PRIu64, item->time / WM_SECOND,
		      item->time % WM_SECOND);
}
