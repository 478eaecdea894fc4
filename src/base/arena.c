#include "base/arena.h"

#include <stdio.h>
#include <string.h>

enum { FIRST_BLOCK = 1024, LARGEST_BLOCK = 256 * 1024 };

struct wm_arena_block {
	struct wm_arena_block *older;
	uint64_t size;
	char data[];
};

static bool add_block(struct wm_arena *arena, size_t least)
{
	size_t usual = arena->blocks ? WM_MIN(arena->blocks->size * 2, LARGEST_BLOCK) : FIRST_BLOCK;
	size_t size = WM_MAX(least, usual);
	struct wm_arena_block *block = malloc(sizeof(*block) + size);

	if (!block)
		return false;
	block->older = arena->blocks;
	block->size = size;
	*arena = (struct wm_arena){ .blocks = block, .next = block->data, .room = size };
	return true;
}

void *wm_arena_alloc(struct wm_arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = WM_ALIGN_UP(size, 8);
	if ((!arena->blocks || size > arena->room) && !add_block(arena, size))
		return NULL;
	arena->next += size;
	arena->room -= size;
	return arena->next - size;
}

void *wm_arena_copy(struct wm_arena *arena, const void *data, size_t size)
{
	char *copy = wm_arena_alloc(arena, size + 1);

	if (!copy)
		return NULL;
	if (size)
		memcpy(copy, data, size);
	copy[size] = '\0';
	return copy;
}

char *wm_arena_vprintf(struct wm_arena *arena, const char *format, va_list args)
{
	char first_try[64];
	va_list copy;

	va_copy(copy, args);
	int length = vsnprintf(first_try, sizeof(first_try), format, copy);
	va_end(copy);
	if (length < 0)
		return NULL;
	if ((size_t)length < sizeof(first_try))
		return wm_arena_copy(arena, first_try, (size_t)length);

	char *text = wm_arena_alloc(arena, (size_t)length + 1);

	if (text)
		vsnprintf(text, (size_t)length + 1, format, args);
	return text;
}

char *wm_arena_printf(struct wm_arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = wm_arena_vprintf(arena, format, args);
	va_end(args);
	return text;
}

void wm_arena_free(struct wm_arena *arena)
{
	for (struct wm_arena_block *block = arena->blocks, *older; block; block = older) {
		older = block->older;
		free(block);
	}
	*arena = (struct wm_arena){};
}
