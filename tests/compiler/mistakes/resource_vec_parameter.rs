use toolwright::mcp::resource;

/// An order.
#[resource("shop://orders/{id}{?fields}")]
fn order(id: u32, fields: Vec<String>) -> String {
    format!("{fields:?} of order {id}")
}

fn main() {
    let _still_declared = order_resource();
}
