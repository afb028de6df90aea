use toolwright::tool;

/// Search.
#[tool]
async fn search() -> u32 {
    let shared = std::rc::Rc::new(1);
    std::future::ready(()).await;
    *shared
}

fn main() {
    let _still_declared = search_tool();
}
