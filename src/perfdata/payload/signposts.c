#include "perfdata/payload/signposts.h"

#include <errno.h>

enum { KIND_BITS = 3, KIND_MASK = (1 << KIND_BITS) - 1, LABEL_TAG = 1 };

/* What each kind stores after its time. */
static const struct shape {
	bool has_span;
	bool is_signed;
	uint8_t arg_count;
} shapes[] = {
	[WM_SIGNPOST_MARK] = { .arg_count = 2 },
	[WM_SIGNPOST_BEGIN] = { .has_span = true, .arg_count = 1 },
	[WM_SIGNPOST_END] = { .has_span = true },
	[WM_SIGNPOST_COUNTER] = { .is_signed = true, .arg_count = 1 },
	[WM_SIGNPOST_DROPPED] = { .arg_count = 1 },
};

static void put_string(struct wm_out *out, const char *text)
{
	wm_out_bytes(out, text, strlen(text) + 1);
}

void wm_site_encode(struct wm_out *out, uint32_t number, const struct wm_site *site)
{
	wm_out_varint(out, number);
	wm_out_varint(out, site->line);
	put_string(out, site->name);
	put_string(out, site->file);
	put_string(out, site->function);
}

int wm_site_decode(struct wm_cursor *body, uint32_t *number, struct wm_site *site)
{
	uint64_t first = wm_payload_next(body);

	if (!first)
		return body->overrun ? -EBADMSG : 0;
	*number = (uint32_t)first;
	site->line = (uint32_t)wm_cursor_varint(body);
	site->name = wm_cursor_string(body);
	site->file = wm_cursor_string(body);
	site->function = wm_cursor_string(body);
	return body->overrun || first > WM_MAX_SITES ? -EBADMSG : 1;
}

void wm_signpost_encode(struct wm_out *out, struct wm_batch *batch,
			const struct wm_signpost *signpost)
{
	struct shape shape = shapes[signpost->kind];

	wm_out_varint(out, signpost->site << KIND_BITS | signpost->kind);
	wm_out_varint(out, wm_zigzag(signpost->time - batch->time));
	batch->time = signpost->time;
	if (shape.has_span) {
		wm_out_varint(out, wm_zigzag(signpost->span - batch->span));
		batch->span = signpost->span;
	}
	for (size_t i = 0; i < shape.arg_count; i++)
		wm_out_varint(out,
			      shape.is_signed ? wm_zigzag(signpost->args[i]) : signpost->args[i]);
}

int wm_signpost_decode(struct wm_cursor *body, struct wm_batch *batch, struct wm_signpost *signpost)
{
	uint64_t first = wm_payload_next(body), kind = first & KIND_MASK, site = first >> KIND_BITS;

	if (!first)
		return body->overrun ? -EBADMSG : 0;
	if (!kind || kind >= WM_COUNT(shapes) || site > WM_MAX_SITES)
		return -EBADMSG;

	struct shape shape = shapes[kind];

	batch->time += wm_unzigzag(wm_cursor_varint(body));
	*signpost =
		(struct wm_signpost){ .kind = kind, .site = (uint32_t)site, .time = batch->time };
	if (shape.has_span)
		signpost->span = batch->span += wm_unzigzag(wm_cursor_varint(body));
	for (size_t i = 0; i < shape.arg_count; i++) {
		uint64_t arg = wm_cursor_varint(body);

		signpost->args[i] = shape.is_signed ? wm_unzigzag(arg) : arg;
	}
	return body->overrun ? -EBADMSG : 1;
}

void wm_label_encode(struct wm_out *out, struct wm_batch *batch,
		     const struct wm_stored_label *label)
{
	wm_out_varint(out, LABEL_TAG);
	wm_out_varint(out, wm_zigzag(label->time - batch->time));
	wm_out_varint(out, wm_zigzag(label->span - batch->span));
	put_string(out, label->text);
	*batch = (struct wm_batch){ label->time, label->span };
}

int wm_label_decode(struct wm_cursor *body, struct wm_batch *batch, struct wm_stored_label *label)
{
	uint64_t first = wm_payload_next(body);

	if (!first)
		return body->overrun ? -EBADMSG : 0;
	label->time = batch->time += wm_unzigzag(wm_cursor_varint(body));
	label->span = batch->span += wm_unzigzag(wm_cursor_varint(body));
	label->text = wm_cursor_string(body);
	return body->overrun || first != LABEL_TAG ? -EBADMSG : 1;
}
