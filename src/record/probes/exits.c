#include "record/probes/exits.h"

#include <dwarf.h>

#include "object/elf/cfi.h"
#include "object/elf/elf_file.h"
#include "object/elf/go.h"
#include "object/object.h"

enum {
	MOST_PIECES = 256,
	LONGEST_STACK_CHECK = 8, /* instructions, in Go */
	LONGEST_STACK_GROWTH = 64,
};

struct walk {
	struct wm_code_file *file;
	struct wm_exits *exits;
	uint64_t start;
	size_t callees_left;
	WM_VEC(struct wm_range) pieces;
};

void wm_exits_free(struct wm_exits *exits)
{
	wm_vec_free(&exits->returns);
	wm_vec_free(&exits->tail_calls);
	wm_vec_free(&exits->callees);
}

static bool code_is(struct wm_code_file *file, uint64_t address, const char *bytes)
{
	struct wm_bytes code = wm_code_file_bytes(file, address, strlen(bytes));

	return code.size == strlen(bytes) && memcmp(code.data, bytes, code.size) == 0;
}

/* Whether the stack is known to hold more than it did at the function's entry. */
static bool has_frame(struct wm_code_file *file, uint64_t address)
{
	struct wm_go_frame go;

	if (file->go && wm_go_frame_at(file->go, address, &go))
		return go.size;

	struct wm_cfi *cfi = wm_object_cfi(file->object);
	WM_AUTO_FREE Dwarf_Frame *row = cfi ? wm_cfi_row(cfi, WM_EH_FRAME, address) : NULL;
	Dwarf_Op *cfa;
	size_t count;

	if (!row || dwarf_frame_cfa(row, &cfa, &count) != 0 || !count)
		return false;
	return count > 1 || cfa->atom != DW_OP_bregx || cfa->number != wm_host_isa()->sp ||
	       cfa->number2 != (WM_PROBES_X86 ? sizeof(uint64_t) : 0);
}

/* Whether decoding from one address leads exactly to another. */
static bool decodes_to(struct wm_code_file *file, uint64_t from, uint64_t to)
{
	for (size_t length = 1; from < to && length; from += length)
		length = wm_code_file_decode(file, from).length;
	return from == to;
}

bool wm_begins_instruction(struct wm_code_file *file, uint64_t address)
{
	struct wm_range bounds;

	return wm_code_file_bounds(file, address, &bounds) &&
	       decodes_to(file, bounds.start, address) && decodes_to(file, address, bounds.end);
}

/* Go's way to a larger stack: a call, and a jump back to the function's start. */
static bool grows_stack(struct wm_code_file *file, uint64_t at, uint64_t start)
{
	bool has_called = false;

	for (size_t i = 0; i < LONGEST_STACK_GROWTH; i++) {
		struct wm_instruction instruction = wm_code_file_decode(file, at);

		if (instruction.flow != WM_FLOW_NEXT && instruction.flow != WM_FLOW_CALL)
			return has_called && instruction.flow == WM_FLOW_JUMP &&
			       instruction.target == start;
		has_called |= instruction.flow == WM_FLOW_CALL;
		at += instruction.length;
	}
	return false;
}

uint64_t wm_entry_of(struct wm_code_file *file, uint64_t start)
{
	static const char endbr64[] = "\xf3\x0f\x1e\xfa";
	uint64_t entry = start, at = start;

	if (!wm_code_file_is_go(file, start))
		return WM_PROBES_X86 && code_is(file, start, endbr64) ? start + strlen(endbr64)
								      : start;
	for (size_t i = 0; i < LONGEST_STACK_CHECK; i++) {
		struct wm_instruction instruction = wm_code_file_decode(file, at);

		at += instruction.length;
		if (instruction.flow == WM_FLOW_BRANCH &&
		    grows_stack(file, instruction.target, start))
			entry = at;
		else if (instruction.flow != WM_FLOW_NEXT)
			break;
	}
	return entry;
}

static bool is_known(const struct walk *walk, uint64_t address)
{
	wm_vec_each(piece, &walk->pieces)
		if (address >= piece->start && address < piece->end)
			return true;
	return false;
}

static int add_piece(struct walk *walk, uint64_t address)
{
	struct wm_range bounds;

	if (is_known(walk, address))
		return 0;
	if (walk->pieces.count < MOST_PIECES && wm_code_file_bounds(walk->file, address, &bounds) &&
	    decodes_to(walk->file, bounds.start, bounds.end))
		return wm_vec_push(&walk->pieces, bounds) ? 0 : -ENOMEM;
	walk->exits->is_incomplete = true;
	return 0;
}

/* Replaces a stub of the PLT by the file's own function of that name, or by 0, and gives 1. */
static int pass_stub(struct wm_code_file *file, uint64_t *target)
{
	WM_AUTO_VEC wm_function_refs found = {};
	const struct wm_stub *stub;
	int rc = wm_plt_find(&file->bounds.plt, file->elf, &file->bounds.symtab, *target, &stub);

	if (rc < 0 || !stub ||
	    (stub->target && (rc = wm_code_file_find(file, stub->target, &found)) < 0))
		return rc;
	*target = found.count == 1 && !found.items[0]->is_chooser ? found.items[0]->address : 0;
	return 1;
}

