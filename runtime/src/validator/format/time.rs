//! Dates and times as RFC 3339 has them, and durations as ISO 8601 does.

const MINUTES_IN_A_DAY: u32 = 24 * 60;

/// The numbers between the separators, if they have just these numbers of digits.
fn fields<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[u32; N]> {
    let mut pieces = text.split(separator);
    let mut numbers = [0; N];
    for (number, width) in numbers.iter_mut().zip(widths) {
        let digits = pieces
            .next()
            .filter(|piece| piece.len() == width && is_digits(piece))?;
        *number = digits.parse().ok()?;
    }
    pieces.next().is_none().then_some(numbers)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn is_date(text: &str) -> bool {
    let Some([year, month, day]) = fields(text, '-', [4, 2, 2]) else {
        return false;
    };
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match month {
        1 | 3 | 5 | 7 | 8 | 10 | 12 => 31,
        4 | 6 | 9 | 11 => 30,
        2 => 28 + u32::from(is_leap),
        _ => 0,
    };
    (1..=days).contains(&day)
}

pub(super) fn is_time(text: &str) -> bool {
    let (local, offset) = text.split_at(text.find(['Z', 'z', '+', '-']).unwrap_or(text.len()));
    let (clock, fraction) = local.split_once('.').unwrap_or((local, "0"));
    let (Some([hour, minute, second]), Some(to_utc)) =
        (fields(clock, ':', [2; 3]), minutes_to_utc(offset))
    else {
        return false;
    };
    // A leap second ends a day of UTC.
    let ends_day = (hour * 60 + minute + to_utc + 1) % MINUTES_IN_A_DAY == 0;
    hour < 24 && minute < 60 && (second < 60 || (second == 60 && ends_day)) && is_digits(fraction)
}

/// What to add to a time with this offset to get UTC, modulo a day.
fn minutes_to_utc(offset: &str) -> Option<u32> {
    if offset.eq_ignore_ascii_case("z") {
        return Some(0);
    }
    let [hours, minutes] = fields(offset.strip_prefix(['+', '-'])?, ':', [2; 2])?;
    let size = (hours < 24 && minutes < 60).then_some(hours * 60 + minutes)?;
    Some(if offset.starts_with('+') {
        MINUTES_IN_A_DAY - size
    } else {
        size
    })
}

pub(super) fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't'])
        .is_some_and(|(date, time)| is_date(date) && is_time(time))
}

/// JSON Schema's grammar refuses `PT1H30S` and `PT1.5S`. ISO 8601 and the libraries take both.
pub(super) fn is_duration(text: &str) -> bool {
    let Some(amounts) = text.strip_prefix('P') else {
        return false;
    };
    match amounts.split_once('T') {
        None => has_amounts(amounts, "W") || has_amounts(amounts, "YMD"),
        Some((date, time)) => {
            (date.is_empty() || has_amounts(date, "YMD")) && has_amounts(time, "HMS")
        }
    }
}

/// Whether `text` is one or more numbers, each with one of `units`, in their order.
fn has_amounts(text: &str, units: &str) -> bool {
    let mut rest = text;
    for unit in units.chars() {
        let Some((number, after)) = rest.split_once(unit) else {
            continue;
        };
        let (whole, fraction) = match number.split_once('.') {
            Some(parts) if unit == 'S' => parts,
            _ => (number, "0"),
        };
        if !is_digits(whole) || !is_digits(fraction) {
            return false;
        }
        rest = after;
    }
    !text.is_empty() && rest.is_empty()
}
