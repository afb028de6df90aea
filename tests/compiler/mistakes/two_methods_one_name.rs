use toolwright::{tool, tools};

pub struct Shop;

#[tools]
impl Shop {
    /// Search.
    #[tool]
    fn search(&self) {}

    /// Find.
    #[tool(name = "search")]
    fn find(&self) {}
}

fn main() {}
