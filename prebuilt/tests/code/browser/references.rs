//! Acting on elements by their references, as a model with no vision does.

use serde_json::{Value, json};

use super::{browser, element, showing};
use crate::server::{Answer, Server};
use crate::support::{assert_has, text};

const LOGIN: &str = "<title>Log in</title><form method=post action=/login>\
    <label>User <input name=user value=guest></label>\
    <label>Password <input name=password type=password></label><button>Log in</button></form>";
const CLAIM: &str = "<title>Claim</title><form method=post action=/claim enctype=multipart/form-data>\
    <label>Day <input name=day type=date required></label><div style='height: 3000px'></div>\
    <label>Kind <select name=kind><option value=t>Travel<option value=m>Meals</select></label>\
    <label>Receipt <input name=receipt type=file></label>\
    <label><input name=agreed type=checkbox> I agree</label><button>Send</button></form>";

/// A page with a table of the parts of a multipart body.
fn receipt(body: &str) -> String {
    let row = |part: &str| {
        let (head, rest) = part.split_once("\r\n\r\n")?;
        let names = Vec::from_iter(head.split('"').skip(1).step_by(2)).join(" ");
        Some(format!("<tr><td>{names}<td>{}", rest.lines().next()?))
    };
    let rows = String::from_iter(body.split("Content-Disposition").filter_map(row));
    format!("<h1>Received</h1><table><tr><th>Field<th>Value{rows}</table><a href=/claim>Again</a>")
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn logging_in_and_sending_a_form_takes_references_alone() {
    let server = Server::new(|seen| {
        let is_known = seen.header("cookie") == Some("session=1");
        match (&*seen.method, &*seen.target) {
            ("POST", "/login") if seen.body == "user=ada&password=p%26ss" => {
                Answer::redirect(303, "/claim").header("set-cookie", "session=1")
            }
            ("GET", "/claim") if is_known => Answer::html(CLAIM),
            ("POST", "/claim") if is_known => Answer::html(receipt(&seen.body)),
            _ => Answer::html(LOGIN),
        }
    })
    .await;
    let browser = browser(|options| options.allowed_addresses([server.address]));
    std::fs::create_dir(browser.root().join("scans")).unwrap();
    std::fs::write(browser.root().join("scans/lunch.txt"), "Soup 12.50").unwrap();

    let view = browser.act("goto", "url", server.url("/claim")).await;
    browser.fill(&view, "User", "ada").await;
    let typed = json!({"action": "type", "text": "p&ss"});
    let typed = browser.on(&view, "Password", typed).await;
    assert!(!typed.to_string().contains("p&ss"));
    let claim = browser.press(&view, "Log in").await;
    assert_eq!(claim["title"], "Claim");

    let view = browser.just("read_page").await;
    assert_eq!(element(&view, "Day")["type"], "date");
    assert_eq!(element(&view, "Send").get("coordinate"), None);
    let refused = browser.press(&view, "Send").await;
    assert!(element(&refused, "Day")["invalid"].is_string(), "{refused}");
    browser.fill(&view, "Day", "2024-03-05").await;
    let choice = json!({"action": "select_option", "options": ["Meals"]});
    browser.on(&view, "Kind", choice).await;
    let upload = json!({"action": "upload_file", "files": ["scans/lunch.txt"]});
    let chosen = browser.on(&view, "Receipt", upload).await;
    assert_eq!(element(&chosen, "Receipt")["value"], "lunch.txt");
    browser.press(&view, "I agree").await;
    browser.press(&view, "Send").await;

    let page = browser.just("read_page").await;
    let words = Vec::from_iter(text(&page["page_markdown"]).split_whitespace()).join(" ");
    for part in [
        "# Received",
        "| day | 2024-03-05 | | kind | m | | receipt lunch.txt | Soup 12.50 | | agreed | on |",
        &format!("[Again]({})", server.url("/claim")),
    ] {
        assert_has(&words, part);
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_reference_names_one_element_for_as_long_as_that_lasts() {
    let (browser, server, view) = showing(
        "<body onclick='document.title = event.composedPath()[0].textContent'>\
         <button id=first>First</button><button id=store onmouseenter='document.title = `over`'>Second</button>\
         <button disabled>Off</button><p id=host>Slotted</p>\
         <iframe style='padding: 40px' srcdoc='<button onclick=\"top.document.title = `Framed`\">Framed</button><p style=\"height: 900px\">'></iframe>\
         <p style='height: 3000px'></p>\
         <script>host.attachShadow({mode: 'open'}).innerHTML = '<button aria-label=Custom><slot></slot></button>'</script>",
    )
    .await;
    let hovered = browser
        .on(&view, "Second", json!({"action": "hover"}))
        .await;
    assert_eq!(hovered["title"], "over");
    browser
        .js("first.before(Object.assign(document.createElement('button'), {textContent: 'New'}))")
        .await;
    let now = browser.just("read_page").await;
    assert_eq!(
        element(&now, "First")["ref"],
        element(&view, "First")["ref"]
    );
    for (name, title) in [("First", "First"), ("Framed", "Framed"), ("New", "New")] {
        browser
            .js("frames[0].scrollTo(0, 500); scrollTo(0, 2000)")
            .await;
        assert_eq!(browser.press(&now, name).await["title"], title);
    }
    assert_eq!(
        element(&browser.press(&now, "Custom").await, "Custom")["focused"],
        true
    );

    let refusal = async |name| {
        browser
            .refuses("click", "ref", element(&view, name)["ref"].clone())
            .await
    };
    assert_eq!(refusal("Off").await, "That element is disabled");
    browser.js("first.hidden = true").await;
    assert_eq!(refusal("First").await, "That element is hidden");
    browser
        .js("first.outerHTML = '<div style=\"position: fixed; inset: 0\"></div>'")
        .await;
    assert_has(refusal("First").await, "There is no element e");
    assert_eq!(
        refusal("Second").await,
        "That element is covered by another"
    );
    for action in ["goto", "new_tab"] {
        browser.act(action, "url", server.url("/")).await;
        assert_has(refusal("Second").await, "There is no element e");
    }
    assert_has(
        browser.refuses("click", "ref", "\"); close(); (\"").await,
        "There is no element",
    );
}

const FIELDS: &str = "<body onchange='changed.push(event.target.ariaLabel)'><script>changed = []</script>\
    <input aria-label=a value='a text that is longer than its field is wide'><input aria-label=b>\
    <input aria-label=email type=email value='a@very.long.example.name.of.a.host'><input aria-label=short maxlength=3>\
    <textarea aria-label=area>one\ntwo\nthree</textarea><div aria-label=rich contenteditable><b>old</b> text</div>\
    <input aria-label=number type=number value=1><input aria-label=date type=date><input aria-label=time type=time>\
    <input aria-label=moment type=datetime-local><input aria-label=month type=month><input aria-label=week type=week>\
    <input aria-label=color type=color><input aria-label=range type=range max=10>\
    <input aria-label=fixed readonly value=x><input aria-label=box type=checkbox>\
    <select aria-label=one><option>Assam<option value=oo>Oolong<option disabled>Gone</select>\
    <select aria-label=many multiple><option selected>A<option>B<option>C</select>";

fn value(view: &Value, name: &str) -> Value {
    element(view, name)["value"].clone()
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn text_and_keys_go_to_the_element_that_is_named() {
    let (browser, _server, view) = showing(FIELDS).await;
    let lost = browser.act("type", "text", "x").await;
    assert_has(&lost["notes"], "No field had the focus");
    browser.press(&view, "a").await;
    let point = &element(&view, "b")["coordinate"];
    let typed = browser
        .ok(json!({"action": "type", "coordinate": point, "text": "here"}))
        .await;
    assert_eq!(
        [value(&typed, "a"), value(&typed, "b")],
        [value(&view, "a"), json!("here")]
    );

    for name in ["a", "email", "area", "rich"] {
        let typed = browser
            .on(&view, name, json!({"action": "type", "text": "z"}))
            .await;
        assert_eq!(
            value(&typed, name),
            format!("{}z", text(&value(&view, name)))
        );
        let filled = browser.fill(&view, name, "n@w").await;
        assert_eq!(
            (value(&filled, name), filled.get("notes")),
            (json!("n@w"), None)
        );
        assert_eq!(
            value(&browser.fill(&view, name, "").await, name),
            Value::Null
        );
    }
    let erased = browser
        .on(
            &view,
            "b",
            json!({"action": "press_key", "key": "Backspace"}),
        )
        .await;
    assert_eq!(value(&erased, "b"), "her");
    assert_has(
        &browser.fill(&view, "short", "abcdef").await["notes"],
        r#"holds \"abc\""#,
    );

    for action in ["type", "fill"] {
        for (name, cause) in [("fixed", "read-only"), ("box", "takes no text")] {
            let reference = &element(&view, name)["ref"];
            let arguments = json!({"action": action, "ref": reference, "text": "y"});
            assert_has(browser.error(arguments).await, cause);
        }
    }
    let extra = json!({"action": "hover", "text": "y", "url": "", "duration": 0, "files": []});
    let hovered = browser.on(&view, "box", extra).await;
    assert_eq!(hovered["notes"], json!(["This action ignored text"]));
    assert_eq!(element(&hovered, "box")["checked"], false);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn dates_and_their_like_get_the_value_that_was_typed_or_stay_as_they_were() {
    let (browser, _server, view) = showing(FIELDS).await;
    browser.press(&view, "date").await;
    assert_eq!(
        value(&browser.act("type", "text", "2024-03-15").await, "date"),
        "2024-03-15"
    );
    for (action, name, good, bad) in [
        ("type", "date", "1999-12-31", "2023-02-29"),
        ("fill", "date", "2024-02-29", "20240315"),
        ("type", "time", "14:30", "25:00"),
        ("fill", "moment", "2024-03-15T14:30", "2024-03-15"),
        ("type", "month", "2024-03", "March"),
        ("fill", "week", "2024-W11", "11"),
        ("type", "color", "#ff8800", "#ff88zz"),
        ("fill", "range", "7", "11"),
        ("fill", "number", "-2.5", "1,5"),
    ] {
        browser.js("changed = []").await;
        let reference = &element(&view, name)["ref"];
        let entering = |text| json!({"action": action, "ref": reference, "text": text});
        browser.ok(entering(good)).await;
        assert_has(browser.error(entering(bad)).await, "takes a");
        let after = browser.press(&view, "b").await;
        assert_eq!(value(&after, name), good);
        assert_eq!(browser.js("changed").await, json!([name]));
    }
    // The same day whether the browser's locale puts the month or the day first.
    for (name, shown, expected) in [
        ("date", "04/04/2024", "2024-04-04"),
        ("time", "12:05 AM", "00:05"),
    ] {
        let filled = browser.fill(&view, name, shown).await;
        assert_eq!(value(&filled, name), expected);
        assert_has(&filled["notes"], &format!("was read as {expected}"));
    }
    assert_eq!(
        value(&browser.fill(&view, "date", "").await, "date"),
        Value::Null
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn options_are_chosen_by_label_or_value() {
    let (browser, _server, view) = showing(FIELDS).await;
    let choosing = |name, options: &[&str]| json!({"action": "select_option", "ref": element(&view, name)["ref"], "options": options});
    for (name, options, expected) in [
        ("one", &["oo"][..], json!("Oolong")),
        ("one", &["assam"], json!("Assam")),
        ("many", &["B", "C"], json!("B, C")),
        ("many", &[], Value::Null),
    ] {
        assert_eq!(
            value(&browser.ok(choosing(name, options)).await, name),
            expected
        );
    }
    assert_eq!(
        browser.js("changed").await,
        json!(["one", "one", "many", "many"])
    );
    for (name, options, words) in [
        (
            "one",
            &["Mint"][..],
            r#"include [\"Assam\",\"Oolong\",\"Gone\"]"#,
        ),
        ("one", &["Gone"], "is disabled"),
        ("one", &["Assam", "Oolong"], "exactly one"),
        ("a", &["Assam"], "not a select list"),
    ] {
        assert_has(browser.failure(choosing(name, options)).await, words);
    }
    assert_eq!(
        value(&browser.fill(&view, "one", "Oolong").await, "one"),
        "Oolong"
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn scrolling_moves_the_box_that_is_named() {
    let (browser, _server, view) = showing(
        "<!doctype html><div id=box style='width: 200px; height: 100px; overflow: auto'>\
         <a href=#>Inside</a><p style='height: 900px'></div><p style='height: 3000px'>",
    )
    .await;
    browser
        .on(&view, "Inside", json!({"action": "scroll_down"}))
        .await;
    browser.act("scroll_down", "coordinate", "50,50").await;
    assert_eq!(
        browser.js("[box.scrollTop, scrollY]").await,
        json!([200, 0])
    );
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn what_a_script_makes_clickable_has_one_reference() {
    let (browser, _server, view) = showing(
        "<style>.hand { cursor: pointer }</style>\
         <div id=card class=hand><b>Green</b> <i>tea</i></div><p>Plain\
         <button><span class=hand>Brew</span></button>\
         <label class=hand><input type=checkbox> Wrap</label>\
         <div role=combobox aria-label=Size>Small</div>\
         <script>card.addEventListener('click', () => document.title = 'opened')</script>",
    )
    .await;
    let listed = view["elements"].as_array().unwrap().iter();
    let names = Vec::from_iter(listed.map(|element| text(&element["name"])));
    assert_eq!(names, ["Green tea", "Brew", "Wrap", "Size"]);
    assert_eq!(value(&view, "Size"), "Small");
    assert_eq!(browser.press(&view, "Green tea").await["title"], "opened");
}
