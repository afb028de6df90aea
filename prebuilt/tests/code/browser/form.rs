//! A model with no vision fills in a form.

use serde_json::json;
use toolwright::Block;

use super::{element, showing};
use crate::support::text;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn a_form_is_filled_in_and_sent_by_its_elements_alone() {
    let (browser, server, _) = showing(include_str!("form.html")).await;
    browser
        .js("document.readyState == 'complete' || await new Promise(r => onload = r)")
        .await;
    let view = browser.act("wait", "duration", 0).await;
    let listed = view["elements"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(listed.map(|e| format!("{} {}", text(&e["role"]), text(&e["name"]))))
            .join(", "),
        "textbox Name, textbox Password, combobox Tea, checkbox Wrap it, textbox Note, \
         button Send, button Later, link Shadowed, button Framed"
    );
    assert_eq!(element(&view, "Later")["disabled"], true);
    assert_eq!(
        element(&view, "Tea")["options"],
        json!(["Assam", "Oolong", "Sencha"])
    );
    element(&browser.click(&view, "Framed").await, "Pressed");

    assert_eq!(
        element(&browser.click(&view, "Name").await, "Name")["focused"],
        true
    );
    browser.act("press_key", "key", "Control+a").await;
    browser.act("type", "text", "Zoë & 🦀!!").await;
    browser.act("press_key", "key", "Backspace").await;
    browser.act("press_key", "key", "tab").await;
    browser.act("type", "text", "hunter2").await;
    browser.click(&view, "Tea").await;
    browser.act("type", "text", "Oolong").await;
    browser.act("press_key", "key", "Enter").await;
    browser.click(&view, "Wrap it").await;
    browser.click(&view, "Note").await;
    browser.act("type", "text", "a\tb\n").await;
    let view = browser.act("type", "text", "x".repeat(300)).await;
    let values = ["Name", "Password", "Tea"].map(|name| &element(&view, name)["value"]);
    assert_eq!(values, ["Zoë & 🦀!", "*******", "Oolong"]);
    assert_eq!(element(&view, "Wrap it")["checked"], true);

    let result = browser.call(json!({"action": "wait", "duration": 0})).await;
    let Some(Block::Image(screenshot)) = result.output().unwrap().blocks().nth(1) else {
        panic!("no image");
    };
    let size = [1280_u32, 720].map(u32::to_be_bytes).concat();
    assert_eq!(
        (screenshot.media_type(), &screenshot.bytes()[16..24]),
        ("image/png", &*size)
    );
    assert!(result.is_tainted());
    let kept = concat!(env!("CARGO_TARGET_TMPDIR"), "/form.png");
    std::fs::write(kept, screenshot.bytes()).unwrap();

    let sent = browser.click(&view, "Send").await;
    assert_eq!(
        [&sent["title"], &sent["url"]],
        ["/thanks", &server.url("/thanks")]
    );
    let posted = server
        .seen()
        .into_iter()
        .find(|seen| seen.method == "POST")
        .unwrap();
    let fields = "name=Zo%C3%AB+%26+%F0%9F%A6%80%21&secret=hunter2&tea=Oolong&gift=on";
    assert_eq!(
        posted.body,
        format!("{fields}&note=a%09b%0D%0A{}&token=t", "x".repeat(300))
    );
}
