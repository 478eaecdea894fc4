// Inlined functions of every kind of scope, with and without linkage names.
#include "probe.h"

volatile int sink;

namespace shop
{
namespace
{
struct Till {
	INLINED void ring()
	{
		PROBE(ring);
	}
};

template <class T> INLINED void both_ways(T)
{
	PROBE(both);
}
} // namespace

template <class T> struct Cart {
	INLINED void total()
	{
		Till().ring();
	}
};

NOT_INLINED void checkout(int count)
{
	struct Local {
		static NOT_INLINED void run()
		{
			Till().ring();
			sink = 2;
		}
	};
	auto each = [](int) __attribute__((always_inline))
	{
		PROBE(lambda);
	};

	Cart<int>().total();
	each(count);
	both_ways(1UL);
	Local::run();
	sink = 1;
}

void (*volatile out_of_line)(unsigned long) = both_ways<unsigned long>;
} // namespace shop

int main(int argc, char **)
{
	shop::checkout(argc);
	shop::out_of_line(2);
}
