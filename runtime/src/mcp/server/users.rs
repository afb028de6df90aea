//! What a server keeps for each user between requests.

use std::collections::HashMap;
use std::hash::{BuildHasher as _, RandomState};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;

use super::budget::Budgets;
use super::{Access, ServerLimits};
use crate::context::USER_ID;
use crate::platform::{Instant, lock};
use crate::{Filter, Registry, Session, ToolContext};

const MAX_TAINT_RECORDS: usize = 100;
/// Stands for the tool's name in the taint record of a user who was evicted.
const EVICTED_TOOL_NAME: &str = "(an earlier call)";
/// How long an MCP session keeps a finished answer, for a client that lost its stream.
const RESUMABLE: Duration = Duration::from_secs(10);

/// One user, or on a server that does not tell them apart, everybody.
pub(super) struct User {
    ctx: ToolContext,
    pub(super) budgets: Budgets,
    /// Each user has their own, so that nobody can use another user's session id.
    pub(super) mcp_sessions: Arc<LocalSessionManager>,
    last_seen: Mutex<Instant>,
    session: Option<Session>,
}

impl User {
    fn new(ctx: ToolContext, budgets: Budgets, limits: &ServerLimits) -> Self {
        let mut mcp_sessions = LocalSessionManager::default();
        mcp_sessions.session_config.keep_alive = Some(limits.idle_time);
        mcp_sessions.session_config.completed_cache_ttl = RESUMABLE;
        Self {
            ctx,
            budgets,
            mcp_sessions: Arc::new(mcp_sessions),
            last_seen: Mutex::new(Instant::now()),
            session: None,
        }
    }

    fn last_seen(&self) -> Instant {
        *lock(&self.last_seen)
    }
}

/// The sender of one request. While there is one, its user is not evicted.
pub(super) struct Caller {
    pub(super) user: Arc<User>,
    pub(super) ctx: ToolContext,
    pub(super) filter: Filter,
    /// The tools that its token has the scopes for.
    granted: Filter,
}

impl Caller {
    /// The tools that exist, as far as it can tell.
    pub(super) fn visible(&self, registry: &Registry) -> Registry {
        registry.filter(&self.filter)
    }

    pub(super) fn callable(&self, registry: &Registry) -> Registry {
        self.visible(registry).filter(&self.granted)
    }

    /// Passes what it may see, and has the scopes for.
    pub(super) fn permitted(&self) -> Filter {
        self.filter.clone().and(self.granted.clone())
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        *lock(&self.user.last_seen) = Instant::now();
    }
}

pub(super) struct Users {
    everybody: Arc<User>,
    limits: ServerLimits,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    by_id: HashMap<String, Arc<User>>,
    evicted_tainted: BloomFilter,
}

impl Users {
    pub(super) fn new(ctx: ToolContext, limits: &ServerLimits) -> Self {
        Self {
            everybody: Arc::new(User::new(ctx, Budgets::new(limits), limits)),
            limits: limits.clone(),
            table: Mutex::default(),
        }
    }

    pub(super) fn anonymous(&self) -> Arc<Caller> {
        Arc::new(Caller {
            user: self.everybody.clone(),
            ctx: self.everybody.ctx.clone(),
            filter: Filter::default(),
            granted: Filter::default(),
        })
    }

    pub(super) fn admit(&self, access: Access, granted: Filter) -> Arc<Caller> {
        let user = self.find_or_add(access.user_id);
        let mut ctx = user.ctx.clone().with_states(access.state);
        for (key, value) in access.config {
            if key != USER_ID {
                ctx = ctx.with_config(key, value);
            }
        }
        Arc::new(Caller {
            user,
            ctx,
            filter: access.filter,
            granted,
        })
    }

    fn find_or_add(&self, id: String) -> Arc<User> {
        // Declared before the lock is taken, so that their clean-up runs after it is released.
        let mut evicted = Vec::new();
        let mut table = lock(&self.table);
        if let Some(user) = table.by_id.get(&id) {
            return user.clone();
        }
        // Users with a request in progress stay, so the table may be over its limit for a while.
        while table.by_id.len() >= self.limits.users
            && let Some((id, _)) = table.idle().min_by_key(|(_, last_seen)| *last_seen)
        {
            let id = id.clone();
            evicted.extend(table.evict(&id));
        }

        let session = Session::new();
        let ctx = self.everybody.ctx.clone().with_user_id(&id);
        let ctx = ctx.for_many_users().with_session(&session);
        let ctx = ctx.with_separate_taint_up_to(MAX_TAINT_RECORDS);
        if table.evicted_tainted.may_contain(&id) {
            ctx.record_taint(EVICTED_TOOL_NAME);
        }
        let mut user = User::new(ctx, self.everybody.budgets.share(), &self.limits);
        user.session = Some(session);
        table.by_id.entry(id).or_insert(Arc::new(user)).clone()
    }

    pub(super) fn evict_idle(&self) {
        let mut evicted = Vec::new();
        let mut table = lock(&self.table);
        let expired = table
            .idle()
            .filter(|(_, last_seen)| last_seen.elapsed() >= self.limits.idle_time);
        for id in expired.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            evicted.extend(table.evict(&id));
        }
    }

    pub(super) fn end_sessions(&self) {
        let users: Vec<_> = lock(&self.table).by_id.values().cloned().collect();
        for session in users.iter().flat_map(|user| &user.session) {
            session.end();
        }
    }
}

impl Table {
    /// The users that nothing else holds, and who therefore cannot become tainted just now.
    fn idle(&self) -> impl Iterator<Item = (&String, Instant)> {
        let all = self.by_id.iter();
        let idle = all.filter(|(_, user)| Arc::strong_count(user) == 1);
        idle.map(|(id, user)| (id, user.last_seen()))
    }

    fn evict(&mut self, id: &str) -> Option<Arc<User>> {
        let user = self.by_id.remove(id)?;
        if user.ctx.is_tainted() {
            self.evicted_tainted.insert(id);
        }
        Some(user)
    }
}

/// A fixed-size set with no false negatives. Its false positive rate is one in 200,000 after
/// 100,000 insertions, and one in 50 after a million.
#[derive(Default)]
struct BloomFilter {
    /// Empty until the first insertion.
    bytes: Vec<u8>,
    hasher: RandomState,
}

impl BloomFilter {
    const BYTES: usize = 1 << 20;

    fn bits(&self, id: &str) -> [(usize, u8); 4] {
        [0, 1, 2, 3].map(|round: u8| {
            let hash = self.hasher.hash_one((round, id));
            ((hash >> 3) as usize % Self::BYTES, 1 << (hash & 7))
        })
    }

    fn insert(&mut self, id: &str) {
        self.bytes.resize(Self::BYTES, 0);
        for (at, bit) in self.bits(id) {
            self.bytes[at] |= bit;
        }
    }

    fn may_contain(&self, id: &str) -> bool {
        let is_set =
            |(at, bit): (usize, u8)| self.bytes.get(at).is_some_and(|byte| byte & bit != 0);
        self.bits(id).into_iter().all(is_set)
    }
}
