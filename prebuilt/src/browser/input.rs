//! The mouse and the keyboard.

use serde::{Deserialize, Serialize};
use serde_json::json;
use toolwright::ToolError;

use super::VIEWPORT;
use super::link::{CommandError, Link};
use crate::support::wording::shorten;

/// Longer text is inserted at once, as if pasted, since each key takes a round trip.
const MAX_TYPED_CHARS: usize = 200;

const SHIFT: u8 = 8;
const MODIFIERS: [(&str, u8); 7] = [
    ("alt", 1),
    ("control", 2),
    ("ctrl", 2),
    ("meta", 4),
    ("cmd", 4),
    ("command", 4),
    ("shift", SHIFT),
];

/// The DOM's name, another that models use, and the virtual key code.
const NAMED_KEYS: [(&str, &str, u8); 15] = [
    ("Backspace", "BSpace", 8),
    ("Tab", "\t", 9),
    ("Enter", "Return", 13),
    ("Escape", "Esc", 27),
    (" ", "Space", 32),
    ("PageUp", "PgUp", 33),
    ("PageDown", "PgDn", 34),
    ("End", "End", 35),
    ("Home", "Home", 36),
    ("ArrowLeft", "Left", 37),
    ("ArrowUp", "Up", 38),
    ("ArrowRight", "Right", 39),
    ("ArrowDown", "Down", 40),
    ("Insert", "Ins", 45),
    ("Delete", "Del", 46),
];

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) struct Point {
    x: i64,
    y: i64,
}

impl Point {
    pub(super) fn parse(text: &str) -> Result<Self, ToolError> {
        let (x, y) = text
            .split_once(',')
            .and_then(|(x, y)| Some((x.trim().parse().ok()?, y.trim().parse().ok()?)))
            .ok_or_else(|| {
                let text = shorten(text, 80);
                ToolError::new(format!("Invalid coordinate format: {text}. Use 'x,y'"))
            })?;
        let width = VIEWPORT.width;
        let height = VIEWPORT.height;
        if !(0..width).contains(&x) || !(0..height).contains(&y) {
            let cause = format!("Coordinate {x},{y} is outside the {width}x{height} viewport");
            return Err(ToolError::new(cause)
                .with_hint("Scroll first, and use the coordinate in the result."));
        }
        Ok(Self { x, y })
    }
}

pub(super) struct Key {
    name: String,
    code: u8,
    modifiers: u8,
}

impl Key {
    pub(super) fn parse(text: &str) -> Result<Self, ToolError> {
        let mut name = text;
        let mut modifiers = 0;
        while let Some((first, rest)) = name.split_once('+')
            && let Some((_, bit)) = MODIFIERS
                .iter()
                .find(|(m, _)| m.eq_ignore_ascii_case(first))
        {
            (name, modifiers) = (rest, modifiers | bit);
        }
        let is_it = |known: &str| known.eq_ignore_ascii_case(name);
        let named = NAMED_KEYS
            .iter()
            .find(|(dom, other, _)| is_it(dom) || is_it(other));
        let function = (1..=12)
            .map(|n| (format!("F{n}"), 111 + n))
            .find(|(f, _)| is_it(f));
        let named = named.map(|&(dom, _, code)| (dom.to_owned(), code));
        if let Some((name, code)) = named.or(function) {
            return Ok(Self {
                name,
                code,
                modifiers,
            });
        }
        let character = name.parse().map_err(|_| {
            ToolError::new(format!("Unknown key: {}", shorten(text, 80))).with_hint(
                "Give one character or a name such as Enter, Tab, Escape, Backspace, Delete, \
                 ArrowDown, PageDown, Home or F2, after any of Control+, Shift+, Alt+, Meta+.",
            )
        })?;
        Ok(Self::of(character, modifiers))
    }

    fn of(character: char, modifiers: u8) -> Self {
        let (name, code) = match character {
            '\n' => ("Enter".to_owned(), 13),
            'a'..='z' if modifiers == SHIFT => {
                return Self::of(character.to_ascii_uppercase(), SHIFT);
            }
            ' ' | '0'..='9' | 'a'..='z' | 'A'..='Z' => {
                (character.into(), character.to_ascii_uppercase() as u8)
            }
            _ => (character.into(), 0),
        };
        Self {
            name,
            code,
            modifiers,
        }
    }

    /// What it types.
    fn text(&self) -> &str {
        match &*self.name {
            _ if self.modifiers & !SHIFT != 0 => "",
            "Enter" => "\r",
            name if name.chars().count() == 1 => name,
            _ => "",
        }
    }

    /// Its place on a US keyboard.
    fn position(&self) -> String {
        match self.code {
            0 => String::new(),
            b' ' => "Space".to_owned(),
            b'0'..=b'9' => format!("Digit{}", self.name),
            b'A'..=b'Z' => format!("Key{}", char::from(self.code)),
            _ => self.name.clone(),
        }
    }
}

impl Link<'_> {
    /// Moves the mouse, and clicks `count` times.
    pub(super) fn click(&self, Point { x, y }: Point, count: u8) -> Result<(), CommandError> {
        self.send(
            "Input.dispatchMouseEvent",
            json!({"type": "mouseMoved", "x": x, "y": y}),
        )?;
        for click in 1..=count {
            for kind in ["mousePressed", "mouseReleased"] {
                let event =
                    json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": click});
                self.send("Input.dispatchMouseEvent", event)?;
            }
        }
        Ok(())
    }

    pub(super) fn press(&self, key: &Key) -> Result<(), CommandError> {
        for (kind, text) in [("keyDown", key.text()), ("keyUp", "")] {
            let event = json!({"type": kind, "key": key.name, "code": key.position(), "text": text,
                               "windowsVirtualKeyCode": key.code, "modifiers": key.modifiers});
            self.send("Input.dispatchKeyEvent", event)?;
        }
        Ok(())
    }

    pub(super) fn insert_text(&self, text: &str) -> Result<(), CommandError> {
        self.send("Input.insertText", json!({"text": text}))
    }

    pub(super) fn type_text(&self, text: &str) -> Result<(), CommandError> {
        if text.chars().count() > MAX_TYPED_CHARS {
            return self.insert_text(text);
        }
        text.replace("\r\n", "\n")
            .chars()
            .try_for_each(|character| match character {
                // The Tab key would leave the field.
                '\t' => self.insert_text("\t"),
                _ => self.press(&Key::of(character, 0)),
            })
    }
}
