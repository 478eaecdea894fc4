#include "object/kernel/modules.h"

#include <errno.h>
#include <stdio.h>

/* A line has: name, size, users, dependants, state, address. */
static bool parse_line(const char *line, struct wm_module *module)
{
	const char *size = strchr(line, ' '), *address = strstr(line, " 0x");

	if (!size || !address)
		return false;
	*module = (struct wm_module){ strtoull(address, NULL, 16), strtoull(size, NULL, 10) };
	snprintf(module->name, sizeof(module->name), "%.*s", (int)(size - line), line);
	return module->start;
}

int wm_modules_parse(char *list, wm_module_vec *modules)
{
	struct wm_module module;

	for (char *line; (line = strsep(&list, "\n"));)
		if (parse_line(line, &module) && !wm_vec_push(modules, module))
			return -ENOMEM;
	return 0;
}
