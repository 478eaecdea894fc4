/* All that the unwinder knows of an architecture. Registers go by their DWARF numbers. */
#pragma once

#include "unwind/text.h"

enum { WM_REGISTERS = 33, WM_PC = 32 /* on any architecture */, WM_NO_REGISTER = 0xff };
enum { WM_ARM64_VG = 46 }; /* to DWARF and to perf alike */

struct wm_registers {
	uint64_t values[WM_REGISTERS];
	uint64_t known; /* a bit for each */
};

enum wm_flow {
	WM_FLOW_STOP, /* a trap, or no instruction at all */
	WM_FLOW_NEXT,
	WM_FLOW_BRANCH, /* to target or the next */
	WM_FLOW_JUMP,
	WM_FLOW_JUMP_INDIRECT,
	WM_FLOW_CALL,
	WM_FLOW_CALL_INDIRECT,
	WM_FLOW_RETURN, /* or a jump that is surely a tail call */
};

enum wm_effect {
	WM_SETS_SP_FROM_FP = 1 << 0, /* SP = FP + offset, before all else */
	WM_SETS_FP_FROM_SP = 1 << 1, /* FP = SP + offset */
	WM_LOSES_SP = 1 << 2,
	WM_STORES_FP = 1 << 3, /* at SP + fp_slot */
	WM_LOADS_FP = 1 << 4,
	WM_STORES_LR = 1 << 5, /* at SP + lr_slot */
	WM_LOADS_LR = 1 << 6,
	/* These three are for x86, whose assembly keeps its old SP wherever it likes. */
	WM_COPIES = 1 << 7,      /* to = from + offset; from may be WM_NO_REGISTER */
	WM_LOADS_WORD = 1 << 8,  /* to = the word at SP + offset */
	WM_STORES_WORD = 1 << 9, /* at SP + offset */
};

/* An instruction, as far as it bears on frames. */
struct wm_instruction {
	uint8_t length;
	uint8_t flow;
	uint8_t to, from;
	uint16_t effects;
	int32_t offset, fp_slot, lr_slot;
	int64_t sp_change; /* after all else */
	uint64_t target;
};

struct wm_perf_register {
	uint8_t number;         /* or WM_NO_REGISTER */
	uint16_t signal_offset; /* from SP in the signal trampoline */
};

struct wm_isa {
	const struct wm_perf_register *registers; /* by perf's index */
	size_t register_count;
	uint64_t sampled;   /* by perf's index */
	uint64_t preserved; /* by calls */
	uint8_t sp, fp, ra, result;
	uint8_t word_size;
	uint16_t elf_machine;
	/* Calls leave the return address in ra, and a frame record may be anywhere in its frame. */
	bool has_link_register;
	/* On arm64 these two are set for each stack. */
	uint64_t address_mask;    /* takes authentication codes off a return address */
	uint64_t vector_granules; /* the size of an SVE register in words; 0 if unknown */

	struct wm_instruction (*decode)(struct wm_text *text, uint64_t at);
	/* The call that returns to at; its flow is WM_FLOW_STOP if there is none. */
	struct wm_instruction (*call_before)(struct wm_text *text, uint64_t at);
	bool (*in_signal_trampoline)(struct wm_text *text, uint64_t at);
	/* Whether at is within a few instructions of a system call whose result they test. */
	bool (*after_syscall)(struct wm_text *text, uint64_t at);
	/*
	 * Whether at is where a C library's start code gets back from main or a thread's function.
	 */
	bool (*after_start_routine)(struct wm_text *text, uint64_t at);
	/* Whether at is where a fiber returns to, though no call put it on the stack. */
	bool (*ends_fiber)(struct wm_text *text, uint64_t at);
};

extern const struct wm_isa wm_isa_x86_64, wm_isa_i386, wm_isa_arm64;

/* x86_decode.c, for the isa's decode and call_before in either mode */
struct wm_instruction wm_x86_decode(struct wm_text *text, uint64_t at, uint8_t word_size);
struct wm_instruction wm_x86_call_before(struct wm_text *text, uint64_t at, uint8_t word_size);
