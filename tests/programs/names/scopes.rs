// A method inlined into a function of a module.
mod shop {
    pub struct Cart;

    impl Cart {
        #[inline(always)]
        #[allow(named_asm_labels)]
        pub fn total(&self) {
            unsafe { std::arch::asm!("probe_total_0: nop") }
        }
    }

    #[inline(never)]
    pub fn checkout() {
        Cart.total()
    }
}

fn main() {
    shop::checkout()
}
