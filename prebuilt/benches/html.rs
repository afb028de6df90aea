//! Shows that converting HTML takes time in proportion to its size.
//!
//!     cargo bench -p toolwright-prebuilt --bench html
//!
//! Each shape is converted at 300 kB and at 3 MB. Linear work takes 10 times as long on the second,
//! and quadratic work 100 times. It fails if any ratio is over 20.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toolwright::{Registry, ToolContext};
use toolwright_prebuilt::data;

const SMALL_BYTES: usize = 300_000;
const LARGE_BYTES: usize = 3_000_000;
const MAX_RATIO: f64 = 20.0;
const RUNS: usize = if cfg!(debug_assertions) { 1 } else { 5 };

const ARTICLE: &str = r#"<section class="post"><h2 id="s">A heading</h2>
<p>Some <b>bold</b> words, 10<sup>6</sup> &amp; a <a href="/docs/page?q=1">link</a> in a sentence.</p>
<ul><li>One item</li><li>Another, with <code>code</code></li></ul>
<pre><code class="language-rust">fn main() {
    println!("hello");
}</code></pre>
<table><tr><th>Name</th><th>Price</th></tr><tr><td>Tea</td><td><del>4</del> 3</td></tr></table>
</section>"#;

/// How a page starts.
enum Start {
    Markup(&'static str),
    /// A link whose address is half of the page, and then this markup.
    LongLink(&'static str),
}

/// A name, how the page starts, and what is repeated to fill it.
#[rustfmt::skip]
const SHAPES: [(&str, Start, &str); 12] = [
    ("articles", Start::Markup("<main>"), ARTICLE),
    ("plain paragraphs", Start::Markup(""), "<p>Plain words, and \"more\" of them, to the end of the line.</p>\n"),
    ("one run of text", Start::Markup(""), "word "),
    ("one table", Start::Markup("<table>"), "<tr><td>Tea<td>3<td><pre>a\n b</pre>"),
    ("formulas", Start::Markup(""), "<p><math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>"),
    ("long link, empty headings", Start::LongLink(""), "<h1></h1>"),
    ("long link, headings", Start::LongLink(""), "<h1>a</h1>"),
    ("long link, empty cells", Start::LongLink("<table><tr>"), "<td></td>"),
    ("nested lists", Start::Markup(""), "<ul><li>a"),
    ("nested tables", Start::Markup(""), "<table><th>a<td>"),
    ("nested exponents", Start::Markup(""), "<sup>a"),
    ("wide empty tables", Start::Markup(""), "<table><td colspan=1000><td></table>"),
];

fn page(start: &Start, piece: &str, bytes: usize) -> String {
    let start = match start {
        Start::Markup(markup) => (*markup).to_owned(),
        Start::LongLink(markup) => format!("<a href=/{}>{markup}", "x".repeat(bytes / 2)),
    };
    let count = (bytes - start.len()) / piece.len();
    start + &piece.repeat(count)
}

/// The shortest of several runs, which is the one that other work disturbed least.
async fn time(registry: &Registry, html: &str) -> Duration {
    let arguments = json!({"html": html, "baseUrl": "https://example.com/"}).to_string();
    let ctx = ToolContext::new();
    let mut shortest = Duration::MAX;
    for _ in 0..RUNS {
        let started = Instant::now();
        let result = registry.call("html_to_markdown", &*arguments, &ctx).await;
        shortest = shortest.min(started.elapsed());
        assert!(!result.is_error(), "{}", result.text());
        serde_json::from_str::<Value>(result.text()).expect("the result is JSON");
    }
    shortest
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let tool = data::html_to_markdown(Default::default())?;
    let mut registry = Registry::new();
    registry.register(tool.with_timeout(Duration::from_secs(600)))?;

    println!("| Shape | 300 kB | 3 MB | Ratio |\n|---|--:|--:|--:|");
    let mut is_linear = true;
    for (name, start, piece) in &SHAPES {
        let small = time(&registry, &page(start, piece, SMALL_BYTES)).await;
        let large = time(&registry, &page(start, piece, LARGE_BYTES)).await;
        let ratio = large.div_duration_f64(small);
        println!("| {name} | {small:.1?} | {large:.1?} | {ratio:.1} |");
        is_linear &= ratio <= MAX_RATIO;
    }
    Ok(ExitCode::from(u8::from(!is_linear)))
}