/* A stripped file does not say which it is. Compilers branch to parts, and jump to functions. */
static bool leads_to_part(struct walk *walk, uint64_t at, const struct wm_instruction *jump)
{
	const struct wm_function_symbol *named = wm_code_file_function_at(walk->file, jump->target);

	return has_frame(walk->file, at) ||
	       (named ? wm_function_is_part(named) : jump->flow == WM_FLOW_BRANCH);
}

static int add_tail_call(struct walk *walk, uint64_t at, bool is_certain)
{
	walk->exits->is_incomplete |= !is_certain;
	return !is_certain || wm_vec_push(&walk->exits->tail_calls, at) ? 0 : -ENOMEM;
}

static int follow_jump(struct walk *walk, uint64_t at, const struct wm_instruction *jump)
{
	uint64_t target = jump->target;

	/* Before its entry, a function of Go only starts over on a larger stack. */
	if (target == walk->exits->entry || (target >= walk->start && target < walk->exits->entry &&
					     !wm_code_file_is_go(walk->file, target)))
		walk->exits->loops_to_entry = true;
	if (is_known(walk, target))
		return 0;

	int is_stub = pass_stub(walk->file, &target);

	if (is_stub < 0)
		return is_stub;
	if (!is_stub && leads_to_part(walk, at, jump))
		return add_piece(walk, target);
	if (!wm_vec_push(&walk->exits->callees, target))
		return -ENOMEM;
	if (!target || !walk->callees_left)
		return add_tail_call(walk, at, jump->flow == WM_FLOW_JUMP);
	walk->callees_left--;
	return add_piece(walk, target);
}

/* To the decoder, a jump that is surely a tail call is a return too. */
static bool really_returns(struct wm_code_file *file, uint64_t at)
{
	enum { ARM64_KIND = 0x60, ARM64_RET = 0x40 };

	if (WM_PROBES_X86)
		return code_is(file, at, "\xc3") || code_is(file, at, "\xf3\xc3");

	struct wm_bytes code = wm_code_file_bytes(file, at, 3);

	return code.size == 3 && (code.data[2] & ARM64_KIND) == ARM64_RET;
}

static int add_return(struct walk *walk, uint64_t at)
{
	if (has_frame(walk->file, at))
		return add_tail_call(walk, at, false);
	if (!really_returns(walk->file, at))
		return add_tail_call(walk, at, true);
	return wm_vec_push(&walk->exits->returns, at) ? 0 : -ENOMEM;
}

/*
 * To the decoder, any jump through a table at a fixed address is a switch. But it may be a tail
 * call through an array of functions, unless the table leads back here.
 */
static bool may_leave_by_table(struct walk *walk, uint64_t at, size_t length)
{
	enum { SIZE = 7, NO_BASE = 5 }; /* ff 24, the index, and the table's address */
	struct wm_bytes code = wm_code_file_bytes(walk->file, at + length - SIZE, SIZE);
	struct wm_cursor cur = wm_cursor_over(code.data, code.size, false);
	uint64_t offset, first;

	if (!WM_PROBES_X86 || length < SIZE || wm_cursor_u16(&cur) != 0x24ff ||
	    (wm_cursor_u8(&cur) & 7) != NO_BASE)
		return false;
	if (wm_code_file_offset(walk->file, wm_cursor_u32(&cur), PF_R, &offset) &&
	    wm_object_read(walk->file->object, offset, &first, sizeof(first)) == 0 &&
	    is_known(walk, first))
		return false;
	return !has_frame(walk->file, at);
}

static int read_piece(struct walk *walk, struct wm_range piece)
{
	int rc = 0;

	for (uint64_t at = piece.start; at < piece.end && rc == 0;) {
		struct wm_instruction instruction = wm_code_file_decode(walk->file, at);

		if (instruction.flow == WM_FLOW_RETURN)
			rc = add_return(walk, at);
		else if (instruction.flow == WM_FLOW_JUMP || instruction.flow == WM_FLOW_BRANCH)
			rc = follow_jump(walk, at, &instruction);
		else if (instruction.flow == WM_FLOW_JUMP_INDIRECT && !has_frame(walk->file, at))
			rc = add_tail_call(walk, at, true);
		else if (may_leave_by_table(walk, at, instruction.length))
			rc = add_tail_call(walk, at, false);
		if (!instruction.length)
			return -ESTALE;
		at += instruction.length;
	}
	return rc;
}

/* Only the table of a switch may lead to it. Stripped, such a part stays unknown. */
static int add_cold_part(struct walk *walk, const struct wm_function_symbol *function)
{
	WM_AUTO_OUT struct wm_out name = WM_OUT_MEMORY;
	WM_AUTO_VEC wm_function_refs found = {};

	wm_out_printf(&name, "%s.cold", function->symbol);

	int rc = name.error ?: wm_code_file_find(walk->file, wm_out_string(&name), &found);

	return rc == 0 && found.count == 1 ? add_piece(walk, found.items[0]->address) : rc;
}

int wm_find_exits(struct wm_code_file *file, uint64_t function, size_t most_callees,
		  struct wm_exits *exits)
{
	struct walk walk = { file, exits, function, most_callees };
	int rc = add_piece(&walk, function);

	exits->entry = wm_entry_of(file, function);
	wm_vec_each(alias, &file->functions)
		if (alias->address == function)
			rc = rc ?: add_cold_part(&walk, alias);
	for (size_t i = 0; i < walk.pieces.count && rc == 0; i++)
		rc = read_piece(&walk, walk.pieces.items[i]);
	wm_vec_free(&walk.pieces);
	return rc;
}
