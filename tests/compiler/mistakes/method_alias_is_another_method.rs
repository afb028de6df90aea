use toolwright::tools;

pub struct Shop;

#[tools]
impl Shop {
    /// Search.
    #[tool]
    fn search(&self) {}

    /// Find.
    #[tool(alias = "search")]
    fn find(&self) {}
}

fn main() {}
