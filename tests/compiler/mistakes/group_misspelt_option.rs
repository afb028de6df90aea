use toolwright::tools;

pub struct Shop;

#[tools(prefx = "shop_")]
impl Shop {
    /// Search.
    #[tool]
    fn search(&self) {}
}

fn main() {}
