//! all-MiniLM-L6-v2 in process.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::json;
use toolwright_prebuilt::memory::{Embedder, Entry, LocalEmbedder, Scope};

use crate::embedders::{Server, response};
use crate::support::{
    Place, assert_mentions, call_command, column, printed, run, run_failing, store_command, wait,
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
static MODEL: LazyLock<LocalEmbedder> = LazyLock::new(|| LocalEmbedder::from_folder(&*FOLDER));

#[test]
#[ignore = "needs the Hugging Face hub"]
fn vectors_equal_those_of_the_reference_implementation() {
    let cases: Vec<(String, usize, Vec<f32>)> =
        serde_json::from_str(include_str!("reference_vectors.json")).unwrap();
    for (text, times, expected) in cases {
        let vector = wait(MODEL.embed(&[text.repeat(times)])).unwrap().remove(0);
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
        "model.safetensors is damaged or another model's",
    );
    let mut weights = fs::read(FOLDER.join("model.safetensors")).unwrap();
    weights[60_000_000..62_000_000].fill(0);
    fs::write(place.path("model.safetensors"), weights).unwrap();
    assert_mentions(complaint(), "the files are damaged or another model's");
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
    let (unasked, asked) = (offline(""), offline(LOCAL));
    assert!(unasked.status.success() && !asked.status.success());
    assert_mentions(
        printed(&unasked),
        "HF_HUB_OFFLINE is set; going by words alone",
    );
}
