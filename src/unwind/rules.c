#include "unwind/rules.h"

#include "object/elf/cfi.h"
#include "object/elf/elf_file.h"
#include "object/elf/go.h"
#include "unwind/infer.h"

enum {
	FUNCTION_ALIGNMENT = 16,
	/* Runtimes replace code without a word, so its rules last only for this many stacks. */
	GENERATED_RULE_LIFE = 256,
};

struct wm_known_object {
	struct wm_object *key;
	uint16_t machine; /* 0 for x32 and the like */
	uint64_t entry;
	bool is_python, is_libc;
	const struct wm_go *go;
	bool sought_php;
	struct wm_rule php_interpreter;
};

struct site {
	struct wm_object *object;
	uint64_t place; /* the offset, doubled, plus 1 if it is exact */
};

#define TABLES_IGNORED WM_BIT(63) /* in a place */

struct wm_known_rule {
	struct site key;
	struct wm_rule rule;
};

struct wm_known_program {
	struct site key;
	const struct wm_program *program;
};

/* An address in a file, while its rule is sought. */
struct query {
	const struct wm_isa *isa;
	const struct wm_known_object *object;
	struct wm_cfi *cfi;
	struct wm_text *text;
	uint64_t offset;
	uint64_t address; /* link-time, of a byte of the instruction itself */
	bool exact;
};

void wm_rules_free(struct wm_rules *rules)
{
	wm_table_free(&rules->objects);
	wm_table_free(&rules->known);
	wm_table_free(&rules->programs);
	wm_arena_free(&rules->arena);
}

static struct wm_known_object *know_object(struct wm_rules *rules, struct wm_object *object)
{
	struct wm_known_object *known = wm_table_get(&rules->objects, &object);
	GElf_Ehdr header;

	if (known || !(known = wm_table_put(&rules->objects, &object)))
		return known;
	if (gelf_getehdr(wm_object_elf(object), &header) &&
	    header.e_ident[EI_CLASS] == (header.e_machine == EM_386 ? ELFCLASS32 : ELFCLASS64)) {
		known->machine = header.e_machine;
		known->entry = header.e_entry;
		known->is_python = wm_object_has_section(object, ".PyRuntime");
		known->is_libc = wm_object_has_section(object, ".gnu.warning.gets");
		known->go = wm_object_go(object);
	}
	return known;
}

static struct wm_rule guess(const struct wm_isa *isa, struct wm_text *text, uint64_t at, bool exact)
{
	struct wm_rule rule;

	if (!wm_text_at(text, at, 1).size)
		return (struct wm_rule){ .kind = WM_RULE_RECORD,
					 .flags = WM_RULE_GUESSED | WM_RULE_UNSEEN };
	if (!wm_infer_rule(isa, text, at, exact, &rule)) {
		/* musl's start code has no tables, and no way back. */
		if (!exact && text->object && isa->after_start_routine(text, at))
			return (struct wm_rule){ .kind = WM_RULE_ROOT };
		rule = (struct wm_rule){ .kind = WM_RULE_RECORD };
	}
	rule.flags = WM_RULE_GUESSED;
	if (exact && isa->after_syscall(text, at))
		rule.flags |= WM_RULE_AFTER_SYSCALL;
	return rule;
}

static bool rule_from_table(const struct query *query, enum wm_cfi_table table,
			    struct wm_rule *rule)
{
	WM_AUTO_FREE Dwarf_Frame *row = wm_cfi_row(query->cfi, table, query->address);

	if (row)
		*rule = wm_rule_from_row(query->isa, row);
	return row;
}

