/* A program and, with -DPLUGIN, the plug-in that it opens with RTLD_DEEPBIND. Each frees the
 * other's blocks. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

void *volatile kept;

#ifdef PLUGIN
void *exchange(void *block)
{
	free(block);
	kept = malloc(1000);
	return kept = malloc(50);
}
#else
int main(void)
{
	void *(*exchange)(void *) =
		dlsym(dlopen("./plugin.so", RTLD_LAZY | RTLD_DEEPBIND), "exchange");

	for (int i = 0; i < 100; i++)
		free(exchange(malloc(70000)));
}
#endif
