//! Tool search, by words and with an embedder.

use std::sync::{Arc, Mutex};

use serde_json::json;
use toolwright::{Filter, Registry, Tool};
use toolwright_prebuilt::memory::{EmbedError, Embedder, EmbeddingRanker};

use crate::local_model::MODEL;
use crate::support::wait;

#[path = "../../benches/large_registries/toole.rs"]
mod toole;

fn office() -> Registry {
    let mut registry = Registry::new();
    for (name, description) in [
        ("forecast", "Say whether rain is coming."),
        ("send_invoice", "Bill a customer."),
        ("fire_employee", "Dismiss somebody."),
    ] {
        let tool = Tool::from_schema(name, description, json!({}), |_, _| async { Ok(()) });
        registry.register(tool.unwrap()).unwrap();
    }
    registry
}

#[test]
#[ignore = "needs TOOLWRIGHT_TEST_DATA"]
fn words_find_the_tool_of_most_queries_in_the_corpus() {
    let toole = toole::ToolE::load().unwrap();
    assert_eq!(
        (toole.registry.names().len(), toole.queries.len()),
        (199, 20_614)
    );
    let recall = wait(toole.recall_at_5()).unwrap();
    assert!(recall >= 0.62, "{recall}");
}

#[test]
#[ignore = "needs the Hugging Face hub"]
fn the_local_model_finds_tools_that_share_no_word_with_the_query() {
    let registry = office().with_ranker(EmbeddingRanker::new(MODEL.clone()));
    for (query, expected) in [
        ("do I need an umbrella", "forecast"),
        ("request payment", "send_invoice"),
    ] {
        assert!(registry.search(query, 1).is_empty());
        assert_eq!(
            wait(registry.search_ranked(query, 1)).unwrap()[0].name(),
            expected
        );
    }
}

/// Keeps the texts that it is given, and refuses those about rain.
struct Recording(Arc<Mutex<Vec<String>>>);

impl Embedder for Recording {
    fn identity(&self) -> String {
        "recording".to_owned()
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        if texts.iter().any(|text| text.contains("rain")) {
            return Err(EmbedError::refused("not that"));
        }
        self.0.lock().unwrap().extend_from_slice(texts);
        Ok(vec![vec![1.0]; texts.len()])
    }
}

#[test]
fn each_visible_tool_is_embedded_once_and_one_that_is_refused_stops_nothing() {
    let texts = Arc::<Mutex<Vec<String>>>::default();
    let registry = office().with_ranker(EmbeddingRanker::new(Recording(texts.clone())));
    for _ in 0..2 {
        let hiding = registry.filter(&!Filter::names(["fire_employee"]));
        let found = wait(hiding.search_ranked("anything", 5)).unwrap();
        assert_eq!(
            Vec::from_iter(found.into_iter().map(Tool::name)),
            ["send_invoice", "forecast"]
        );
    }
    let count = |part| {
        texts
            .lock()
            .unwrap()
            .iter()
            .filter(|it| it.contains(part))
            .count()
    };
    assert_eq!(
        [count("Bill"), count("Dismiss"), count("anything")],
        [1, 0, 2]
    );
}
