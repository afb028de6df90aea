use toolwright::tools;

pub struct Shop;

#[tools]
impl Shop {
    /// Search.
    #[tool]
    fn search(self) {}
}

fn main() {}
