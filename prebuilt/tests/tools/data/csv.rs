use std::path::PathBuf;
use std::{env, fs};

use proptest::prelude::*;
use serde_json::{Value, json};
use toolwright_prebuilt::data::{self, CsvParseOptions};

use super::random_concatenation;
use crate::support::{Root, call, call_tool, seeded};

fn parse(csv: &str) -> Value {
    call("csv_parse", json!({"csv": csv})).ok()
}

fn parse_headless(csv: &str) -> Value {
    call("csv_parse", json!({"csv": csv, "hasHeader": false})).ok()
}

#[test]
fn what_pasting_leaves_around_a_table_is_no_part_of_it() {
    for csv in [
        "\u{EF}\u{BB}\u{BF}id,name\n1,a",
        "```csv\nid,name\n1,a\n``` \n",
        "```\r\nsep=;\r\nid;name\r\n1;a\r\n```",
    ] {
        assert_eq!(
            parse(csv)["rows"],
            json!([{"id": "1", "name": "a"}]),
            "{csv}"
        );
    }
}

#[test]
fn rows_are_objects_of_untrimmed_strings_in_column_order() {
    assert_eq!(
        call("csv_parse", json!({"csv": "z,a\n 1 ,007\n"})).text(),
        r#"{"headers":["z","a"],"rows":[{"z":" 1 ","a":"007"}],"totalRows":1,"truncated":false}"#
    );
    assert_eq!(
        parse("a,b"),
        json!({"headers": ["a", "b"], "rows": [], "totalRows": 0, "truncated": false})
    );
    assert_eq!(
        parse("\n"),
        json!({"headers": [], "rows": [], "totalRows": 0, "truncated": false})
    );
}

#[test]
fn without_a_header_rows_are_arrays() {
    assert_eq!(
        parse_headless("a,b\r1,2\r\n\n3"),
        json!({"headers": null, "rows": [["a", "b"], ["1", "2"], ["3"]], "totalRows": 3, "truncated": false})
    );
}

#[test]
fn a_quote_opens_a_field_only_at_its_start() {
    let rows = &parse_headless("\"a,\"\"b\"\"\r\nc\",5\" nail, \"d\",\"e\"f,\"\"")["rows"];
    assert_eq!(
        *rows,
        json!([["a,\"b\"\r\nc", "5\" nail", " \"d\"", "ef", ""]])
    );
    assert_eq!(parse("a\n\"\"\nx")["rows"], json!([{"a": ""}, {"a": "x"}]));
}

#[test]
fn ragged_rows_and_repeated_names_lose_nothing() {
    let ragged = parse("a,b\n1\nw,x,y,z\n3,4");
    assert_eq!(
        ragged["rows"],
        json!([{"a": "1", "b": ""}, {"a": "w", "b": "x", "_extra": ["y", "z"]}, {"a": "3", "b": "4"}])
    );
    assert_eq!(
        ragged["notes"],
        json!([
            "Padded rows that are shorter than the header, at lines: 2",
            "Found more fields than the header has, at lines: 3"
        ])
    );
    assert_eq!(
        parse("a,a,b,a\n1,2,3,4")["headers"],
        json!(["a", "a_2", "b", "a_3"])
    );
    assert_eq!(
        parse("a,a,a_2\n1,2,3")["rows"],
        json!([{"a": "1", "a_3": "2", "a_2": "3"}])
    );
    assert_eq!(
        parse("_extra,b\n1,2,3")["rows"],
        json!([{"_extra": "1", "b": "2", "_extra_2": ["3"]}])
    );
}

