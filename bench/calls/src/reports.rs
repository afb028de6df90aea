//! The tables about single calls, in Markdown.

use anyhow::{Result, ensure};

use crate::measure::{Cost, cost};
use crate::subjects::{FLOOR, HOOKED, PEERS, TOOLWRIGHT};
use crate::workloads;

const CALLS: u32 = 1000;
const ROUNDS: usize = 100;

/// Order lines in about 1 MB.
const ITEMS_IN_A_MEGABYTE: usize = 11_000;

pub fn heading(title: &str, columns: &[&str]) {
    println!(
        "\n{title}\n\n| {} |\n|---|{}",
        columns.join(" | "),
        "--:|".repeat(columns.len() - 1)
    );
}

pub fn row(label: &str, cells: impl IntoIterator<Item = String>) {
    println!(
        "| {label} | {} |",
        cells.into_iter().collect::<Vec<_>>().join(" | ")
    );
}

/// Rounded, with commas between thousands.
pub fn whole(number: f64) -> String {
    let digits = format!("{:.0}", number.max(0.0));
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

pub fn calls() -> Result<()> {
    let names = ["add", "search", "create_order"];
    let mut table = Vec::new();
    for subject in [FLOOR, TOOLWRIGHT].into_iter().chain(PEERS) {
        table.push((
            subject,
            names
                .iter()
                .map(|name| cost(subject, name, CALLS))
                .collect::<Result<Vec<_>>>()?,
        ));
    }
    // In turns, since a shared machine's speed can halve from one minute to the next.
    for _ in 0..ROUNDS {
        for (subject, costs) in &mut table {
            for (cost, name) in costs.iter_mut().zip(names) {
                cost.time_again(subject, name, CALLS)?;
            }
        }
    }
    let floor = &table[0].1;
    for (subject, costs) in &table {
        for (cost, floor) in costs.iter().zip(floor) {
            ensure!(
                cost.answer == floor.answer,
                "{subject} answered {}, not {}",
                cost.answer,
                floor.answer
            );
        }
    }

    let mut columns = vec!["Path".to_owned()];
    for name in names {
        columns.push(format!(
            "{name} ({} bytes)",
            whole(workloads::named(name)?.arguments.len() as f64)
        ));
    }
    let print = |title, read: fn(&Cost) -> f64| {
        heading(
            title,
            &columns.iter().map(String::as_str).collect::<Vec<_>>(),
        );
        for (subject, costs) in &table {
            let cell =
                |(cost, floor)| format!("{} ({:.2}x)", whole(read(cost)), read(cost) / read(floor));
            row(subject, costs.iter().zip(floor).map(cell));
        }
    };
    print(
        "Instructions a call. All paths gave the same answers.",
        |cost| cost.instructions,
    );
    print("Nanoseconds a call", |cost| cost.nanoseconds);
    print("Allocations a call", |cost| cost.allocations);
    Ok(())
}

pub fn paths() -> Result<()> {
    heading(
        "Off the fast path",
        &["Call", "Instructions", "Nanoseconds", "Allocations"],
    );
    for (label, subject, workload) in [
        (
            "`search`, with three repairs",
            TOOLWRIGHT,
            "search-repaired",
        ),
        (
            "`search`, refused with four faults",
            TOOLWRIGHT,
            "search-refused",
        ),
        ("`search`, with a hook", HOOKED, "search"),
        (
            "`add`, waiting, with the timer armed",
            TOOLWRIGHT,
            "add-pending",
        ),
        (
            "`add`, sync, on the blocking pool",
            TOOLWRIGHT,
            "add-blocking",
        ),
    ] {
        let cost = cost(subject, workload, CALLS)?;
        row(
            label,
            [cost.instructions, cost.nanoseconds, cost.allocations].map(whole),
        );
    }
    Ok(())
}

pub fn sizes() -> Result<()> {
    heading(
        "Large arguments",
        &[
            "Arguments",
            "Bytes",
            "Instructions a byte",
            "Milliseconds",
            "Peak memory a byte",
        ],
    );
    for (label, kind) in [
        ("Valid", "order"),
        ("Every item repaired", "order-repaired"),
        ("Refused", "order-refused"),
    ] {
        for megabytes in [1, 10] {
            let workload = format!("{kind}:{}", megabytes * ITEMS_IN_A_MEGABYTE);
            let (bytes, cost) = (
                workloads::named(&workload)?.arguments.len() as f64,
                cost(TOOLWRIGHT, &workload, 1)?,
            );
            let figures = [
                cost.instructions / bytes,
                cost.nanoseconds / 1e6,
                cost.peak_bytes / bytes,
            ];
            row(
                label,
                [whole(bytes)]
                    .into_iter()
                    .chain(figures.map(|figure| format!("{figure:.1}"))),
            );
        }
    }
    heading(
        "Refusing three-way untagged unions, one inside the next",
        &["Levels", "Instructions", "Milliseconds"],
    );
    for levels in [15, 30, 60] {
        let cost = cost(TOOLWRIGHT, &format!("unions:{levels}"), 1)?;
        row(
            &levels.to_string(),
            [
                whole(cost.instructions),
                format!("{:.1}", cost.nanoseconds / 1e6),
            ],
        );
    }
    Ok(())
}
