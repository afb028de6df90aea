//! Ranking, filters and limits of long-term search.

use serde_json::json;
use toolwright_prebuilt::memory::{Entry, Scope, Search};

use crate::embedders::{AngleEmbedder, angle_vector};
use crate::support::{Caller, NOTHING, Place, merged, wait};

on_both_stores! {
    scores_are_rounded_similarities_best_first,
    words_lift_a_memory_that_its_vector_misses,
    without_an_embedder_only_words_count,
    other_scripts_are_found_by_their_words,
    operators_are_just_text,
    the_limit_is_clamped,
    filters_apply_before_the_limit_and_only_when_named,
    an_old_memory_is_found_among_common_words,
    the_index_of_a_large_scope_agrees_with_an_exact_search,
}

fn scores_are_rounded_similarities_best_first(place: &Place) {
    let tool = Caller::on(&place.open());
    assert_eq!(tool.search("anything"), NOTHING);
    for content in ["b @60", "c @180", "a @30"] {
        tool.store(content);
    }
    let hits = tool.ok(json!({"query": "@0"}));
    let scores: Vec<_> = hits
        .as_array()
        .unwrap()
        .iter()
        .map(|hit| &hit["score"])
        .collect();
    assert_eq!(scores, [0.866, 0.5, 0.0]);
    assert_eq!(
        tool.found(json!({"query": "@0", "score_threshold": 0.5})),
        ["a @30", "b @60"]
    );
    assert_eq!(
        tool.found(json!({"query": "@0", "score_threshold": 0.9})),
        NOTHING
    );
}

fn words_lift_a_memory_that_its_vector_misses(place: &Place) {
    let store = place.open();
    let nearer = (0..40).map(|i| Entry::new("filler @80").key(i.to_string()));
    wait(store.store_all(&Scope::user(""), nearer)).unwrap();
    let tool = Caller::on(&store);
    tool.store("Ticket ZX-4471 is about 0 refunds");
    assert_eq!(
        tool.search("zx-4471 @0")[0],
        "Ticket ZX-4471 is about 0 refunds"
    );
    assert_eq!(tool.search("nothing @0")[0], "filler @80");
}

fn without_an_embedder_only_words_count(place: &Place) {
    let tool = Caller::on(&place.words_only());
    let stored = [
        "Drinks green tea",
        "Owns a green bicycle",
        "Has green eyes",
        "Tea is taken at five",
    ];
    for content in stored {
        tool.store(content);
    }
    let found = tool.search("what green TEAS is the user drinking");
    assert_eq!(
        (found.len(), &found[..2]),
        (4, &[stored[0], stored[3]].map(String::from)[..])
    );
    assert_eq!(tool.best("Drinks green tea")["score"], 1.0);
    assert_eq!(tool.search("is it a beverage"), NOTHING);
    assert_eq!(tool.search("at"), [stored[3]]);
    assert_eq!(place.sql().count("vectors"), 0);
}

fn other_scripts_are_found_by_their_words(place: &Place) {
    let tool = Caller::on(&place.words_only());
    let cases = [
        ("Mange de la crème brûlée", "CREME"),
        ("Cafe\u{301} on Hauptstraße", "HAUPTSTRASSE café"),
        ("Любит зелёный чай", "ЧАЙ"),
        ("他每天早上喝绿茶", "绿茶"),
        ("毎朝コーヒーを飲む", "コーヒー"),
        ("녹차를 좋아한다", "녹차"),
        ("ชอบดื่มชาเขียว", "ชาเขียว"),
        ("يحب الشاي الأخضر", "الشاي"),
        ("हरी चाय पसंद है", "चाय"),
        ("Signs off with 🦀", "🦀"),
    ];
    for (content, _) in cases {
        tool.store(content);
    }
    for (content, query) in cases {
        assert_eq!(tool.search(query), [content]);
    }
}

fn operators_are_just_text(place: &Place) {
    let tool = Caller::on(&place.words_only());
    tool.store("Likes tea");
    tool.store("Rides bicycles");
    for query in [
        "\"tea",
        "tea'",
        "NOT tea",
        "-tea",
        "!tea",
        "tea AND",
        "NEAR(tea",
        "terms:tea",
        "tea:*",
        "^tea",
        "tea & | <-> (",
        "tea\0",
        "tea\\",
        "{tea,}",
        "$1 ?1 tea",
        "tea'; DROP TABLE records; --",
    ] {
        assert_eq!(tool.search(query), ["Likes tea"], "{query}");
    }
    for query in ["*", "te*", "%", "\"\"", "\0", "1wtea", "\u{301}"] {
        assert_eq!(tool.search(query), NOTHING, "{query}");
    }
    let alphabet: Vec<_> = "ab \"'*()\\:$?%_-{}é茶ß\u{301}\u{202E}\u{FFFF}\u{10FFFF}🦀\n\u{FDFA}"
        .chars()
        .collect();
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let text: String = (0..12)
            .map(|_| rng.choice(&alphabet).unwrap())
            .chain(&['z'])
            .collect();
        tool.store_with(&text, json!({"category": text, "memory_key": text}));
        assert_eq!(tool.found(json!({"query": text, "category": text})), [text]);
    }
}

