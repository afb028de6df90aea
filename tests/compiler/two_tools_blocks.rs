use toolwright::tools;

pub struct Shop;

#[tools]
impl Shop {
    /// Search.
    #[tool]
    fn search(&self) {}
}

#[tools]
impl Shop {
    /// Buy.
    #[tool]
    fn buy(&self) {}
}

fn main() {}
