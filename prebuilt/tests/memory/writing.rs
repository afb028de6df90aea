//! `memory_tool`'s store, update and delete.

use std::collections::BTreeMap;

use serde_json::json;
use toolwright_prebuilt::memory::{
    self, Entry, MemoryConfig, MemoryErrorKind, Scope, Search, Uuid,
};

use crate::embedders::AngleEmbedder;
use crate::support::{Caller, NOTHING, Place, assert_mentions, merged, wait};

on_both_stores! {
    a_memory_is_stored_with_defaults,
    a_key_updates_in_place_within_its_type,
    only_the_same_text_in_the_same_type_and_category_is_skipped,
    similar_memories_are_all_kept,
    every_acknowledged_text_survives_indexing_and_restarts,
    update_merges_or_replaces_metadata,
    update_changes_only_what_it_names,
    delete_leaves_no_trace,
    missing_arguments_are_named_in_order,
    values_up_to_the_limits_are_kept_and_larger_ones_refused,
    a_batch_is_all_or_nothing,
}

fn a_memory_is_stored_with_defaults(place: &Place) {
    let tool = Caller::on(&place.open());
    let reply = tool.store("Likes tea");
    let hit = tool.best("Likes tea");
    let id: Uuid = hit["id"].as_str().unwrap().parse().unwrap();
    assert_eq!(
        reply,
        json!({"status": "scheduled", "action": "store", "id": id})
    );
    let expected = json!({
        "id": id, "content": "Likes tea", "score": 1.0,
        "memory_type": "episodic", "metadata": {}, "category": "general",
        "created_at": hit["created_at"], "updated_at": hit["created_at"],
    });
    assert_eq!(hit, expected);
}

fn a_key_updates_in_place_within_its_type(place: &Place) {
    let tool = Caller::on(&place.open());
    let first = json!({"memory_key": "home", "category": "places", "metadata": {"a": 1}});
    tool.store_with("Lives in Oslo", first);
    let id = tool.best("Lives in Oslo")["id"].take();
    let reply = tool.store_with(
        "Lives in Rome",
        json!({"memory_key": "home", "metadata": {"b": 2}}),
    );
    assert_eq!(reply["id"], id);
    assert_mentions(&reply["notes"], "the same key: Lives in Oslo");
    let hit = tool.best("Lives in Rome");
    assert_eq!((&hit["id"], &hit["category"]), (&id, &json!("places")));
    assert_eq!(
        hit["metadata"],
        json!({"a": 1, "b": 2, "memory_key": "home"})
    );

    tool.store_with(
        "Lives in Bern",
        json!({"memory_key": "home", "write_mode": "replace"}),
    );
    assert_eq!(
        tool.best("Lives in Bern")["metadata"],
        json!({"memory_key": "home"})
    );
    tool.store_with(
        "Home is a flat",
        json!({"memory_key": "home", "memory_type": "semantic"}),
    );
    assert_eq!(place.sql().contents(), ["Lives in Bern", "Home is a flat"]);
}

fn only_the_same_text_in_the_same_type_and_category_is_skipped(place: &Place) {
    let store = place.open();
    let tool = Caller::on(&store);
    let first = tool.store("Likes tea");
    let again = tool.store(" likes\nTEA");
    assert_mentions(&again["notes"], "Skipped");
    assert_eq!(again["id"], first["id"]);
    for difference in [
        json!({"memory_type": "semantic"}),
        json!({"category": "drinks"}),
        json!({"memory_key": "k"}),
        json!({"content": "Likes tea?"}),
    ] {
        let reply = tool.store_with("Likes tea", difference);
        assert!(
            reply["notes"].is_null() && reply["id"] != first["id"],
            "{reply}"
        );
    }
    let stored = wait(store.put(&Scope::user(""), Entry::new("likes tea"))).unwrap();
    assert!(stored.was_skipped() && stored.id() == first["id"]);
    wait(store.flush()).unwrap();
    assert_eq!(place.sql().count("vectors"), 5);
}

fn similar_memories_are_all_kept(place: &Place) {
    let store = place.open();
    // These all have the very same vector.
    let texts = [
        "allergic to peanuts @0",
        "not allergic to peanuts @0",
        "meets on Friday @0",
        "meets on Thursday @0",
    ];
    for text in texts {
        Caller::on(&store).store(text);
    }
    wait(store.flush()).unwrap();
    assert_eq!(place.sql().contents(), texts);
    assert_eq!(place.sql().count("vectors"), 4);
}

