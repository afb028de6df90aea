use toolwright::mcp::resource;

/// A file.
#[resource("files://{path*}")]
fn file(path: &str) -> String {
    path.to_owned()
}

fn main() {
    let _still_declared = file_resource();
}
