use toolwright::mcp::resource;

/// An order.
#[resource("shop://orders/{year}-{id}")]
fn order(year: u32, id: u32) -> String {
    format!("Order {id} of {year}")
}

fn main() {
    let _still_declared = order_resource();
}
