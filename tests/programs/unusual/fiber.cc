// Computes in a fiber of Boost.Context.
#include <boost/context/detail/fcontext.hpp>

#include "burn.h"

using namespace boost::context::detail;

static FRAME void leaf()
{
	BURN(100);
}

static void in_fiber(transfer_t from)
{
	leaf();
	jump_fcontext(from.fctx, nullptr);
	__builtin_trap();
}

int main()
{
	static char stack[1 << 16];

	jump_fcontext(make_fcontext(stack + sizeof(stack), sizeof(stack), in_fiber), nullptr);
}
