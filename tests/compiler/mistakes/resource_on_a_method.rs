use toolwright::mcp::resource;

pub struct Shop;

impl Shop {
    /// The terms.
    #[resource("shop://terms")]
    pub fn terms(&self) -> &'static str {
        "Returns are free."
    }
}

fn main() {}
