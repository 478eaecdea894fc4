#include "object/demangle/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "object/demangle/shorten.h"

/*
 * Names refer back to their own parts, so a short one can stand for an enormous text. Beyond these
 * limits a name stays mangled.
 */
enum {
	MAX_MANGLED = 8 << 10, /* libiberty needs up to 2 MiB of stack for this */
	MAX_DEMANGLED = 128 << 10,
	MAX_D_REFERENCES = 20,
};

typedef int demangler(const char *name, int options, demangle_callbackref callback, void *context);

struct sink {
	struct wm_out *out;
	size_t room;
	jmp_buf full;
};

static void collect(const char *text, size_t size, void *context)
{
	struct sink *sink = context;

	/* The only way to stop libiberty, whose callback interface keeps its state on the stack. */
	if (size > sink->room)
		longjmp(sink->full, 1);
	sink->room -= size;
	wm_out_bytes(sink->out, text, size);
}

static bool run(demangler *demangle, const char *name, int options, struct wm_out *out)
{
	struct sink sink;
	const size_t start = out->size;

	sink.out = out;
	sink.room = MAX_DEMANGLED;
	if (setjmp(sink.full) == 0) {
		if (demangle(name, options, collect, &sink))
			return true;
	}
	out->size = WM_MIN(out->size, start);
	return false;
}

/* Whether a tree has more nodes than *budget, counting shared ones each time they are reached. */
static bool exceeds(const struct demangle_component *node, int *budget)
{
	for (; node; node = node->u.s_binary.right) {
		if (--*budget < 0)
			return true;
		switch (node->type) {
		case DEMANGLE_COMPONENT_QUAL_NAME:
		case DEMANGLE_COMPONENT_LOCAL_NAME:
		case DEMANGLE_COMPONENT_TYPED_NAME:
		case DEMANGLE_COMPONENT_TEMPLATE:
		case DEMANGLE_COMPONENT_RESTRICT ... DEMANGLE_COMPONENT_IMAGINARY:
		case DEMANGLE_COMPONENT_FUNCTION_TYPE:
		case DEMANGLE_COMPONENT_ARRAY_TYPE:
		case DEMANGLE_COMPONENT_PTRMEM_TYPE:
		case DEMANGLE_COMPONENT_ARGLIST:
		case DEMANGLE_COMPONENT_TEMPLATE_ARGLIST:
		case DEMANGLE_COMPONENT_UNARY ... DEMANGLE_COMPONENT_LITERAL_NEG:
		case DEMANGLE_COMPONENT_DECLTYPE:
		case DEMANGLE_COMPONENT_PACK_EXPANSION:
		case DEMANGLE_COMPONENT_CLONE:
			if (exceeds(node->u.s_binary.left, budget))
				return true;
			break;
		default:
			return false;
		}
	}
	return false;
}

/* libiberty searches a pack expansion before it prints any of it, out of the sink's reach. */
static bool has_endless_pack(const char *name, int options)
{
	WM_AUTO_FREE void *nodes = NULL;
	int budget = MAX_DEMANGLED;

	return strstr(name, "Dp") &&
	       exceeds(cplus_demangle_v3_components(name, options, &nodes), &budget);
}

static bool demangle_cxx(const char *name, enum wm_name_style style, struct wm_out *out)
{
	int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (style == WM_NAME_FULL ? DMGL_PARAMS : 0);
	size_t start = out->size;

	if (has_endless_pack(name, options) || !run(cplus_demangle_v3_callback, name, options, out))
		return false;
	if (style == WM_NAME_SHORT)
		wm_shorten_cxx(out, start);
	return true;
}

/* libiberty counts through the lifetimes of a binder (G after F or D), however many it claims. */
static bool has_endless_binder(const char *name)
{
	for (const char *at = strchr(name, 'G'); at; at = strchr(at + 1, 'G')) {
		size_t digits = 0;

		if (at[-1] != 'F' && at[-1] != 'D')
			continue;
		while (isalnum((unsigned char)at[1 + digits]))
			digits++;
		if (digits > 2 && at[1 + digits] == '_')
			return true;
	}
	return false;
}

static bool demangle_rust(const char *name, enum wm_name_style style, struct wm_out *out)
{
	/* A legacy name is a C++ name that ends in a hash. */
	if (name[1] == 'R' ? has_endless_binder(name) : !strstr(name, "17h"))
		return false;
	return run(rust_demangle_callback, name, style == WM_NAME_FULL ? DMGL_VERBOSE : 0, out);
}

/* The length of a D function's name without the parameters at its end. */
static size_t without_parameters(const char *text)
{
	const char *close = strrchr(text, ')');
	int depth = 0;

	if (!close || strchr(close, '.'))
		return strlen(text);
	for (const char *at = close; at > text; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth)
			return (size_t)(at - text);
	}
	return strlen(text);
}

