/*
 * The compact rule: how to get from a frame to its caller, given only SP and the frame pointer.
 * The CFA is the caller's SP. Nearly all frames fit this; the rest have a program (program.h).
 */
#pragma once

#include "base/macros.h"

enum wm_rule_kind {
	WM_RULE_UNMAPPED, /* no code is there */
	WM_RULE_SP,       /* CFA = SP + cfa_offset */
	WM_RULE_FP,       /* CFA = FP + cfa_offset */
	WM_RULE_RECORD,   /* FP points at the caller's FP and the return address */
	WM_RULE_REGISTER, /* CFA = the register numbered base + cfa_offset */
	WM_RULE_SAVED_SP, /* CFA = the word at SP + base, + cfa_offset */
	WM_RULE_PROGRAM,
	WM_RULE_SIGNAL, /* the kernel's signal frame is at SP */
	WM_RULE_ROOT,
};

enum wm_rule_flag {
	WM_RULE_GUESSED = 1 << 0,   /* not from a table: where it leads has to be checked */
	WM_RULE_GENERATED = 1 << 1, /* the code may change under the same mapping */
	WM_RULE_UNSEEN = 1 << 2,    /* the code could not be read */
	WM_RULE_PLANTED = 1 << 3,   /* a return address that no call left: the start of a routine */
	WM_RULE_NO_FP_IS_ROOT = 1 << 4, /* Go clears FP on leaving a goroutine for good */
	WM_RULE_AFTER_SYSCALL = 1 << 5, /* as is a new thread's first instruction */
	WM_RULE_PYTHON = 1 << 6,        /* in CPython, whose trampolines keep no frame record */
	WM_RULE_AFTER_CALL = 1 << 7,    /* checked: a call precedes the address */
	WM_RULE_SETS_FP = 1 << 8,       /* keeps a frame record, though the CFA counts from SP */
	WM_RULE_PLAIN = 1 << 9,         /* fit for the hot loop */
	WM_RULE_GO_GROWS = 1 << 10,     /* morestack, whose caller only the goroutine knows */
	WM_RULE_GO_SCHEDULES = 1 << 11, /* what this calls is no goroutine's work */
	WM_RULE_GO_CALLS_C = 1 << 12,   /* cgocall */
};

struct wm_rule {
	int32_t cfa_offset;
	int32_t fp_offset; /* where the caller's FP is, from the CFA; 0: still in its register */
	union {
		int32_t ra_offset; /* likewise the return address; 0: in the link register */
		int32_t base; /* for the kinds that name it; the return address is just below the
				 CFA */
	};
	uint8_t kind;
	uint8_t age; /* of a rule for generated code: see rules.c */
	uint16_t flags;
};
