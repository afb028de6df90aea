//! Values on their way to a database and back.

use super::{RecordId, ScopeId};
use crate::memory::error::{MemoryError, Result};

#[derive(Clone, Copy)]
pub(in crate::memory) enum Param<'a> {
    Integer(Option<i64>),
    Text(Option<&'a str>),
    Integers(&'a [i64]),
    Texts(&'a [String]),
    Vector(&'a [f32]),
}

macro_rules! param_from {
    ($($type:ty: |$value:ident| $param:expr;)*) => {$(
        impl<'a> From<$type> for Param<'a> {
            fn from($value: $type) -> Self {
                $param
            }
        }
    )*};
}

param_from! {
    i64: |value| Self::Integer(Some(value));
    Option<i64>: |value| Self::Integer(value);
    ScopeId: |value| value.0.into();
    RecordId: |value| value.0.into();
    &'a str: |value| Self::Text(Some(value));
    &'a String: |value| Self::Text(Some(value));
    Option<&'a str>: |value| Self::Text(value);
    &'a [i64]: |value| Self::Integers(value);
    &'a [String]: |value| Self::Texts(value);
    &'a [f32]: |value| Self::Vector(value);
}

/// The parameters of a statement that is put together from parts.
#[derive(Default)]
pub(in crate::memory) struct Statement<'a>(Vec<Param<'a>>);

impl<'a> Statement<'a> {
    /// Adds a parameter, and gives the SQL that stands for it.
    pub(in crate::memory) fn bind(&mut self, value: impl Into<Param<'a>>) -> String {
        self.0.push(value.into());
        format!("${}", self.0.len())
    }

    /// The conditions on the `kind` and `category` columns, each beginning with `AND`.
    pub(in crate::memory) fn filters(
        &mut self,
        kind: Option<&'a str>,
        category: Option<&'a str>,
    ) -> String {
        let mut sql = String::new();
        for (column, value) in [("kind", kind), ("category", category)] {
            if let Some(value) = value {
                sql += &format!(" AND {column} = {}", self.bind(value));
            }
        }
        sql
    }

    pub(in crate::memory) fn params(&self) -> &[Param<'a>] {
        &self.0
    }
}

pub(in crate::memory) enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
}

pub(in crate::memory) struct Row(pub(super) Vec<Cell>);

impl Row {
    pub(in crate::memory) fn get<T: FromCell>(&self, column: usize) -> Result<T> {
        self.0
            .get(column)
            .and_then(T::from_cell)
            .ok_or_else(damaged)
    }
}

pub(super) fn damaged() -> MemoryError {
    MemoryError::unavailable("its tables hold something that this program did not write")
}

pub(in crate::memory) trait FromCell: Sized {
    fn from_cell(cell: &Cell) -> Option<Self>;
}

macro_rules! from_cell {
    ($($type:ty: $pattern:pat => $value:expr;)*) => {$(
        impl FromCell for $type {
            fn from_cell(cell: &Cell) -> Option<Self> {
                match cell {
                    $pattern => Some($value),
                    _ => None,
                }
            }
        }
    )*};
}

from_cell! {
    i64: Cell::Integer(value) => *value;
    bool: Cell::Integer(value) => *value != 0;
    ScopeId: Cell::Integer(value) => Self(*value);
    RecordId: Cell::Integer(value) => Self(*value);
    f64: Cell::Real(value) => *value;
    String: Cell::Text(value) => value.clone();
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: &Cell) -> Option<Self> {
        match cell {
            Cell::Null => Some(None),
            _ => T::from_cell(cell).map(Some),
        }
    }
}
