use toolwright::mcp::resource;

/// An order.
#[resource]
fn order(id: u32) -> String {
    format!("Order {id}")
}

fn main() {
    let _still_declared = order_resource();
}
