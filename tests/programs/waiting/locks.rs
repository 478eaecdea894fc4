// Waits for a mutex and, to read and then to write, for a read-write lock that hold() has.
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, RwLock};
use std::thread;
use std::time::Duration;

static ORDERS: Mutex<u64> = Mutex::new(0);
static PRICES: RwLock<u64> = RwLock::new(0);
static STARTED: AtomicBool = AtomicBool::new(false);

#[inline(never)]
fn hold<Guard>(guard: Guard, take: fn(), milliseconds: u64) {
    let waiter = thread::spawn(move || {
        STARTED.store(true, Ordering::SeqCst);
        take()
    });
    while !STARTED.swap(false, Ordering::SeqCst) {
        thread::sleep(Duration::from_millis(1));
    }
    thread::sleep(Duration::from_millis(milliseconds));
    drop(guard);
    waiter.join().unwrap();
}

fn main() {
    hold(ORDERS.lock(), || drop(ORDERS.lock()), 300);
    hold(PRICES.write(), || drop(PRICES.read()), 75);
    hold(PRICES.read(), || drop(PRICES.write()), 75);
}
