use toolwright::tools;

#[tools]
pub trait Shop {
    fn search(&self);
}

fn main() {}
