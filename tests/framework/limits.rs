//! Every limit, at its default and when set.

use serde_json::{Value, json};
use toolwright::{Block, Limits, Output, Registry, ToolContext, ToolError, ToolResult, tool};

use crate::{call, echo, faults, registry};

const MIB: usize = 1024 * 1024;

async fn limited(
    tool: toolwright::Tool,
    limits: Limits,
    arguments: impl Into<toolwright::Arguments<'static>>,
) -> ToolResult {
    let arguments = arguments.into();
    registry([tool.clone()])
        .with_limits(limits)
        .call(tool.name(), &arguments, &ToolContext::new())
        .await
}

/// Measure a text.
#[tool(register = false)]
async fn measure(s: &str) -> usize {
    s.len()
}

#[tokio::test]
async fn arguments_may_have_16_mib() {
    let of_bytes = |bytes: usize| format!(r#"{{"s":"{}"}}"#, "a".repeat(bytes - 8));
    assert_eq!(
        call(measure_tool(), of_bytes(16 * MIB)).await.text(),
        (16 * MIB - 8).to_string()
    );
    let too_large = ["arguments: larger than the limit of 16777216 bytes; send less"];
    assert_eq!(
        faults(&call(measure_tool(), of_bytes(16 * MIB + 1)).await),
        too_large
    );
    assert_eq!(
        faults(&call(measure_tool(), json!({"s": "a".repeat(16 * MIB)})).await),
        too_large
    );
    let small = limited(
        measure_tool(),
        Limits::new().argument_bytes(9),
        of_bytes(10),
    )
    .await;
    assert_eq!(
        faults(&small),
        ["arguments: larger than the limit of 9 bytes; send less"]
    );
}

#[tokio::test]
async fn arguments_may_nest_64_levels() {
    let text = |levels: usize| {
        format!(
            r#"{{"a":{}{}}}"#,
            "[".repeat(levels - 1),
            "]".repeat(levels - 1)
        )
    };
    let tool = echo(json!({}));
    let too_deep = "arguments: nested deeper than the limit of 64 levels";
    assert_eq!(call(tool.clone(), text(64)).await.text(), text(64));
    for levels in [65, 1_000_000] {
        assert!(faults(&call(tool.clone(), text(levels)).await)[0].starts_with(too_deep));
    }
    assert_eq!(
        faults(&call(tool.clone(), text(65).parse::<Value>().unwrap()).await),
        [too_deep]
    );
    assert_eq!(
        limited(tool, Limits::new().argument_depth(1000), text(126))
            .await
            .text(),
        text(126)
    );

    let deepened_by_repair = echo(json!({"properties": {"a": {"type": "array"}}}));
    let result = limited(
        deepened_by_repair,
        Limits::new().argument_depth(2),
        r#"{"a": "[[]]"}"#,
    )
    .await;
    assert_eq!(
        faults(&result),
        ["arguments: nested deeper than the limit of 2 levels"]
    );
}

#[tokio::test]
async fn a_message_lists_20_faults() {
    let tool = echo(json!({"properties": {"a": {"items": {"type": "null"}}}}));
    let with = |count: usize| json!({"a": vec![1; count]});
    assert_eq!(
        faults(&call(tool.clone(), with(20)).await).last(),
        Some(&"a[19]: must be null, got 1")
    );
    assert_eq!(
        faults(&call(tool.clone(), with(21)).await)[19..],
        ["a[19]: must be null, got 1", "and 1 more fault"]
    );
    assert_eq!(
        faults(&call(tool.clone(), with(5000)).await)[20..],
        ["and at least 980 more faults"]
    );
    assert_eq!(
        faults(&limited(tool, Limits::new().faults(1), with(3)).await),
        ["a[0]: must be null, got 1", "and 2 more faults"]
    );
}

#[tokio::test]
async fn a_message_echoes_80_characters() {
    let tool = echo(json!({"properties": {"a": {"type": "null"}}}));
    for (sent, echoed) in [
        (json!("é".repeat(80)), format!("\"{}\"", "é".repeat(80))),
        (json!("é".repeat(81)), format!("\"{}...\"", "é".repeat(80))),
        (json!(vec![1; 1000]), format!("[{}1...", "1,".repeat(39))),
    ] {
        assert_eq!(
            faults(&call(tool.clone(), json!({"a": sent})).await),
            [format!("a: must be null, got {echoed}")]
        );
    }
    assert_eq!(
        faults(&limited(tool, Limits::new().echoed_chars(2), r#"{"a": "abc"}"#).await),
        [r#"a: must be null, got "ab...""#]
    );
}

#[tokio::test]
async fn a_list_has_50_names() {
    let names: Vec<_> = (10..70).map(|number| format!("t{number}")).collect();
    let many = registry(
        names
            .iter()
            .map(|name| measure_tool().with_name(name).unwrap()),
    );
    let unknown = async |registry: Registry| {
        registry
            .call("other", "{}", &ToolContext::new())
            .await
            .text()
            .to_owned()
    };
    let expected =
        |listed: String| format!("Error: Tool 'other' not found.\nAvailable tools: {listed}");
    assert_eq!(
        unknown(many.clone()).await,
        expected(format!("{} and 10 more", names[..50].join(", ")))
    );
    assert_eq!(
        unknown(many.with_limits(Limits::new().listed_names(1))).await,
        expected("t10 and 59 more".to_owned())
    );
    let result = call(
        echo(json!({"properties": {"a": {"enum": names}}})),
        r#"{"a": true}"#,
    )
    .await;
    assert!(faults(&result)[0].ends_with(r#""t59" and 10 more, got true"#));
}

/// Return a flood.
#[tool(register = false)]
async fn flood(unit: &str, times: usize, #[arg(default)] fail: bool) -> Result<String, ToolError> {
    let text = format!("<{}>", unit.repeat(times));
    if fail {
        Err(ToolError::plain(text))
    } else {
        Ok(text)
    }
}

#[tokio::test]
async fn a_result_has_2_mib_and_is_cut_in_the_middle() {
    assert_eq!(
        call(flood_tool(), json!({"unit": "a", "times": 2 * MIB - 2}))
            .await
            .text()
            .len(),
        2 * MIB
    );
    let half = "a".repeat(MIB - 1);
    let expected =
        format!("<{half}\n[... 3 bytes cut: a result may have 2097152 bytes ...]\n{half}>");
    for fail in [false, true] {
        let result = call(
            flood_tool(),
            json!({"unit": "a", "times": 2 * MIB + 1, "fail": fail}),
        )
        .await;
        assert!(result.text() == expected && result.is_error() == fail);
    }
    let euros = limited(
        flood_tool(),
        Limits::new().result_bytes(12),
        json!({"unit": "€", "times": 9}),
    )
    .await;
    assert_eq!(
        euros.text(),
        "<€\n[... 21 bytes cut: a result may have 12 bytes ...]\n€>"
    );
}

#[tokio::test]
async fn cut_json_is_no_longer_called_json() {
    let result = limited(
        echo(json!({})),
        Limits::new().result_bytes(8),
        r#"{"long": "enough"}"#,
    )
    .await;
    assert!(matches!(
        result.output().unwrap().blocks().collect::<Vec<_>>()[..],
        [Block::Text(_)]
    ));
}

/// Return images.
#[tool(register = false)]
async fn pictures(sizes: Vec<usize>) -> Output {
    sizes
        .into_iter()
        .fold(Output::text("Here."), |output, size| {
            output.with_image("image/png", vec![0; size])
        })
}

#[tokio::test]
async fn a_result_has_32_mib_of_images() {
    let result = call(pictures_tool(), json!({"sizes": [32 * MIB - 1, 2, 1]})).await;
    assert_eq!(
        result.text(),
        "Here.\n[1 image left out: a result may have 33554432 bytes of images]"
    );
    assert_eq!(
        result
            .output()
            .unwrap()
            .blocks()
            .filter(|block| matches!(block, Block::Image(_)))
            .count(),
        2
    );
}

/// serde decodes all of `next` for each variant before it finds that the variant does not fit.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(untagged)]
#[expect(dead_code)]
enum Retried {
    A { next: Box<Retried>, a: u8 },
    B { next: Box<Retried>, b: u8 },
    C { next: Box<Retried> },
    Down { down: Box<Retried> },
    Leaf(u8),
}

#[tokio::test]
async fn nested_untagged_enums_cannot_take_exponential_time() {
    let tool = crate::schemas::taking!(v: Retried);
    let nested = |key: &str, levels, leaf: Value| json!({"v": (0..levels).fold(leaf, |inner, _| json!({key: inner, "a": 1}))});
    assert!(
        !call(tool.clone(), nested("next", 12, json!(1)))
            .await
            .is_error()
    );
    let too_deep = ["arguments: nested too deeply to be read; send a flatter value"];
    for levels in [13, 60] {
        assert_eq!(
            faults(&call(tool.clone(), nested("next", levels, json!(1))).await),
            too_deep
        );
    }
    let refused = call(tool.clone(), nested("next", 60, json!(256))).await;
    assert_eq!(
        faults(&refused),
        [format!(
            "v{}: must be at most 255, got 256",
            ".next".repeat(60)
        )]
    );
    // A field that only one variant has is decoded only once.
    let unshared = (0..60).fold(json!(1), |inner, _| json!({"down": inner}));
    assert!(!call(tool, json!({"v": unshared})).await.is_error());
}
