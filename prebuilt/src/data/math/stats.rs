//! `stats`.

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ToolError, tool};

use super::Number;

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
            Ok(Number(statistic))
        } else {
            Err(ToolError::new(format!("{name} overflows a 64-bit float"))
                .with_hint("Scale the values down."))
        }
    };
    // A power of two scales exactly, and this one keeps sums and squares within range.
    let scale = match min.abs().max(max.abs()) {
        largest if largest > 1e140 => 2f64.powi(-600),
        largest if largest < 1e-130 => 2f64.powi(600),
        _ => 1.0,
    };
    let scaled: Vec<f64> = values.iter().map(|value| value * scale).collect();
    let sum = Some(Sum::of(values.iter().copied()).total()).filter(|sum| sum.is_finite());
    let sum = sum.unwrap_or_else(|| Sum::of(scaled.iter().copied()).total() / scale);
    let mean = if scale == 1.0 {
        mean(&values)
    } else {
        sum / values.len() as f64
    };
    Ok(Statistics {
        count: values.len(),
        sum: finite("sum", sum)?,
        mean: Number(mean.clamp(min, max)),
        median: percentile(&values, 50),
        min: Number(min),
        max: Number(max),
        std_dev: finite("stdDev", standard_deviation(&scaled) / scale)?,
        p25: percentile(&values, 25),
        p75: percentile(&values, 75),
        p95: percentile(&values, 95),
    })
}

/// A sum without rounding error, kept as parts that do not overlap, smallest first (Shewchuk).
struct Sum(Vec<f64>);

impl Sum {
    fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut sum = Self(Vec::new());
        values.into_iter().for_each(|value| sum.add(value));
        sum
    }

    fn add(&mut self, mut carry: f64) {
        self.0.retain_mut(|part| {
            let (large, small) = if part.abs() > carry.abs() {
                (*part, carry)
            } else {
                (carry, *part)
            };
            carry = large + small;
            *part = small - (carry - large);
            // After an overflow only the carry matters, so do not let the parts accumulate.
            *part != 0.0 && carry.is_finite()
        });
        self.0.push(carry);
    }

    fn add_product(&mut self, a: f64, b: f64) {
        let rounded = a * b;
        self.add(rounded);
        self.add(a.mul_add(b, -rounded));
    }

    fn total(&self) -> f64 {
        self.0.iter().sum()
    }
}

/// Dividing a rounded sum rounds twice, so the quotient is corrected by what it leaves over.
fn mean(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    let mut sum = Sum::of(values.iter().copied());
    let estimate = sum.total() / count;
    sum.add_product(-estimate, count);
    estimate + sum.total() / count
}

fn standard_deviation(values: &[f64]) -> f64 {
    if values.len() < 2 {
        return 0.0;
    }
    let count = values.len() as f64;
    let mean = mean(values);
    let deviations = || values.iter().map(|value| value - mean);
    // This would be zero if the mean had no rounding error.
    let drift = Sum::of(deviations()).total();
    let squares = Sum::of(deviations().map(|deviation| deviation * deviation)).total();
    ((squares - drift * drift / count).max(0.0) / (count - 1.0)).sqrt()
}

fn percentile(sorted: &[f64], percent: usize) -> Number {
    let hundredths = percent * (sorted.len() - 1);
    let below = sorted[hundredths / 100];
    let above = sorted[hundredths.div_ceil(100)];
    let share = (hundredths % 100) as f64;
    // With whole weights, nothing is rounded before the one division.
    let mut sum = Sum::of([]);
    sum.add_product(below, 100.0 - share);
    sum.add_product(above, share);
    let weighted = sum.total() / 100.0;
    let value = match hundredths % 100 {
        50 => below.midpoint(above),
        _ if weighted.is_finite() => weighted,
        _ => below * (1.0 - share / 100.0) + above * (share / 100.0),
    };
    Number(value.clamp(below, above))
}
