/* How the program's own memory is laid out, which a library must leave to it. */
#pragma once

/* Page faults would otherwise be a tenth of a report's time. */
void cli_put_heap_in_huge_pages(void);
