use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};
use toolwright_prebuilt::data::{self, HtmlToMarkdownOptions};

use super::random_concatenation;
use crate::support::{call, call_tool, seeded};

#[track_caller]
fn convert(html: &str, mode: &str, base: Option<&str>) -> String {
    let result = call(
        "html_to_markdown",
        json!({"html": html, "mode": mode, "baseUrl": base}),
    )
    .ok();
    result["content"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_markdown(cases: &[(&str, &str)]) {
    for (html, markdown) in cases {
        assert_eq!(
            convert(html, "markdown", Some("https://example.com/a/b")),
            *markdown,
            "{html}"
        );
    }
}

#[track_caller]
fn assert_both(cases: &[(&str, &str, &str)]) {
    for (html, markdown, text) in cases {
        assert_markdown(&[(html, markdown)]);
        assert_eq!(convert(html, "text", None), *text, "{html}");
    }
}

#[test]
fn markdown_is_the_default() {
    let html = r#"<h2>Title</h2><p>See <a href="/docs">the docs</a></p>"#;
    assert_eq!(
        call(
            "html_to_markdown",
            json!({"html": html, "baseUrl": "https://example.com"})
        )
        .ok(),
        json!({"content": "## Title\n\nSee [the docs](https://example.com/docs)"})
    );
}

#[test]
fn blocks_and_emphasis_survive() {
    assert_markdown(&[
        (
            "<h1> A\n<br>b </h1><div>c <div>d</div></div><hr>e<br>f<br><br>g",
            "# A b\n\nc\n\nd\n\n---\n\ne  \nf\n\ng",
        ),
        (
            "a<b> b </b><i>c</i> <del>d</del><b></b> <b>e<strong>f</strong></b><b>g</b>",
            "a **b** *c* ~~d~~ **efg**",
        ),
        ("<b><p>a</p><p>b</p></b>", "**a**\n\n**b**"),
        (
            "x<blockquote><p>a</p><blockquote>b</blockquote>c</blockquote>y",
            "x\n\n> a\n>\n> > b\n>\n> c\n\ny",
        ),
        ("th&eacute; &amp; caf&#xE9;&nbsp;&euro;", "thé & café €"),
    ]);
}

#[test]
fn lists_nest() {
    assert_markdown(&[
        (
            "x<ul><li>a<ul><li>b<li>c</ul><li>d</ul>y",
            "x\n\n- a\n  - b\n  - c\n- d\n\ny",
        ),
        (
            "<ol start=9><li><p>a</p><p>b</p><li><p>c<ol><li>d</ol></ol>",
            "9. a\n\n   b\n10. c\n    1. d",
        ),
        (
            "<ul><li>a</li><ul><li>b</li></ul><li></li><li>c</li></ul>",
            "- a\n  - b\n- c",
        ),
        (
            "<ul><li>a<pre>b\n c</pre></ul>",
            "- a\n\n  ```\n  b\n   c\n  ```",
        ),
    ]);
}

#[test]
fn code_keeps_its_whitespace() {
    assert_markdown(&[
        (
            "<pre><code class='language-py'>\nif a:\r\n\t<b>b</b>  &lt; *c\n\nd\n</code></pre>",
            "```py\nif a:\n\tb  < *c\n\nd\n```",
        ),
        (
            "<kbd>a</kbd><kbd>b</kbd> &lt;<span>p</span>>",
            "`a` `b` \\<p>",
        ),
        ("<pre>```</pre>", "````\n```\n````"),
        (
            "use <code>a  *b*</code> or <code>`c`</code>",
            "use `a  *b*` or `` `c` ``",
        ),
    ]);
}

#[test]
fn tables_keep_their_cells_in_their_columns() {
    assert_markdown(&[
        (
            "<table><caption>T</caption><tr><th>A<th>B<tr><td><a href=c>x</a><td>1|2<br>3</table>",
            "T\n\n| A | B |\n| --- | --- |\n| [x](https://example.com/a/c) | 1\\|2<br>3 |",
        ),
        (
            "<table><td colspan=2>A<tr><td rowspan=2>b<td>c<td>d<tr><td>e<td>f</table>",
            "| A |  |  |\n| --- | --- | --- |\n| b | c | d |\n|  | e | f |",
        ),
        (
            "<table><tr><td><h1>Page</h1><table><tr><td>a<td>b</table><td>c</table>",
            "# Page\n\n| a | b |\n| --- | --- |\n\nc",
        ),
    ]);
}

#[test]
fn links_resolve_as_in_a_browser_and_only_safe_ones_stay_links() {
    assert_markdown(&[
        (
            "<a href='../x y?q=1&amp;r#f'>a</a>",
            "[a](https://example.com/x%20y?q=1&r#f)",
        ),
        (
            "<a href=//example.org>a</a> <a href=mailto:a@example.org>b</a>",
            "[a](https://example.org/) [b](mailto:a@example.org)",
        ),
        (
            "<base href=/v2/><a href='f(x)'>a</a> <a href='g)'>b</a>",
            "[a](https://example.com/v2/f(x)) [b](https://example.com/v2/g%29)",
        ),
        (
            "<a href=' JaVa\tscript:x'>a</a> <a href=data:,x>b</a> <a href=ftp://x>c</a> <a name=x>d</a>",
            "a b c d",
        ),
        (
            "<a href=c><h2>a</h2></a><a href=d></a>",
            "## [a](https://example.com/a/c)",
        ),
        (
            "<img src=i.png alt='A [cat]'> <img src=data:,x alt=Dog><img src=j.png>",
            "![A \\[cat\\]](https://example.com/a/i.png) Dog",
        ),
    ]);
    assert_eq!(
        convert(
            "<a href='/x y'>a</a> <a href=javascript:x>b</a>",
            "markdown",
            None
        ),
        "[a](/x%20y) b"
    );
}

#[test]
fn scripts_controls_and_chrome_are_dropped() {
    assert_markdown(&[
        (
            "<!doctype html><head><title>t</title><style>p{}</style><script>if(a<b)'</p>'</script></head><!-- c -->a",
            "a",
        ),
        (
            "<nav>n</nav>a<aside><aside>s</aside>s</aside>b<footer>f</footer><p hidden>h<p>c",
            "a\n\nb\n\nc",
        ),
        (
            "<form>a <input value=v><select><option>o</select><textarea><p>t</textarea><button>b</button></form>",
            "a",
        ),
        (
            "<svg><title/><text>s</text></svg><script src=x />a<noscript>n</noscript>",
            "a",
        ),
    ]);
}

#[test]
fn raised_lowered_and_struck_text_keeps_its_meaning() {
    #[rustfmt::skip]
    assert_both(&[
        ("10<sup>6</sup>", "10<sup>6</sup>", "10^(6)"),
        ("H<sub>2</sub>O<sup> </sup>", "H<sub>2</sub>O", "H_(2)O"),
        ("2<sup>2<sup>n</sup>+1</sup>", "2<sup>2<sup>n</sup>+1</sup>", "2^(2^(n)+1)"),
        ("<del>$20</del> $10", "~~$20~~ $10", "~~$20~~ $10"),
        ("<s>20</s><ins>10</ins>", "~~20~~10", "~~20~~10"),
        ("<p style='color:red; text-decoration: line-through'>20<p>10", "~~20~~\n\n10", "~~20~~\n\n10"),
        ("m<span style=vertical-align:super>2</span>", "m<sup>2</sup>", "m^(2)"),
        ("m<sup style=vertical-align:super>2</sup>", "m<sup>2</sup>", "m^(2)"),
        ("<code>2<sup>32</sup></code>", "`2^(32)`", "2^(32)"),
        ("<pre><del>a</del>b</pre>", "```\n~~a~~b\n```", "~~a~~b"),
        ("<h1>10<sup>6</sup></h1>", "# 10<sup>6</sup>", "10^(6)"),
        ("He said <q>no</q>", "He said “no”", "He said “no”"),
        ("<ruby>漢<rp>(<rt>kan<rp>)</ruby>字", "漢(kan)字", "漢(kan)字"),
    ]);
    let deep = "<b>".repeat(1000) + "10<sup>6</sup>";
    assert_eq!(convert(&deep, "text", None), "10^(6)");
}

#[test]
fn mathml_becomes_tex() {
    #[rustfmt::skip]
    let formulas = [
        ("<msup><mn>10</mn><mn>6</mn></msup>", "10^{6}"),
        ("<mn>2</mn>\n <mfrac> <mn>1</mn> <mn>2</mn> </mfrac>", r"2 \frac{1}{2}"),
        ("<msup><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mn>2</mn></msup>", "{a + b}^{2}"),
        ("<msub><mrow/><mn>2</mn></msub><mspace/><mo>&InvisibleTimes;</mo><mi>x</mi>", "{}_{2} x"),
        ("<msqrt><mi>x</mi></msqrt><mroot><mi>x</mi><mn>3</mn></mroot>", r"\sqrt{x} \sqrt[3]{x}"),
        ("<munderover><mo>∑</mo><mn>1</mn><mi>n</mi></munderover>", "∑_{1}^{n}"),
        ("<mfenced><mfrac linethickness=0><mi>n</mi><mi>k</mi></mfrac></mfenced>", r"({n \atop k})"),
        ("<mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd></mtr></mtable>", r"\begin{matrix} 1 & 2 \\ 3 \end{matrix}"),
        ("<apply><plus/><cn>1</cn><cn>2</cn></apply>", "apply(plus, 1, 2)"),
        ("<semantics><mi>x</mi><annotation encoding=application/x-tex>\\vec x</annotation></semantics>", r"\vec x"),
        ("<semantics><mi>x</mi><annotation-xml><p>y</p></annotation-xml></semantics>", "x"),
    ];
    for (mathml, tex) in formulas {
        let html = format!("Is <math>{mathml}</math>.");
        assert_both(&[(&html, &format!("Is $`{tex}`$."), &format!("Is ${tex}$."))]);
    }
    #[rustfmt::skip]
    assert_markdown(&[
        ("<m:math><m:msub><m:mi>a</m:mi><m:mn>1</m:mn></m:msub></m:math>", "$`a_{1}`$"),
        ("<script type=math/tex>a<b</script>", "$`a<b`$"),
        ("<span><math><mi>x</mi></math></span><span aria-hidden=true>x</span> a <i aria-hidden=true>b</i>", "$`x`$ a *b*"),
        ("<math><mi>x</mi><h1>Not closed</h1>", "$`x`$\n\n# Not closed"),
    ]);
}

#[test]
fn items_keep_their_state_and_their_labels() {
    for (html, expected) in [
        (
            "<ul><li><input type=checkbox checked disabled> a<li><p><input type=CHECKBOX>b</ul>",
            "- [x] a\n- [ ] b",
        ),
        ("<ol reversed><li>a<li>b<li>c</ol>", "3. a\n2. b\n1. c"),
        ("<ol><li>a<li value=7>b<li>c</ol>", "1. a\n7. b\n8. c"),
        ("<ol type=a start=26><li>x<li>y</ol>", "- (z) x\n- (aa) y"),
        ("<ol type=I start=1994><li>x</ol>", "- (MCMXCIV) x"),
        ("<ol start=-1><li>x<li>y</ol>", "- (-1) x\n0. y"),
    ] {
        assert_both(&[(html, expected, expected)]);
    }
}

#[test]
fn a_table_stays_a_table_whatever_its_cells_hold() {
    #[rustfmt::skip]
    let cells = [
        ("<pre>if a | b:\n\tc\n</pre>", r"`if a \| b:`<br>`    c`", "if a | b: ↵     c"),
        ("<ol><li>a<li>b</ol>", "1. a<br>2. b", "1. a 2. b"),
        ("<input type=checkbox checked>", "[x]", "[x]"),
        ("<svg aria-label=Yes><path/></svg>", "Yes", "Yes"),
        ("<table><tr><td>1<td>2<tr><td>3<td>4</table>", r"1 \| 2<br>3 \| 4", "1 | 2 3 | 4"),
    ];
    for (cell, markdown, text) in cells {
        assert_both(&[(
            &format!("<table><tr><th>A<th>B<tr><td>{cell}<td>z</table>"),
            &format!("| A | B |\n| --- | --- |\n| {markdown} | z |"),
            &format!("A\tB\n{text}\tz"),
        )]);
    }
    #[rustfmt::skip]
    assert_markdown(&[
        ("<table><tr><td>a<td><pre>b</pre></table>", "| a | `b` |\n| --- | --- |"),
        // A listing beside its line numbers.
        ("<table><tr><td><pre>1\n2</pre><td><pre>a\nb</pre></table>", "```\n1\n2\n```\n\n```\na\nb\n```"),
    ]);
    let wide = "<table><tr><td colspan=70>a<td rowspan=2>b<tr><td colspan=70>c<td>d</table>";
    let expected = format!("a{0}b\nc{0}\td", "\t".repeat(70));
    assert_eq!(convert(wide, "text", None), expected);
}

#[test]
fn what_belongs_to_the_content_is_kept_and_the_rest_is_named() {
    #[rustfmt::skip]
    assert_markdown(&[
        ("<main>a<aside>Warning</aside></main><aside>Advert</aside>", "a\n\nWarning"),
        ("<article><aside>a</aside><footer>By me</footer></article>", "a\n\nBy me"),
        ("<div role=main><aside>a</aside></div><aside>b</aside>", "a"),
        ("<aside role=doc-footnote>a</aside>", "a"),
        ("<blockquote>a<footer>b</footer></blockquote>", "> a\n>\n> b"),
        ("<h2><button>Question</button></h2>Answer", "## Question\n\nAnswer"),
    ]);
    let html = "<title>t</title><script>s</script><nav>n</nav>a<aside>b</aside><p hidden>c</p><footer> </footer>";
    assert_eq!(
        call("html_to_markdown", json!({"html": html})).ok(),
        json!({"content": "a", "notes": ["Text was left out of these elements: aside, hidden, nav"]})
    );
}

#[test]
fn a_page_too_long_for_one_result_comes_as_valid_pieces() {
    // Each quote and control character takes more room in JSON than in the page.
    for whole in ["word ".repeat(600_000) + "end", "\"é\u{1}".repeat(300_000)] {
        let mut read = String::new();
        let mut start = json!(0);
        while start != Value::Null {
            let piece = call(
                "html_to_markdown",
                json!({"html": whole, "start_index": start}),
            )
            .ok();
            read += piece["content"].as_str().unwrap();
            start = piece["next_start_index"].clone();
            assert_eq!(piece["truncated"] == true, read.len() < whole.len());
        }
        assert!(read == whole);
    }
}

#[test]
fn a_long_link_around_many_blocks_gives_bounded_output() {
    let link = format!("<a href=/{}>", "x".repeat(100_000));
    let empty = format!("{link}{}</a>end", "<h1></h1>".repeat(10_000));
    assert_eq!(convert(&empty, "markdown", None), "end");
    let html = link + &"<h1>a</h1>".repeat(10_000);
    let result = call("html_to_markdown", json!({"html": html})).ok();
    assert_eq!(result["truncated"], true);
    assert!(
        result["notes"][0]
            .as_str()
            .unwrap()
            .contains("its end is missing")
    );
}

#[test]
fn malformed_html_is_never_an_error() {
    assert_markdown(&[
        ("</div>a < b <p>c<b>d</i></p", "a < b\n\nc**d**"),
        ("<td>a<li>b<h1>c</h2>d<!--", "a\n- b\n\n  # c\n\n  d"),
        ("<", "<"),
    ]);
}

#[test]
fn text_mode_has_no_markup() {
    let html = "<h1>A *b*</h1><p><a href=/x><b>c</b></a><br><code>d</code> <img src=e alt=f><ul><li>g</ul>\
                <table><tr><td>1<td>2</table><pre> h\n  i</pre><script>j</script>";
    assert_eq!(
        convert(html, "text", None),
        "A *b*\n\nc\nd f\n\n- g\n\n1\t2\n\n h\n  i"
    );
}

#[test]
fn any_depth_of_nesting_keeps_its_text_in_bounded_output() {
    for tag in [
        "<div>",
        "<b>",
        "<blockquote>",
        "<ul><li>",
        "<table><tr><td>",
        "<span></i>",
        "<a href=x>",
        "<code>",
    ] {
        let markdown = convert(&(tag.repeat(10_000) + "deep"), "markdown", None);
        assert!(
            markdown.contains("deep") && markdown.len() < 200,
            "{tag}: {markdown}"
        );
    }
    assert_eq!(
        convert(&("<div>".repeat(5000) + "<h1>a</h1>"), "markdown", None),
        "# a"
    );
}

#[test]
fn output_that_outgrows_its_input_is_cut_and_marked() {
    let long_base = format!("<base href='https://example.com/{}/'>", "x".repeat(8000));
    for html in [
        long_base + &"<a href=y>z</a>".repeat(1000),
        "<table>".to_owned() + &"<tr><td colspan=1000>a".repeat(2000),
    ] {
        assert_eq!(
            call("html_to_markdown", json!({"html": html})).ok()["truncated"],
            true
        );
    }
}

#[test]
fn errors_name_their_cause() {
    call("html_to_markdown", json!({"html": ""})).assert_invalid("html");
    call("html_to_markdown", json!({"html": "a", "mode": "pdf"})).assert_invalid("mode");
    let relative = call("html_to_markdown", json!({"html": "a", "baseUrl": "/docs"}));
    assert_eq!(
        relative.error(),
        "baseUrl is not an absolute URL: relative URL without a base"
    );
    let large = call(
        "html_to_markdown",
        json!({"html": "a".repeat((5 << 20) + 1)}),
    );
    assert_eq!(
        large.error(),
        "HTML input (5242881 bytes) exceeds the 5242880-byte cap"
    );
    let small =
        data::html_to_markdown(HtmlToMarkdownOptions::default().max_input_bytes(3)).unwrap();
    assert_eq!(
        call_tool(&small, json!({"html": "éé"})).error(),
        "HTML input (4 bytes) exceeds the 3-byte cap"
    );
}

const MARKUP: &[&str] = &[
    "<p>",
    "</p>",
    "<b>",
    "</b>",
    "<i>",
    "<ul>",
    "</ul>",
    "<ol start=0>",
    "<li>",
    "</li>",
    "<table>",
    "</table>",
    "<tr>",
    "<td rowspan=2>",
    "</td>",
    "<pre>",
    "</pre>",
    "<code>",
    "<a href=x>",
    "</a>",
    "<h1>",
    "<br>",
    "<hr>",
    "<blockquote>",
    "<sup>",
    "<del>",
    "<math>",
    "<msup>",
    "<th>",
    "<ol reversed type=i>",
    "<input type=checkbox>",
    "<nav>",
    "</nav>",
    "<img alt=é src=y>",
    "<",
    "&",
    "!",
    "é",
    " ",
    "\n",
    "\0",
];
const PROSE: &[&str] = &[
    "a", "1", ".", ")", " ", " ", "*", "_", "`", "#", "-", "+", "=", "~", "|", ":", "[", "]", "(",
    "!", "\\", "<", ">", "&", "amp;", "/", "@",
];

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn no_markup_makes_it_panic(html in random_concatenation(MARKUP, 25)) {
        for mode in ["markdown", "text"] {
            call("html_to_markdown", json!({"html": html, "mode": mode})).ok();
        }
    }

    #[test]
    fn a_markdown_reader_sees_a_pages_text_as_text(text in random_concatenation(PROSE, 8)) {
        let markdown = convert(&text.replace('&', "&amp;").replace('<', "&lt;"), "markdown", None);
        let mut read = String::new();
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
            match event {
                Event::Text(text) => read += &text,
                Event::Start(Tag::Paragraph) | Event::End(_) => {}
                other => prop_assert!(false, "{markdown:?} has {other:?}"),
            }
        }
        prop_assert_eq!(read, text.split_whitespace().collect::<Vec<_>>().join(" "));
    }
}
