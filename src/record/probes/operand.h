/* Where an argument is: by the calling convention, or in the assembler's words of a USDT probe. */
#pragma once

#include "record/bpf/protocol.h"
#include "record/probes/code_file.h"

/* Of a function at its entry. number counts from 1, and only integers and pointers count. */
bool wm_operand_of_argument(unsigned number, bool is_go, struct wm_bpf_operand *operand);

/* Such as "-4@8(%rsp)" or "8@[sp, 16]", at an address of the file, which must be loaded. */
bool wm_operand_parse(const char *text, struct wm_code_file *file, uint64_t address,
		      struct wm_bpf_operand *operand);