static bool demangle_d(const char *name, enum wm_name_style style, struct wm_out *out)
{
	size_t references = 0;

	/* There is no callback for D, so bound its back references: each can double the text. */
	for (const char *at = name; *at; at++)
		references += *at == 'Q';

	WM_AUTO_FREE char *text =
		references <= MAX_D_REFERENCES ? dlang_demangle(name, DMGL_DLANG) : NULL;

	if (!text || strlen(text) > MAX_DEMANGLED)
		return false;
	wm_out_bytes(out, text, style == WM_NAME_FULL ? strlen(text) : without_parameters(text));
	return true;
}

static bool demangle_any(const char *name, enum wm_name_style style, struct wm_out *out)
{
	if (name[0] != '_' || strnlen(name, MAX_MANGLED + 1) > MAX_MANGLED)
		return false;
	switch (name[1]) {
	case 'Z':
		return demangle_rust(name, style, out) || demangle_cxx(name, style, out);
	case 'R':
		return demangle_rust(name, style, out);
	case 'D':
		return demangle_d(name, style, out);
	default:
		return false;
	}
}

static bool cut(const char *name, size_t *length, const char *suffix)
{
	size_t size = strlen(suffix);

	if (*length <= size || memcmp(name + *length - size, suffix, size) != 0)
		return false;
	*length -= size;
	return true;
}

/* Cuts off one of the suffixes that compilers give to copies and pieces of a function. */
static bool cut_clone(const char *name, size_t *length)
{
	static const char *const numbered[] = {
		".cold.",   ".part.",  ".isra.",        ".constprop.",  ".lto_priv.", ".llvm.",
		".__uniq.", ".clone.", ".specialized.", ".localalias.", ".__part.",
	};
	size_t stem = *length;

	while (stem && isdigit((unsigned char)name[stem - 1]))
		stem--;
	if (stem == *length)
		return cut(name, length, ".cold") || cut(name, length, ".localalias");
	for (size_t i = 0; i < WM_COUNT(numbered); i++) {
		if (cut(name, &stem, numbered[i])) {
			*length = stem;
			return true;
		}
	}
	return false;
}

static size_t stem_length(const char *name)
{
	size_t length = strlen(name);

	while (cut_clone(name, &length))
		continue;
	return length;
}

bool wm_same_function(const char *a, const char *b)
{
	size_t common = 0;

	/* A suffix starts with a dot, so most names are told apart long before their ends. */
	while (a[common] == b[common] && a[common] && a[common] != '.')
		common++;
	if ((a[common] && a[common] != '.') || (b[common] && b[common] != '.'))
		return false;

	size_t length = stem_length(a);

	return length == stem_length(b) && !memcmp(a, b, length);
}

static void demangle_function(const char *name, enum wm_name_style style, struct wm_out *out)
{
	size_t start = out->size, length = strlen(name);

	if (demangle_any(name, style, out))
		return;
	if (cut(name, &length, WM_GO_COLD)) {
		wm_out_bytes(out, name, length);
		wm_out_text(out, ".cold");
		return;
	}
	if (style == WM_NAME_SHORT)
		length = stem_length(name);
	wm_out_bytes(out, name, length);
	/* A name built from DWARF. Those of other languages, such as a JIT's, stay as they are. */
	if (style == WM_NAME_SHORT && length <= MAX_DEMANGLED && strstr(name, "::") &&
	    (strstr(name, "std::") || strstr(name, "> >")))
		wm_shorten_cxx(out, start);
}

/* Overloads have one short name, which is given once. */
static void demangle_candidates(const char *names, enum wm_name_style style, struct wm_out *out)
{
	size_t last = out->size, last_size = SIZE_MAX;

	for (const char *rest = names, *end; rest; rest = end ? end + strlen(WM_NAME_OR) : NULL) {
		end = strstr(rest, WM_NAME_OR);

		WM_AUTO_FREE char *name = end ? strndup(rest, (size_t)(end - rest)) : strdup(rest);
		size_t before = out->size;

		wm_out_text(out, rest == names ? "" : WM_NAME_OR);

		size_t start = out->size;

		demangle_function(name ?: rest, style, out);
		if (rest[0] == '_' && !out->error && out->size - start == last_size &&
		    !memcmp(out->data + start, out->data + last, last_size)) {
			out->size = before;
		} else {
			last = start;
			last_size = out->size - start;
		}
		if (!name)
			return;
	}
}

void wm_demangle(const char *name, enum wm_name_style style, struct wm_out *out)
{
	size_t length = strlen(name);
	WM_AUTO_FREE char *target = cut(name, &length, "@plt") ? strndup(name, length) : NULL;

	/* The work is done in memory, since it takes text back. */
	WM_AUTO_OUT struct wm_out scratch = WM_OUT_MEMORY;
	struct wm_out *text = out->fd < 0 ? out : &scratch;

	if (strstr(name, WM_NAME_OR))
		demangle_candidates(target ?: name, style, text);
	else
		demangle_function(target ?: name, style, text);
	if (target)
		wm_out_text(text, "@plt");
	if (text == &scratch)
		wm_out_text(out, scratch.error ? name : wm_out_string(&scratch));
}
