//! The tables about single calls, in Markdown.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::measure::{Cost, cost};
use crate::subjects::{
    FLOOR, HOOK, MCP_2025, MCP_2026, MIDDLEWARE, PEERS, READING_HOOK, RMCP_2025, RMCP_2026,
    TOOLWRIGHT, TRACED, TRACED_FLOOR,
};
use crate::{subjects, workloads};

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

/// The cost of each subject and workload, timed in turns.
fn costs_in_turns(cells: &[(&str, &str)], rounds: usize) -> Result<Vec<Cost>> {
    let mut costs = Vec::new();
    for (subject, workload) in cells {
        costs.push(cost(subject, workload, CALLS)?);
    }
    for _ in 0..rounds {
        for (cost, (subject, workload)) in costs.iter_mut().zip(cells) {
            cost.time_again(subject, workload, CALLS)?;
        }
    }
    Ok(costs)
}

/// Instructions, nanoseconds and allocations, each with its ratio to that of `base`.
fn beside(cost: &Cost, base: &Cost) -> [String; 3] {
    [
        (cost.instructions, base.instructions),
        (cost.nanoseconds, base.nanoseconds),
        (cost.allocations, base.allocations),
    ]
    .map(|(figure, base)| format!("{} ({:.2}x)", whole(figure), figure / base))
}

pub fn policy() -> Result<()> {
    let rows = [
        ("Floor", FLOOR, "search"),
        ("No policy", TOOLWRIGHT, "search"),
        ("A middleware that passes the call on", MIDDLEWARE, "search"),
        ("A hook with `before` and `after`", HOOK, "search"),
        (
            "A hook that also reads `arguments()`",
            READING_HOOK,
            "search",
        ),
        ("Three repairs", TOOLWRIGHT, "search-repaired"),
        ("Refused, with four faults", TOOLWRIGHT, "search-refused"),
        ("A tracing subscriber", TRACED, "search"),
        (
            "Floor, with that subscriber and an equal span",
            TRACED_FLOOR,
            "search",
        ),
    ];
    let costs = costs_in_turns(
        &rows.map(|(_, subject, workload)| (subject, workload)),
        ROUNDS,
    )?;
    let floor = &costs[0];
    heading(
        "`search` with policy, repair and tracing",
        &["Call", "Instructions", "Nanoseconds", "Allocations"],
    );
    for ((label, subject, workload), cost) in rows.into_iter().zip(&costs) {
        ensure!(
            workload != "search" || cost.answer == floor.answer,
            "{subject} answered {}",
            cost.answer
        );
        row(label, beside(cost, floor));
    }
    Ok(())
}

pub fn mcp() -> Result<()> {
    heading(
        "A whole `tools/call` in stdio's framing. Both servers gave the same answers.",
        &[
            "Call",
            "Revision",
            "Instructions on rmcp alone",
            "Instructions",
            "Nanoseconds",
            "Allocations",
        ],
    );
    for (revision, toolwright, rmcp) in [
        ("2025-11-25", MCP_2025, RMCP_2025),
        ("2026-07-28", MCP_2026, RMCP_2026),
    ] {
        for name in ["add", "search", "create_order"] {
            let costs = costs_in_turns(&[(toolwright, name), (rmcp, name)], ROUNDS / 4)?;
            let ours = &costs[0];
            let theirs = &costs[1];
            let response: Value = ours.answer.parse()?;
            let expected = subjects::run(FLOOR, &workloads::named(name)?, 1)?.last_answer;
            ensure!(
                response["result"]["content"][0]["text"] == expected,
                "Toolwright answered {response}, not {expected}"
            );
            ensure!(
                response == theirs.answer.parse::<Value>()?,
                "Toolwright answered {response}, and rmcp {}",
                theirs.answer
            );
            let first = [revision.to_owned(), whole(theirs.instructions)];
            row(
                &format!("`{name}`"),
                first.into_iter().chain(beside(ours, theirs)),
            );
        }
    }
    Ok(())
}

pub fn paths() -> Result<()> {
    heading(
        "Tools that wait or block",
        &["Call", "Instructions", "Nanoseconds", "Allocations"],
    );
    for (label, subject, workload) in [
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
        &["Arguments", "Bytes", "Instructions a byte", "Milliseconds"],
    );
    for (label, kind) in [
        ("Valid", "order"),
        ("Every item repaired", "order-repaired"),
        ("Refused", "order-refused"),
    ] {
        for megabytes in [1, 10] {
            let workload = format!("{kind}:{}", megabytes * ITEMS_IN_A_MEGABYTE);
            let bytes = workloads::named(&workload)?.arguments.len() as f64;
            let cost = cost(TOOLWRIGHT, &workload, 1)?;
            let figures = [cost.instructions / bytes, cost.nanoseconds / 1e6];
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
    peak_memory()
}

/// In a program of its own, since its counting allocator would add to every other figure.
fn peak_memory() -> Result<()> {
    let status = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--release", "--bin", "memory"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .status()?;
    ensure!(status.success(), "the check of peak memory failed");
    Ok(())
}
