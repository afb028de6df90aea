use toolwright::tool;

/// A shop.
#[tool]
pub struct Shop;

fn main() {}
