#include "unwind/program.h"

#include <dwarf.h>

enum { MAX_OPERATIONS = 64, MAX_DEPTH = 16, MAX_STEPS = 256 };

struct expression {
	const Dwarf_Op *ops;
	size_t count;
};

struct saved {
	uint8_t reg;
	struct expression where;
};

struct wm_program {
	struct expression cfa;
	uint64_t pc; /* link-time */
	bool signal;
	uint8_t ra; /* the column with the return address */
	size_t saved_count;
	struct saved saved[];
};

/* Stands for an expression that is damaged or too long. Running it fails. */
static const Dwarf_Op invalid_op = {};

/* libdw gives no operations for a register that is unchanged (ops is NULL) or undefined. */
static struct expression register_rule(Dwarf_Frame *row, int reg, Dwarf_Op room[3])
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_register(row, reg, room, &ops, &count) < 0)
		return (struct expression){ &invalid_op, 1 };
	return (struct expression){ ops, count };
}

static struct expression cfa_rule(Dwarf_Frame *row)
{
	Dwarf_Op *ops;
	size_t count;

	return dwarf_frame_cfa(row, &ops, &count) < 0 ? (struct expression){}
						      : (struct expression){ ops, count };
}

static bool fits(Dwarf_Word number, int32_t *offset)
{
	*offset = (int32_t)number;
	return *offset == (int64_t)number && *offset < INT32_MAX / 2 && *offset > INT32_MIN / 2;
}

static bool as_offset(struct expression where, int32_t *offset)
{
	*offset = 0;
	return !where.count || (where.count == 2 && where.ops[0].atom == DW_OP_call_frame_cfa &&
				where.ops[1].atom == DW_OP_plus_uconst &&
				fits(where.ops[1].number, offset) && *offset);
}

/* Whether the caller's SP is the CFA, as it is but for longjmp and the like. */
static bool has_plain_sp(const struct wm_isa *isa, Dwarf_Frame *row)
{
	Dwarf_Op room[3];
	struct expression sp = register_rule(row, isa->sp, room);

	return !sp.count || (sp.count == 2 && sp.ops[0].atom == DW_OP_call_frame_cfa &&
			     sp.ops[1].atom == DW_OP_stack_value);
}

struct wm_rule wm_rule_from_row(const struct wm_isa *isa, Dwarf_Frame *row)
{
	Dwarf_Op ra_room[3], fp_room[3];
	struct wm_rule rule = {};
	bool signal;
	int column = dwarf_frame_info(row, NULL, NULL, &signal);
	struct expression cfa = cfa_rule(row), ra = register_rule(row, column, ra_room);

	if (!ra.count && ra.ops)
		return (struct wm_rule){ .kind = WM_RULE_ROOT };
	if (signal || column != isa->ra || cfa.count != 1 || cfa.ops->atom != DW_OP_bregx ||
	    (cfa.ops->number != isa->sp && cfa.ops->number != isa->fp) ||
	    !fits(cfa.ops->number2, &rule.cfa_offset) || !as_offset(ra, &rule.ra_offset) ||
	    !as_offset(register_rule(row, isa->fp, fp_room), &rule.fp_offset) ||
	    !has_plain_sp(isa, row))
		return (struct wm_rule){ .kind = WM_RULE_PROGRAM };
	rule.kind = cfa.ops->number == isa->sp ? WM_RULE_SP : WM_RULE_FP;
	/* glibc's resolver for arm64 long left out of its CFA the two words that the PLT pushes. */
	if (isa->has_link_register && rule.ra_offset == 8 && !rule.fp_offset) {
		rule.cfa_offset += 16;
		rule.ra_offset -= 16;
	}
	return rule;
}

static bool keep(struct expression *expression, struct wm_arena *arena)
{
	if (!expression->count || expression->count > MAX_OPERATIONS)
		*expression = (struct expression){ &invalid_op, 1 };
	else
		expression->ops =
			wm_arena_copy(arena, expression->ops, expression->count * sizeof(Dwarf_Op));
	return expression->ops;
}

