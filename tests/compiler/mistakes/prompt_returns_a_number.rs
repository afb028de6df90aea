use toolwright::mcp::prompt;

/// Review code.
#[prompt]
fn review(code: &str) -> usize {
    code.len()
}

fn main() {
    let _still_declared = review_prompt();
}
