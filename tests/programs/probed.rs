// For each byte that it reads, it leaks 100 blocks of 100,000 bytes and frees as many.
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

fn main() {
    println!("ready");
    for _ in std::io::stdin().bytes() {
        for _ in 0..100 {
            leak();
            churn();
        }
        println!("served");
    }
}
