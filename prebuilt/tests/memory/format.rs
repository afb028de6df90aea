//! Stores outlive releases and embedders.

use serde_json::json;
use toolwright_prebuilt::memory::{
    self, Entry, Fact, MemoryErrorKind, MemorySearchOptions, Scope, Search, Uuid,
};

use crate::embedders::AngleEmbedder;
use crate::support::{Caller, Place, assert_mentions, column, wait};

on_both_stores! {
    a_store_in_format_1_still_works,
    a_newer_format_is_refused_and_left_alone,
    another_embedder_is_refused_until_the_store_is_re_embedded,
    a_model_that_changes_under_its_name_is_noticed,
    an_embedder_can_be_added_later,
}

fn other() -> AngleEmbedder {
    AngleEmbedder::with(|state| (state.identity, state.extra_dimensions) = (Some("other"), 1))
}

/// The dumps were written by the first release. Never change them: add others for a new format.
fn a_store_in_format_1_still_works(place: &Place) {
    place.restore(
        include_bytes!("formats/1-sqlite.db"),
        include_str!("formats/1-postgres.sql"),
    );
    assert_eq!(
        Caller::on(&place.words_only())
            .user("u")
            .search("CAFES 绿茶"),
        ["Café, 绿茶 @60"]
    );
    let store = place.open();
    let tool = Caller::on(&store).user("u");
    let hit =
        tool.ok(json!({"query": "@0", "category": "drinks", "memory_type": "semantic"}))[0].take();
    assert_eq!(
        (&hit["score"], &hit["metadata"]),
        (&json!(0.5), &json!({"cups": 2, "memory_key": "drink"}))
    );
    assert_eq!(
        tool.search("@0"),
        ["Left in the backlog @30", "Café, 绿茶 @60"]
    );
    let filing = json!({"category": "drinks", "memory_type": "semantic"});
    let again = tool.store_with("café, 绿茶 @60", filing);
    assert_mentions(&again["notes"], "remembered already");
    tool.store_with(
        "Water @0",
        json!({"memory_key": "drink", "memory_type": "semantic"}),
    );
    tool.store("New @90");
    assert_eq!(
        tool.search("@0"),
        ["Water @0", "Left in the backlog @30", "New @90"]
    );
    assert_eq!(
        wait(store.search(&Scope::agent("a", "app"), Search::new("x"))).unwrap()[0].content,
        "Agent's own"
    );

    let options = MemorySearchOptions::default().scope_tags(["ops"]);
    let graph = Caller::new(memory::memory_search(store.graph("g"), options).unwrap());
    for arguments in [
        json!({"entityIds": [Uuid::from_u128(1)]}),
        json!({"query": "@0"}),
    ] {
        let answer = graph.ok(arguments);
        assert_eq!(
            column(&answer["facts"], "validFrom"),
            ["2001-09-09T01:46:40.000Z"]
        );
        assert_eq!(column(&answer["entities"], "name"), ["ledger"]);
        assert_eq!(column(&answer["themes"], "label"), ["Upkeep @10"]);
    }
}

fn a_newer_format_is_refused_and_left_alone(place: &Place) {
    let tool = Caller::on(&place.words_only());
    tool.store("kept");
    place
        .sql()
        .run("UPDATE header SET format = 2; ALTER TABLE header DROP COLUMN embedder");
    let error = wait(place.builder().open()).unwrap_err();
    assert_eq!(error.kind(), MemoryErrorKind::NewerFormat);
    assert_mentions(
        &error,
        "has format 2, and this release reads formats up to 1; upgrade",
    );
    assert_eq!(
        tool.error(json!({"action": "store", "content": "x"})),
        error.to_string()
    );
    assert_eq!(place.sql().contents(), ["kept"]);
}

fn another_embedder_is_refused_until_the_store_is_re_embedded(place: &Place) {
    let old = place.open();
    let entries = [Entry::new("a @60"), Entry::new("b @60").key("k")];
    wait(old.store_all(&Scope::user(""), entries)).unwrap();
    wait(old.graph("g").put_fact(Fact::new("fact"))).unwrap();
    wait(old.flush()).unwrap();
    let error = wait(place.builder().embedder(other()).open()).unwrap_err();
    assert_eq!(error.kind(), MemoryErrorKind::OtherEmbedder);
    assert_mentions(&error, r#"was embedded with "compass", not "other""#);
    assert_mentions(&error, "re-embed");

    wait(place.builder().reembed()).unwrap_err();
    wait(
        place
            .builder()
            .embedder(AngleEmbedder::with(|state| state.is_down = true))
            .reembed(),
    )
    .unwrap_err();
    assert_eq!(place.sql().count("vectors"), 3);

    drop(wait(place.builder().embedder(other()).reembed()).unwrap());
    let new = place.open_with(&other());
    wait(new.flush()).unwrap();
    assert_eq!(place.sql().count("vectors"), 3);
    assert_eq!(Caller::on(&new).best("@0")["score"], 0.5);
    assert_mentions(
        Caller::on(&old).error(json!({"query": "@0"})),
        r#"with "other", not "compass""#,
    );
}

fn a_model_that_changes_under_its_name_is_noticed(place: &Place) {
    let embedder = AngleEmbedder::default();
    let store = place.open_with(&embedder);
    Caller::on(&store).store("one");
    wait(store.flush()).unwrap();
    embedder.state().extra_dimensions = 1;
    Caller::on(&store).store("two");
    assert_eq!(
        wait(store.flush()).unwrap_err().kind(),
        MemoryErrorKind::OtherEmbedder
    );
    assert_mentions(
        Caller::on(&store).error(json!({"query": "x"})),
        "49 dimensions, but \"compass\" now gives 50",
    );
}

fn an_embedder_can_be_added_later(place: &Place) {
    let words = Caller::on(&place.words_only());
    words.store("one @60");
    words.store("much the same @60");
    assert_eq!(
        Caller::on(&place.open()).search("@0"),
        ["much the same @60", "one @60"]
    );
}
