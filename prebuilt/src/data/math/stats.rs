//! `stats`.

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolError, tool};

use super::Number;
use crate::support::wording::failure;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::data) struct Statistics {
    count: usize,
    sum: Number,
    mean: Number,
    median: Number,
    min: Number,
    max: Number,
    /// Of a sample: divides by n - 1, and is 0 for one value.
    std_dev: Number,
    p25: Number,
    p75: Number,
    p95: Number,
}

/// Summarise numbers: count, sum, mean, median, min, max, sample standard deviation, and the 25th,
/// 75th and 95th percentiles. Prefer it to a calculator for a list.
#[tool(
    tags = ["math", "data"],
    capabilities = ["calculate"],
    read_only,
    idempotent,
    sandbox_execution = false,
    timeout_ms = 5000,
    overridable
)]
pub(in crate::data) fn stats(
    /// The numbers, in any order.
    #[arg(min_len = 1, max_len = 100_000)]
    mut values: Vec<f64>,
) -> Result<Statistics, ToolError> {
    values.sort_unstable_by(f64::total_cmp);
    let (Some(&min), Some(&max)) = (values.first(), values.last()) else {
        return Err(ToolError::new("values must not be empty"));
    };
    let finite = |name: &str, statistic: f64| {
        if statistic.is_finite() {
            return Ok(Number(statistic));
        }
        Err(failure(
            format!("{name} overflows a 64-bit float"),
            "Scale the values down.",
        ))
    };
    // A power of two scales exactly, and this one keeps sums and squares within range.
    let scale = match min.abs().max(max.abs()) {
        largest if largest > 1e140 => 2f64.powi(-600),
        largest if largest < 1e-130 => 2f64.powi(600),
        _ => 1.0,
    };
    let scaled: Vec<f64> = values.iter().map(|value| value * scale).collect();
    let mut total = sum(values.iter().copied());
    if !total.is_finite() {
        total = sum(scaled.iter().copied()) / scale;
    }
    let mean = mean(&values, total).clamp(min, max);
    Ok(Statistics {
        count: values.len(),
        sum: finite("sum", total)?,
        mean: Number(mean),
        median: percentile(&values, 50),
        min: Number(min),
        max: Number(max),
        std_dev: finite("stdDev", standard_deviation(&scaled, mean * scale) / scale)?,
        p25: percentile(&values, 25),
        p75: percentile(&values, 75),
        p95: percentile(&values, 95),
    })
}

/// Keeps what each addition rounds away, and adds it back at the end (Neumaier).
fn sum(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut total = 0.0_f64;
    let mut lost = 0.0;
    for value in values {
        let next = total + value;
        lost += if total.abs() >= value.abs() {
            (total - next) + value
        } else {
            (value - next) + total
        };
        total = next;
    }
    total + lost
}

/// A product, as its rounded value and what the rounding lost.
fn product(a: f64, b: f64) -> [f64; 2] {
    [a * b, a.mul_add(b, -(a * b))]
}

/// Dividing a rounded sum rounds twice, so the quotient is corrected by what it leaves over.
fn mean(values: &[f64], total: f64) -> f64 {
    let count = values.len() as f64;
    let estimate = total / count;
    let remainder = sum(values.iter().copied().chain(product(-estimate, count)));
    if remainder.is_finite() {
        estimate + remainder / count
    } else {
        estimate
    }
}

fn standard_deviation(values: &[f64], mean: f64) -> f64 {
    let count = values.len() as f64;
    let deviations = || values.iter().map(|value| value - mean);
    // Zero but for the rounding of the mean.
    let drift = sum(deviations());
    let squares = sum(deviations().map(|deviation| deviation * deviation));
    ((squares - drift * drift / count).max(0.0) / (count - 1.0).max(1.0)).sqrt()
}

fn percentile(sorted: &[f64], percent: usize) -> Number {
    let hundredths = percent * (sorted.len() - 1);
    let (below, above) = (sorted[hundredths / 100], sorted[hundredths.div_ceil(100)]);
    let share = (hundredths % 100) as f64;
    // With whole weights, nothing is rounded before the one division.
    let weighted = sum([product(below, 100.0 - share), product(above, share)].concat()) / 100.0;
    let value = match hundredths % 100 {
        50 => below.midpoint(above),
        _ if weighted.is_finite() => weighted,
        _ => below * (1.0 - share / 100.0) + above * (share / 100.0),
    };
    Number(value.clamp(below, above))
}
