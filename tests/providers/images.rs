//! A history never holds more images than its provider takes.

use serde_json::json;
use toolwright::{Block, Conversation, Output, Provider, Registry, ToolCall, ToolResult};

use crate::takes_back::{history, images};
use crate::wire::{Api, api};

const NOTICE: &str = "[An image was left out here.]";

fn providers() -> impl Iterator<Item = Provider> {
    Provider::ALL
        .iter()
        .copied()
        .filter(|provider| *provider != Provider::Mcp)
}

/// Appends a result with these files as its images, and returns their Base64.
fn show(conversation: &mut Conversation, files: &[Vec<u8>]) -> Vec<String> {
    let output = files.iter().fold(Output::text("Seen."), |all, file| {
        all.with_image("image/png", &file[..])
    });
    let encoded = output.blocks().filter_map(|block| match block {
        Block::Image(image) => Some(image.to_base64()),
        _ => None,
    });
    let encoded = encoded.collect();
    conversation.push_results([(&ToolCall::new("a", "look", "{}"), &ToolResult::from(output))]);
    encoded
}

fn text(conversation: &Conversation) -> String {
    json!(conversation.messages()).to_string()
}

#[test]
fn the_oldest_images_are_replaced_by_a_notice() {
    for provider in providers() {
        let limit = match api(provider) {
            Api::Anthropic | Api::Bedrock => 20,
            Api::Gemini => 3000,
            _ => 50,
        };
        let mut conversation = Conversation::new(provider);
        let files = Vec::from_iter((0..limit + 3).map(|n: usize| n.to_string().into_bytes()));
        let mut sent = show(&mut conversation, &files[..2]);
        sent.extend(show(&mut conversation, &files[2..limit]));
        assert_eq!(images(conversation.messages()), sent, "{provider}");
        assert!(!text(&conversation).contains(NOTICE));

        sent.extend(show(&mut conversation, &files[limit..]));
        assert_eq!(images(conversation.messages()), sent[3..], "{provider}");
        let text = text(&conversation);
        assert!(
            text.matches(NOTICE).count() >= 2 && !text.contains("[]"),
            "{provider}"
        );
        assert_eq!(text.matches("Seen.").count(), 3);
    }
}

#[test]
fn large_images_are_replaced_sooner() {
    let mut conversation = Conversation::new(Provider::Bedrock);
    show(&mut conversation, &[b"small".to_vec()]);
    for byte in 1..=4 {
        show(&mut conversation, &[vec![byte; 3_600_000]]);
    }
    let starts = images(conversation.messages())
        .into_iter()
        .map(|data| &data[..4]);
    assert_eq!(Vec::from_iter(starts), ["AgIC", "AwMD", "BAQE"]);
}

#[test]
fn an_image_that_is_refused_even_alone_says_why() {
    let png = |height: u32| {
        [
            &b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x05\0"[..],
            &height.to_be_bytes(),
        ]
        .concat()
    };
    let jpeg = |height: u16| {
        [
            &b"\xFF\xD8\xFF\xE0\0\x04ab\xFF\xC0\0\x11\x08"[..],
            &height.to_be_bytes(),
            b"\x05\0",
        ]
        .concat()
    };
    for (file, reason) in [
        (png(8001), "a side is over 8000 pixels"),
        (jpeg(8001), "a side is over 8000 pixels"),
        (vec![1; 3_750_001], "it is over 3750000 bytes"),
        (Vec::new(), "it is empty"),
    ] {
        let mut conversation = Conversation::new(Provider::Anthropic);
        let sent = show(
            &mut conversation,
            &[file, png(8000), jpeg(8000), jpeg(1)[..9].to_vec()],
        );
        assert_eq!(images(conversation.messages()), sent[1..]);
        assert!(text(&conversation).contains(reason), "{reason}");
    }
}

#[test]
fn a_text_only_model_gets_results_as_plain_text() {
    let notice =
        "Seen.\n[An image of type image/png was left out: this model is not shown images.]";
    for provider in providers() {
        let mut conversation = Conversation::new(provider).with_images(false);
        show(&mut conversation, &[b"PNG".to_vec()]);
        let mut expected = Conversation::new(provider);
        expected.push_results([(
            &ToolCall::new("a", "look", "{}"),
            &Output::text(notice).into(),
        )]);
        assert_eq!(conversation.messages(), expected.messages());
    }
    let mut conversation = Conversation::new(Provider::Mcp).with_images(false);
    let sent = show(&mut conversation, &[b"PNG".to_vec()]);
    assert!(!text(&conversation).contains(&sent[0]));
}

#[test]
fn turning_images_off_covers_an_earlier_or_a_restored_history() {
    for provider in providers() {
        let mut saved = Conversation::new(provider);
        show(&mut saved, &[b"PNG".to_vec()]);
        let mut restored = Conversation::new(provider).with_images(false);
        *restored.messages_mut() = saved.messages().to_vec();
        let request = restored.request(&Registry::new()).unwrap();

        let saved = saved.with_images(false);
        assert!(images(saved.messages()).is_empty(), "{provider}");
        assert!(text(&saved).contains(NOTICE), "{provider}");
        assert_eq!(history(provider, &request), saved.messages());
    }
}

#[test]
fn json_that_looks_like_an_image_is_not_one() {
    let data = json!({"content": [{"image": {"a": 1}, "inlineData": {"mimeType": "image/png"}}]});
    for provider in [Provider::Bedrock, Provider::Gemini] {
        let mut conversation = Conversation::new(provider).with_images(false);
        conversation.push_results([(
            &ToolCall::new("a", "t", "{}"),
            &Output::from(data.clone()).into(),
        )]);
        assert!(text(&conversation).contains(&data.to_string()));
    }
}
