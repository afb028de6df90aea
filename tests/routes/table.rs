//! The calls, and what must come of each. A `Form` says why some routes cannot carry one.

use toolwright::ErrorKind::{Panic, Refused, Timeout};
use toolwright::RepairKind::{
    Absent, Alias, Clamped, CodeFence, EmptyArguments, EnumCase, ParsedJson, RepeatedObject,
    ToArray, ToBoolean, ToNumber, ToText, UnwrappedCall,
};

use crate::case::Form::{Digits, NotAnObject, Spaced, Text, Typed, Verbatim};
use crate::case::{Case, Stage, case, fails, gives, invalid, stopped, unknown};
use crate::policy::MAX_ARGUMENT_BYTES;

const PANICKED: &str = "failed with an internal error. \
    Its outcome is unknown: it may have done some or all of its work.";
const TIMED_OUT: &str = "timed out after 30 ms. \
    Its outcome is unknown: it may have done some or all of its work.";
const HOST_PANICKED: &str = "did not run, because of an internal error in the host.";
const CUT_OFF: &str = "arguments: cut off before the end of the JSON; \
    send them again in full, shorter if need be";
const TOO_LARGE: &str = "arguments: larger than the limit of 70000 bytes; send less";
const TOO_DEEP: &str = "arguments: nested deeper than the limit of 6 levels";

pub(crate) fn cases() -> Vec<Case> {
    let groups = [
        valid,
        repaired,
        refused,
        parameter_kinds,
        narrowed,
        denied,
        failing,
        too_large,
    ];
    groups.into_iter().flat_map(|group| group()).collect()
}

