use toolwright::{tool, tools};

pub struct Shop;

trait Searchable {
    fn search(&self);
}

#[tools]
impl Searchable for Shop {
    /// Search.
    #[tool]
    fn search(&self) {}
}

fn main() {}
