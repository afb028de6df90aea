//! The embedding models that run in process.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::json;
use toolwright_prebuilt::memory::{
    Embedder, Entry, LocalEmbedder, LocalModel, MemoryErrorKind, Scope,
};

use crate::embedders::{Server, response, use_proxy};
use crate::support::{
    Caller, Place, assert_mentions, call_command, column, printed, run, run_failing, store_command,
    wait,
};

const SNAPSHOT: &str = "models--sentence-transformers--all-MiniLM-L6-v2/snapshots/\
    1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/model-cache");
const LOCAL: &str = "embedder.kind = 'local'";

/// The model's folder, once the program has downloaded it from the real hub.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let place = Place::sqlite();
    run(store_command(&place.flags(LOCAL), "x").env("HF_HUB_CACHE", CACHE));
    [CACHE, SNAPSHOT].iter().collect()
});
pub(crate) static MODEL: LazyLock<LocalEmbedder> =
    LazyLock::new(|| LocalEmbedder::from_folder(&*FOLDER));

const MULTILINGUAL: &str =
    "embedder = { kind = 'local', model = 'paraphrase-multilingual-MiniLM-L12-v2' }";
const MULTILINGUAL_SNAPSHOT: &str = "models--sentence-transformers--paraphrase-multilingual-MiniLM-L12-v2/snapshots/\
    e8f8c211226b894fcb81acc59f3b34ba3efd5f42";

#[test]
#[ignore = "needs the Hugging Face hub"]
fn vectors_equal_those_of_the_reference_implementation() {
    assert_matches_reference(&MODEL, include_str!("reference_vectors.json"));
}

/// One test, so that the large model is downloaded once.
#[test]
#[ignore = "needs the Hugging Face hub"]
fn the_multilingual_model_matches_its_reference_and_finds_across_languages() {
    let place = Place::sqlite();
    let peanuts = "ฉันแพ้ถั่วลิสง";
    run(store_command(&place.flags(MULTILINGUAL), peanuts).env("HF_HUB_CACHE", CACHE));
    let model =
        LocalEmbedder::from_folder([CACHE, MULTILINGUAL_SNAPSHOT].iter().collect::<PathBuf>())
            .model(LocalModel::ParaphraseMultilingualMiniLmL12V2);
    assert_matches_reference(&model, include_str!("reference_vectors_multilingual.json"));

    let tool = Caller::on(&wait(place.builder().embedder(model).open()).unwrap());
    let bicycle = "ฉันขี่จักรยานไปทำงาน";
    tool.store(bicycle);
    assert_eq!(tool.search("food allergy"), [peanuts, bicycle]);
    assert_eq!(tool.search("Wie kommt er zur Arbeit?"), [bicycle, peanuts]);
}

/// The first release wrote these stores with its default model, and left the last two memories in
/// the backlog, marked to be dropped if they turned out to be like another.
fn a_released_store_opens_whole(place: &Place) {
    place.restore(
        include_bytes!("formats/1-sqlite-minilm.db"),
        include_str!("formats/1-postgres-minilm.sql"),
    );
    let other = MODEL
        .clone()
        .model(LocalModel::ParaphraseMultilingualMiniLmL12V2);
    let error = wait(place.builder().embedder(other).open()).unwrap_err();
    assert_eq!(error.kind(), MemoryErrorKind::OtherEmbedder);
    assert_mentions(
        error,
        r#"all-MiniLM-L6-v2", not "sentence-transformers/paraphrase-multilingual"#,
    );

    let tool = Caller::on(&wait(place.builder().embedder(MODEL.clone()).open()).unwrap());
    let texts = [
        "The user is allergic to peanuts",
        "Prefers green tea in the morning",
        "Rides a bicycle to work",
        "The user is not allergic to peanuts",
    ];
    for text in texts {
        let hit = tool.best(text);
        assert_eq!(
            (&hit["content"], &hit["score"]),
            (&json!(text), &json!(1.0))
        );
    }
    assert_eq!(place.sql().contents(), texts);
    assert_eq!(place.sql().count("vectors"), 4);
}

#[test]
#[ignore = "needs the Hugging Face hub"]
fn a_released_store_opens_whole_in_sqlite() {
    a_released_store_opens_whole(&Place::sqlite());
}

#[cfg(feature = "memory-postgres")]
#[test]
#[ignore = "needs the Hugging Face hub, and PostgreSQL with pgvector"]
fn a_released_store_opens_whole_in_postgres() {
    a_released_store_opens_whole(&Place::postgres());
}

#[test]
#[ignore = "needs the Hugging Face hub"]
fn texts_that_the_model_cannot_tell_apart_are_all_kept() {
    let place = Place::sqlite();
    let store = wait(place.builder().embedder(MODEL.clone()).open()).unwrap();
    let texts = [
        "The user is allergic to peanuts",
        "The user is not allergic to peanuts",
        "The weekly team meeting is on Friday",
        "The weekly team meeting is on Thursday",
        "ฉันแพ้ถั่วลิสง",
        "ฉันขี่จักรยานไปทำงาน",
    ];
    for text in texts {
        Caller::on(&store).store(text);
    }
    wait(store.flush()).unwrap();
    assert_eq!(place.sql().contents(), texts);
}