const struct wm_program *wm_program_from_row(const struct wm_isa *isa, Dwarf_Frame *row,
					     uint64_t pc, struct wm_arena *arena)
{
	struct wm_program head = { .cfa = cfa_rule(row), .pc = pc }, *program;
	struct saved saved[WM_REGISTERS];
	int column = dwarf_frame_info(row, NULL, NULL, &head.signal);

	head.ra = column >= 0 && column < WM_PC ? (uint8_t)column : isa->ra;
	for (int reg = 0; reg <= WM_MAX(isa->sp, isa->ra); reg++) {
		Dwarf_Op room[3];
		struct expression where = register_rule(row, reg, room);

		if (!where.count)
			continue;
		if (!keep(&where, arena))
			return NULL;
		saved[head.saved_count++] = (struct saved){ (uint8_t)reg, where };
	}
	program = wm_arena_alloc(arena, sizeof(head) + head.saved_count * sizeof(*saved));
	if (!program || !keep(&head.cfa, arena))
		return NULL;
	*program = head;
	memcpy(program->saved, saved, head.saved_count * sizeof(*saved));
	return program;
}

bool wm_program_is_signal(const struct wm_program *program)
{
	return program->signal;
}

/* The stack machine. Like a cursor's, its failure is sticky. */
struct machine {
	const struct wm_isa *isa;
	const struct wm_stack_memory *stack, *other;
	const struct wm_registers *registers;
	uint64_t bias; /* from link-time addresses to the process's */
	uint64_t cfa;
	uint64_t words[MAX_DEPTH];
	size_t depth;
	bool is_value; /* the result is the value itself, not its address */
	enum wm_outcome outcome;
};

static void fail(struct machine *machine, enum wm_outcome outcome)
{
	if (machine->outcome == WM_STEPPED)
		machine->outcome = outcome;
}

static void push(struct machine *machine, uint64_t word)
{
	if (machine->depth < MAX_DEPTH)
		machine->words[machine->depth++] = word;
	else
		fail(machine, WM_FAILED);
}

static uint64_t peek(struct machine *machine, uint64_t below)
{
	if (below < machine->depth)
		return machine->words[machine->depth - 1 - below];
	fail(machine, WM_FAILED);
	return 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t word = peek(machine, 0);

	machine->depth -= machine->depth > 0;
	return word;
}

static uint64_t get_register(struct machine *machine, uint64_t reg)
{
	if (reg == machine->isa->ra && !machine->isa->has_link_register)
		reg = WM_PC;
	if (reg == WM_ARM64_VG && machine->isa->vector_granules)
		return machine->isa->vector_granules;
	if (reg < WM_REGISTERS && machine->registers->known & WM_BIT(reg))
		return machine->registers->values[reg];
	fail(machine, WM_NEEDS_REGISTER);
	return 0;
}

static uint64_t load(struct machine *machine, uint64_t address)
{
	const struct wm_stack_memory *stack = machine->stack;
	uint64_t word = 0;

	if (address == stack->start - sizeof(word)) {
		word = stack->red_zone;
		if (!word)
			fail(machine, WM_NEEDS_RED_ZONE);
	} else if (!wm_stack_read(stack, address, &word) &&
		   !wm_stack_read(machine->other, address, &word)) {
		fail(machine, address < stack->start ? WM_FAILED : WM_NEEDS_STACK);
	}
	return word;
}

/* A quotient is signed, and a remainder is not. */
static uint64_t divide(struct machine *machine, uint8_t atom, uint64_t a, uint64_t b)
{
	if (!b) {
		fail(machine, WM_FAILED);
		return 0;
	}
	if (atom == DW_OP_mod)
		return a % b;
	return (int64_t)b == -1 ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t combine(struct machine *machine, uint8_t atom, uint64_t a, uint64_t b)
{
	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
	case DW_OP_mod:
		return divide(machine, atom, a, b);
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)((int64_t)a >> WM_MIN(b, 63));
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	default:
		fail(machine, WM_FAILED);
		return 0;
	}
}

/* Puts the top word under the count words that are below it. */
static void sink(struct machine *machine, size_t count)
{
	uint64_t top = peek(machine, 0);

	peek(machine, count);
	if (machine->outcome)
		return;

	uint64_t *place = &machine->words[machine->depth - 1 - count];

	memmove(place + 1, place, count * sizeof(*place));
	*place = top;
}

