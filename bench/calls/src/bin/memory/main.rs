//! The peak of heap memory in one call, for each byte of its arguments. Fails above the bound.
//!
//!     cargo run --release --bin memory [-- SHAPE..]
//!
//! A shape that is named also has each of its measurements printed.

mod routes;
mod shapes;

use anyhow::{Context, Result, ensure};
use peak_alloc::PeakAlloc;

use routes::{ROUTES, Route};
use shapes::{Outcome, Shape, Spread};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const MAX_MEMORY_PER_BYTE: f64 = 40.0;
const SIZES: [usize; 2] = [1_000_000, 10_000_000];

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "build with --release");
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let mut shapes = shapes::all();
    for name in &wanted {
        let is_known = shapes.iter().any(|shape| shape.name == name);
        ensure!(is_known, "there is no shape named {name}");
    }
    if !wanted.is_empty() {
        shapes.retain(|shape| wanted.iter().any(|name| name == shape.name));
    }

    println!("\nPeak memory a byte: valid / repaired / refused, the most at 1 MB and 10 MB\n");
    println!("| Shape | {} |", ROUTES.map(Route::name).join(" | "));
    println!("|---|{}", "--:|".repeat(ROUTES.len()));
    let mut excesses = Vec::new();
    for shape in &shapes {
        let mut cells = Vec::new();
        for route in ROUTES {
            let mut figures = Vec::new();
            for outcome in [Outcome::Valid, Outcome::Repaired, Outcome::Refused] {
                let peak = highest_peak(shape, route, outcome, !wanted.is_empty())?;
                if peak > MAX_MEMORY_PER_BYTE && !route.builds_a_value() {
                    excesses.push(format!("{}, {route:?}, {outcome:?}: {peak:.1}", shape.name));
                }
                figures.push(format!("{peak:.0}"));
            }
            cells.push(figures.join(" / "));
        }
        println!("| {} | {} |", shape.name, cells.join(" | "));
    }
    ensure!(
        excesses.is_empty(),
        "more than {MAX_MEMORY_PER_BYTE} bytes a byte:\n{}",
        excesses.join("\n")
    );
    Ok(())
}

fn highest_peak(shape: &Shape, route: Route, outcome: Outcome, verbose: bool) -> Result<f64> {
    let spreads: &[Spread] = match outcome {
        Outcome::Valid => &[Spread::EveryItem],
        Outcome::Repaired | Outcome::Refused => &[Spread::EveryItem, Spread::LastItem],
    };
    let mut highest = 0.0_f64;
    for size in SIZES {
        for &spread in spreads {
            let case = format!("{}, {route:?}, {outcome:?}, {spread:?}, {size}", shape.name);
            let arguments = shape.arguments(outcome, spread, size);
            let bytes = route
                .peak_bytes(&shape.tool, &arguments, outcome)
                .with_context(|| case.clone())?;
            let peak = bytes as f64 / arguments.len() as f64;
            if verbose {
                eprintln!("{case}: {peak:.1}");
            }
            highest = highest.max(peak);
        }
    }
    Ok(highest)
}
