use toolwright::tools;

pub struct Shop;

#[tools]
impl Shop {}

fn main() {}
