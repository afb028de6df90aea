use toolwright::mcp::resource;

/// A file.
#[resource("files://{+folder}/in/{+path}")]
fn file(folder: &str, path: &str) -> String {
    format!("{folder}/{path}")
}

fn main() {
    let _still_declared = file_resource();
}
