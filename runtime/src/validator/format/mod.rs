//! The values of `format` that we know: an example of each, and a check for the common ones.

mod address;
mod time;

use std::net::{Ipv4Addr, Ipv6Addr};

#[derive(Debug)]
pub(crate) struct Format {
    pub(crate) name: &'static str,
    pub(crate) example: &'static str,
    /// Completes a message that starts with "must be".
    pub(crate) phrase: &'static str,
    check: fn(&str) -> bool,
}

const fn checked(
    name: &'static str,
    example: &'static str,
    phrase: &'static str,
    check: fn(&str) -> bool,
) -> Format {
    Format {
        name,
        example,
        phrase,
        check,
    }
}

/// One of schemars' own, which only its Rust type enforces.
const fn hint(name: &'static str, example: &'static str) -> Format {
    checked(name, example, "", |_| true)
}

/// A parser is tried on the examples in this order, so each comes before those that extend it.
static FORMATS: [Format; 15] = [
    checked("date", "2026-03-09", "a date", time::is_date),
    hint("partial-time", "14:30:00"),
    checked("time", "14:30:00Z", "a time with its offset", time::is_time),
    hint("partial-date-time", "2026-03-09T14:30:00"),
    checked(
        "date-time",
        "2026-03-09T14:30:00Z",
        "a date and time with its offset",
        time::is_date_time,
    ),
    hint("zoned-date-time", "2026-03-09T14:30:00+01:00[Europe/Paris]"),
    checked(
        "duration",
        "PT1H30M",
        "an ISO 8601 duration",
        time::is_duration,
    ),
    checked(
        "uuid",
        "3f2b8c1e-9d4a-4e7b-8a6f-5c0d1e2f3a4b",
        "a UUID",
        is_uuid,
    ),
    checked(
        "uri",
        "https://example.com/page",
        "an absolute URI, percent-encoded",
        address::is_uri,
    ),
    checked(
        "email",
        "ana@example.com",
        "an email address",
        address::is_email,
    ),
    checked("ipv4", "192.0.2.1", "an IPv4 address", |text| {
        text.parse::<Ipv4Addr>().is_ok()
    }),
    checked("ipv6", "2001:db8::1", "an IPv6 address", |text| {
        text.parse::<Ipv6Addr>().is_ok()
    }),
    hint("ip", "192.0.2.1"),
    checked(
        "hostname",
        "example.com",
        "a host name",
        address::is_hostname,
    ),
    checked(
        "uri-reference",
        "/docs/page",
        "a URI or a path, percent-encoded",
        address::is_uri_reference,
    ),
];

impl Format {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }

    pub(crate) fn examples() -> impl Iterator<Item = &'static str> {
        FORMATS.iter().map(|format| format.example)
    }

    pub(crate) fn allows(&self, text: &str) -> bool {
        (self.check)(text)
    }
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text
            .bytes()
            .all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_that_the_macro_takes_is_checked_and_takes_its_example() {
        for name in toolwright_syntax::format::FORMATS {
            let format = Format::named(name).unwrap();
            assert!(format.allows(format.example), "{name}");
            assert!(!format.allows("no such thing"), "{name}");
        }
    }
}
