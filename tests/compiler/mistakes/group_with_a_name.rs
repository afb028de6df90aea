use toolwright::tools;

pub struct Shop;

#[tools(name = "shop")]
impl Shop {
    /// Search.
    #[tool]
    fn search(&self) {}
}

fn main() {}
