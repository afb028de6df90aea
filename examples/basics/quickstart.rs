//! A first look.
fn main() {}
