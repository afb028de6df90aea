//! The knowledge graph, and `memory_search`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use toolwright_prebuilt::memory::{
    self, Entity, Fact, Graph, MemoryErrorKind, MemorySearchOptions, Relation, Theme, Uuid,
};

use crate::support::{Caller, NOTHING, Place, assert_mentions, column, merged, wait};

on_both_stores! {
    entities_lead_to_facts_within_two_hops,
    only_relations_that_hold_are_followed,
    a_query_finds_similar_facts_and_those_of_similar_themes,
    tags_are_any_of_and_narrow_every_strategy,
    a_scope_hides_facts_entities_and_themes_before_the_limit,
    facts_that_do_not_hold_never_appear,
    max_results_is_the_default_and_the_ceiling,
    bad_calls_are_explained,
    putting_an_id_again_replaces_it,
}

fn day(number: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(number * 86_400)
}

struct World(Graph);

impl World {
    fn new(place: &Place) -> Self {
        Self(place.open().graph("world"))
    }

    fn entity(&self, name: &str) -> Uuid {
        wait(self.0.put_entity(Entity::new(name, "service"))).unwrap()
    }

    fn put(&self, fact: Fact) -> Uuid {
        wait(self.0.put_fact(fact)).unwrap()
    }

    fn fact(&self, content: &str, entity: Uuid, tags: &[&str]) -> Uuid {
        self.put(
            Fact::new(content)
                .about([entity])
                .tags(tags.iter().copied()),
        )
    }

    fn link(&self, relation: Relation) -> Uuid {
        wait(self.0.put_relation(relation)).unwrap()
    }

    fn theme(&self, label: &str, facts: &[Uuid]) -> Uuid {
        wait(self.0.put_theme(Theme::new(label, facts.iter().copied()))).unwrap()
    }

    fn tool(&self) -> Caller {
        self.tool_with(MemorySearchOptions::default())
    }

    fn tool_with(&self, options: MemorySearchOptions) -> Caller {
        Caller::new(memory::memory_search(self.0.clone(), options).unwrap())
    }
}

/// The facts, the entities and the themes of an answer, each list joined by commas.
#[track_caller]
fn lists(tool: &Caller, arguments: Value) -> [String; 3] {
    let answer = tool.ok(arguments);
    [
        ("facts", "content"),
        ("entities", "name"),
        ("themes", "label"),
    ]
    .map(|(list, key)| column(&answer[list], key).join(", "))
}

fn every_strategy(entity: Uuid, tag: &str) -> [Value; 3] {
    [
        json!({"entityIds": [entity]}),
        json!({"query": "@0"}),
        json!({"tags": [tag]}),
    ]
}

fn entities_lead_to_facts_within_two_hops(place: &Place) {
    let world = World::new(place);
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| world.entity(name));
    let fact = world.put(
        Fact::new("A")
            .about([a])
            .tags(["z", "y", "z"])
            .valid_from(day(1)),
    );
    world.theme("start", &[fact]);
    assert_eq!(
        world.tool().ok(json!({"entityIds": [a]})),
        json!({
            "facts": [{"id": fact, "content": "A", "validFrom": "1970-01-02T00:00:00.000Z", "tags": ["z", "y"]}],
            "entities": [{"id": a, "name": "a", "type": "service"}],
            "themes": [{"label": "start"}],
        })
    );
    for (source, target) in [(a, b), (b, a), (c, b), (c, d)] {
        world.link(Relation::new(source, "calls", target));
    }
    for (content, entity) in [("B", b), ("C", c), ("D @0", d)] {
        world.fact(content, entity, &[]);
    }
    let around_a = json!({"entityIds": [a, Uuid::new_v4()], "query": "@0"});
    assert_eq!(
        lists(&world.tool(), around_a),
        ["A, B, C", "a, b, c", "start"]
    );
    assert_eq!(
        lists(&world.tool(), json!({"entityIds": [d]})),
        ["D @0, C, B", "d, c, b", ""]
    );
}

