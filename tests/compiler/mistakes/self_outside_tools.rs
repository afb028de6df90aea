use toolwright::tool;

pub struct Shop;

impl Shop {
    /// Search.
    #[tool]
    fn search(&self) {}
}

fn main() {}