fn assert_matches_reference(model: &LocalEmbedder, reference: &str) {
    let cases: Vec<(String, usize, Vec<f32>)> = serde_json::from_str(reference).unwrap();
    for (text, times, expected) in cases {
        let vector = wait(model.embed(&[text.repeat(times)])).unwrap().remove(0);
        assert_eq!(vector.len(), 384);
        let is_close = vector
            .iter()
            .zip(&expected)
            .all(|(x, y)| (x - y).abs() < 1e-4);
        assert!(is_close, "{text:?}: {:?}", &vector[..expected.len()]);
    }
}

fn the_drink_is_found_by_its_meaning(place: &Place) {
    let store = wait(place.builder().embedder(MODEL.clone()).open()).unwrap();
    let unrelated = include_str!("unrelated_memories.txt")
        .lines()
        .map(Entry::new);
    wait(store.store_all(&Scope::user(""), unrelated)).unwrap();
    wait(store.flush()).unwrap();
    assert_eq!(place.sql().count("vectors"), 50);

    let flags = place.flags("");
    run(store_command(&flags, "Prefers green tea in the morning").env("HF_HUB_CACHE", CACHE));
    let mut search = call_command(
        &flags,
        "memory_tool",
        json!({"query": "what does the user like to drink"}),
    );
    let hits = run(search.env("HF_HUB_CACHE", CACHE));
    assert_eq!(
        column(&hits, "content")[0],
        "Prefers green tea in the morning",
        "{hits:#}"
    );
}

#[test]
#[ignore = "needs the Hugging Face hub"]
fn the_drink_is_found_by_its_meaning_in_sqlite() {
    the_drink_is_found_by_its_meaning(&Place::sqlite());
}

#[cfg(feature = "memory-postgres")]
#[test]
#[ignore = "needs the Hugging Face hub, and PostgreSQL with pgvector"]
fn the_drink_is_found_by_its_meaning_in_postgres() {
    the_drink_is_found_by_its_meaning(&Place::postgres());
}

#[test]
#[ignore = "needs the Hugging Face hub"]
fn a_download_shows_progress_survives_being_cut_and_happens_once() {
    let folder = FOLDER.clone();
    let mirror = Server::start(move |request, earlier| {
        let name = request
            .head
            .split(' ')
            .nth(1)
            .unwrap()
            .rsplit('/')
            .next()
            .unwrap();
        let mut whole = response("200 OK", fs::read(folder.join(name)).unwrap());
        whole.truncate(if earlier == 1 { 5000 } else { usize::MAX });
        whole
    });
    let place = Place::sqlite();
    let mut command = store_command(&place.flags(LOCAL), "x");
    command
        .env("HF_ENDPOINT", &mirror.url)
        .env_remove("HF_HUB_CACHE")
        .env("HF_HOME", place.path("hf"));
    assert_mentions(
        run_failing(&mut command),
        "cannot download model.safetensors",
    );
    assert_eq!(
        fs::read_dir(place.path("hf/hub").join(SNAPSHOT))
            .unwrap()
            .count(),
        1
    );
    assert_mentions(
        printed(&command.output().unwrap()),
        "downloading model.safetensors: 91 of 91 MB",
    );
    run(&mut command);
    assert_eq!(mirror.requests().len(), 3);
}

#[test]
#[ignore = "needs the Hugging Face hub"]
fn a_folder_without_this_model_is_refused() {
    let place = Place::sqlite();
    let complaint = || wait(LocalEmbedder::from_folder(place.path("")).load()).unwrap_err();
    assert_mentions(complaint(), "vocab.txt: No such file");
    fs::copy(FOLDER.join("vocab.txt"), place.path("vocab.txt")).unwrap();
    fs::write(
        place.path("model.safetensors"),
        "version https://git-lfs.github.com/spec/v1",
    )
    .unwrap();
    assert_mentions(
        complaint(),
        "model.safetensors: it is damaged or another model's",
    );
    let mut weights = fs::read(FOLDER.join("model.safetensors")).unwrap();
    weights[60_000_000] ^= 1;
    fs::write(place.path("model.safetensors"), weights).unwrap();
    assert_mentions(complaint(), "its SHA-256 is not 53aa5117");
}

#[test]
fn a_download_that_is_not_the_file_is_not_kept() {
    let mirror = Server::start(|_, _| response("200 OK", "<html>Please sign in"));
    let proxy = Server::embeddings();
    let place = Place::sqlite();
    let mut command = store_command(&place.flags(LOCAL), "x");
    use_proxy(&mut command, &proxy)
        .env("HF_ENDPOINT", &mirror.url)
        .env("HF_HUB_CACHE", place.path("hub"));
    assert_mentions(run_failing(&mut command), "its SHA-256 is not 07eced37");
    assert_eq!(
        fs::read_dir(place.path("hub").join(SNAPSHOT))
            .unwrap()
            .count(),
        0
    );
    assert_eq!((mirror.requests().len(), proxy.requests().len()), (1, 0));
}

#[test]
fn without_the_model_the_program_goes_by_words_unless_it_was_asked_for() {
    let place = Place::sqlite();
    let offline = |settings| {
        let mut command = store_command(&place.flags(settings), "x");
        command
            .env("HF_HUB_OFFLINE", "1")
            .env("HF_HUB_CACHE", place.path("empty"))
            .output()
            .unwrap()
    };
    let unasked = offline("");
    let asked = offline(LOCAL);
    assert!(unasked.status.success() && !asked.status.success());
    assert_mentions(
        printed(&unasked),
        "HF_HUB_OFFLINE is set; searching by words alone",
    );
}
