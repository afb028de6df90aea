use toolwright::tools;

#[tools(read_only)]
pub mod shop {
    pub fn search() {}
}

fn main() {}
