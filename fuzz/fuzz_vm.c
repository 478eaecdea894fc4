/* Reads the input as the memory of a language's runtime. */
#include "vm.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_as_vm(data, size);
	return 0;
}