static bool rule_from_go(const struct query *query, struct wm_rule *rule)
{
	static const uint16_t role_flags[] = { [WM_GO_GROWS_STACK] = WM_RULE_GO_GROWS,
					       [WM_GO_SCHEDULES] = WM_RULE_GO_SCHEDULES,
					       [WM_GO_CALLS_C] = WM_RULE_GO_CALLS_C };
	struct wm_go_frame frame;

	if (!query->object->go || !wm_go_frame_at(query->object->go, query->address, &frame))
		return false;
	int32_t size = (int32_t)frame.size;

	if (frame.outermost)
		*rule = (struct wm_rule){ .kind = WM_RULE_ROOT };
	else if (frame.switches_stack && !query->exact)
		*rule = (struct wm_rule){ .kind = WM_RULE_RECORD };
	else if (frame.switches_stack && size)
		*rule = guess(query->isa, query->text, query->offset, true);
	else if (query->isa->has_link_register)
		*rule = (struct wm_rule){ size, size ? -size - 8 : 0, { -size }, WM_RULE_SP };
	else if (query->isa->word_size == 4)
		*rule = (struct wm_rule){ size + 4, 0, { -4 }, WM_RULE_SP };
	else
		*rule = (struct wm_rule){ size + 8, size ? -16 : 0, { -8 }, WM_RULE_SP };
	rule->flags |=
		frame.switches_stack ? WM_RULE_GUESSED | WM_RULE_NO_FP_IS_ROOT : WM_RULE_SETS_FP;
	rule->flags |= role_flags[frame.role];
	return true;
}

/* makecontext and its like let a fiber's function return to the start of a routine that ends it. */
static bool starts_fiber(const struct query *query)
{
	uint64_t start, end;

	return query->isa->ends_fiber(query->text, query->offset) ||
	       (wm_cfi_range_in(query->cfi, WM_EH_FRAME, query->address + 1, &start, &end) &&
		start == query->address + 1);
}

static bool in_entry(const struct query *query)
{
	uint64_t at = query->offset - !query->exact, entry = query->object->entry, start, end;

	return wm_infer_in_entry(query->isa, query->text, at - (query->address - entry), at) &&
	       !wm_cfi_range_in(query->cfi, WM_EH_FRAME, entry, &start, &end);
}

static const struct wm_rule signal_rule = { .kind = WM_RULE_SIGNAL, .flags = WM_RULE_PLANTED };
static const struct wm_rule fiber_rule = { .kind = WM_RULE_ROOT, .flags = WM_RULE_PLANTED };

/* The planted address itself is looked up, since not every such table begins a byte early. */
static bool is_in_signal_table(const struct query *query)
{
	WM_AUTO_FREE Dwarf_Frame *row = wm_cfi_row(query->cfi, WM_EH_FRAME, query->address + 1);
	bool signal = false;

	return row && dwarf_frame_info(row, NULL, NULL, &signal) >= 0 && signal;
}

static struct wm_rule derive(const struct query *query)
{
	struct wm_rule rule;
	bool described = rule_from_table(query, WM_EH_FRAME, &rule);
	bool ordinary = described && (rule.kind == WM_RULE_SP || rule.kind == WM_RULE_FP);

	if (ordinary && query->exact && query->isa->has_link_register)
		wm_infer_edges(query->isa, query->text, query->offset, &rule);
	/* A planted address would seem to belong to whatever ends just before it. */
	if (ordinary && (query->exact || (query->address + 1) % FUNCTION_ALIGNMENT))
		return rule;
	if (query->isa->in_signal_trampoline(query->text, query->offset))
		return signal_rule;
	if (!query->exact && !query->isa->call_before(query->text, query->offset).flow) {
		if (is_in_signal_table(query))
			return (struct wm_rule){ .kind = WM_RULE_PROGRAM,
						 .flags = WM_RULE_PLANTED };
		if (starts_fiber(query))
			return fiber_rule;
	}
	if (described || rule_from_go(query, &rule))
		return rule;
	if (in_entry(query))
		return (struct wm_rule){ .kind = WM_RULE_ROOT };
	if (rule_from_table(query, WM_DEBUG_FRAME, &rule))
		return rule;
	return guess(query->isa, query->text, query->offset, query->exact);
}

static void open_text(const struct wm_rules *rules, struct wm_object *object, struct wm_text *text)
{
	text->object = object;
	text->map = rules->map;
	text->start = text->size = 0;
}

static struct wm_rule rule_in_file(struct wm_rules *rules, const struct wm_code *code, bool exact)
{
	struct site site = { code->object, code->offset << 1 | exact };
	struct wm_known_rule *known = wm_table_get(&rules->known, &site);

