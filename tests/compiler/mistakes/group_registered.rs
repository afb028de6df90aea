use toolwright::tools;

pub struct Shop;

#[tools(register)]
impl Shop {
    /// Search.
    #[tool]
    fn search(&self) {}
}

fn main() {}
