/*
 * Follows what a CPU is doing besides its thread, so that a wake-up by an interrupt is not put down
 * to whichever thread it hit. The kernel's own count of that is out of a program's reach on x86.
 */
#pragma once

#include "record/bpf/programs/ring.h"

enum { SOFTIRQ_TIMER = 1, SOFTIRQ_SEND, SOFTIRQ_RECEIVE, SOFTIRQ_BLOCK, SOFTIRQ_HRTIMER = 8 };

static __always_inline int set_hard_cause(enum wm_bpf_cause cause)
{
	struct wm_bpf_ring *ring = this_ring();

	if (ring)
		ring->hard_cause = cause;
	return 0;
}

SEC("raw_tp/irq_handler_entry")
int enter_device(void *context __attribute__((unused)))
{
	return set_hard_cause(WM_BPF_DEVICE);
}

SEC("raw_tp/irq_handler_exit")
int leave_device(void *context __attribute__((unused)))
{
	return set_hard_cause(WM_BPF_NO_CAUSE);
}

SEC("raw_tp/hrtimer_expire_entry")
int enter_timer(void *context __attribute__((unused)))
{
	return set_hard_cause(WM_BPF_TIMER);
}

SEC("raw_tp/hrtimer_expire_exit")
int leave_timer(void *context __attribute__((unused)))
{
	return set_hard_cause(WM_BPF_NO_CAUSE);
}

SEC("raw_tp/softirq_entry")
int enter_softirq(__u64 *arguments)
{
	struct wm_bpf_ring *ring = this_ring();
	__u32 kind = arguments[0];

	if (!ring)
		return 0;
	if (kind == SOFTIRQ_RECEIVE)
		ring->soft_cause = ring->sending ? WM_BPF_NO_CAUSE : WM_BPF_NETWORK;
	else if (kind == SOFTIRQ_TIMER || kind == SOFTIRQ_HRTIMER)
		ring->soft_cause = WM_BPF_TIMER;
	else
		ring->soft_cause = kind == SOFTIRQ_BLOCK  ? WM_BPF_DISK
				   : kind == SOFTIRQ_SEND ? WM_BPF_NETWORK
							  : WM_BPF_DEVICE;
	return 0;
}

SEC("raw_tp/softirq_exit")
int leave_softirq(__u64 *arguments)
{
	struct wm_bpf_ring *ring = this_ring();

	if (!ring)
		return 0;
	ring->soft_cause = WM_BPF_NO_CAUSE;
	if ((__u32)arguments[0] == SOFTIRQ_RECEIVE)
		ring->sending = false;
	return 0;
}

/* A thread that sends to this machine delivers the packet itself, in a soft interrupt. */
SEC("raw_tp/netif_rx")
int send_locally(void *context __attribute__((unused)))
{
	struct wm_bpf_ring *ring = this_ring();

	if (ring && !ring->hard_cause && !ring->soft_cause)
		ring->sending = true;
	return 0;
}