/// Runs random writes, flushes, outages and restarts against a map of what must be stored.
fn every_acknowledged_text_survives_indexing_and_restarts(place: &Place) {
    const PHRASES: [&str; 8] = [
        "allergic",
        "not allergic",
        "NOT  allergic",
        "Friday",
        "Thursday",
        "3 May",
        "ชอบชา",
        "poison",
    ];
    for seed in 0..4 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let user = format!("user {seed}");
        let embedder = AngleEmbedder::default();
        let mut store = place.open_with(&embedder);
        let mut expected = BTreeMap::new();
        for _ in 0..60 {
            let [first, second] = [(); 2].map(|()| rng.choice(PHRASES).unwrap());
            // No two vectors are more than two degrees apart.
            let text = format!("{first} {second} @{}", rng.u8(..3));
            let kind = rng.choice(["episodic", "semantic"]).unwrap();
            let category = rng.choice(["general", "health"]).unwrap();
            let filing = json!({"memory_type": kind, "category": category});
            let reply = Caller::on(&store).user(&*user).store_with(&text, filing);
            let id = reply["id"].as_str().unwrap().to_owned();
            let key = (text.to_lowercase().replace("  ", " "), kind, category);
            assert_eq!(
                !reply["notes"].is_null(),
                expected.contains_key(&key),
                "{text}"
            );
            assert_eq!(expected.entry(key).or_insert((id.clone(), text)).0, id);
            match rng.u8(..16) {
                0 => store = place.open_with(&embedder),
                1 => store = place.words_only(),
                // It fails while the embedder is down, or refuses a text.
                2 => drop(wait(store.flush())),
                3 => embedder.state().is_down = rng.bool(),
                _ => {}
            }
        }
        drop(store);
        let working = AngleEmbedder::with(|state| state.takes_poison = true);
        embedder.state().takes_poison = true;
        wait(place.open_with(&working).flush()).unwrap();

        let restarted = place.open_with(&working);
        for (id, text) in expected.values() {
            let hits = wait(restarted.search(&Scope::user(&user), Search::new(text).limit(50)));
            let is_found = hits
                .unwrap()
                .iter()
                .any(|hit| hit.id == *id && hit.content == *text);
            assert!(is_found, "seed {seed} lost {text:?}");
        }
        let rows = format!("vectors JOIN scopes ON id = scope WHERE name = '{user}'");
        assert_eq!(place.sql().count(&rows), expected.len(), "seed {seed}");
    }
}

fn update_merges_or_replaces_metadata(place: &Place) {
    let tool = Caller::on(&place.open());
    tool.store_with("old @0", json!({"metadata": {"a": 1, "b": 1}}));
    let update =
        json!({"action": "update", "memory_id": tool.best("@0")["id"], "content": "new @80"});
    let reply = tool.ok(merged(
        update.clone(),
        json!({"metadata": {"b": 2, "c": [null]}}),
    ));
    assert_eq!(
        reply,
        json!({"status": "scheduled", "action": "update", "id": update["memory_id"]})
    );
    let hit = tool.best("x @80.0");
    assert_eq!(
        (&hit["content"], &hit["score"]),
        (&json!("new @80"), &json!(1.0))
    );
    assert_eq!(hit["metadata"], json!({"a": 1, "b": 2, "c": [null]}));
    assert_eq!(Caller::on(&place.words_only()).search("old"), NOTHING);

    tool.ok(merged(
        update,
        json!({"metadata": {"d": 4}, "write_mode": "replace"}),
    ));
    assert_eq!(tool.best("new")["metadata"], json!({"d": 4}));
}

fn update_changes_only_what_it_names(place: &Place) {
    let tool = Caller::on(&place.open());
    tool.store_with(
        "one",
        json!({"memory_type": "entity", "category": "work", "memory_key": "k"}),
    );
    tool.store_with("other", json!({"memory_type": "custom", "memory_key": "k"}));
    let update = json!({"action": "update", "memory_id": tool.best("one")["id"], "content": "two"});
    let in_entities =
        |category| tool.found(json!({"query": "x", "memory_type": "entity", "category": category}));
    tool.ok(update.clone());
    assert_eq!(in_entities("work"), ["two"]);
    tool.ok(merged(update.clone(), json!({"category": "home"})));
    assert_eq!(
        (in_entities("work").len(), in_entities("home").len()),
        (0, 1)
    );
    let clash = tool.error(merged(update, json!({"memory_type": "custom"})));
    assert_mentions(clash, "already has the memory_key \"k\"");
}