fn the_limit_is_clamped(place: &Place) {
    let store = place.open();
    wait(store.store_all(
        &Scope::user(""),
        (0..60).map(|i| Entry::new(format!("note {i}"))),
    ))
    .unwrap();
    let tool = Caller::on(&store);
    assert_eq!(tool.search("note").len(), 5);
    for (limit, count) in [
        (-3, 1),
        (0, 1),
        (1, 1),
        (7, 7),
        (50, 50),
        (51, 50),
        (i64::MAX, 50),
    ] {
        assert_eq!(
            tool.found(json!({"query": "note", "limit": limit})).len(),
            count
        );
    }
}

fn filters_apply_before_the_limit_and_only_when_named(place: &Place) {
    let store = place.open();
    let crowd = (0..300).map(|i| Entry::new("tea @0").key(i.to_string()));
    wait(store.store_all(&Scope::user(""), crowd)).unwrap();
    let tool = Caller::on(&store);
    tool.store_with("tea is a leaf @40", json!({"memory_type": "semantic"}));
    tool.store_with("tea breaks at work @80", json!({"category": "work"}));
    for (tool, query) in [(tool, "@0"), (Caller::on(&place.words_only()), "tea")] {
        let with = |filter| tool.found(merged(json!({"query": query}), filter));
        assert_eq!(
            with(json!({"memory_type": "semantic"})),
            ["tea is a leaf @40"]
        );
        assert_eq!(
            with(json!({"category": "work"})),
            ["tea breaks at work @80"]
        );
        assert_eq!(
            with(json!({"memory_type": "semantic", "category": "work"})),
            NOTHING
        );
        assert_eq!(tool.search("leaf @40")[0], "tea is a leaf @40");
        assert_eq!(tool.search("work @80")[0], "tea breaks at work @80");
    }
}

fn an_old_memory_is_found_among_common_words(place: &Place) {
    let store = place.words_only();
    let crowd = |word| (0..510).map(move |i| format!("{word} {i}"));
    let texts = crowd("green")
        .chain(["green tea".into()])
        .chain(crowd("tea"))
        .chain(crowd("greens"));
    wait(store.store_all(&Scope::user(""), texts.map(Entry::new))).unwrap();
    assert_eq!(Caller::on(&store).search("green tea")[0], "green tea");
}

fn the_index_of_a_large_scope_agrees_with_an_exact_search(place: &Place) {
    let store = place.open();
    let user = Scope::user("u");
    let texts: Vec<_> = (0..5000).map(|i| format!("m{i}")).collect();
    wait(store.store_all(&user, texts.iter().map(|text| Entry::new(text).key(text)))).unwrap();
    wait(store.flush()).unwrap();
    let hnsw = place.schema.as_ref().map(|schema| {
        format!("pg_indexes WHERE schemaname = '{schema}' AND indexdef LIKE '%hnsw%'")
    });
    if let Some(hnsw) = &hnsw {
        assert_eq!(place.sql().count(hnsw), 1);
    }
    let top = |search: Search| wait(store.search(&user, search.limit(10))).unwrap();
    let mut shared = 0;
    for query in (0..10).map(|i| format!("q{i}")) {
        let exact = top(Search::new(&query).exact(true));
        let found = top(Search::new(&query));
        let a = angle_vector(&query);
        let b = angle_vector(&exact[0].content);
        let dot =
            |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(x, y)| f64::from(x * y)).sum::<f64>();
        assert!((dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt() - exact[0].score).abs() < 1e-4);
        shared += found.iter().filter(|hit| exact.contains(hit)).count();
    }
    assert!(shared >= 95, "{shared} of 100");

    wait(store.store(&user, Entry::new("late @90").category("rare"))).unwrap();
    assert_eq!(
        top(Search::new("q").category("rare"))[0].content,
        "late @90"
    );
    let gone = top(Search::new("m77")).remove(0);
    wait(store.delete(&user, &gone.id)).unwrap();
    assert!(top(Search::new("m77")).iter().all(|hit| hit.id != gone.id));
    assert_eq!(top(Search::new("m78"))[0].score, 1.0);

    // The index was built for the old number of dimensions.
    let wider = AngleEmbedder::with(|state| state.extra_dimensions = 3);
    let store = wait(place.builder().embedder(wider).reembed()).unwrap();
    let newcomer = Scope::user("v");
    wait(store.store(&newcomer, Entry::new("x @60"))).unwrap();
    assert_eq!(
        wait(store.search(&newcomer, Search::new("@0"))).unwrap()[0].score,
        0.5
    );
    if let Some(hnsw) = hnsw {
        assert_eq!(
            place
                .sql()
                .count(&format!("{hnsw} AND indexdef LIKE '%(49)%'")),
            0
        );
    }
}
