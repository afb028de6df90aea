use toolwright::mcp::resource;

/// An order.
#[resource("shop://orders/{id}")]
fn order(id: u32, currency: &str) -> String {
    format!("Order {id} in {currency}")
}

fn main() {
    let _still_declared = order_resource();
}
