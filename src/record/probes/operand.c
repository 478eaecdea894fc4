#include "record/probes/operand.h"

#include <ctype.h>

enum { LONGEST_NAME = 256 };

/* Places among the saved registers, plus 1. */
enum { R15 = 1, R14, R13, R12, BP, BX, R11, R10, R9, R8, AX, CX, DX, SI, DI, IP = 17, SP = 20 };
enum { X0 = 1, ARM64_SP = 32 };

bool wm_operand_of_argument(unsigned number, bool is_go, struct wm_bpf_operand *operand)
{
	static const uint8_t c[] = { DI, SI, DX, CX, R8, R9 };
	static const uint8_t go[] = { AX, BX, CX, DI, SI, R8, R9, R10, R11 };
	unsigned in_registers = WM_PROBES_X86 ? WM_COUNT(c) : 8;

	*operand = (struct wm_bpf_operand){ .size = sizeof(uint64_t) };
	if (!is_go && number > in_registers) {
		operand->base = WM_PROBES_X86 ? SP : ARM64_SP;
		operand->constant = (int64_t)(number - in_registers - !WM_PROBES_X86) * 8;
		operand->in_memory = true;
	} else if (!WM_PROBES_X86) {
		operand->base = (uint8_t)(X0 + number - 1);
	} else if (number <= WM_COUNT(go)) {
		operand->base = (is_go ? go : c)[number - 1];
	}
	return operand->base;
}

static bool skip(const char **text, char c)
{
	*text += strspn(*text, " ");
	if (**text != c)
		return false;
	++*text;
	return true;
}

static void read_word(const char **text, char word[LONGEST_NAME])
{
	size_t length = 0;

	*text += strspn(*text, " ");
	while (length < LONGEST_NAME - 1 &&
	       (isalnum((unsigned char)**text) || **text == '_' || **text == '.'))
		word[length++] = *(*text)++;
	word[length] = '\0';
}

static uint8_t x86_register(const char *name, struct wm_bpf_operand *operand)
{
	static const uint8_t numbered[] = { R8, R9, R10, R11, R12, R13, R14, R15 };
	static const struct {
		const char *names[5]; /* the last is the second byte */
		uint8_t place;
	} others[] = {
		{ { "rax", "eax", "ax", "al", "ah" }, AX },
		{ { "rbx", "ebx", "bx", "bl", "bh" }, BX },
		{ { "rcx", "ecx", "cx", "cl", "ch" }, CX },
		{ { "rdx", "edx", "dx", "dl", "dh" }, DX },
		{ { "rsi", "esi", "si", "sil" }, SI },
		{ { "rdi", "edi", "di", "dil" }, DI },
		{ { "rbp", "ebp", "bp", "bpl" }, BP },
		{ { "rsp", "esp", "sp", "spl" }, SP },
		{ { "rip" }, IP },
	};
	unsigned long number = name[0] == 'r' ? strtoul(name + 1, NULL, 10) - 8 : WM_NONE;

	if (number < WM_COUNT(numbered))
		return numbered[number];
	for (size_t i = 0; i < WM_COUNT(others); i++) {
		for (size_t width = 0; width < WM_COUNT(others->names); width++) {
			if (!others[i].names[width] || strcmp(others[i].names[width], name) != 0)
				continue;
			operand->is_second_byte = width == WM_COUNT(others->names) - 1;
			return others[i].place;
		}
	}
	return 0;
}

/* 0 if there is none, or it holds no integer. */
static uint8_t read_register(const char **text, struct wm_bpf_operand *operand)
{
	char name[LONGEST_NAME];

	skip(text, '%');
	read_word(text, name);
	if (WM_PROBES_X86)
		return x86_register(name, operand);
	if (strcmp(name, "sp") == 0)
		return ARM64_SP;

	bool is_general = (name[0] == 'x' || name[0] == 'w') && isdigit((unsigned char)name[1]);
	unsigned long number = is_general ? strtoul(name + 1, NULL, 10) : WM_NONE;

	return number < ARM64_SP - X0 ? (uint8_t)(X0 + number) : 0;
}

