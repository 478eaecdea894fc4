// For each byte that it reads, it leaks 100 blocks of 100,000 bytes and frees as many. Some calls panic.
use std::hint::black_box;
use std::io::Read;

#[inline(never)]
fn leak() {
    std::mem::forget(black_box(Vec::<u8>::with_capacity(100_000)));
}

#[inline(never)]
fn churn() {
    drop(black_box(Vec::<u8>::with_capacity(100_000)));
}

#[inline(never)]
fn may_panic(turn: u32) -> u32 {
    assert!(black_box(turn) % 10 != 0);
    turn
}

fn main() {
    std::panic::set_hook(Box::new(|_| ()));
    println!("ready");
    for _ in std::io::stdin().bytes() {
        for turn in 0..100 {
            black_box(std::panic::catch_unwind(|| may_panic(turn)).is_ok());
            leak();
            churn();
        }
        println!("served");
    }
}
