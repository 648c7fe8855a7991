#ifndef MILPC_CLI_HEAP_H
#define MILPC_CLI_HEAP_H

// Page faults take a third of a small query's time. This keeps freed memory, and asks for huge
// pages.
void heap_prepare(void);

#endif
