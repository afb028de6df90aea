//! Labels the items of a list as a browser does, since text refers to them by their labels.

#[rustfmt::skip]
const ROMAN: [(i64, &str); 13] = [
    (1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"),
    (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"),
];

/// The attributes of an `<ol>`.
#[derive(Clone, Copy)]
pub(super) struct Numbering {
    pub(super) start: Option<i32>,
    pub(super) is_reversed: bool,
    /// `a`, `A`, `i` or `I`. Anything else means digits.
    pub(super) symbol: Option<char>,
}

impl Numbering {
    pub(super) fn first(self, items: usize) -> i64 {
        match self.start {
            Some(start) => start.into(),
            None if self.is_reversed => items as i64,
            None => 1,
        }
    }

    pub(super) fn after(self, number: i64) -> i64 {
        if self.is_reversed {
            number - 1
        } else {
            number + 1
        }
    }

    /// The label of an item, unless it is a number that Markdown can start an item with.
    pub(super) fn label(self, number: i64) -> Option<String> {
        match (self.symbol, number) {
            (Some('a'), 1..) => Some(letters(number)),
            (Some('A'), 1..) => Some(letters(number).to_uppercase()),
            (Some('i'), 1..4000) => Some(roman(number)),
            (Some('I'), 1..4000) => Some(roman(number).to_uppercase()),
            (_, 0..1_000_000_000) => None,
            _ => Some(number.to_string()),
        }
    }
}

/// `a` to `z`, then `aa`.
fn letters(mut number: i64) -> String {
    let mut label = String::new();
    while number > 0 {
        label.insert(0, char::from(b'a' + ((number - 1) % 26) as u8));
        number = (number - 1) / 26;
    }
    label
}

fn roman(mut number: i64) -> String {
    let mut label = String::new();
    for (value, numeral) in ROMAN {
        label += &numeral.repeat((number / value) as usize);
        number %= value;
    }
    label
}