#[rustfmt::skip]
fn valid() -> Vec<Case> {
    vec![
        case("ping", "{}", gives("pong")),
        case("add", r#"{"a": 2, "b": 3}"#, gives("5")),
        case("add", r#"{"a": 2}"#, gives("3")),
        case("add", r#"{ "b" : 100 , "a" : -1 }"#, gives("99")),
        case("total", r#"{"values": [18446744073709551614, 1]}"#, gives("18446744073709551615")),
        case("total", r#"{"values": []}"#, gives("0")),
        case("divide", r#"{"a": 0.30000000000000004, "b": 1e0}"#, gives(r#"{"quotient":0.30000000000000004}"#)),
        case("echo", r#"{"text": "a \"b\"\\\n\u00e9\ud83d\ude00\u0000 <&> é"}"#, gives("a \"b\"\\\né😀\0 <&> é")),
        case("echo", r#"{"te\u0078t": "007"}"#, gives("007")),
        case("echo", r#"{"text": "{\"arguments\": {\"id\": 1}}"}"#, gives(r#"{"arguments": {"id": 1}}"#)),
        case("find", r#"{"query": "ééééé", "mode": "exact", "deep": false}"#, gives("ééééé Some(Exact) Some(false)")),
        case("pick", r#"{"choice": "tea"}"#, gives("name tea")),
        case("pick", r#"{"choice": "99"}"#, gives("name 99")),
        case("pick", r#"{"choice": 10}"#, gives("number 10")).form(Typed),
        case("place", r#"{"order": {"items": [{"quantity": 1, "from": "192.0.2.1"}]}}"#,
            gives(r#"{"items":[{"quantity":1,"from":"192.0.2.1"}]}"#)),
        // Keys that mean something in the messages around the arguments.
        case("keep", r#"{"value": {"name": "ping", "arguments": {"input": {"args": {"id": 1}}}, "_meta": null}}"#,
            gives(r#"{"name":"ping","arguments":{"input":{"args":{"id":1}}},"_meta":null}"#)).form(Typed),
        case("redeem", r#"{"code": "NEW"}"#, gives("NEW")),
        case("purge", r#"{"host": "192.0.2.1"}"#, gives("Some(192.0.2.1) None")),
    ]
}

#[rustfmt::skip]
fn repaired() -> Vec<Case> {
    vec![
        case("add", r#"{"a": "2", "b": " 3 "}"#, gives("5").repaired("a", ToNumber).repaired("b", ToNumber)),
        case("add", r#"{"a": 7.0}"#, gives("8").repaired("a", ToNumber)),
        case("add", r#"{"a": 2, "b": null}"#, gives("3").repaired("b", Absent)).form(Typed),
        case("echo", r#"{"text": 42}"#, gives("42").repaired("text", ToText)),
        case("echo", r#"{"text": 3.10}"#, gives("3.10").repaired("text", ToText)).form(Digits),
        case("echo", r#"{"text": 1e3}"#, gives("1e3").repaired("text", ToText)).form(Digits),
        case("echo", r#"{"text": 12345678901234567890123}"#,
            gives("12345678901234567890123").repaired("text", ToText)).form(Digits),
        case("find", r#"{"query": "a", "mode": "Fuzzy"}"#, gives("a Some(Fuzzy) None").repaired("mode", EnumCase)),
        case("find", r#"{"query": "a", "deep": "Yes"}"#, gives("a None Some(true)").repaired("deep", ToBoolean)),
        case("find", r#"{"query": "a", "mode": ""}"#, gives("a None None").repaired("mode", Absent)),
        case("total", r#"{"values": 4}"#, gives("4").repaired("values", ToArray)),
        case("total", r#"{"values": "[1, 2]"}"#, gives("3").repaired("values", ParsedJson)),
        case("total", r#"{"values": [1, "2"]}"#, gives("3").repaired("values[1]", ToNumber)),
        // Only decoding shows that this blank is no address.
        case("place", r#"{"order": {"items": [{"quantity": 1, "from": ""}]}}"#,
            gives(r#"{"items":[{"quantity":1,"from":null}]}"#).repaired("order.items[0].from", Absent)),
        case("add", r#"{"name": "add", "arguments": {"a": 2}}"#, gives("3").repaired("arguments", UnwrappedCall)),
        case("ping", "null", gives("pong").repaired("arguments", EmptyArguments)).form(NotAnObject),
        case("ping", " ", gives("pong").repaired("arguments", EmptyArguments)).form(Text),
        case("add", "```json\n{\"a\": 2}\n```", gives("3").repaired("arguments", CodeFence)).form(Text),
        case("add", r#"{"a": 2}{"a": 2}"#, gives("3").repaired("arguments", RepeatedObject)).form(Text),
        case("add", r#""{\"a\": 2}""#, gives("3").repaired("arguments", ParsedJson)).form(Text),
    ]
}

#[rustfmt::skip]
fn refused() -> Vec<Case> {
    vec![
        case("add", "{}", invalid(&["a: required, but missing"])),
        case("add", r#"{"a": 1, "b": 101}"#, invalid(&["b: must be at most 100, got 101"])),
        case("add", r#"{"a": 1, "b": "101"}"#, invalid(&["b: must be at most 100, got 101"]).repaired("b", ToNumber)),
        case("add", r#"{"a": "two"}"#, invalid(&[r#"a: must be an integer, got "two""#])),
        case("add", r#"{"a": 7.5}"#, invalid(&["a: must be an integer, got 7.5"])).form(Typed),
        case("ping", r#"{"loud": "yes"}"#, invalid(&["loud: unknown parameter"])),
        case("find", r#"{"qeury": "a", "mode": "fuzy"}"#, invalid(&[
            r#"mode: must be one of "exact", "fuzzy", got "fuzy" (did you mean "fuzzy"?)"#,
            r#"qeury: unknown parameter (did you mean "query"?)"#,
            "query: required, but missing; must be string of length 0..5",
        ])),
        case("find", r#"{"query": "abcdef"}"#, invalid(&["query: must have at most 5 characters, got 6"])),
        case("total", r#"{"values": [-1, -2, -3, -4, -5]}"#, invalid(&[
            "values[0]: must be at least 0, got -1",
            "values[1]: must be at least 0, got -2",
            "values[2]: must be at least 0, got -3",
            "and 2 more faults",
        ])),
        case("place", r#"{"order": {"items": [{"quantity": 1, "from": "here"}, {"quantity": 0}]}}"#, invalid(&[
            r#"order.items[0].from: invalid IPv4 address syntax, got "here" (example: "192.0.2.1")"#,
            "order.items[1].quantity: must be at least 1, got 0",
        ])),
        case("redeem", r#"{"code": "new"}"#, invalid(&[r#"code: must match the pattern ^[A-Z]+$, got "new""#])),
        case("redeem", r#"{"code": "OLD"}"#, invalid(&[r#"code: has expired, got "OLD""#])),
        // As text it would fit the other branch.
        case("pick", r#"{"choice": 99}"#, invalid(&["choice: must be at most 10, got 99"])).form(Typed),
        case("purge", r#"{"host": ""}"#, invalid(&[r#"host: invalid IPv4 address syntax, got "" (example: "192.0.2.1")"#])),
        case("purge", r#"{"days": "7"}"#, invalid(&[r#"days: must be an integer, got "7""#])),
        case("add", r#"{"a":1,"a":2}"#, invalid(&[r#"arguments: the key "a" is repeated at line 1 column 10"#])).form(Verbatim),
        case("add", r#"{"a": 1, "a": 2}"#, invalid(&[r#"arguments: the key "a" is repeated at line 1 column 12"#])).form(Spaced),
        case("keep", r#"{"value":{"a":{"b":1},"\u0061":2}}"#,
            invalid(&[r#"arguments: the key "a" is repeated at line 1 column 30"#])).form(Verbatim),
        case("echo", r#"{"text":"\ud800"}"#,
            invalid(&["arguments: not valid JSON: unexpected end of hex escape at line 1 column 16"])).form(Verbatim),
        case("add", r#"{"a":1e999}"#,
            invalid(&["arguments: not valid JSON: number out of range at line 1 column 10"])).form(Verbatim),
        case("add", "[3.10]", invalid(&["arguments: must be an object, got [3.1]"])).form(NotAnObject),
        case("add", r#"{"a": 1"#, invalid(&[CUT_OFF])).form(Text),
        case("add", "{'a': 1}", invalid(&["arguments: not valid JSON: key must be a string at line 1 column 2"])).form(Text),
        case("add", r#"{"a": 1}{"a": 2}"#,
            invalid(&["arguments: several different JSON objects in a row; make one call for each"])).form(Text),
        case("ad", r#"{"a": 1}"#, unknown("Error: Tool 'ad' not found. Did you mean 'add'?")),
        case("weather", "{}", unknown("Error: Tool 'weather' not found.")),
        case("weather", r#"{"a": 1, "a": 2}"#, unknown("Error: Tool 'weather' not found.")).form(Verbatim),
    ]
}

#[rustfmt::skip]
fn parameter_kinds() -> Vec<Case> {
    vec![
        case("update", r#"{"id": 7}"#, gives(r#""7 Keep""#)),
        case("update", r#"{"id": 7, "assignee": null}"#, gives(r#""7 Clear""#)),
        case("update", r#"{"id": 7, "assignee": "null"}"#, gives(r#""7 Set('null')""#)),
        case("update", r#"{"id": 7, "assignee": "<null/>"}"#, gives(r#""7 Set('<null/>')""#)),
        case("update", r#"{"ticket": "7"}"#, gives(r#""7 Keep""#).repaired("id", Alias).repaired("id", ToNumber)),
        case("update", r#"{"id": 7}"#, gives(r#""7 Keep""#)).called("edit"),
        case("update", "{}", invalid(&["id: required, but missing"])).called("edit"),
        case("update", r#"{"id": 7, "ticket": 8}"#, invalid(&[r#"ticket: is another name for "id"; send only "id""#])),
        case("update", r#"{"id": 13}"#, fails(r#"{"error":"it is locked","hint":"Ask its owner."}"#)),
        case("book", r#"{"days": [1], "notify": "a@b.c", "host": "192.0.2.1", "code": "A"}"#,
            gives(r#"[1] Some("a@b.c") Some(192.0.2.1) Some('A')"#)),
        case("book", r#"{"days": [], "code": "AB"}"#,
            invalid(&[r#"code: invalid value: string "AB", expected a character, got "AB" (example: "A")"#])),
        case("book", r#"{"days": [13, 1, 13], "host": "b"}"#, invalid(&[
            "days[0]: is taken, got 13",
            "days[2]: is taken, got 13",
            r#"host: invalid IPv4 address syntax, got "b" (example: "192.0.2.1")"#,
        ])),
        case("book", r#"{"days": [], "notify": "a"}"#,
            invalid(&[r#"notify: must be an email address, got "a" (example: "ana@example.com")"#])),
    ]
}

#[rustfmt::skip]
fn narrowed() -> Vec<Case> {
    vec![
        case("scoped", r#"{"mode": "exact"}"#, gives("acme Exact 5")),
        case("scoped", r#"{"mode": "exact", "limit": 6}"#, gives("acme Exact 5").repaired("limit", Clamped)),
        case("scoped", r#"{"mode": "exact", "limit": "-1"}"#,
            gives("acme Exact 1").repaired("limit", ToNumber).repaired("limit", Clamped)),
        case("scoped", r#"{"mode": "fuzzy"}"#, invalid(&[r#"mode: must be "exact", got "fuzzy""#])),
        case("scoped", r#"{"mode": "exact", "tenant": "evil"}"#, invalid(&["tenant: unknown parameter"])),
        case("scoped", r#"{"mode": "exact", "org": "evil"}"#, invalid(&["org: unknown parameter"])),
    ]
}

#[rustfmt::skip]
fn denied() -> Vec<Case> {
    let echo = |text: &str| case("echo", format!(r#"{{"text": "{text}"}}"#), gives(text));
    let spoilt = || invalid(&["text: must be a string, got []"]);
    vec![
        echo("hook: refuse").with_hook(stopped(Stage::Hook, Refused, "was refused: the hook says no")),
        echo("hook: panic").with_hook(stopped(Stage::Hook, Panic, HOST_PANICKED)),
        echo("hook: rewrite").with_hook(gives("rewritten")),
        echo("hook: spoil").with_hook(spoilt().at(Stage::Hook)),
        echo("hook: withhold").with_hook(gives("[withheld]")),
        echo("middleware: refuse").with_middleware(stopped(Stage::Middleware, Refused, "was refused: the middleware says no")),
        echo("middleware: panic").with_middleware(stopped(Stage::Middleware, Panic, HOST_PANICKED)),
        echo("middleware: answer").with_middleware(gives("answered").at(Stage::Middleware)),
        echo("middleware: rewrite").with_middleware(gives("rewritten")),
        echo("middleware: spoil").with_middleware(spoilt().at(Stage::Middleware)),
        case("refund", r#"{"percent": 50}"#, gives("50")),
        case("refund", r#"{"percent": 51}"#, stopped(Stage::Approver, Refused, "was refused: the call was not approved")),
        // The approver sees the repaired value, and the default.
        case("refund", r#"{"percent": "100"}"#,
            stopped(Stage::Approver, Refused, "was refused: no full refunds").repaired("percent", ToNumber)),
        case("refund", "{}", stopped(Stage::Approver, Refused, "was refused: no full refunds")),
        case("refund", r#"{"percent": 13}"#, stopped(Stage::Approver, Panic, HOST_PANICKED)),
        case("refund", r#"{"percent": 101}"#, invalid(&["percent: must be at most 100, got 101"])),
    ]
}

#[rustfmt::skip]
fn failing() -> Vec<Case> {
    vec![
        case("fail", r#"{"way": "keyed"}"#, fails(r#"{"error":"out of stock","sku":17}"#)),
        case("fail", r#"{"way": "plain"}"#, fails("not found")),
        case("divide", r#"{"a": 0, "b": 0}"#,
            fails(r#"{"error":"the result cannot be written as JSON: result.quotient is NaN"}"#)),
        case("divide", r#"{"a": "1", "b": 0}"#,
            fails(r#"{"error":"the result cannot be written as JSON: result.quotient is inf"}"#).repaired("a", ToNumber)),
        case("explode", r#"{"late": false}"#, stopped(Stage::Function, Panic, PANICKED)),
        case("explode", r#"{"late": "true"}"#, stopped(Stage::Function, Panic, PANICKED).repaired("late", ToBoolean)),
        case("redeem", r#"{"code": "BAD"}"#, stopped(Stage::Prepare, Panic, PANICKED)),
        case("stall", "{}", stopped(Stage::Function, Timeout, TIMED_OUT)),
        case("stall", r#"{"reason": 1}"#, stopped(Stage::Function, Timeout, TIMED_OUT).repaired("reason", ToText)),
    ]
}

#[rustfmt::skip]
fn too_large() -> Vec<Case> {
    let of_size = |bytes: usize| format!(r#"{{"text":"{}"}}"#, "x".repeat(bytes - r#"{"text":""}"#.len()));
    let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
    let keep = |levels| format!(r#"{{"value": {}}}"#, nested(levels));
    let long_list = |last| format!(r#"{{"values":[{}{last}]}}"#, "1000000000000,".repeat(4900));
    let cut = |half: String, bytes| format!("{half}\n[... {bytes} bytes cut: a result may have 400 bytes ...]\n{half}");
    vec![
        case("length", of_size(MAX_ARGUMENT_BYTES), gives("69989")),
        case("length", of_size(MAX_ARGUMENT_BYTES + 1), invalid(&[TOO_LARGE])),
        case("ping", format!("{{{}}}", " ".repeat(MAX_ARGUMENT_BYTES)), invalid(&[TOO_LARGE])).form(Spaced),
        case("total", long_list(r#""1""#), gives("4900000000000001").repaired("values[4900]", ToNumber)),
        case("total", long_list("-1"), invalid(&["values[4900]: must be at least 0, got -1"])),
        case("keep", keep(5), gives(nested(5))).form(Typed),
        case("keep", keep(6), invalid(&[TOO_DEEP])).form(Typed),
        // Deeper than serde_json reads.
        case("keep", keep(500), invalid(&[TOO_DEEP])).form(Verbatim),
        case("repeat", r#"{"text": "x", "times": 400}"#, gives("x".repeat(400))),
        case("repeat", r#"{"text": "x", "times": 401}"#, gives(cut("x".repeat(200), 1))),
        case("repeat", r#"{"text": "€", "times": 100000}"#, gives(cut("€".repeat(66), 299_604))),
        case("fail", r#"{"way": "at length"}"#, fails(cut("e".repeat(200), 600))),
    ]
}
