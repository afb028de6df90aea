//! CSV as people save it.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{assert_noted, columns, query, query_with};
use crate::support::{REGISTRY, Root, seeded};

const ALL: &str = "SELECT * FROM data";

/// A column of these values, beside one that decides nothing.
fn column_of(values: &[&str], delimiter: char, arguments: Value) -> Value {
    let rows: String = values
        .iter()
        .map(|value| format!("x{delimiter}\"{value}\"\n"))
        .collect();
    query_with("a.csv", format!("k{delimiter}n\n{rows}"), arguments).ok()
}

fn second_column(answer: &Value) -> Value {
    answer["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[1].clone())
        .collect()
}

#[test]
fn is_discovered_as_a_tool_that_reads_files() {
    let tool = REGISTRY.get("query_file").unwrap();
    assert_eq!(tool.capabilities(), ["read_files"]);
    assert!(tool.is_read_only() && tool.sandbox_execution());
    assert_eq!(tool.input_schema()["required"], json!(["path"]));
}

#[test]
fn without_sql_it_shows_the_columns_and_the_first_rows() {
    let csv = "code,n,price,day\n".to_owned() + &"007,1,2.5,2026-01-31\n".repeat(6);
    assert_eq!(
        query_with("a.csv", csv, json!({})).ok(),
        json!({
            "columns": ["code", "n", "price", "day"],
            "rows": vec![json!(["007", 1, 2.5, "2026-01-31"]); 5],
            "truncated": false,
            "tables": [{"name": "data", "path": "a.csv", "total_rows": 6, "columns": [
                {"name": "code", "type": "TEXT"},
                {"name": "n", "type": "INTEGER"},
                {"name": "price", "type": "REAL"},
                {"name": "day", "type": "TEXT"},
            ]}],
            "notes": ["a.csv: Column \"code\" is TEXT, since it has \"007\" (line 2). Sums, comparisons and date functions would misread it: convert it first, with replace, substr and CAST."],
        })
    );
}

#[test]
fn joins_files_of_different_formats() {
    let root = Root::with("sales.csv", "shop;sum\n007;1,5\n7;4\n007;2\n");
    root.write("shops.jsonl", "{\"id\": \"007\", \"city\": \"Köln\"}\n");
    let sql = "SELECT city, sum(sum) FROM data JOIN shops ON shop = id GROUP BY city";
    let others = json!([{"table": "shops", "path": "shops.jsonl"}]);
    let answer = root.call(
        "query_file",
        json!({"path": "sales.csv", "sql": sql, "other_files": others}),
    );
    assert_eq!(answer.ok()["rows"], json!([["Köln", 3.5]]));
}

#[test]
fn a_misspelt_name_is_an_error_that_lists_the_columns() {
    let failure = query("price\n1\n", r#"SELECT sum("prise") FROM data"#).failure();
    assert!(
        failure["error"]
            .as_str()
            .unwrap()
            .contains("no such column"),
        "{failure}"
    );
    assert_eq!(columns(&failure), "price INTEGER");
}

#[test]
fn numbers_that_read_in_one_way_are_converted_with_a_note() {
    for (values, numbers) in [
        (["1,5", "2"], json!([1.5, 2.0])),
        (["1,234.50", "7"], json!([1234.5, 7.0])),
        (["1.234,50", "1.000"], json!([1234.5, 1000.0])),
        (["1,234,567", "1,000"], json!([1_234_567, 1000])),
        (["1.234.567", "1.000"], json!([1_234_567, 1000])),
        (["12,34,567.5", "1"], json!([1_234_567.5, 1.0])),
        (["1\u{A0}234,5", "0,125"], json!([1234.5, 0.125])),
        (["1'234.5", "1"], json!([1234.5, 1.0])),
        (["\u{2212}3", "4"], json!([-3, 4])),
    ] {
        for delimiter in [',', ';', '\t'] {
            let answer = column_of(&values, delimiter, json!({}));
            assert_eq!(second_column(&answer), numbers, "{values:?}");
            assert_noted(&answer, &format!("has numbers such as {:?}", values[0]));
        }
    }
    let plain = column_of(&[" 1.5E+3 ", "-.25", "+2", ""], ',', json!({}));
    assert_eq!(second_column(&plain), json!([1500.0, -0.25, 2.0, null]));
    assert_eq!(plain["notes"], Value::Null);
}

#[test]
fn what_a_number_would_change_stays_text_with_a_note() {
    for odd in [
        "007",
        "00.5",
        "+4915112345678",
        "12345678901234567890",
        "9007199254740993",
        "1e999",
        "$5",
        "5%",
        "(15)",
        "15-",
        "3 kg",
        "１２",
        "#DIV/0!",
        "about 5",
        "Infinity",
        "1,23,4",
        "1.2.3",
        "31/01/2026",
        "31 Jan 2026",
    ] {
        let answer = column_of(&["1.5", odd], ',', json!({}));
        assert_eq!(second_column(&answer), json!(["1.5", odd]));
        assert_noted(&answer, &format!("is TEXT, since it has {odd:?} (line 3)"));
    }
    let mixed = column_of(&["1.5", "1,5"], ';', json!({}));
    assert_noted(&mixed, "is TEXT, since it has \"1,5\"");
    let versions = column_of(&["1.10", "1.1"], ',', json!({"text_columns": ["N"]}));
    assert_eq!(second_column(&versions), json!(["1.10", "1.1"]));
    let unknown = query_with("a.csv", "a\n1\n", json!({"text_columns": ["b"]}));
    assert_eq!(unknown.error(), "text_columns has no such column: b");
}

#[test]
fn a_number_that_reads_in_two_ways_is_never_guessed_silently() {
    for (value, delimiter, with_point, with_comma) in [
        ("1,234", ',', json!(1234), json!(1.234)),
        ("1,234", ';', json!(1234), json!(1.234)),
        ("1.234", ';', json!(1.234), json!(1234)),
    ] {
        let answer = column_of(&[value], delimiter, json!({}));
        assert_eq!(answer["rows"][0][1], value);
        assert_noted(
            &answer,
            "may be thousands or a fraction. Set decimal_separator",
        );
        for (separator, number) in [(".", with_point), (",", with_comma)] {
            let answer = column_of(&[value], delimiter, json!({"decimal_separator": separator}));
            assert_eq!(answer["rows"][0][1], number);
        }
    }
    let usual = column_of(&["1.234"], '\t', json!({}));
    assert_eq!(usual["rows"][0][1], 1.234);
    assert_noted(&usual, "read as a fraction");
    let settled = query("n;price\n1.200;0,5\n", ALL).ok();
    assert_eq!(settled["rows"], json!([[1200, 0.5]]));
    assert_noted(&settled, "\"1.200\", read as 1200");
}

#[test]
fn a_missing_number_is_null_but_a_word_stays_a_word() {
    let answer = query("country,n\nNA,1\nDE,n/a\n,NaN\n", ALL).ok();
    assert_eq!(
        answer["rows"],
        json!([["NA", 1], ["DE", null], [null, null]])
    );
    assert_noted(&answer, "\"n/a\" (line 3), read as NULL");
}

#[test]
fn the_last_row_of_a_large_file_can_decide_a_type() {
    let csv = "id\n".to_owned() + &"123456789\n".repeat(40_000) + "007\n";
    let answer = query(csv, "SELECT min(id), count(*) FROM data").ok();
    assert_eq!(answer["rows"], json!([["007", 40_001]]));
    assert_noted(&answer, "(line 40002)");
}

#[test]
fn every_column_gets_a_name_that_sql_can_use() {
    let answer = query("id ,ID,,\"a\"\");--\",id_2,\n1,2,3,4,5,\n", ALL).ok();
    assert_eq!(
        answer["columns"],
        json!(["id", "ID_3", "column3", "a\");--", "id_2"])
    );
    assert_eq!(answer["rows"], json!([[1, 2, 3, 4, 5]]));
}

#[test]
fn header_line_settles_a_doubtful_header() {
    let grouped = "Item,,Price,\nid,name,net,gross\n1,Tea,2,3\n";
    assert_noted(&query(grouped, ALL).ok(), "Set header_line");
    let settled = query_with("a.csv", grouped, json!({"header_line": 2})).ok();
    assert_eq!(
        columns(&settled),
        "id INTEGER, name TEXT, net INTEGER, gross INTEGER"
    );

    assert_noted(&query("1,Tea\n2,Cake\n", ALL).ok(), "Set header_line");
    let headless = query_with(
        "a.csv",
        "1,Tea\n2,Cake,x\n",
        json!({"header_line": 0, "delimiter": ","}),
    )
    .ok();
    assert_eq!(
        headless["columns"],
        json!(["column1", "column2", "column3"])
    );
    assert_eq!(
        headless["rows"],
        json!([[1, "Tea", null], [2, "Cake", "x"]])
    );
}

#[test]
fn rows_that_would_distort_an_answer_are_pointed_out() {
    for (csv, note) in [
        (
            "item,n\nTea,1\nCake,2\nTotal:,3\n",
            "look like totals are kept and counted as data, at lines: 4",
        ),
        (
            "item,n\n,kg\nTea,1\n",
            "is TEXT, since it has \"kg\" (line 2)",
        ),
        (
            "item,n\nTea,1\nTea ,2\n",
            "has spaces around values such as \"Tea \" (line 3)",
        ),
        (
            "item\tn\n\"Tea\t1\n5\" nail\t2\n",
            "joined several rows into one, at lines: 2",
        ),
        (
            "item,n\nTea\nCake,2\n",
            "shorter than the header, at lines: 2",
        ),
    ] {
        assert_noted(&query(csv, ALL).ok(), note);
    }
    let unquoted = query("item,n\nTea,1,234.50\nCake,2\n", ALL).ok();
    assert_eq!(
        unquoted["rows"],
        json!([["Tea", 1, "[\"234.50\"]"], ["Cake", 2, null]])
    );
    assert_noted(&unquoted, "may have moved values into the wrong columns");
}

#[test]
fn values_that_sql_would_mistake_are_pointed_out() {
    for (value, note) in [
        ("EUR 12.50", "is TEXT, since it has \"EUR 12.50\""),
        ("Ko\u{308}ln", "no-break spaces or separate accents"),
        ("New\u{A0}York", "no-break spaces or separate accents"),
    ] {
        let answer = column_of(&[value], ',', json!({}));
        assert_eq!(answer["rows"][0][1], value);
        assert_noted(&answer, note);
    }
    let serial = query(
        "Order date\n46095.5\n",
        r#"SELECT datetime("Order date" + 2415018.5) FROM data"#,
    )
    .ok();
    assert_noted(&serial, "datetime(value + 2415018.5)");
    assert_eq!(serial["rows"], json!([["2026-03-14 12:00:00"]]));
    assert_noted(&query("Day\n46095\n", ALL).ok(), "serial dates");
    assert_eq!(
        query("salary,city,sku\n46095,Köln,A-12\n", ALL).ok()["notes"],
        Value::Null
    );
}

#[test]
fn spaces_after_each_delimiter_are_no_part_of_a_value() {
    let answer = query("id, \"name\", n\n1, \"Doe, Jo\", 2\n", ALL).ok();
    assert_eq!(answer["columns"], json!(["id", "name", "n"]));
    assert_eq!(answer["rows"], json!([[1, "Doe, Jo", 2]]));
}

#[test]
fn a_guessed_encoding_is_said_and_can_be_settled() {
    let bytes = b"price\n\xA33\n";
    let guessed = query(bytes, ALL).ok();
    assert!(guessed["tables"][0]["encoding"].is_string());
    assert_noted(&guessed, "is a guess");
    let settled = query_with("a.csv", bytes, json!({"encoding": "windows-1252"})).ok();
    assert_eq!(settled["rows"], json!([["£3"]]));
    assert_eq!(settled["tables"][0]["encoding"], Value::Null);
    let wrong = query_with("a.csv", bytes, json!({"encoding": "utf-8"})).ok();
    assert_noted(&wrong, "not valid UTF-8");
}

#[test]
fn a_file_that_is_no_table_is_refused_with_the_cause() {
    assert_eq!(query("", ALL).error(), "the file has no columns");
    assert_eq!(
        query(b"PK\x03\x04\0\0", ALL).error(),
        "file appears to be binary"
    );
    let open = query("a,b\n1,\"2\n3,4\n", ALL).failure();
    assert_eq!(
        json!([open["error"], open["line"], open["path"]]),
        json!(["unterminated quoted field", 2, "a.csv"])
    );
    assert_eq!(
        query("a,".repeat(2001), ALL).error(),
        "the file has more than 2000 columns"
    );
    assert_eq!(
        query("a,b\n", "SELECT count(*) FROM data").ok()["rows"],
        json!([[0]])
    );
}

#[test]
fn a_row_may_meet_the_end_of_a_block_at_any_byte() {
    let row = "\"é\"\"\r\n,\",12\r\n";
    for shift in 0..row.len() {
        // The first window of text is 320 KiB.
        let csv = format!(
            "t,n\r\n{},0\r\n{}end,x\r\n",
            "p".repeat((320 << 10) - 100 + shift),
            row.repeat(20)
        );
        let answer = query(
            csv,
            "SELECT t, n, count(*) FROM data WHERE rowid > 1 GROUP BY t, n",
        )
        .ok();
        assert_eq!(
            answer["rows"],
            json!([["end", "x", 1], ["é\"\r\n,", "12", 20]])
        );
        assert_noted(&answer, "\"x\" (line 43)");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_file_makes_it_panic(
        pieces in prop::collection::vec(
            prop::sample::select(&["a", "é", "1", "0", "234", ".", "-", "e", ",", ";", "\"", "\n", "\r", " ", "{\"a\":", "[", "]", "}"][..]),
            0..30,
        ),
    ) {
        let reply = query(pieces.concat(), ALL);
        reply.assert_answered();
        prop_assert!(!reply.text().contains("SQL error") && !reply.text().contains("changed"), "{}", reply.text());
    }
}
