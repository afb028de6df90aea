use serde_json::{Value, json};
use toolwright::Provider;
use toolwright_prebuilt::agents::{AgentError, Model};

/// Tries to write, searches, reads, and reports the last result.
struct Scripted;

impl Model for Scripted {
    fn provider(&self) -> Provider {
        Provider::Xml
    }

    async fn ask(&self, request: Value) -> Result<Value, AgentError> {
        let messages = request["messages"].as_array().unwrap();
        let last = messages.last().unwrap()["content"].as_str().unwrap();
        let text = match messages.len() / 2 {
            1 => {
                "<function=file_write><parameter=path>a</parameter><parameter=content>a</parameter></function>"
            }
            2 => "<function=file_search><parameter=query>fn brew</parameter></function>",
            3 if last.contains("tea.rs") => {
                "<function=file_read><parameter=path>tea.rs</parameter></function>"
            }
            _ => last,
        };
        Ok(json!({"role": "assistant", "content": text}))
    }
}

#[tokio::test]
async fn it_searches_and_reads_the_folder_but_cannot_write_there() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("tea.rs"),
        "fn brew() {}\nconst MINUTES: u8 = 3;",
    )
    .unwrap();
    let path = folder.path().to_str().unwrap();
    let answer = super::investigate(Scripted, path, "How long?")
        .await
        .unwrap();
    assert!(answer.contains("MINUTES: u8 = 3"), "{answer}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