fn delete_leaves_no_trace(place: &Place) {
    let tool = Caller::on(&place.open());
    tool.store("Likes tea");
    let id = tool.best("tea")["id"].as_str().unwrap().to_owned();
    let delete = json!({"action": "delete", "memory_id": id});
    assert_eq!(
        tool.ok(delete.clone()),
        json!({"status": "scheduled", "action": "delete", "id": id})
    );
    assert_eq!(tool.search("Likes tea"), NOTHING);
    assert_eq!(
        ["records", "words", "vectors", "backlog"].map(|table| place.sql().count(table)),
        [0; 4]
    );
    assert_eq!(tool.error(delete), format!("memory not found: {id}"));
    let update = json!({"action": "update", "memory_id": "7", "content": "x"});
    assert_eq!(tool.error(update), "memory not found: 7");
}

fn missing_arguments_are_named_in_order(place: &Place) {
    let storeless = Caller::new(memory::memory_tool(&MemoryConfig::default()).unwrap());
    assert_eq!(storeless.error(json!({})), "no memory store configured");
    let tool = Caller::on(&place.open());
    for (arguments, error) in [
        (json!({}), "query is required for search"),
        (json!({"query": " \n"}), "query is required for search"),
        (json!({"action": "store"}), "content is required for store"),
        (
            json!({"action": "update"}),
            "memory_id is required for update",
        ),
        (
            json!({"action": "update", "memory_id": "x"}),
            "content is required for update",
        ),
        (
            json!({"action": "delete"}),
            "memory_id is required for delete",
        ),
    ] {
        assert_eq!(tool.error(arguments), error);
    }
    assert_mentions(
        tool.error(json!({"action": "forget"})),
        r#""search", "store", "update", "delete""#,
    );
    let unknown_type = tool.error(json!({"query": "x", "memory_type": "dream"}));
    for kind in "episodic semantic procedural entity relationship custom declarative".split(' ') {
        assert_mentions(&unknown_type, kind);
        tool.store_with(kind, json!({"memory_type": kind}));
        assert_eq!(tool.best(kind)["memory_type"], kind);
    }
}

fn values_up_to_the_limits_are_kept_and_larger_ones_refused(place: &Place) {
    // Random, since a database compresses what repeats.
    let mut rng = fastrand::Rng::with_seed(7);
    let mut noise = |bytes| (0..bytes).map(|_| rng.alphanumeric()).collect::<String>();
    let store = place.open();
    let tool = Caller::on(&store).user(noise(1024));
    let content = noise(256 << 10);
    let metadata = json!({"nul": "\0", "big": u64::MAX, "float": 0.1});
    let names = json!({"memory_key": noise(1024), "category": noise(1024), "metadata": metadata});
    tool.store_with(&content, names);
    let hit = tool.best(&content);
    assert_eq!(hit["content"], content);
    assert_eq!(
        hit["metadata"],
        merged(
            metadata,
            json!({"memory_key": hit["metadata"]["memory_key"]})
        )
    );
    wait(store.store(&Scope::agent(noise(1024), noise(1024)), Entry::new("x"))).unwrap();

    let too_long = content + "x";
    for (more, error) in [
        (
            json!({"content": too_long}),
            "content (262145 bytes) exceeds the 262144-byte cap",
        ),
        (
            json!({"action": "search", "query": too_long}),
            "query (262145 bytes) exceeds",
        ),
        (
            json!({"metadata": {"a": too_long}}),
            "metadata (262153 bytes) exceeds",
        ),
        (
            json!({"memory_key": noise(1025)}),
            "memory_key (1025 bytes) exceeds the 1024-byte cap",
        ),
        (
            json!({"category": noise(1025)}),
            "category (1025 bytes) exceeds",
        ),
        (json!({"content": "a\0b"}), "content must not contain a NUL"),
    ] {
        assert_mentions(
            tool.error(merged(json!({"action": "store", "content": "y"}), more)),
            error,
        );
    }
}

fn a_batch_is_all_or_nothing(place: &Place) {
    let store = place.open();
    let user = Scope::user("u");
    let unreadable = (0..200).fold(json!(0), |inner, _| json!([inner]));
    let batch = [
        Entry::new("fine"),
        Entry::new("deep").metadata("a", unreadable),
    ];
    assert_eq!(
        wait(store.store_all(&user, batch)).unwrap_err().kind(),
        MemoryErrorKind::Invalid
    );
    assert_eq!(place.sql().contents(), NOTHING);
}
