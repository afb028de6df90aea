//! Answering a call from an earlier one.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt::{self, Write as _};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::json;

use super::{Call, Middleware, Next};
use crate::context::Asker;
use crate::platform::Instant;
use crate::tool::Role;
use crate::{AgentState, Tool, ToolResult};

const DEFAULT_MAX_BYTES: usize = 64 << 20;

/// What an entry takes beside its key and its result.
const ENTRY_OVERHEAD_BYTES: usize = 256;

/// Keeps the successes of `read_only` tools that need no approval and ask no question, by tool,
/// arguments, user id, configuration and agent. A kept result of a tool that `taints` still taints.
///
/// It cannot see a context's typed state. If a result depends on that, set the user id or a
/// configuration key to match, or leave the tool out with
/// [`with_middleware_for`](crate::Registry::with_middleware_for).
///
/// ```
/// use std::time::Duration;
/// use toolwright::Registry;
/// use toolwright::policy::Cache;
///
/// let registry = Registry::new().with_middleware(Cache::new(Duration::from_secs(60)));
/// ```
pub struct Cache {
    lifetime: Duration,
    max_bytes: usize,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    by_key: HashMap<Arc<str>, Entry>,
    /// The oldest first, which is also the order in which they expire.
    keys: VecDeque<Arc<str>>,
    bytes: usize,
}

struct Entry {
    result: ToolResult,
    stored_at: Instant,
    bytes: usize,
    /// Keeps the tool's address, which is in the key, from being used again.
    _tool: Tool,
}

impl Cache {
    /// Keeps each result for `lifetime`.
    pub fn new(lifetime: Duration) -> Self {
        Self {
            lifetime,
            max_bytes: DEFAULT_MAX_BYTES,
            entries: Mutex::default(),
        }
    }

    /// Sets the most that results and their arguments may take: 64 MiB. The oldest are evicted.
    #[must_use]
    pub fn with_max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    /// The entries, less those that have expired, and the oldest until `room` bytes are free.
    fn entries(&self, room: usize) -> MutexGuard<'_, Entries> {
        let mut guard = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        let Entries {
            by_key,
            keys,
            bytes,
        } = &mut *guard;
        while let Some(key) = keys.front() {
            let oldest = &by_key[key];
            if oldest.stored_at.elapsed() < self.lifetime && *bytes + room <= self.max_bytes {
                break;
            }
            *bytes -= oldest.bytes;
            by_key.remove(key);
            keys.pop_front();
        }
        guard
    }

    fn store(&self, key: String, tool: &Tool, result: &ToolResult) {
        let Some(output) = result.output() else {
            return;
        };
        let bytes = ENTRY_OVERHEAD_BYTES + key.len() + output.size();
        if bytes > self.max_bytes {
            return;
        }
        let mut entries = self.entries(bytes);
        // Another call with the same key may have ended first.
        if entries.by_key.contains_key(&*key) {
            return;
        }
        let entry = Entry {
            result: result.clone(),
            stored_at: Instant::now(),
            bytes,
            _tool: tool.clone(),
        };
        let key = Arc::<str>::from(key);
        entries.keys.push_back(key.clone());
        entries.by_key.insert(key, entry);
        entries.bytes += bytes;
    }
}

impl Middleware for Cache {
    async fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> ToolResult {
        // A client that is told of a change to a resource must not read the old content. And what a
        // tool finds in a registry depends on the caller's filter, which is no part of the key.
        let Some(tool) = call.tool().filter(|tool| {
            let is_plain = !tool.mcp().is_primitive && matches!(tool.role(), Role::Plain);
            tool.is_read_only() && is_plain && !call.needs_approval()
        }) else {
            return next.run(call).await;
        };
        let ctx = call.context();
        // A tool that does not taint by itself may call one that does. So what it gave a tainted
        // context is for tainted contexts alone.
        let key = key(call, tool);
        let key_by_taint = || format!("{key}{}", ctx.is_tainted() && !tool.taints());
        if let Some(entry) = self.entries(0).by_key.get(&*key_by_taint()) {
            return entry.result.clone();
        }
        // An answer is not part of the key.
        let questions = || ctx.asker().map(Asker::questions);
        let asked_before = questions();
        let result = next.run(call).await;
        if questions() == asked_before {
            self.store(key_by_taint(), tool, &result);
        }
        result
    }
}

fn key(call: &Call<'_>, tool: &Tool) -> String {
    let ctx = call.context();
    // Registries that share this cache may have different tools of one name. Clones of a tool share
    // one allocation for the name, so its address identifies the tool.
    let tool = tool.name().as_ptr().addr();
    // The user id is a key of the configuration.
    let mut caller = json!([
        tool,
        ctx.configuration(),
        ctx.agent_state().map(AgentState::id)
    ]);
    caller.sort_all_objects();
    // The order of the parameters means nothing, but a tool can see that of the keys inside one.
    let parameters: BTreeMap<_, _> = call.arguments().as_object().into_iter().flatten().collect();
    let mut key = caller.to_string();
    for (name, value) in parameters {
        let _ = write!(key, "{name:?}:{value},");
    }
    key
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache")
            .field("lifetime", &self.lifetime)
            .field("max_bytes", &self.max_bytes)
            .finish_non_exhaustive()
    }
}
