/*
 * The payload event: how waymark stores what perf has no record for, in a way that perf still
 * reads. It is a software BPF_OUTPUT event that is never opened. The raw data of each of its
 * samples is a payload: a byte for its kind, a byte for that kind's version, and a body. Zeros may
 * follow.
 */
#pragma once

#include "abi/attr.h"
#include "base/cursor.h"
#include "base/out.h"

/* In config1, to tell it from a real BPF_OUTPUT event even in a file that names no events. */
#define WM_PAYLOAD_MAGIC UINT64_C(0x6b72616d796177) /* "waymark" */

enum wm_payload_kind {
	WM_PAYLOAD_SITES = 1, /* see signposts.h for these two */
	WM_PAYLOAD_SIGNPOSTS = 2,
	WM_PAYLOAD_WAIT = 3,      /* see waits.h */
	WM_PAYLOAD_HEAP = 4,      /* see heap.h */
	WM_PAYLOAD_SWITCHES = 5,  /* see switches.h */
	WM_PAYLOAD_ARGUMENTS = 6, /* of the sample's process: one string, with spaces between */
	WM_PAYLOAD_LABELS = 7,    /* see signposts.h */
};

enum { WM_ARGUMENTS_VERSION = 1 };

struct wm_payload {
	enum wm_payload_kind kind; /* 0 if there is none */
	uint8_t version;
	struct wm_cursor body;
};

static inline bool wm_attr_is_payload_event(const struct wm_attr *attr)
{
	return attr->type == WM_TYPE_SOFTWARE && attr->config == WM_SW_BPF_OUTPUT &&
	       attr->config1 == WM_PAYLOAD_MAGIC;
}

static inline struct wm_payload wm_payload_of(struct wm_bytes raw)
{
	struct wm_payload payload = { .body = wm_cursor_over(raw.data, raw.size, false) };

	payload.kind = wm_cursor_u8(&payload.body);
	payload.version = wm_cursor_u8(&payload.body);
	return payload;
}

/* Each item of a list starts with a number that is not 0, so padding ends a payload. */
static inline uint64_t wm_payload_next(struct wm_cursor *body)
{
	return body->left ? wm_cursor_varint(body) : 0;
}

/* Small negative numbers become small positive ones. */
static inline uint64_t wm_zigzag(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static inline uint64_t wm_unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

static inline void wm_payload_begin(struct wm_out *out, enum wm_payload_kind kind, uint8_t version)
{
	wm_out_char(out, (char)kind);
	wm_out_char(out, (char)version);
}

/* Pads the payload that out holds, so that with its 32-bit size it fills whole words. */
static inline struct wm_bytes wm_payload_end(struct wm_out *out)
{
	wm_out_repeat(out, 0, -(out->size + sizeof(uint32_t)) % sizeof(uint64_t));
	return (struct wm_bytes){ (const uint8_t *)out->data, out->size };
}
