//! The values of JSON Schema's `format` that can be enforced.

/// What `#[arg(format = "..")]` takes. The runtime has a check for each.
pub const FORMATS: [&str; 11] = [
    "email",
    "uri",
    "uri-reference",
    "uuid",
    "date",
    "time",
    "date-time",
    "duration",
    "ipv4",
    "ipv6",
    "hostname",
];
