/*
 * The rings of version 1 (signpost/protocol_v1.h). Thousands of them must not each fill up in time,
 * so they give their pages back as they are read.
 */
#pragma once

#include "record/signposts/batcher.h"
#include "ring/ring.h"

struct wm_held_ring {
	struct wm_ring ring;
	struct wm_writer_info writer;
	uint32_t seccomp_filters; /* under which it was made */
	uint64_t accepted;        /* when */
	uint64_t released;
};

/* Reads it up to the last look, and does not release it. False if it left some for later. */
bool wm_held_ring_read(struct wm_held_ring *held, struct wm_batcher *batcher);
void wm_held_ring_release(struct wm_held_ring *held);
/* Tells a writer that lives on to stop. It keeps the ring mapped, but gets the memory back. */
void wm_held_ring_close(struct wm_held_ring *held);