fn only_relations_that_hold_are_followed(place: &Place) {
    let world = World::new(place);
    let hub = world.entity("hub");
    let to = |name| Relation::new(hub, "calls", world.entity(name));
    world.link(to("current").valid_from(day(1)).valid_until(day(90_000)));
    world.link(to("ended").valid_from(day(1)).valid_until(day(2)));
    world.link(to("future").valid_from(day(90_000)));
    wait(world.0.invalidate(world.link(to("invalidated")))).unwrap();
    wait(world.0.remove(world.link(to("removed")))).unwrap();
    assert_eq!(
        lists(&world.tool(), json!({"entityIds": [hub]}))[1],
        "hub, current"
    );
}

fn a_query_finds_similar_facts_and_those_of_similar_themes(place: &Place) {
    let world = World::new(place);
    let [near, far] = ["near", "far"].map(|name| world.entity(name));
    let best = world.fact("best @10", near, &[]);
    world.fact("borderline @60", near, &[]);
    let outside = world.fact("outside @61", far, &[]);
    world.theme("alike @30", &[world.fact("themed @170", near, &[])]);
    world.theme("unlike @90", &[outside]);
    world.theme("of the best @90", &[best]);
    assert_eq!(
        lists(&world.tool(), json!({"query": "@0", "entityIds": []})),
        [
            "best @10, themed @170, borderline @60",
            "near",
            "alike @30, of the best @90"
        ]
    );
}

fn tags_are_any_of_and_narrow_every_strategy(place: &Place) {
    let world = World::new(place);
    let entity = world.entity("e");
    let red = world.fact("red @0", entity, &["red"]);
    world.fact("blue @1", entity, &["blue", "\"q\" ' %"]);
    world.fact("green @2", entity, &["green"]);
    world.theme("warm", &[red]);
    let tool = world.tool();
    assert_eq!(
        lists(&tool, json!({"tags": ["red", "blue"]})),
        ["blue @1, red @0", "", "warm"]
    );
    for arguments in every_strategy(entity, "") {
        assert_eq!(
            lists(
                &tool,
                merged(arguments, json!({"tags": ["\"q\" ' %", "no"]}))
            )[0],
            "blue @1"
        );
    }
}

fn a_scope_hides_facts_entities_and_themes_before_the_limit(place: &Place) {
    let world = World::new(place);
    let [ours, theirs, barred] = ["ours", "theirs", "barred"].map(|name| world.entity(name));
    world.theme(
        "our theme @40",
        &[world.fact("ours @30", ours, &["us", "shared"])],
    );
    world.theme(
        "barred theme @0",
        &[world.fact("barred @0", barred, &["us", "quarantined"])],
    );
    world.link(Relation::new(ours, "calls", theirs));
    world.link(Relation::new(ours, "calls", barred));
    for _ in 0..3 {
        let fact = Fact::new("theirs @0")
            .about([ours, theirs])
            .tags(["them", "shared"]);
        world.theme("their theme @0", &[world.put(fact)]);
    }
    let tool = world.tool_with(MemorySearchOptions::default().scope_tags(["us", "allies"]));
    let [around, like, tagged] = every_strategy(theirs, "shared");
    for (arguments, entities) in [
        (around, "ours"),
        (like, "ours"),
        (tagged, ""),
        (json!({}), ""),
    ] {
        let limited = merged(arguments, json!({"limit": 1}));
        assert_eq!(
            lists(&tool, limited.clone()),
            ["ours @30", entities, "our theme @40"]
        );
        assert_eq!(tool.ok(limited).get("notes"), None);
    }
    assert_eq!(lists(&tool, json!({"tags": ["them"]})), [""; 3]);
}

fn facts_that_do_not_hold_never_appear(place: &Place) {
    let world = World::new(place);
    let entity = world.entity("e");
    let fact = |content| Fact::new(content).about([entity]).tags(["t"]);
    let invalidated = fact("invalidated @0");
    wait(world.0.invalidate(world.put(invalidated.clone()))).unwrap();
    let hidden = [
        invalidated,
        fact("quarantined @0").tags(["quarantined"]),
        fact("ended @0").valid_from(day(1)).valid_until(day(2)),
        fact("future @0").valid_from(day(90_000)),
    ];
    world.theme("@0", &hidden.map(|fact| world.put(fact)));
    world.put(fact("current @0").valid_until(day(90_000)));
    for arguments in every_strategy(entity, "t") {
        assert_eq!(lists(&world.tool(), arguments.clone())[0], "current @0");
        let answer = world.tool().ok(arguments);
        assert_eq!(answer["facts"][0]["validUntil"], "2216-05-31T00:00:00.000Z");
    }
    assert_eq!(
        lists(&world.tool(), json!({"tags": ["quarantined"]})),
        [""; 3]
    );
}

