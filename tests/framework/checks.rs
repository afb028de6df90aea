//! A `check` with several problems, and parameters that are parsed from text.

use std::net::SocketAddr;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolwright::{Patch, tool};

use crate::{call, faults};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Trip {
    first_day: u32,
    stops: Vec<String>,
    back: Option<u32>,
}

fn is_possible(trip: &Trip) -> Result<(), Vec<(String, &'static str)>> {
    let mut problems = Vec::new();
    if trip.first_day == 13 {
        problems.push(("first_day".to_owned(), "is unlucky"));
    }
    let closed = trip
        .stops
        .iter()
        .enumerate()
        .filter(|(_, stop)| stop.is_empty());
    problems.extend(closed.map(|(at, _)| (format!("stops[{at}]"), "is closed")));
    if trip.stops.len() > 1 && trip.back.is_none() {
        problems.push(("back".to_owned(), "is needed for a tour"));
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(problems)
    }
}

/// Book.
#[tool(register = false)]
fn book(
    #[arg(check = is_possible)] trip: Patch<Trip>,
    #[arg(max = 4)] _seats: Option<u32>,
) -> bool {
    trip.is_keep()
}

#[tokio::test]
async fn each_problem_has_its_path_in_the_one_message() {
    let sent = json!({"trip": {"firstDay": 13, "stops": ["Oslo", ""]}, "seats": 5});
    assert_eq!(
        faults(&call(book_tool(), sent).await),
        [
            "seats: must be at most 4, got 5",
            "trip.back: is needed for a tour",
            "trip.firstDay: is unlucky, got 13",
            r#"trip.stops[1]: is closed, got """#,
        ]
    );
    assert_eq!(call(book_tool(), "{}").await.text(), "true");
}

#[tokio::test]
async fn a_flood_of_problems_is_counted_and_an_empty_list_still_refuses() {
    let sent = json!({"trip": {"firstDay": 1, "back": 2, "stops": vec![""; 5000]}});
    let result = call(book_tool(), sent).await;
    assert!(result.text().len() < 1000, "{}", result.text());
    assert!(faults(&result).last().unwrap().ends_with("more faults"));

    fn silent(_: &u32) -> Result<(), Vec<(String, String)>> {
        Err(Vec::new())
    }

    /// Count.
    #[tool(register = false)]
    fn count(#[arg(check = silent)] _n: u32) {}

    let result = call(count_tool(), json!({"n": 1})).await;
    assert_eq!(faults(&result), ["n: is not valid, got 1"]);
}

#[tokio::test]
async fn a_parsed_parameter_is_a_string_whose_faults_come_with_the_rest() {
    /// Connect.
    #[tool(register = false)]
    fn connect(#[arg(parse)] to: &SocketAddr, #[arg(parse, max_len = 39)] key: u128) -> String {
        format!("{to} {key}")
    }

    let tool = connect_tool();
    assert_eq!(
        tool.input_schema()["properties"]["to"],
        json!({"type": "string"})
    );
    let sent = format!(r#"{{"to": "192.0.2.1:80", "key": {}}}"#, u128::MAX);
    assert_eq!(
        call(tool.clone(), &sent).await.text(),
        format!("192.0.2.1:80 {}", u128::MAX)
    );
    assert_eq!(
        faults(&call(tool, json!({"to": "here", "key": "x"})).await),
        [
            r#"key: invalid digit found in string, got "x" (example: "7")"#,
            r#"to: invalid socket address syntax, got "here""#,
        ]
    );
}

#[test]
fn a_default_that_does_not_parse_is_found_by_check() {
    /// Connect.
    #[tool(register = false)]
    fn connect(#[arg(parse, default = "nowhere")] _to: SocketAddr) {}

    let error = connect_tool().check().unwrap_err().to_string();
    assert!(
        error.contains(r#"the default "nowhere" does not parse"#),
        "{error}"
    );
}
