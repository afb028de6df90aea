use toolwright::tools;

pub struct Shop;

#[tools(read_only, destructive)]
impl Shop {
    /// Search.
    #[tool]
    fn search(&self) {}
}

fn main() {}
