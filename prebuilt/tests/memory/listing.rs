//! Listing memories, and their dates.

use std::time::{Duration, SystemTime};

use serde_json::json;
use toolwright_prebuilt::memory::{self, Entry, MemoryConfig, Scope, Search};

use crate::embedders::AngleEmbedder;
use crate::support::{Caller, Place, column, merged, wait};

on_both_stores! {
    dates_tell_a_correction_from_what_it_corrects,
    pages_of_any_size_give_each_memory_once,
    a_list_is_filtered_and_needs_no_embedder,
}

fn dates_tell_a_correction_from_what_it_corrects(place: &Place) {
    let store = place.open();
    let tool = Caller::on(&store);
    let before = SystemTime::now() - Duration::from_millis(1);
    let friday = tool.store("meets on Friday @0")["id"].take();
    let hit = wait(store.search(&Scope::user(""), Search::all()))
        .unwrap()
        .remove(0);
    assert!((before..=SystemTime::now()).contains(&hit.created_at));

    const OLD: &str = "2001-09-09T01:46:40.000Z";
    let age = || {
        place
            .sql()
            .run("UPDATE records SET created_at = 1000000000000, updated_at = 1000000000000")
    };
    let newest = |expected: &str| {
        let hits = tool.ok(json!({"query": "@0.0"}));
        assert_eq!(hits[0]["content"], expected);
        assert!(hits[0]["updated_at"].as_str() > Some(OLD));
        assert_eq!(hits[1]["updated_at"], OLD);
        hits[0]["created_at"].clone()
    };
    age();
    tool.store("meets on Thursday @0");
    assert_ne!(newest("meets on Thursday @0"), OLD);
    age();
    tool.store("meets on Friday @0");
    assert_eq!(newest("meets on Friday @0"), OLD);
    age();
    tool.ok(json!({"action": "update", "memory_id": friday, "content": "meets on Monday @0"}));
    assert_eq!(newest("meets on Monday @0"), OLD);
}

fn pages_of_any_size_give_each_memory_once(place: &Place) {
    let store = place.open();
    // Some are refused, and so have no vector.
    let mut texts: Vec<_> = (0..60)
        .map(|i| format!("{} {i}", if i % 9 == 0 { "poison" } else { "note" }))
        .collect();
    wait(store.store_all(&Scope::user("u"), texts.iter().map(Entry::new))).unwrap();
    wait(store.store(&Scope::user("v"), Entry::new("another's"))).unwrap();
    wait(store.flush()).unwrap_err();
    texts.reverse();

    let config = MemoryConfig::default().store(store.clone());
    for tool in [
        memory::memory_tool(&config),
        memory::make_user_memory_tool(&config),
    ] {
        let tool = Caller::new(tool.unwrap()).user("u");
        for (limit, expected_pages) in [(7, 9), (30, 2), (500, 2)] {
            let mut pages = Vec::new();
            let mut offset = json!(0);
            while !offset.is_null() {
                let page = tool.ok(json!({"action": "list", "limit": limit, "offset": offset}));
                pages.push(column(&page["memories"], "content"));
                offset = page["next_offset"].clone();
            }
            assert_eq!(pages.len(), expected_pages);
            assert_eq!(pages.concat(), texts);
        }
        let beyond = tool.ok(json!({"action": "list", "offset": i64::MAX}));
        assert_eq!(beyond, json!({"memories": []}));
    }

    let ranked = |search: Search| wait(store.search(&Scope::user("u"), search)).unwrap();
    let best = ranked(Search::new("note").limit(10));
    assert_eq!(ranked(Search::new("note").limit(6).offset(4)), best[4..]);
    assert_eq!(ranked(Search::new("note").offset(usize::MAX)), []);
}

fn a_list_is_filtered_and_needs_no_embedder(place: &Place) {
    let tool = Caller::on(&place.open_with(&AngleEmbedder::with(|state| state.is_down = true)));
    let list = |filter| {
        let page = tool.ok(merged(json!({"action": "list"}), filter));
        column(&page["memories"], "content").join(" ")
    };
    assert_eq!(list(json!({})), "");
    tool.store_with("one", json!({"memory_type": "semantic"}));
    tool.store_with("two", json!({"category": "work"}));
    assert_eq!(list(json!({})), "two one");
    assert_eq!(list(json!({"memory_type": "semantic"})), "one");
    assert_eq!(list(json!({"category": "work"})), "two");
}
