//! `current_time`.

use jiff::Timestamp;
use jiff::tz::{self, Offset, TimeZone, TimeZoneDatabase};
use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{State, ToolError, tool};

use super::options::{CurrentTimeOptions, or_default};
use crate::support::wording::shorten;

/// The zone database keeps these as fixed offsets, but whoever writes `EST` in July means the
/// time in New York, which is an hour later.
const MISLEADING_ZONES: [&str; 2] = ["EST", "MST"];

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Time {
    /// Always in UTC.
    iso: String,
    unix_ms: i64,
    timezone: String,
    /// The local time in `timezone`.
    human: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Get the current date and time, in UTC and in a time zone.
#[tool(tags = ["data", "time"], read_only, timeout_ms = 5000, overridable)]
pub(super) fn current_time(
    /// An IANA name such as "Europe/Paris", or an offset such as "+09:30". Leave out for the
    /// default zone.
    timezone: Option<&str>,
    options: Option<State<CurrentTimeOptions>>,
) -> Result<Time, ToolError> {
    let options = or_default(options);
    let name = timezone
        .filter(|name| !name.trim().is_empty())
        .unwrap_or(&options.timezone);
    Ok(time_in(
        &find_zone(name).ok_or_else(|| unknown_zone(name))?,
        Timestamp::now(),
    ))
}

fn time_in(zone: &TimeZone, now: Timestamp) -> Time {
    let local = now.to_zoned_datetime(zone.clone());
    let offset = local.strftime("%:z").to_string();
    let abbreviation = match zone.iana_name().map(|_| local.strftime("%Z").to_string()) {
        Some(letters) if letters.starts_with(char::is_alphabetic) => letters,
        _ => format!("UTC{offset}"),
    };
    let timezone = zone.iana_name().map_or(offset, str::to_owned);
    let note = MISLEADING_ZONES.contains(&&*timezone).then(|| {
        format!("{timezone} has no daylight saving time. For a place, use a name such as \"America/New_York\".")
    });
    Time {
        iso: format!("{now:.3}"),
        unix_ms: now.as_millisecond(),
        human: format!(
            "{} {abbreviation}",
            local.strftime("%A, %B %-d, %Y at %-I:%M:%S %p")
        ),
        timezone,
        notes: Vec::from_iter(note),
    }
}

pub(super) fn find_zone(name: &str) -> Option<TimeZone> {
    let name = name.trim();
    if name.eq_ignore_ascii_case("Z") {
        return Some(TimeZone::UTC);
    }
    parse_offset(name).map(TimeZone::fixed).or_else(|| {
        let name = name.replace(' ', "_");
        let zone = tz::db()
            .get(&name)
            .or_else(|_| TimeZoneDatabase::bundled().get(&name));
        zone.ok().filter(|zone| !zone.is_unknown())
    })
}

/// Reads `+09:30`, `+0930`, `-5` and the like, with or without `UTC` or `GMT` in front.
fn parse_offset(name: &str) -> Option<Offset> {
    let name = name.to_ascii_uppercase();
    let offset = name
        .strip_prefix("UTC")
        .or_else(|| name.strip_prefix("GMT"))
        .unwrap_or(&name)
        .trim_start();
    let sign = if offset.starts_with('+') { 1 } else { -1 };
    let digits = offset.strip_prefix(['+', '-', '\u{2212}'])?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() > 2 => digits.split_at_checked(digits.len() - 2)?,
        None => (digits, "00"),
    };
    let number = |digits: &str, below: u8| {
        digits
            .parse::<u8>()
            .ok()
            .filter(|&n| n < below && !digits.starts_with('+'))
            .map(i32::from)
    };
    if minutes.len() != 2 {
        return None;
    }
    let minutes = number(minutes, 60)?;
    Offset::from_seconds(sign * (number(hours, 24)? * 60 + minutes) * 60).ok()
}

fn unknown_zone(name: &str) -> ToolError {
    let name = shorten(name, 80);
    let city = |zone: &str| {
        zone.trim()
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .replace(' ', "_")
            .to_lowercase()
    };
    let wanted = city(&name);
    let likeness = |zone: &String| strsim::normalized_damerau_levenshtein(&wanted, &city(zone));
    let database = TimeZoneDatabase::bundled();
    let nearest = database
        .available()
        .map(|zone| zone.to_string())
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let advice = match nearest.filter(|zone| likeness(zone) >= 0.8) {
        Some(zone) => format!("Did you mean \"{zone}\"?"),
        None => "Use an IANA name such as \"America/Chicago\" or \"Asia/Shanghai\", or an offset such as \"+09:30\".".to_owned(),
    };
    ToolError::new(format!("Unknown timezone \"{name}\". {advice}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_a_known_instant_in_each_zone() {
        let instant: Timestamp = "2026-08-20T15:04:05Z".parse().unwrap();
        for (zone, human) in [
            ("UTC", "Thursday, August 20, 2026 at 3:04:05 PM UTC"),
            (
                "America/New_York",
                "Thursday, August 20, 2026 at 11:04:05 AM EDT",
            ),
            ("Asia/Tokyo", "Friday, August 21, 2026 at 12:04:05 AM JST"),
            (
                "Asia/Dubai",
                "Thursday, August 20, 2026 at 7:04:05 PM UTC+04:00",
            ),
            ("+09:30", "Friday, August 21, 2026 at 12:34:05 AM UTC+09:30"),
            (
                "GMT-3",
                "Thursday, August 20, 2026 at 12:04:05 PM UTC-03:00",
            ),
        ] {
            let time = time_in(&find_zone(zone).unwrap(), instant);
            assert_eq!(time.human, human);
            assert_eq!(
                (&*time.iso, time.unix_ms),
                ("2026-08-20T15:04:05.000Z", 1_787_238_245_000)
            );
        }
    }
}