	if (known)
		return known->rule;
	struct wm_text text;
	struct query query = { .isa = rules->isa,
			       .object = know_object(rules, code->object),
			       .cfi = wm_object_cfi(code->object),
			       .text = &text,
			       .offset = code->offset,
			       .exact = exact };

	if (query.object && query.object->machine != rules->isa->elf_machine)
		return (struct wm_rule){};
	if (!query.object || !query.cfi || !(known = wm_table_put(&rules->known, &site))) {
		rules->out_of_memory = true;
		return (struct wm_rule){};
	}
	open_text(rules, code->object, &text);
	if (wm_object_address(code->object, code->offset - !exact, &query.address))
		known->rule = derive(&query);
	if ((known->rule.kind == WM_RULE_SP || known->rule.kind == WM_RULE_FP) &&
	    known->rule.ra_offset && !(known->rule.flags & WM_RULE_GUESSED))
		known->rule.flags |= WM_RULE_PLAIN;
	if (query.object->is_python)
		known->rule.flags |= WM_RULE_PYTHON;
	return known->rule;
}

static uint8_t current_age(const struct wm_rules *rules)
{
	return (uint8_t)(rules->stacks / GENERATED_RULE_LIFE);
}

/* No call ends in so many zeros. Erlang's processes return to a routine that follows its header. */
static bool follows_padding(struct wm_text *text, uint64_t address)
{
	return wm_text_is(text, address - 8, "\0\0\0\0\0\0\0\0") &&
	       !wm_text_is(text, address, "\0\0\0\0");
}

static struct wm_rule rule_in_memory(struct wm_rules *rules, uint64_t address, bool exact,
				     bool generated)
{
	struct wm_text text;
	struct wm_rule rule;

	open_text(rules, NULL, &text);
	bool is_seen = wm_text_at(&text, address, 1).size;

	if (is_seen && rules->isa->in_signal_trampoline(&text, address))
		rule = signal_rule;
	else if (is_seen && generated && !exact && follows_padding(&text, address))
		rule = fiber_rule;
	else
		rule = guess(rules->isa, &text, address, exact);
	rule.flags |= generated ? WM_RULE_GENERATED : 0;
	return rule;
}

/* A call may be the last instruction of its mapping, and a planted address the first. */
static bool find_code(const struct wm_rules *rules, uint64_t address, struct wm_code *code)
{
	const struct wm_code_map *map = rules->map;

	if (map->find(map->context, address, code))
		return true;
	if (!address || !map->find(map->context, address - 1, code))
		return false;
	code->offset++;
	return true;
}

static struct wm_rule *cached_rule(struct wm_rules *rules, uint64_t address, bool exact)
{
	uint64_t tag = wm_rules_tag(rules, exact);
	struct wm_cached_rule *slot = wm_rules_slot(rules, address, tag);
	bool is_known = slot->address == address && slot->tag == tag;
	struct wm_code code;

	if (is_known &&
	    (!(slot->rule.flags & WM_RULE_GENERATED) || slot->rule.age == current_age(rules)))
		return &slot->rule;
	struct wm_rule rule = { .kind = WM_RULE_UNMAPPED };

	if (find_code(rules, address, &code))
		rule = code.object ? rule_in_file(rules, &code, exact)
				   : rule_in_memory(rules, address, exact, code.generated);
	/* What was last seen of a process's code is the best there is once it has ended. */
	if (!is_known || !(rule.flags & WM_RULE_UNSEEN))
		slot->rule = rule;
	slot->rule.age = current_age(rules);
	slot->address = address;
	slot->tag = rules->out_of_memory ? 0 : tag;
	return &slot->rule;
}

struct wm_rule wm_rules_find(struct wm_rules *rules, uint64_t address, bool exact)
{
	return *cached_rule(rules, address, exact);
}

struct wm_rule wm_rules_infer(struct wm_rules *rules, uint64_t address)
{
	struct wm_text text;
	uint64_t at;

