/* Which libwaymark a program is running with. */
#ifndef WAYMARK_VERSION_H
#define WAYMARK_VERSION_H

#ifdef __cplusplus
extern "C" {
#endif

/* As in "1.2.3". */
const char *wm_version(void);

#ifdef __cplusplus
}
#endif

#endif
