use toolwright::mcp::prompt;

/// Review code.
#[prompt(destructive)]
fn review(code: &str) -> String {
    format!("Review this: {code}")
}

fn main() {
    let _still_declared = review_prompt();
}
