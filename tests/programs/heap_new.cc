// Every form of new and delete, as a program or as a plugin.
#include <cstdint>
#include <new>

static void *use(void *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

static const std::align_val_t line{ 256 };

extern "C" __attribute__((noinline)) void every_form()
{
	operator delete(use(operator new(1)));
	operator delete[](use(operator new[](2)));
	operator delete(use(operator new(4, std::nothrow)), std::nothrow);
	operator delete[](use(operator new[](8, std::nothrow)), std::nothrow);
	operator delete(use(operator new(16, line)), line);
	operator delete[](use(operator new[](32, line)), line);
	operator delete(use(operator new(64, line, std::nothrow)), line, std::nothrow);
	operator delete[](use(operator new[](128, line, std::nothrow)), line, std::nothrow);
	operator delete(use(operator new(256)), 256);
	operator delete[](use(operator new[](512)), 512);
	operator delete(use(operator new(1024, line)), 1024, line);
	operator delete[](use(operator new[](2048, line)), 2048, line);
	use(nullptr);
}

extern "C" __attribute__((noinline)) int after_failure()
{
	auto too_much = reinterpret_cast<std::size_t>(use(reinterpret_cast<void *>(SIZE_MAX / 4)));

	try {
		use(operator new[](too_much));
	} catch (const std::bad_alloc &) {
		auto kept = reinterpret_cast<std::uintptr_t>(use(operator new(99, line)));

		return kept % 256 || use(operator new(too_much, std::nothrow));
	}
	return 1;
}

extern "C" int run()
{
	every_form();
	return after_failure();
}

int main()
{
	return run();
}
