use toolwright::mcp::resource;

struct Order;

/// An order.
#[resource("shop://orders/latest")]
fn order() -> Order {
    Order
}

fn main() {
    let _still_declared = order_resource();
}
