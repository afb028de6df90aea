use toolwright::tools;

pub struct Shop;

#[tools(prefix = "shop.")]
impl Shop {
    /// Search.
    #[tool]
    fn search(&self) {}
}

fn main() {}