	if (!wm_rules_text(rules, address, &text, &at) || !text.object)
		return (struct wm_rule){ .kind = WM_RULE_UNMAPPED };
	struct site site = { text.object, TABLES_IGNORED | at << 1 | 1 };
	struct wm_known_rule *known = wm_table_get(&rules->known, &site);

	if (!known && (known = wm_table_put(&rules->known, &site)))
		known->rule = guess(rules->isa, &text, at, true);
	rules->out_of_memory |= !known;
	return known ? known->rule : (struct wm_rule){ .kind = WM_RULE_UNMAPPED };
}

const struct wm_program *wm_rules_program(struct wm_rules *rules, uint64_t address, bool exact)
{
	struct wm_code code;

	if (!find_code(rules, address, &code) || !code.object)
		return NULL;
	struct site site = { code.object, code.offset << 1 | exact };
	struct wm_known_program *known = wm_table_get(&rules->programs, &site);

	if (known)
		return known->program;
	struct wm_cfi *cfi = wm_object_cfi(code.object);
	WM_AUTO_FREE Dwarf_Frame *row = NULL;
	const struct wm_program *program = NULL;

	if (cfi && wm_object_address(code.object, code.offset - !exact, &address) &&
	    !(row = wm_cfi_row(cfi, WM_EH_FRAME, address)))
		row = wm_cfi_row(cfi, WM_DEBUG_FRAME, address);
	if ((row &&
	     !(program = wm_program_from_row(rules->isa, row, address + !exact, &rules->arena))) ||
	    !(known = wm_table_put(&rules->programs, &site))) {
		rules->out_of_memory = true;
		return NULL;
	}
	return known->program = program;
}

bool wm_rules_text(struct wm_rules *rules, uint64_t address, struct wm_text *text, uint64_t *at)
{
	struct wm_code code;

	if (!find_code(rules, address, &code))
		return false;
	open_text(rules, code.object, text);
	*at = code.object ? code.offset : address;
	return true;
}

uint64_t wm_rules_function_start(struct wm_rules *rules, uint64_t address)
{
	struct wm_code code;
	struct wm_cfi *cfi =
		find_code(rules, address, &code) && code.object ? wm_object_cfi(code.object) : NULL;
	uint64_t linked, start, end;

	return cfi && wm_object_address(code.object, code.offset, &linked) &&
			       wm_cfi_range_in(cfi, WM_EH_FRAME, linked, &start, &end)
		       ? address - (linked - start)
		       : 0;
}

struct wm_rule wm_rules_php_interpreter(struct wm_rules *rules, uint64_t address)
{
	enum { PAST_THE_PROLOGUE = 64 };
	struct wm_code code;
	struct wm_known_object *known = find_code(rules, address, &code) && code.object
						? know_object(rules, code.object)
						: NULL;

	if (known && !known->sought_php) {
		uint64_t start = wm_object_exported(code.object, "execute_ex");
		struct query query = { rules->isa, .cfi = wm_object_cfi(code.object),
				       .address = start + PAST_THE_PROLOGUE };

		known->sought_php = true;
		if (start && query.cfi)
			rule_from_table(&query, WM_EH_FRAME, &known->php_interpreter);
	}
	return known ? known->php_interpreter : (struct wm_rule){};
}

bool wm_rules_is_libc(struct wm_rules *rules, struct wm_object *object)
{
	const struct wm_known_object *known = know_object(rules, object);

	return known && known->is_libc;
}

bool wm_rules_is_return_address(struct wm_rules *rules, uint64_t address)
{
	struct wm_rule *rule = cached_rule(rules, address, false);
	struct wm_text text;
	uint64_t at;

	if (rule->kind == WM_RULE_UNMAPPED)
		return false;
	/* Go plants goexit. Runtimes with several tiers return into the middle of their code. */
	if (rule->kind == WM_RULE_ROOT || rule->flags & (WM_RULE_AFTER_CALL | WM_RULE_PLANTED |
							 WM_RULE_UNSEEN | WM_RULE_GENERATED))
		return true;
	if (!wm_rules_text(rules, address, &text, &at) || !rules->isa->call_before(&text, at).flow)
		return false;
	rule->flags |= WM_RULE_AFTER_CALL;
	return true;
}
