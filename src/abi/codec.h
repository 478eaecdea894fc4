/* Between the kernel's records and struct wm_record. One description of each serves both ways. */
#pragma once

#include "abi/record.h"
#include "base/out.h"

/* The shape of one event's records. */
struct wm_layout {
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t branch_sample_type;
	uint32_t regs_user_count;
	uint32_t regs_intr_count;
	uint32_t trailer_size; /* of the sample_id that ends other records; 0 without one */
	/* Where some fields are, in bytes from a sample's start or another record's end; or 0. */
	struct wm_field_place {
		uint32_t in_sample;
		uint32_t in_trailer;
	} time, id;
	/* The same for others, in samples. The last is past any record if counts come before it. */
	struct wm_sample_places {
		uint32_t ip, ids, cpu, period, addresses;
	} at;
	bool is_plain; /* samples have only fields of one word, and perhaps a chain */
};

struct wm_layout wm_layout_of(const struct wm_attr *attr);

/* One field of a whole kernel record, without decoding it. 0 if it has none. */
WM_INLINE uint64_t wm_record_peek(const uint8_t *record, struct wm_field_place place)
{
	struct wm_record_header header = wm_header_at(record);
	size_t at = header.type == WM_RECORD_SAMPLE ? place.in_sample
						    : (size_t)header.size - place.in_trailer;

	if (at < sizeof(header) || at > header.size || header.size - at < sizeof(wm_word))
		return 0;
	return *(const wm_word *)(record + at);
}

/* Whether samples say where, whose and when. A loop that tests this first is the quicker. */
WM_INLINE bool wm_layout_is_usual(const struct wm_layout *layout)
{
	return layout->at.ip && layout->at.ids && layout->time.in_sample;
}

/* A field of a sample that reaches at.addresses, by its place. */
WM_INLINE uint64_t wm_sample_word(const uint8_t *sample, uint32_t place, uint64_t otherwise)
{
	return place ? *(const wm_word *)(sample + place) : otherwise;
}

/* The same for the first or second half of one. */
WM_INLINE int32_t wm_sample_half(const uint8_t *sample, uint32_t place, size_t which)
{
	int32_t half = -1;

	if (place)
		memcpy(&half, sample + place + which * sizeof(half), sizeof(half));
	return half;
}

/* A sample's call chain. False if that takes decoding to find, or does not fit. */
WM_INLINE bool wm_sample_peek_chain(struct wm_bytes sample, const struct wm_layout *layout,
				    struct wm_words *chain)
{
	if (sample.size < layout->at.addresses)
		return false;
	chain->items = (const wm_word *)(sample.data + layout->at.addresses);
	chain->count = layout->sample_type & WM_SAMPLE_CALLCHAIN ? chain->items[-1] : 0;
	return chain->count <= (sample.size - layout->at.addresses) / sizeof(wm_word);
}

/*
 * bytes is a whole record, as long as its header says. False if its fields do not fit. Of a type
 * that is not the kernel's, only the header is filled in.
 */
bool wm_record_decode(const struct wm_layout *layout, const uint8_t *bytes,
		      struct wm_record *record);

/* Appends the record, and works out its size. -E2BIG, with nothing written, if it is too large. */
int wm_record_encode(const struct wm_layout *layout, const struct wm_record *record,
		     struct wm_out *out);

/*
 * A copy from malloc of a whole record, with just the used part of any stack copy, since the kernel
 * leaves room for all that was asked for. NULL when memory runs out.
 */
uint8_t *wm_record_copy_trimmed(const struct wm_layout *layout, const uint8_t *bytes);

/*
 * Turns the body of a record from a writer of the other byte order into ours, in place. The header
 * must be ours already. Raw data stay as they are, since only their consumer knows their fields.
 */
bool wm_record_swap(const struct wm_layout *layout, uint8_t *bytes);

/* What read() gave for an event. */
bool wm_read_decode(uint64_t read_format, struct wm_bytes bytes, struct wm_read *read);
struct wm_read_value wm_read_value(const struct wm_read *read, uint64_t read_format, size_t index);
