//! No argument reaches another user's, agent's or graph's data.

use serde_json::{Value, json};
use toolwright_prebuilt::memory::{
    self, Entity, Entry, Fact, MemoryErrorKind, MemorySearchOptions, Relation, Scope, Search,
    Theme, Uuid,
};

use crate::support::{Caller, NOTHING, Place, assert_mentions, merged, wait};

on_both_stores! {
    scopes_with_alike_names_stay_apart,
    another_scopes_id_is_as_unknown_as_any,
    no_argument_names_a_user,
    other_users_do_not_change_a_score,
    graphs_stay_apart,
}

fn scopes_with_alike_names_stay_apart(place: &Place) {
    let store = place.open();
    let users = ["", "a", "A", "a ", "%", "a' OR '1'='1", "é", "e\u{301}"].map(Scope::user);
    let agents = [("a", ""), ("", "a"), ("a", "b"), ("a:b", ""), ("", "")];
    let scopes: Vec<_> = users
        .into_iter()
        .chain(agents.map(|(agent, app)| Scope::agent(agent, app)))
        .collect();
    for (owner, scope) in scopes.iter().enumerate() {
        let entries = [Entry::new("tea @0"), Entry::new("tea @90").key("k")];
        wait(store.store_all(scope, entries.map(|entry| entry.metadata("owner", owner)))).unwrap();
    }
    assert_eq!(wait(store.clear(&scopes[0])).unwrap(), 2);
    for (owner, scope) in scopes.iter().enumerate() {
        let hits = wait(store.search(scope, Search::new("tea @0").limit(50))).unwrap();
        let owners: Vec<_> = hits.iter().map(|hit| &hit.metadata["owner"]).collect();
        assert_eq!(owners, vec![owner; if owner == 0 { 0 } else { 2 }]);
    }
}

fn another_scopes_id_is_as_unknown_as_any(place: &Place) {
    let store = place.open();
    let mut ids = vec![
        Uuid::new_v4(),
        wait(store.graph("intruder").put_fact(Fact::new("secret"))).unwrap(),
    ];
    for scope in [
        Scope::user("owner"),
        Scope::user(""),
        Scope::agent("intruder", ""),
    ] {
        wait(store.store(&scope, Entry::new("secret"))).unwrap();
        ids.push(
            wait(store.search(&scope, Search::new("secret"))).unwrap()[0]
                .id
                .parse()
                .unwrap(),
        );
    }
    let intruder = Caller::on(&store).user("intruder");
    for id in ids {
        for action in ["update", "delete"] {
            let error =
                intruder.error(json!({"action": action, "memory_id": id, "content": "mine"}));
            assert_eq!(error, format!("memory not found: {id}"));
        }
        intruder.store_with("mine", json!({"memory_id": id, "memory_key": id}));
    }
    assert_eq!(intruder.search("secret"), ["mine"; 5]);
    assert_eq!(place.sql().count("records WHERE content = 'secret'"), 4);
}

fn no_argument_names_a_user(place: &Place) {
    let store = place.open();
    let owner = Caller::on(&store).user(7);
    let intruder = Caller::on(&store).user("8");
    for name in ["user_id", "agent_id", "scope", "config", "ctx"] {
        assert_mentions(
            intruder.error(merged(json!({"query": "x"}), json!({name: "7"}))),
            "unknown parameter",
        );
    }
    intruder.store_with(
        "planted",
        json!({"metadata": {"user_id": "7", "scope": "agent"}}),
    );
    assert_eq!(owner.search("planted"), NOTHING);
    owner.store("mine");
    assert_eq!(Caller::on(&store).user("7").search("x"), ["mine"]);
    let broken = Caller::on(&store).user(Value::Null);
    assert_mentions(broken.error(json!({"query": "x"})), "user_id is neither");
}

fn other_users_do_not_change_a_score(place: &Place) {
    let store = place.words_only();
    let tool = Caller::on(&store).user("u");
    tool.store("green tea");
    let alone = tool.best("green coffee");
    let theirs = (0..20).map(|i| Entry::new(format!("coffee {i}")));
    wait(store.store_all(&Scope::user("v"), theirs)).unwrap();
    assert_eq!(tool.best("green coffee"), alone);
}

fn graphs_stay_apart(place: &Place) {
    let store = place.open();
    let theirs = store.graph("theirs");
    let ours = store.graph("ours");
    let entity = wait(theirs.put_entity(Entity::new("secret", "thing"))).unwrap();
    let fact = wait(theirs.put_fact(Fact::new("secret @0").about([entity]).tags(["t"]))).unwrap();
    wait(theirs.put_theme(Theme::new("secret @0", [fact]))).unwrap();
    wait(store.store(&Scope::user("ours"), Entry::new("secret @0"))).unwrap();
    let own = wait(ours.put_entity(Entity::new("own", "thing"))).unwrap();

    let tool =
        Caller::new(memory::memory_search(ours.clone(), MemorySearchOptions::default()).unwrap());
    for arguments in [
        json!({"entityIds": [entity]}),
        json!({"query": "@0"}),
        json!({"tags": ["t"]}),
    ] {
        assert_eq!(
            tool.ok(arguments),
            json!({"facts": [], "entities": [], "themes": []})
        );
    }
    for outcome in [
        wait(ours.invalidate(fact)),
        wait(ours.remove(fact)),
        wait(ours.remove(entity)),
        wait(ours.put_fact(Fact::new("x").about([entity]))).map(drop),
        wait(ours.put_relation(Relation::new(own, "knows", entity))).map(drop),
        wait(ours.put_theme(Theme::new("x", [fact]))).map(drop),
    ] {
        assert_eq!(outcome.unwrap_err().kind(), MemoryErrorKind::NotFound);
    }
    wait(ours.put_fact(Fact::new("same id").id(fact))).unwrap();
    assert_eq!(
        place.sql().contents(),
        ["secret @0", "secret @0", "secret @0", "same id"]
    );
}
