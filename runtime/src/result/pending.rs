//! A call that waits for a decision. Its serialised form is a stored format, which must stay
//! readable.

use std::sync::Arc;
use std::time::SystemTime;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

pub(crate) const PENDING_VERSION: u32 = 1;

/// A call that was [deferred](crate::policy::Decision::Defer), and has not run. Store it, and give
/// it to [`Registry::resume`](crate::Registry::resume) in any process, at any later time.
///
/// It is not signed: whoever can change the stored text can change the call.
///
/// # Stored format
///
/// It serialises as this object. Every later release reads version 1, and a release rejects a
/// version that it does not know.
///
/// | Key | Value |
/// |---|---|
/// | `version` | 1 |
/// | `id`, `tool`, `user_id` | Text. The last is null if there was no user. |
/// | `multi_user` | Whether the call was made in a server of many users |
/// | `arguments` | JSON as text, so that no store rounds its numbers |
/// | `defaults` | An object of the parameters' defaults |
/// | `taint` | The newest 100 records, each with `tool` and `created_at` |
/// | `created_at` | `secs_since_epoch` and `nanos_since_epoch` |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PendingCall(pub(crate) Arc<StoredCall>);

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredCall {
    #[serde(deserialize_with = "known_version")]
    pub(crate) version: u32,
    pub(crate) id: String,
    pub(crate) tool: String,
    /// As text, so that no store rounds a number in them.
    pub(crate) arguments: String,
    /// What each `#[arg(default)]` was, since one such as `today()` changes.
    pub(crate) defaults: Map<String, Value>,
    pub(crate) user_id: Option<String>,
    pub(crate) multi_user: bool,
    pub(crate) taint: Vec<StoredTaint>,
    pub(crate) created_at: SystemTime,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredTaint {
    pub(crate) tool: String,
    pub(crate) created_at: SystemTime,
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        PENDING_VERSION => Ok(PENDING_VERSION),
        other => Err(D::Error::custom(format_args!(
            "the pending call has version {other}, and this release reads version {PENDING_VERSION}"
        ))),
    }
}

impl PendingCall {
    /// An id that no other pending call has. The resumed tool gets it as its
    /// [call id](crate::ToolContext::call_id), to use as an idempotency key.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The tool that would run.
    pub fn tool_name(&self) -> &str {
        &self.0.tool
    }

    /// What it would run with: after repair, hooks and middleware, and with the parameters' defaults.
    /// Fixed arguments are not stored, since they may be secrets.
    pub fn arguments(&self) -> Value {
        let mut arguments: Map<_, _> = serde_json::from_str(&self.0.arguments).unwrap_or_default();
        for (name, default) in &self.0.defaults {
            arguments.entry(name).or_insert_with(|| default.clone());
        }
        arguments.into()
    }

    /// The user who made the call. Only a context with this user id can resume it.
    pub fn user_id(&self) -> Option<&str> {
        self.0.user_id.as_deref()
    }

    /// Whether the model had read untrusted data when it made the call.
    pub fn is_tainted(&self) -> bool {
        !self.0.taint.is_empty()
    }

    /// When it was deferred.
    pub fn created_at(&self) -> SystemTime {
        self.0.created_at
    }
}

impl Serialize for PendingCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for PendingCall {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StoredCall::deserialize(deserializer).map(|call| Self(call.into()))
    }
}
