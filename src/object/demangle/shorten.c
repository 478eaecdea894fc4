#include "object/demangle/shorten.h"

#include <ctype.h>

#define WORD(literal)                        \
	{                                    \
		literal, sizeof(literal) - 1 \
	}

enum { MAX_NESTING = 64, MAX_ARGUMENTS = 5 };

struct word {
	const char *text;
	size_t size;
};

/* A bracket that is still open. */
struct group {
	char *open;
	char *commas[MAX_ARGUMENTS];
	size_t comma_count;
};

/* The text only shrinks, so it is rewritten where it lies: to never overtakes from. */
struct editor {
	char *begin, *to;
	const char *from, *end;
	struct group groups[MAX_NESTING];
	size_t depth;
};

static bool starts(const char *at, const char *end, struct word word)
{
	return (size_t)(end - at) >= word.size && !memcmp(at, word.text, word.size);
}

static bool skip(struct editor *editor, struct word word)
{
	if (!starts(editor->from, editor->end, word))
		return false;
	editor->from += word.size;
	return true;
}

static bool is_identifier(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* Whether the text written before at ends in word, and not in a longer name. */
static bool follows(const struct editor *editor, const char *at, struct word word)
{
	if ((size_t)(at - editor->begin) < word.size)
		return false;
	at -= word.size;
	return at[0] == word.text[0] && !memcmp(at, word.text, word.size) &&
	       (at == editor->begin || (!is_identifier(at[-1]) && at[-1] != ':'));
}

static bool has_defaults(const struct editor *editor, const char *open)
{
	static const struct word templates[] = {
		WORD("std::basic_string"),
		WORD("std::basic_string_view"),
		WORD("std::basic_istream"),
		WORD("std::basic_ostream"),
		WORD("std::basic_streambuf"),
		WORD("std::basic_stringbuf"),
		WORD("std::basic_stringstream"),
		WORD("std::basic_ostringstream"),
		WORD("std::vector"),
		WORD("std::deque"),
		WORD("std::list"),
		WORD("std::forward_list"),
		WORD("std::map"),
		WORD("std::multimap"),
		WORD("std::set"),
		WORD("std::multiset"),
		WORD("std::unordered_map"),
		WORD("std::unordered_multimap"),
		WORD("std::unordered_set"),
		WORD("std::unordered_multiset"),
		WORD("std::unique_ptr"),
	};

	for (size_t i = 0; i < WM_COUNT(templates); i++)
		if (follows(editor, open, templates[i]))
			return true;
	return false;
}

static bool is_default(const char *comma, const char *end)
{
	static const struct word defaults[] = {
		WORD(", std::allocator<"), WORD(", std::char_traits<"),
		WORD(", std::less<"),      WORD(", std::hash<"),
		WORD(", std::equal_to<"),  WORD(", std::default_delete<"),
	};

	/* std::less<void> is a choice. */
	if (starts(comma, end, (struct word)WORD(", std::less<void>")))
		return false;
	for (size_t i = 0; i < WM_COUNT(defaults); i++)
		if (starts(comma, end, defaults[i]))
			return true;
	return false;
}

/* std::basic_string<char> becomes std::string, and likewise for views and streams. */
static void use_typedef(struct editor *editor, char *open)
{
	char *name = open;

	if (!starts(open, editor->to, (struct word)WORD("<char>")))
		return;
	while (name > editor->begin && is_identifier(name[-1]))
		name--;
	if (!starts(name, open, (struct word)WORD("basic_")) || !has_defaults(editor, open))
		return;
	editor->to = open - strlen("basic_");
	memmove(name, name + strlen("basic_"), (size_t)(editor->to - name));
}

static void close_template(struct editor *editor, struct group *group)
{
	if (editor->to[-1] == ' ')
		editor->to--;
	while (group->comma_count && group->comma_count <= MAX_ARGUMENTS &&
	       is_default(group->commas[group->comma_count - 1], editor->to) &&
	       has_defaults(editor, group->open))
		editor->to = group->commas[--group->comma_count];
	*editor->to++ = '>';
	use_typedef(editor, group->open);
}

/* Parameters are what follows a name, and comes before "::" or a lambda's number. */
static void close_parenthesis(struct editor *editor, struct group *group)
{
	const char *after = editor->from;
	bool after_name = group->open > editor->begin && !strchr(" :<(", group->open[-1]) &&
			  !follows(editor, group->open, (struct word)WORD("decltype"));

	skip(editor, (struct word)WORD(" const"));
	skip(editor, (struct word)WORD(" volatile"));
	if (!skip(editor, (struct word)WORD(" &&")))
		skip(editor, (struct word)WORD(" &"));
	if (after_name && (starts(editor->from, editor->end, (struct word)WORD("::")) ||
			   starts(editor->from, editor->end, (struct word)WORD("#")))) {
		editor->to = group->open;
	} else {
		editor->from = after;
		*editor->to++ = ')';
	}
}

/* Copies one identifier; with "operator" its symbol too, which may look like a bracket. */
static void copy_identifier(struct editor *editor)
{
	static const struct word symbols[] = {
		WORD("()"), WORD("<=>"), WORD("<<"), WORD(">>"),
		WORD("->"), WORD("<"),   WORD(">"),  WORD(","),
	};
	const char *start = editor->from;

	if (*start == '_' && follows(editor, editor->to, (struct word)WORD("std::")) &&
	    (skip(editor, (struct word)WORD("__cxx11::")) ||
	     skip(editor, (struct word)WORD("__1::"))))
		return;

	bool is_operator = *start == 'o' && skip(editor, (struct word)WORD("operator"));

	for (size_t i = 0; is_operator && i < WM_COUNT(symbols); i++)
		if (skip(editor, symbols[i]))
			break;
	while (editor->from < editor->end && is_identifier(*editor->from))
		editor->from++;
	memmove(editor->to, start, (size_t)(editor->from - start));
	editor->to += editor->from - start;
}

static void copy_punctuation(struct editor *editor)
{
	struct group *group = editor->depth ? &editor->groups[editor->depth - 1] : NULL;
	char c = *editor->from++;

	if (group && c == (*group->open == '<' ? '>' : ')')) {
		editor->depth--;
		(c == '>' ? close_template : close_parenthesis)(editor, group);
		return;
	}
	if (c == '[' && skip(editor, (struct word)WORD("abi:"))) {
		while (editor->from < editor->end && *editor->from++ != ']')
			continue;
		return;
	}
	if (c == '<' || c == '(')
		editor->groups[editor->depth++] = (struct group){ .open = editor->to };
	else if (c == ',' && group && group->comma_count++ < MAX_ARGUMENTS)
		group->commas[group->comma_count - 1] = editor->to;
	*editor->to++ = c;
}

void wm_shorten_cxx(struct wm_out *out, size_t start)
{
	struct editor editor;

	if (out->error || out->size <= start)
		return;
	editor.from = editor.begin = editor.to = out->data + start;
	editor.end = out->data + out->size;
	editor.depth = 0;
	while (editor.from < editor.end && editor.depth < MAX_NESTING) {
		if (is_identifier(*editor.from))
			copy_identifier(&editor);
		else
			copy_punctuation(&editor);
	}
	/* What is nested too deeply stays as it is. */
	memmove(editor.to, editor.from, (size_t)(editor.end - editor.from));
	out->size = (size_t)(editor.to - out->data) + (size_t)(editor.end - editor.from);
}