/* Numbers and at most one variable, added up. *has_variable tells of that one. */
static bool read_sum(const char **text, struct wm_code_file *file, uint64_t *sum,
		     bool *has_variable)
{
	for (bool is_first = true;; is_first = false) {
		bool is_negative = skip(text, '-');
		char word[LONGEST_NAME], *end = word;
		uint64_t term = 0;

		if (!is_negative && !skip(text, '+') && !is_first)
			return true;
		read_word(text, word);
		if (!word[0] || isdigit((unsigned char)word[0]))
			term = strtoull(word, &end, 0);
		else if (!*has_variable && !is_negative && wm_code_file_variable(file, word, &term))
			*has_variable = true, *end = '\0';
		if (*end)
			return false;
		*sum += is_negative ? -term : term;
	}
}

/* "(BASE,INDEX,SCALE)", after its first bracket. Each part may be missing. */
static bool read_x86_address(const char **text, struct wm_bpf_operand *operand)
{
	if (**text == '%' && !(operand->base = read_register(text, operand)))
		return false;
	if (skip(text, ',') && !(operand->index = read_register(text, operand)))
		return false;
	if (skip(text, ',')) {
		if (!**text || !strchr("1248", **text))
			return false;
		operand->index_shift = (uint8_t)__builtin_ctz((unsigned)(*(*text)++ - '0'));
	}
	return skip(text, ')');
}

static bool read_x86(const char **text, struct wm_code_file *file, uint64_t address,
		     struct wm_bpf_operand *operand)
{
	bool has_variable = false;
	uint64_t sum = 0;

	if (**text == '%')
		return (operand->base = read_register(text, operand));
	operand->in_memory = !skip(text, '$');
	if (!read_sum(text, file, &sum, &has_variable) ||
	    (skip(text, '(') && !read_x86_address(text, operand)))
		return false;
	/* Any other use of a variable is in a program at a fixed address. */
	operand->constant = (int64_t)(operand->base == IP ? sum - address : sum);
	return operand->base != IP || has_variable;
}

/* "[BASE]", "[BASE, OFFSET]" or "[BASE, INDEX, lsl SHIFT]", after its first bracket. */
static bool read_arm64_address(const char **text, struct wm_bpf_operand *operand)
{
	char word[LONGEST_NAME], *end;

	operand->in_memory = true;
	operand->base = read_register(text, operand);
	if (skip(text, ',')) {
		*text += strspn(*text, " #");
		if (**text == 'x' && !(operand->index = read_register(text, operand)))
			return false;
		if (operand->index && skip(text, ',') &&
		    (read_word(text, word), strcmp(word, "lsl") != 0))
			return false;
		*text += strspn(*text, " #");
		operand->constant = strtoll(*text, &end, 0);
		*text = end;
	}
	if (operand->index) {
		operand->index_shift = (uint8_t)(operand->constant & 7);
		operand->constant = 0;
	}
	return operand->base && skip(text, ']');
}

static bool read_arm64(const char **text, struct wm_bpf_operand *operand)
{
	char *end;

	if (skip(text, '['))
		return read_arm64_address(text, operand);
	if (isalpha((unsigned char)**text))
		return (operand->base = read_register(text, operand));
	skip(text, '#');
	operand->constant = strtoll(*text, &end, 0);
	return end > *text && (*text = end);
}

bool wm_operand_parse(const char *text, struct wm_code_file *file, uint64_t address,
		      struct wm_bpf_operand *operand)
{
	long size = sizeof(uint64_t);
	char *end;

	/* The first version of these notes gave no sizes. */
	if (strchr(text, '@')) {
		size = strtol(text, &end, 10);
		if (*end != '@' || size < -8 || size > 8 ||
		    __builtin_popcountl((unsigned long)labs(size)) != 1)
			return false;
		text = end + 1;
	}
	*operand = (struct wm_bpf_operand){ .size = (uint8_t)labs(size), .is_signed = size < 0 };
	return text[0] &&
	       (WM_PROBES_X86 ? read_x86(&text, file, address, operand)
			      : read_arm64(&text, operand)) &&
	       !text[0];
}
