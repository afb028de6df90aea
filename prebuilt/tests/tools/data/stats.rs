use serde_json::{Value, json};

use crate::support::{Reply, call};

fn stats(values: Value) -> Reply {
    call("stats", json!({"values": values}))
}

#[test]
fn whole_values_have_no_fraction() {
    assert_eq!(
        stats(json!([5, 1, 4, 2, 3])).text(),
        r#"{"count":5,"sum":15,"mean":3,"median":3,"min":1,"max":5,"stdDev":1.5811388300841898,"p25":2,"p75":4,"p95":4.8}"#
    );
}

#[test]
fn percentiles_interpolate() {
    let result = stats(json!([10, 20, 30, 40])).ok();
    assert_eq!(
        json!([
            result["p25"],
            result["median"],
            result["p75"],
            result["p95"]
        ]),
        json!([17.5, 25, 32.5, 38.5])
    );
}

#[test]
fn equal_values_have_no_spread() {
    for values in [json!([0.1]), json!([0.1, 0.1, 0.1])] {
        let result = stats(values).ok();
        assert_eq!(
            json!([result["mean"], result["p95"], result["stdDev"]]),
            json!([0.1, 0.1, 0])
        );
    }
}

#[test]
fn rounding_errors_do_not_pile_up() {
    assert_eq!(stats(json!([1e100, 1, -1e100])).ok()["sum"], 1);
    let wide = json!([1e100, 1e50, 1, -1e50, -1e100]);
    assert_eq!(stats(wide).ok()["sum"], 1);
    assert_eq!(stats(json!(vec![0.1; 10])).ok()["sum"], 1);
    assert_eq!(
        stats(json!([1e15 + 1.0, 1e15 + 2.0, 1e15 + 3.0])).ok()["stdDev"],
        1
    );
}

#[test]
fn only_a_statistic_that_really_overflows_is_an_error() {
    assert_eq!(
        stats(json!([1e308, 1e308])).error(),
        "sum overflows a 64-bit float"
    );
    assert_eq!(
        stats(json!([1.7e308, -1.7e308])).error(),
        "stdDev overflows a 64-bit float"
    );
    assert_eq!(stats(json!([-1e308, -1e308, 1e308])).ok()["sum"], -1e308);
    assert_eq!(stats(json!([-1e200, 0, 1e200])).ok()["stdDev"], 1e200);
    assert_eq!(stats(json!([-1e-200, 0, 1e-200])).ok()["stdDev"], 1e-200);
}

#[test]
fn takes_1_to_100000_finite_numbers() {
    assert_eq!(stats(json!(vec![1; 100_000])).ok()["count"], 100_000);
    for values in [
        json!([]),
        json!(vec![1; 100_001]),
        json!([1, "NaN"]),
        json!([1, "1e999"]),
        json!([1, null]),
    ] {
        stats(values).assert_invalid("values");
    }
}