fn max_results_is_the_default_and_the_ceiling(place: &Place) {
    let world = World::new(place);
    let hub = world.entity("hub");
    for _ in 0..12 {
        let spoke = world.entity("spoke");
        world.link(Relation::new(hub, "calls", spoke));
        world.theme("theme @0", &[world.fact("fact @0", spoke, &[])]);
    }
    let roomy = world.tool_with(MemorySearchOptions::default().max_results(11));
    for (tool, limit, length) in [
        (&world.tool(), None, 10),
        (&world.tool(), Some(50), 10),
        (&world.tool(), Some(2), 2),
        (&roomy, None, 11),
    ] {
        for arguments in [
            json!({"entityIds": [hub], "limit": limit}),
            json!({"query": "@0", "limit": limit}),
        ] {
            let answer = tool.ok(arguments);
            assert_eq!(
                ["facts", "entities", "themes"].map(|list| answer[list].as_array().unwrap().len()),
                [length; 3]
            );
            assert_eq!(
                answer["notes"][0],
                format!("More facts match; these are the first {length}.")
            );
        }
    }
}

fn bad_calls_are_explained(place: &Place) {
    let world = World(place.words_only().graph("world"));
    let tool = world.tool();
    let entity = world.entity("e");
    for empty in [
        json!({}),
        json!({"query": " ", "entityIds": [], "tags": []}),
    ] {
        assert_eq!(
            tool.error(empty),
            "Provide a query, entityIds, or tags to search memory"
        );
    }
    assert_eq!(
        tool.error(json!({"query": "x"})),
        "Free-text query requires an embed hook on this tool"
    );
    assert_mentions(tool.call(json!({"query": "x"})).text(), "tags or entityIds");
    assert_eq!(
        lists(&tool, json!({"query": "x", "entityIds": [entity]}))[1],
        "e"
    );
    for limit in [0, 51] {
        let clamped = tool.call(json!({"tags": ["t"], "limit": limit}));
        assert!(!clamped.is_error(), "{clamped:?}");
        assert_eq!(clamped.repairs()[0].kind(), toolwright::RepairKind::Clamped);
    }
    assert_mentions(tool.error(json!({"entityIds": ["e"]})), "- entityIds[0]");
    assert_mentions(tool.error(json!({"tags": ["\0"]})), "NUL");

    for fact in [
        Fact::new(" "),
        Fact::new("x").valid_from(day(2)).valid_until(day(1)),
        Fact::new("x").valid_from(day(9_000_000)),
    ] {
        assert_eq!(
            wait(world.0.put_fact(fact)).unwrap_err().kind(),
            MemoryErrorKind::Invalid
        );
    }
    assert_eq!(place.sql().contents(), NOTHING);
}

fn putting_an_id_again_replaces_it(place: &Place) {
    let world = World::new(place);
    let [old, new] = ["old", "new"].map(|name| world.entity(name));
    let fact = world.put(
        Fact::new("before @90")
            .about([old])
            .tags(["x"])
            .valid_from(day(1)),
    );
    let theme = world.theme("theme", &[fact]);
    world.put(Fact::new("after @0").id(fact).about([new]).tags(["y"]));
    wait(world.0.put_entity(Entity::new("renamed", "team").id(new))).unwrap();
    let tool = world.tool();
    let query = || json!({"query": "@0"});
    assert_eq!(lists(&tool, query()), ["after @0", "renamed", "theme"]);
    let found = tool.ok(query())["facts"][0].take();
    assert_eq!(
        (&found["tags"], &found["validFrom"]),
        (&json!(["y"]), &json!("1970-01-02T00:00:00.000Z"))
    );
    assert_mentions(
        wait(world.0.put_fact(Fact::new("x").id(theme))).unwrap_err(),
        "is the id of a theme",
    );

    for (id, left) in [
        (new, ["after @0", "", "theme"]),
        (theme, ["after @0", "", ""]),
        (fact, [""; 3]),
    ] {
        wait(world.0.remove(id)).unwrap();
        assert_eq!(lists(&tool, query()), left);
    }
}
