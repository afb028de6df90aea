use toolwright::tools;

/// Search.
#[tools]
fn search() {}

fn main() {}
