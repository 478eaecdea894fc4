/* Whether an open file is the one that a mapping record means. */
#pragma once

#include <sys/stat.h>

#include "abi/record.h"

bool wm_is_same_inode(int fd, const struct stat *status, const struct wm_inode *inode);
/* Whether the file's contents were written after a time on the wall clock. */
bool wm_written_after(const struct stat *status, uint64_t wall_time);