/* The word that an operation leaves on top. */
static uint64_t result_of(struct machine *machine, const Dwarf_Op *op)
{
	uint64_t top;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_breg0 ... DW_OP_breg31:
		return get_register(machine, op->atom - DW_OP_breg0) + op->number;
	case DW_OP_bregx:
		return get_register(machine, op->number) + op->number2;
	case DW_OP_addr:
		return op->number + machine->bias;
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		machine->is_value = true;
		return get_register(machine, op->atom == DW_OP_regx
						     ? op->number
						     : op->atom - (unsigned)DW_OP_reg0);
	case DW_OP_stack_value:
		machine->is_value = true;
		return pop(machine);
	case DW_OP_call_frame_cfa:
		return machine->cfa;
	case DW_OP_plus_uconst:
		return pop(machine) + op->number;
	case DW_OP_deref:
		return load(machine, pop(machine));
	case DW_OP_deref_size:
		top = load(machine, pop(machine));
		return op->number < 8 ? top & (WM_BIT(8 * op->number) - 1) : top;
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_abs:
		top = pop(machine);
		return (int64_t)top < 0 ? -top : top;
	case DW_OP_not:
		return ~pop(machine);
	case DW_OP_dup:
		return peek(machine, 0);
	case DW_OP_over:
		return peek(machine, 1);
	case DW_OP_pick:
		return peek(machine, op->number);
	case DW_OP_swap:
	case DW_OP_rot:
		sink(machine, op->atom == DW_OP_swap ? 1 : 2);
		return pop(machine);
	default:
		top = pop(machine);
		return combine(machine, op->atom, pop(machine), top);
	}
}

/* The index of the operation to which a branch leads. Anywhere after the last is the end. */
static size_t destination(struct machine *machine, struct expression expression,
			  const Dwarf_Op *branch)
{
	Dwarf_Word offset = branch->offset + 3 + (Dwarf_Word)(int16_t)branch->number;
	size_t index = 0;

	while (index < expression.count && expression.ops[index].offset != offset)
		index++;
	if (index == expression.count &&
	    (int64_t)offset < (int64_t)expression.ops[index - 1].offset)
		fail(machine, WM_FAILED);
	return index;
}

static uint64_t evaluate(struct machine *machine, struct expression expression)
{
	machine->depth = 0;
	machine->is_value = false;
	machine->outcome = WM_STEPPED;
	for (size_t next = 0, steps = 0; next < expression.count && !machine->outcome; steps++) {
		const Dwarf_Op *op = &expression.ops[next++];

		/* As in libgcc, a register is a place only at the end, and else a number. */
		machine->is_value = false;
		if (steps == MAX_STEPS)
			fail(machine, WM_FAILED);
		else if (op->atom == DW_OP_skip || op->atom == DW_OP_bra)
			next = op->atom == DW_OP_skip || pop(machine)
				       ? destination(machine, expression, op)
				       : next;
		else if (op->atom == DW_OP_drop)
			pop(machine);
		else if (op->atom != DW_OP_nop)
			push(machine, result_of(machine, op));
	}
	return pop(machine);
}

/*
 * Compilers do not retract a register's rule when the epilogue pops it. The rule then points below
 * SP; or anywhere, if it counts from that very register, as in a realigned frame.
 */
static bool is_restored(const struct machine *machine, const struct saved *saved, uint64_t address)
{
	return machine->isa->preserved & WM_BIT(saved->reg) &&
	       !wm_stack_holds(machine->other, address) &&
	       (address < machine->registers->values[machine->isa->sp] ||
		(address >= machine->cfa && saved->reg == machine->isa->fp));
}

enum wm_outcome wm_program_run(const struct wm_program *program, const struct wm_isa *isa,
			       const struct wm_stack_memory *stack,
			       const struct wm_stack_memory *other,
			       const struct wm_registers *callee, struct wm_registers *caller)
{
	struct machine machine = { isa, stack, other, callee, callee->values[WM_PC] - program->pc };

	machine.cfa = evaluate(&machine, program->cfa);
	if (machine.outcome)
		return machine.outcome;
	*caller = *callee;
	caller->values[isa->sp] = machine.cfa;
	/* Scratch registers too: a caller that counts from one knows that the callee spares it. */
	caller->known |= WM_BIT(isa->sp);
	for (size_t i = 0; i < program->saved_count; i++) {
		const struct saved *saved = &program->saved[i];
		uint64_t value = evaluate(&machine, saved->where);

		if (!machine.outcome && !machine.is_value) {
			if (!program->signal && is_restored(&machine, saved, value))
				continue;
			value = load(&machine, value);
		}
		if (machine.outcome && (saved->reg == program->ra || saved->reg == isa->sp))
			return machine.outcome;
		caller->values[saved->reg] = value;
		caller->known &= ~WM_BIT(saved->reg);
		caller->known |= machine.outcome ? 0 : WM_BIT(saved->reg);
	}
	if (!(caller->known & WM_BIT(program->ra)))
		return WM_FAILED;
	caller->values[WM_PC] = caller->values[program->ra] & isa->address_mask;
	caller->known = (caller->known & ~WM_BIT(program->ra)) | WM_BIT(WM_PC);
	return WM_STEPPED;
}
