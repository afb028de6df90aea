//! `memory_tool`'s store, update and delete.

use serde_json::json;
use toolwright_prebuilt::memory::{self, Entry, MemoryConfig, MemoryErrorKind, Scope, Uuid};

use crate::support::{Caller, NOTHING, Place, assert_mentions, merged, wait};

on_both_stores! {
    a_memory_is_stored_with_defaults,
    a_key_updates_in_place_within_its_type,
    duplicates_are_skipped_unless_keyed,
    long_texts_are_never_skipped_for_their_vectors,
    update_merges_or_replaces_metadata,
    update_changes_only_what_it_names,
    delete_leaves_no_trace,
    missing_arguments_are_named_in_order,
    values_up_to_the_limits_are_kept_and_larger_ones_refused,
    a_batch_is_all_or_nothing,
}

fn a_memory_is_stored_with_defaults(place: &Place) {
    let tool = Caller::on(&place.open());
    assert_eq!(
        tool.store("Likes tea"),
        json!({"status": "scheduled", "action": "store"})
    );
    let hit = tool.best("Likes tea");
    let id: Uuid = hit["id"].as_str().unwrap().parse().unwrap();
    let expected = json!({
        "id": id, "content": "Likes tea", "score": 1.0,
        "memory_type": "episodic", "metadata": {}, "category": "general",
    });
    assert_eq!(hit, expected);
}

fn a_key_updates_in_place_within_its_type(place: &Place) {
    let tool = Caller::on(&place.open());
    let first = json!({"memory_key": "home", "category": "places", "metadata": {"a": 1}});
    tool.store_with("Lives in Oslo", first);
    let id = tool.best("Lives in Oslo")["id"].take();
    tool.store_with(
        "Lives in Rome",
        json!({"memory_key": "home", "metadata": {"b": 2}}),
    );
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

fn duplicates_are_skipped_unless_keyed(place: &Place) {
    let store = place.open();
    let tool = Caller::on(&store);
    tool.store("First one @0");
    assert_mentions(&tool.store(" first\nONE @0")["notes"], "remembered already");
    // The cosines of 18 and 18.4 degrees lie on either side of 0.95.
    tool.store("Close @18");
    tool.store("Far enough @18.4");
    tool.store_with("Keyed @0", json!({"memory_key": "k"}));
    wait(store.flush()).unwrap();
    assert_eq!(
        place.sql().contents(),
        ["First one @0", "Far enough @18.4", "Keyed @0"]
    );
    assert_eq!(place.sql().count("words"), 3);
}

fn long_texts_are_never_skipped_for_their_vectors(place: &Place) {
    let store = place.open();
    for ending in ["yes @0", "no @0"] {
        Caller::on(&store).store(&("The same preamble. ".repeat(50) + ending));
    }
    wait(store.flush()).unwrap();
    assert_eq!(place.sql().count("vectors"), 2);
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
    assert_eq!(reply, json!({"status": "scheduled", "action": "update"}));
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
        json!({"status": "scheduled", "action": "delete"})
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
    let (tool, content) = (Caller::on(&store).user(noise(1024)), noise(256 << 10));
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
    let (store, user) = (place.open(), Scope::user("u"));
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