#[test]
fn a_table_as_people_save_it_gives_the_rows_of_a_clean_one() {
    let clean = "name;price;city\nTea;1,50;Zürich\nCake;2,75;Köln\n";
    let rows = json!([{"name": "Tea", "price": "1,50", "city": "Zürich"}, {"name": "Cake", "price": "2,75", "city": "Köln"}]);
    let with_commas = |csv: &str| {
        csv.replace("1,50", "\"1,50\"")
            .replace("2,75", "\"2,75\"")
            .replace(';', ",")
    };
    for (saved, note) in [
        (clean.to_owned(), None),
        (format!("\u{FEFF}{clean}"), None),
        (format!("\n\n{}", clean.replace('\n', "\r\n\r\n")), None),
        (clean.replace('\n', "\r"), None),
        (
            format!("```csv\n{clean}```\n"),
            Some("Left out the code fence"),
        ),
        (format!("sep=;\r\n{clean}"), Some("Left out the sep= line")),
        (
            format!("Price list\n{clean}"),
            Some(r#"Left out above the header: "Price list""#),
        ),
        (
            format!("Price list;;\nMarch;;\n;;\n{clean}"),
            Some(r#"Left out above the header: "Price list", "March""#),
        ),
        (
            format!("Price list;;\n{clean}"),
            Some(r#"Left out above the header: "Price list""#),
        ),
        (
            format!("Prices, March\n\n{clean}"),
            Some("Left out above the header: \"Prices"),
        ),
        (
            format!("Exported:;2026-03-01;\n{clean}"),
            Some(r#"Left out above the header: "Exported: 2026-03-01""#),
        ),
        (
            clean.replace("Cake", ";;\nCake") + " \n;;\n",
            Some("Left out rows without values, at lines: 3, 5, 6"),
        ),
    ] {
        for csv in [
            with_commas(&saved),
            saved.replace(';', "\t"),
            saved.replace(';', "|"),
            saved,
        ] {
            let table = parse(&csv);
            assert_eq!(
                (&table["rows"], &table["totalRows"]),
                (&rows, &json!(2)),
                "{csv:?}"
            );
            let mut notes = table["notes"].as_array().into_iter().flatten();
            assert!(note.is_none_or(|note| notes.any(|given| given.as_str().unwrap().starts_with(note))), "{table}");
        }
    }
}

#[test]
fn an_odd_header_is_kept_and_pointed_out() {
    let trailing = parse("a,b,\n1,2,");
    assert_eq!(trailing["rows"], json!([{"a": "1", "b": "2", "": ""}]));
    assert_eq!(
        trailing["notes"],
        json!(["The header has no name for these columns: 3"])
    );
    let spaced = parse("a, b\n1, 2");
    assert_eq!(spaced["rows"], json!([{"a": "1", " b": " 2"}]));
    assert_eq!(
        spaced["notes"],
        json!(["The space after each delimiter is kept, and a quote after it is plain text."])
    );
}

#[test]
fn rows_that_would_distort_a_count_are_pointed_out_even_beyond_the_limit() {
    for (csv, note) in [
        (
            "item,n\nTea,1\nCake,2\nTotal:,3\n",
            "Rows that look like totals are kept and counted as data, at lines: 4 (\"Total\")",
        ),
        (
            "item,n\nCake,2\n\"Tea,1\n5\" nail,2\nJam,3\n",
            "A stray quote may have joined several rows into one, at lines: 3",
        ),
    ] {
        let table = call("csv_parse", json!({"csv": csv, "limit": 1})).ok();
        assert_eq!(table["totalRows"], 3);
        assert_eq!(table["notes"], json!([note]));
    }
}

#[test]
fn a_row_of_units_or_a_second_header_row_is_kept_and_pointed_out() {
    let note = "Line 2 is kept and counted as data, but may be units or more of the header.";
    for (csv, notes) in [
        ("item,area\n,m2\nHall,30.5", json!([note])),
        ("item,price\n-,$\nTea,3", json!([note])),
        ("Details,Values\ncode,amount\n007,10.5", json!([note])),
        ("item,price\nCake,\nTea,3", Value::Null),
        ("id,price\n1,unknown\n2,3", Value::Null),
        ("name,team\nAda,Core\nBo,Web", Value::Null),
    ] {
        let table = parse(csv);
        assert_eq!(table["totalRows"], 2, "{csv:?}");
        assert_eq!(table["notes"], notes, "{csv:?}");
    }
    assert_eq!(parse_headless("item,price\nTea,3")["notes"], Value::Null);
}

#[test]
fn a_real_header_is_not_taken_for_a_title() {
    for (csv, headers) in [
        (",value\nx,y\nz,w", json!(["", "value"])),
        ("name,\nTea,1\nCake,2", json!(["name", ""])),
        ("a,b\nx,y,z\nu,v,w", json!(["a", "b"])),
        ("a,b\n\nx,y\nu,v", json!(["a", "b"])),
        ("a\n1,2\n3,4", json!(["a"])),
        ("name\nLovelace, Ada\nBabbage, Charles", json!(["name"])),
        ("name\nAda\nLovelace, Ada\nBabbage", json!(["name"])),
        (
            "Sales\ncountry,2025,2026\nPeru,1,2",
            json!(["country", "2025", "2026"]),
        ),
    ] {
        assert_eq!(parse(csv)["headers"], headers, "{csv:?}");
    }
}

#[test]
fn a_header_with_unnamed_columns_keeps_every_row() {
    for (csv, first_name) in [
        ("id,,\n1,Alice,x\n2,Bob,y", "id"),
        ("id;;\r\n\r\n1;Alice;x\r\n\r\n2;Bob;y", "id"),
        ("name,,\nAlice,Paris,x\nBob,Rome,y", "name"),
        ("name,\nAlice,Paris\nBob,Rome", "name"),
        ("#,name,\n1,Alice,x\n2,Bob,y", "#"),
        ("Name:,Age:,\nAlice,31,x\nBob,42,y", "Name:"),
        (",,score\nAlice,Paris,none\nBob,Rome,3", ""),
    ] {
        let table = parse(csv);
        assert_eq!(table["headers"][0], first_name, "{csv:?}");
        assert_eq!(table["totalRows"], 2, "{csv:?}");
    }
}

#[test]
fn a_file_name_in_place_of_the_text_is_an_error() {
    for csv in [
        "data/sales.csv",
        "Sales 2026.TSV\n",
        r#""C:\Users\jo\sales.xlsx""#,
        "https://example.com/export?id=1",
    ] {
        for has_header in [true, false] {
            let failure = call("csv_parse", json!({"csv": csv, "hasHeader": has_header})).failure();
            assert_eq!(
                failure["error"],
                "csv is a file name or URL, not the file's content"
            );
            assert_eq!(
                failure["hint"],
                "Read or fetch the file first, and pass its content."
            );
        }
    }
    assert_eq!(
        parse("file\nsales.csv")["rows"],
        json!([{"file": "sales.csv"}])
    );
    assert_eq!(
        parse_headless("1,sales.csv")["rows"],
        json!([["1", "sales.csv"]])
    );
}

#[test]
fn the_delimiter_is_detected_and_any_doubt_is_told() {
    assert_eq!(
        parse("a;b\n1,5;2,5")["notes"],
        json!(["Detected the semicolon as the delimiter."])
    );
    assert_eq!(
        parse("id,tags\n1,a;b;c\n2,d|e")["headers"],
        json!(["id", "tags"])
    );
    assert_eq!(
        parse("\"a;b\",c\n\"1;2\",3")["headers"],
        json!(["a;b", "c"])
    );
    let doubtful = parse_headless("1,5;2,5\n3,5;4,5");
    assert_eq!(doubtful["rows"][0], json!(["1,5", "2,5"]));
    assert_eq!(
        doubtful["notes"],
        json!(["Split at the semicolon, but the comma fits too. Set delimiter to choose."])
    );
}

#[test]
fn a_given_delimiter_is_obeyed() {
    for (symbol, name, first) in [
        (",", "comma", "a"),
        (";", "semicolon", "a,b"),
        ("\t", "tab", "a,b;c"),
        ("|", "pipe", "a,b;c\td"),
    ] {
        for delimiter in [symbol, name] {
            assert_eq!(
                call(
                    "csv_parse",
                    json!({"csv": "a,b;c\td|e", "delimiter": delimiter})
                )
                .ok()["headers"][0],
                first
            );
        }
    }
    call("csv_parse", json!({"csv": "a", "delimiter": ":"})).assert_invalid("delimiter");
}

#[test]
fn a_utf16_export_goes_from_file_read_to_rows() {
    let bytes: Vec<u8> = "\u{FEFF}name\tcity\r\nZoë\tKöln\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let read = Root::with("a.csv", &bytes)
        .call("file_read", json!({"path": "a.csv"}))
        .ok();
    assert_eq!(
        parse(read["content"].as_str().unwrap())["rows"],
        json!([{"name": "Zoë", "city": "Köln"}])
    );

    let undecoded = call("csv_parse", json!({"csv": String::from_utf8_lossy(&bytes)}));
    assert_eq!(undecoded.error(), "CSV input contains NUL characters");
    let note = "The text contains \u{FFFD}, so it was probably read in the wrong encoding.";
    assert_eq!(
        parse(&String::from_utf8_lossy(b"a\nK\xF6ln"))["notes"],
        json!([note])
    );
}

#[test]
fn limit_and_max_rows_cut_the_rows_but_not_the_count() {
    let csv = "n\n".to_owned() + &"1\n".repeat(1500);
    let counts = |table: Value| {
        json!([
            table["rows"].as_array().unwrap().len(),
            table["totalRows"],
            table["truncated"]
        ])
    };
    assert_eq!(counts(parse(&csv)), json!([100, 1500, true]));
    let capped = call("csv_parse", json!({"csv": csv, "limit": 10_000})).ok();
    assert_eq!(
        capped["notes"],
        json!(["At most 1000 rows are returned a call."])
    );
    assert_eq!(counts(capped), json!([1000, 1500, true]));
    let roomy = data::csv_parse(CsvParseOptions::default().max_rows(2000)).unwrap();
    assert_eq!(
        counts(call_tool(&roomy, json!({"csv": csv, "limit": 1500})).ok()),
        json!([1500, 1500, false])
    );
    for limit in [0, 10_001] {
        call("csv_parse", json!({"csv": "a", "limit": limit})).assert_invalid("limit");
    }
    assert_eq!(
        counts(parse(&("n".repeat(100_000) + &"\n1".repeat(50)))),
        json!([14, 50, true])
    );
}

#[test]
fn errors_name_their_cause() {
    let open = call("csv_parse", json!({"csv": "a,b\n\"1\n1\",2\n3,\"4\n5,6"})).failure();
    assert_eq!(
        (&open["error"], &open["line"]),
        (&json!("unterminated quoted field"), &json!(4))
    );
    let wide = call("csv_parse", json!({"csv": "a,".repeat(20_000)}));
    assert_eq!(wide.error(), "a row has more than 20000 fields");
    call("csv_parse", json!({"csv": ""})).assert_invalid("csv");

    let large = call("csv_parse", json!({"csv": "a".repeat((5 << 20) + 1)}));
    assert_eq!(
        large.error(),
        "CSV input (5242881 bytes) exceeds the 5242880-byte cap"
    );
    let small = data::csv_parse(CsvParseOptions::default().max_input_bytes(3)).unwrap();
    call_tool(&small, json!({"csv": "aé"})).ok();
    assert_eq!(
        call_tool(&small, json!({"csv": "éé"})).error(),
        "CSV input (4 bytes) exceeds the 3-byte cap"
    );
}

#[test]
#[ignore = "needs csv-spectrum in TOOLWRIGHT_TEST_DATA"]
fn passes_the_csv_spectrum_corpus() {
    let dir = PathBuf::from(
        env::var_os("TOOLWRIGHT_TEST_DATA").expect("TOOLWRIGHT_TEST_DATA is not set"),
    )
    .join("csv-spectrum");
    let paths = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let cases: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "csv"))
        .collect();
    assert!(cases.len() >= 8);
    for path in cases {
        let csv = fs::read_to_string(&path).unwrap();
        let rows = fs::read_to_string(path.with_extension("json")).unwrap();
        for (csv, rows) in [
            (csv.replace('\n', "\r\n"), rows.replace("\\n", "\\r\\n")),
            (csv, rows),
        ] {
            assert_eq!(
                parse(&csv)["rows"],
                serde_json::from_str::<Value>(&rows).unwrap(),
                "{}",
                path.display()
            );
        }
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn no_text_makes_it_panic(
        csv in random_concatenation(&["a", "é", "1", ",", ";", "\t", "\"", "\"\"", "\n", "\r", " ", "sep=", "#", ":", "\u{FEFF}"], 30),
        has_header: bool,
    ) {
        call("csv_parse", json!({"csv": csv, "hasHeader": has_header})).assert_answered();
    }

    #[test]
    fn a_written_table_reads_back_with_its_delimiter_detected(
        rows in prop::collection::vec(["[a-z]", "[a,;|\t\"\r\n é]{0,4}", "[a,;\"\n]{0,4}"], 1..6),
        delimiter in prop::sample::select(&[",", ";", "\t", "|"][..]),
    ) {
        let write = |field: &String| if field.contains(['"', '\r', '\n']) || field.contains(delimiter) {
            format!("\"{}\"", field.replace('"', "\"\""))
        } else {
            field.clone()
        };
        let lines = rows.iter().map(|row| row.each_ref().map(write).join(delimiter) + "\r\n");
        let csv = ["x", "y", "z"].join(delimiter) + "\r\n" + &lines.collect::<String>();
        let expected: Value = rows.iter().map(|[x, y, z]| json!({"x": x, "y": y, "z": z})).collect();
        prop_assert_eq!(&parse(&csv)["rows"], &expected);
    }
}
