//! The `tracing` feature.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use toolwright::{ToolContext, tool};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::call_in;

#[derive(Clone, Default)]
struct Fields(Arc<Mutex<BTreeMap<&'static str, String>>>);

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.0
            .lock()
            .unwrap()
            .insert(field.name(), format!("{value:?}").replace('"', ""));
    }
}

impl<S: tracing::Subscriber> Layer<S> for Fields {
    fn on_new_span(&self, attributes: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        attributes.record(&mut self.clone());
    }

    fn on_record(&self, _: &Id, values: &Record<'_>, _: Context<'_, S>) {
        values.record(&mut self.clone());
    }
}

/// Fail with the name of the span.
#[tool(register = false)]
fn locate(_password: &str) -> Result<(), &'static str> {
    Err(tracing::Span::current()
        .metadata()
        .map_or("no span", |span| span.name()))
}

#[tokio::test]
async fn a_call_has_a_span_with_the_genai_attributes_and_no_arguments() {
    // With a lone scoped subscriber, `tracing` caches what another test's thread is interested in.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let fields = Fields::default();
    let _guard =
        tracing::subscriber::set_default(tracing_subscriber::registry().with(fields.clone()));
    let result = call_in(
        locate_tool(),
        r#"{"password": "hunter2"}"#,
        &ToolContext::new().with_call_id("c1"),
    )
    .await;
    assert_eq!(result.text(), r#"{"error":"execute_tool"}"#);
    let expected = [
        ("error.type", "tool_error"),
        ("gen_ai.operation.name", "execute_tool"),
        ("gen_ai.tool.call.id", "c1"),
        ("gen_ai.tool.description", "Fail with the name of the span."),
        ("gen_ai.tool.name", "locate"),
        ("gen_ai.tool.type", "function"),
        ("otel.name", "execute_tool locate"),
        ("otel.status_code", "ERROR"),
    ];
    assert_eq!(
        *fields.0.lock().unwrap(),
        expected.map(|(key, value)| (key, value.to_owned())).into()
    );
}
