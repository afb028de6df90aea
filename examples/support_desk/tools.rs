//! What the staff's models can do. A role has the tools with its tag.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{State, ToolContext, ToolError, tool};

use crate::db::Db;
use crate::login::{User, random_id};

/// Keeps the cause, which may quote the database's address, from the model.
fn unavailable(cause: anyhow::Error) -> ToolError {
    eprintln!("error: {cause:#}");
    ToolError::new("The database is not available").retryable()
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Ticket {
    id: String,
    subject: String,
    resolution: Option<String>,
}

/// Open a ticket, and give its id.
#[tool(tags = ["agent"])]
async fn open_ticket(
    #[arg(max_len = 200)] subject: &str,
    user: State<User>,
    db: State<Db>,
) -> Result<String, ToolError> {
    let id = random_id().map_err(unavailable)?;
    let sql = "INSERT INTO tickets VALUES ($1, $2, $3, NULL)";
    db.run(sql, &[&id, &user.name, &subject])
        .await
        .map_err(unavailable)?;
    Ok(id)
}

/// List your tickets.
#[tool(tags = ["agent"], read_only)]
async fn list_tickets(user: State<User>, db: State<Db>) -> Result<Vec<Ticket>, ToolError> {
    let sql = "SELECT id, subject, resolution FROM tickets WHERE owner = $1 ORDER BY subject";
    db.all(sql, &[&user.name]).await.map_err(unavailable)
}

/// Close one of your tickets. The user is asked how it was resolved.
#[tool(tags = ["agent"])]
async fn close_ticket(
    id: &str,
    user: State<User>,
    db: State<Db>,
    ctx: &ToolContext,
) -> Result<Ticket, ToolError> {
    let resolution: String = ctx.ask("resolution", "How was it resolved?").await?;
    let sql = "UPDATE tickets SET resolution = $1 WHERE id = $2 AND owner = $3 RETURNING id, subject, resolution";
    let closed = db
        .first(sql, &[&resolution, &id, &user.name])
        .await
        .map_err(unavailable)?;
    closed.ok_or_else(|| ToolError::new("You have no such ticket").with_hint("Use list_tickets."))
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    id: String,
    cents: i64,
}

/// Find a customer's order. If there are several, the user is asked which.
#[tool(tags = ["agent"], read_only)]
async fn find_order(customer: &str, db: State<Db>, ctx: &ToolContext) -> Result<Order, ToolError> {
    let sql = "SELECT id, cents FROM orders WHERE customer = $1 ORDER BY id";
    let mut orders: Vec<Order> = db.all(sql, &[&customer]).await.map_err(unavailable)?;
    if orders.len() > 1 {
        let ids = Vec::from_iter(orders.iter().map(|order| &*order.id)).join(", ");
        let chosen: String = ctx
            .ask("order", format!("Which order is it: {ids}?"))
            .await?;
        orders.retain(|order| order.id == chosen);
    }
    orders
        .pop()
        .ok_or_else(|| ToolError::new("There is no such order"))
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Payment {
    id: String,
    order_id: String,
    cents: i64,
}

/// Pay back some or all of an order, once a manager has approved it. An order has one refund at most.
#[tool(tags = ["agent"], needs_approval)]
async fn refund(
    order_id: &str,
    #[arg(min = 1)] cents: i64,
    db: State<Db>,
    ctx: &ToolContext,
) -> Result<Payment, ToolError> {
    // This is the pending call's id, so a second run of the call adds no row.
    let key = ctx.call_id().ok_or("a refund needs a call id")?;
    let sql = "INSERT INTO payments SELECT $1, id, $2 FROM orders WHERE id = $3 AND cents >= $2 ON CONFLICT DO NOTHING";
    db.run(sql, &[&key, &cents, &order_id])
        .await
        .map_err(unavailable)?;
    let paid = db
        .first("SELECT * FROM payments WHERE id = $1", &[&key])
        .await
        .map_err(unavailable)?;
    paid.ok_or_else(|| {
        ToolError::new("The order does not exist, cost less, or has been refunded already")
    })
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct RequestStatus {
    state: String,
    outcome: Option<String>,
}

/// Say what has become of one of your requests that was waiting for approval.
#[tool(tags = ["agent"], read_only)]
async fn request_status(
    id: &str,
    user: State<User>,
    db: State<Db>,
) -> Result<RequestStatus, ToolError> {
    let sql = "SELECT state, outcome FROM approvals WHERE id = $1 AND name = $2";
    let status = db
        .first(sql, &[&id, &user.name])
        .await
        .map_err(unavailable)?;
    status.ok_or_else(|| ToolError::new("You have no such request"))
}

/// List every refund that has been paid.
#[tool(tags = ["manager"], read_only)]
async fn list_payments(db: State<Db>) -> Result<Vec<Payment>, ToolError> {
    db.all("SELECT * FROM payments ORDER BY order_id", &[])
        .await
        .map_err(unavailable)
}
