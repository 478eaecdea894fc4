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
	} time, id, pid, chain; /* the last two only in samples */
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

/* Likewise a sample's call chain. Empty if it has none, or if counts of varying size come first. */
WM_INLINE struct wm_words wm_record_peek_chain(const uint8_t *record,
					       const struct wm_layout *layout)
{
	uint64_t count = wm_record_peek(record, layout->chain);
	size_t at = layout->chain.in_sample + sizeof(wm_word);

	if (!count || count > (wm_header_at(record).size - at) / sizeof(wm_word))
		return (struct wm_words){};
	return (struct wm_words){ (const wm_word *)(record + at), count };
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
