//! The parts of a knowledge graph, as the host writes them.

use std::time::SystemTime;

use jiff::Timestamp;
use uuid::Uuid;

use crate::memory::error::{MemoryError, Result};

/// When something holds: from its first writing and without end, unless told otherwise.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Validity {
    from: Option<SystemTime>,
    until: Option<SystemTime>,
}

impl Validity {
    /// The start and the end, in milliseconds since 1970.
    pub(super) fn bounds(self) -> Result<(Option<i64>, Option<i64>)> {
        if self
            .from
            .zip(self.until)
            .is_some_and(|(from, until)| until < from)
        {
            return Err(MemoryError::invalid("valid_until is before valid_from"));
        }
        let milliseconds = |time: Option<SystemTime>| match time.map(Timestamp::try_from) {
            Some(Err(_)) => Err(MemoryError::invalid(
                "a time must lie within the years -9999 to 9999",
            )),
            time => Ok(time.and_then(Result::ok).map(Timestamp::as_millisecond)),
        };
        Ok((milliseconds(self.from)?, milliseconds(self.until)?))
    }
}

macro_rules! id_setter {
    () => {
        /// Gives it this id rather than a random one. Putting the same id again replaces it.
        pub fn id(mut self, id: Uuid) -> Self {
            self.id = id;
            self
        }
    };
}

macro_rules! validity_setters {
    () => {
        /// When it began to hold. Default: when it was first put. Until then no search sees it.
        pub fn valid_from(mut self, time: impl Into<SystemTime>) -> Self {
            self.validity.from = Some(time.into());
            self
        }

        /// When it stops holding. Default: never.
        pub fn valid_until(mut self, time: impl Into<SystemTime>) -> Self {
            self.validity.until = Some(time.into());
            self
        }
    };
}

/// A person, place or thing that facts are about.
#[derive(Clone, Debug)]
#[must_use]
pub struct Entity {
    pub(super) id: Uuid,
    pub(super) name: String,
    pub(super) kind: String,
}

impl Entity {
    /// An entity with a name and a type, such as `service`.
    pub fn new(name: impl Into<String>, entity_type: impl Into<String>) -> Self {
        Self {
            id: Uuid::new_v4(),
            name: name.into(),
            kind: entity_type.into(),
        }
    }

    id_setter!();
}

/// A link between two entities. A search follows it in both directions.
#[derive(Clone, Debug)]
#[must_use]
pub struct Relation {
    pub(super) id: Uuid,
    pub(super) source: Uuid,
    pub(super) kind: String,
    pub(super) target: Uuid,
    pub(super) validity: Validity,
}

impl Relation {
    /// A link such as `depends_on`, from one entity to another.
    pub fn new(source: Uuid, relation: impl Into<String>, target: Uuid) -> Self {
        Self {
            id: Uuid::new_v4(),
            source,
            kind: relation.into(),
            target,
            validity: Validity::default(),
        }
    }

    id_setter!();
    validity_setters!();
}

/// A statement that holds for some time.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fact {
    pub(super) id: Uuid,
    pub(super) content: String,
    pub(super) entities: Vec<Uuid>,
    pub(super) tags: Vec<String>,
    pub(super) validity: Validity,
}

impl Fact {
    /// A fact with this text.
    pub fn new(content: impl Into<String>) -> Self {
        Self {
            id: Uuid::new_v4(),
            content: content.into(),
            entities: Vec::new(),
            tags: Vec::new(),
            validity: Validity::default(),
        }
    }

    /// Adds entities that it is about.
    pub fn about(mut self, entities: impl IntoIterator<Item = Uuid>) -> Self {
        self.entities.extend(entities);
        self
    }

    /// Adds tags. A fact that is tagged `quarantined` is kept, but no search sees it.
    pub fn tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.tags.extend(tags.into_iter().map(Into::into));
        self
    }

    id_setter!();
    validity_setters!();
}

/// A group of facts. A query that is like its label finds them all.
#[derive(Clone, Debug)]
#[must_use]
pub struct Theme {
    pub(super) id: Uuid,
    pub(super) label: String,
    pub(super) facts: Vec<Uuid>,
}

impl Theme {
    /// A theme with a label and the ids of its facts.
    pub fn new(label: impl Into<String>, facts: impl IntoIterator<Item = Uuid>) -> Self {
        Self {
            id: Uuid::new_v4(),
            label: label.into(),
            facts: facts.into_iter().collect(),
        }
    }

    id_setter!();
}
