#include <waymark/version.h>

const char *wm_version(void)
{
	return WM_VERSION;
}
