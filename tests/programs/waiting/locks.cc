// Waits for a mutex and a shared mutex that hold() has, beside a thread that waits for work.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "burn.h"

namespace shop
{
std::mutex orders, queue;
std::shared_mutex prices;
std::condition_variable has_work;
} // namespace shop

template <class Guard, class Lock> FRAME void take(Lock &lock)
{
	Guard guard(lock);
}

template <class Guard, class Lock> FRAME void hold(Lock &lock, int milliseconds)
{
	std::unique_lock<Lock> guard(lock);
	std::atomic<bool> started(false);
	std::thread waiter([&] {
		started = true;
		take<Guard>(lock);
	});

	while (!started)
		std::this_thread::sleep_for(std::chrono::milliseconds(1));
	std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
	guard.unlock();
	waiter.join();
}

int main()
{
	bool ends = false;
	std::thread idler([&] {
		std::unique_lock<std::mutex> guard(shop::queue);
		shop::has_work.wait(guard, [&] { return ends; });
	});

	hold<std::lock_guard<std::mutex>>(shop::orders, 300);
	hold<std::shared_lock<std::shared_mutex>>(shop::prices, 150);
	shop::queue.lock();
	ends = true;
	shop::queue.unlock();
	shop::has_work.notify_one();
	idler.join();
}
