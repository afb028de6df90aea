use toolwright::{tool, tools};

pub struct Shop;

#[tools]
impl Shop {
    /// Search.
    #[tool]
    fn search(&mut self) {}
}

fn main() {}
