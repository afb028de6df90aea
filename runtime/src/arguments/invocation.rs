//! Hands a tool's generated code its arguments, one parameter at a time.

#![allow(missing_docs)]

use std::any::Any;
use std::sync::Arc;

use super::InputRules;
use super::check::{Checkable, MayCheck, Problems};
use super::parsed::{Decodable, Described, Parsed};
use crate::json::{Children, Cursor, DecodeError, Decoder, Entries, Json, Shape, same_short_text};
use crate::platform::BoxFuture;
use crate::result::Outcome;
use crate::schema::Parameter;
use crate::{ErrorKind, FromContext, ToolContext, ToolError};

/// Decodes the arguments and calls the function. On `None`, the invocation says why not.
pub(crate) type Start = for<'a> fn(&mut Invocation<'a>) -> Option<Started<'a>>;

/// The value whose method a tool is.
pub(crate) type Receiver = Arc<dyn Any + Send + Sync>;

pub enum Started<'a> {
    Done(Outcome),
    Pending(BoxFuture<'a, Outcome>),
    /// The arguments fit the schema but not the Rust types, and the function has not run.
    Undecodable(ToolError),
}

/// Each method gives `None` where the function cannot run, and keeps the reason.
pub struct Invocation<'a> {
    input_rules: &'a InputRules,
    arguments: Cursor<'a>,
    unread: Children<'a>,
    /// `None` when the arguments are only being tried, and the function must not run.
    context: Option<&'a ToolContext>,
    receiver: Option<&'a Receiver>,
    may_check: MayCheck<'a>,
    /// What the latest parameter was decoded from, if anything was sent for it.
    latest: Option<Cursor<'a>>,
    /// Boxed, since most calls have none.
    errors: Option<Box<StartErrors>>,
}

#[derive(Default)]
struct StartErrors {
    faults: Vec<DecodeError>,
    rejection: Option<ToolError>,
}

impl<'a> Invocation<'a> {
    #[inline]
    pub(crate) fn new(
        input_rules: &'a InputRules,
        arguments: Cursor<'a>,
        context: Option<&'a ToolContext>,
        receiver: Option<&'a Receiver>,
    ) -> Self {
        Self {
            input_rules,
            arguments,
            unread: arguments.children(),
            context,
            receiver,
            may_check: &|_, _| true,
            latest: None,
            errors: None,
        }
    }

    /// Decodes the arguments and runs the checks that `may_check` allows, but not the function.
    #[inline]
    pub(super) fn trial(
        input_rules: &'a InputRules,
        arguments: Cursor<'a>,
        may_check: MayCheck<'a>,
    ) -> Self {
        Self {
            may_check,
            ..Self::new(input_rules, arguments, None, None)
        }
    }

    #[inline]
    pub(super) fn into_faults(self) -> Vec<DecodeError> {
        self.errors.map(|errors| errors.faults).unwrap_or_default()
    }

    /// Why the function did not start.
    #[cold]
    pub(crate) fn into_failure(self, tool: &str) -> Started<'static> {
        let StartErrors { faults, rejection } = *self.errors.unwrap_or_default();
        if let Some(rejection) = rejection {
            return Started::Done(Err(rejection.into_missing_state(tool)));
        }
        let faults: String = faults.iter().map(|fault| format!("\n- {fault}")).collect();
        let message = format!("Tool '{tool}' received invalid arguments:{faults}");
        Started::Undecodable(ToolError::framework(ErrorKind::InvalidArguments, message))
    }

    #[inline]
    fn find(&mut self, name: &str) -> Option<Cursor<'a>> {
        // Arguments mostly come in the order of the parameters.
        match self.unread.next_entry() {
            Some((key, value)) if same_short_text(key, name) => Some(*self.latest.insert(value)),
            _ => self.search(name),
        }
    }

    #[inline(never)]
    fn search(&mut self, name: &str) -> Option<Cursor<'a>> {
        self.unread = self.arguments.children();
        let mut entries = std::iter::from_fn(|| self.unread.next_entry());
        self.latest = entries.find_map(|(key, value)| (key == name).then_some(value));
        self.latest.or_else(|| self.input_rules.supplied.get(name))
    }

    #[cold]
    fn fault(&mut self, error: DecodeError) {
        self.errors
            .get_or_insert_default()
            .faults
            .push(error.within(self.latest.unwrap_or(self.arguments)));
    }

    #[inline(always)]
    fn decode<T: Parameter<'a>>(&mut self, value: Cursor<'a>) -> Option<T> {
        if value.is_hidden() {
            return None;
        }
        T::decode(Decoder(value))
            .map_err(|error| self.fault(error))
            .ok()
    }

    #[inline]
    pub fn argument<T: Parameter<'a>>(&mut self, name: &str) -> Option<T> {
        match self.find(name) {
            Some(value) => self.decode(value),
            None => T::absent(),
        }
    }

    #[inline]
    pub fn argument_or<T: Parameter<'a>>(&mut self, name: &str, default: fn() -> T) -> Option<T> {
        match self.sent(name) {
            Some(value) => self.decode(value),
            None => Some(default()),
        }
    }

    /// The value of a parameter that has a default, unless that is to be used.
    #[inline(always)]
    fn sent(&mut self, name: &str) -> Option<Cursor<'a>> {
        match self.find(name) {
            Some(value) if value.is_hidden() || !matches!(value.shape(), Shape::Null) => {
                Some(value)
            }
            _ => {
                self.latest = None;
                None
            }
        }
    }

    /// For `#[arg(parse)]`.
    pub fn parsed<T: Parsed<How>, How>(
        &mut self,
        name: &str,
        default: Option<fn() -> T>,
    ) -> Option<T> {
        self.converted(name, default, T::from_text)
    }

    /// For `#[arg(schema_with)]`.
    pub fn decoded<T: Decodable<'a>>(
        &mut self,
        name: &str,
        default: Option<fn() -> T>,
    ) -> Option<T> {
        self.converted(name, default, |Described(value)| value)
    }

    fn converted<P: Parameter<'a>, T>(
        &mut self,
        name: &str,
        default: Option<fn() -> T>,
        convert: fn(P) -> T,
    ) -> Option<T> {
        match default {
            Some(default) if self.sent(name).is_none() => Some(default()),
            _ => self.argument(name).map(convert),
        }
    }

    /// `position` counts the flattened parameters only.
    pub fn flattened<T: Parameter<'a>>(&mut self, position: usize) -> Option<T> {
        self.latest = Some(self.arguments);
        let keys = self.input_rules.flattened.get(position)?;
        if self.arguments.is_hidden() {
            return None;
        }
        let sent = self.arguments.children().entries();
        let all = sent.chain(self.input_rules.supplied.missing_from(self.arguments));
        T::decode(Entries::new(
            self.arguments,
            all.filter(|(key, _)| keys.contains(key)),
        ))
        .map_err(|error| self.fault(error))
        .ok()
    }

    /// Runs `check` on the parameter that was decoded last, if the model sent it.
    pub fn check<T: ?Sized, How, E: Problems>(
        &mut self,
        value: &Option<impl Checkable<T, How>>,
        check: impl FnOnce(&T) -> Result<(), E>,
    ) {
        if let Some(sent) = self.latest
            && (self.may_check)(sent, E::IS_LIST)
            && let Some(Err(problems)) = value.as_ref().and_then(Checkable::lend).map(check)
        {
            let faults = &mut self.errors.get_or_insert_default().faults;
            faults.extend(super::check::faults(problems, sent));
        }
    }

    /// The context, once it is settled that the function is to run.
    #[inline]
    pub fn ready(&self) -> Option<&'a ToolContext> {
        if self.errors.is_some() {
            return None;
        }
        self.context
    }

    pub fn inject<T: FromContext>(&mut self) -> Option<T> {
        T::from_context(self.context?)
            .map_err(|rejection| self.errors.get_or_insert_default().rejection = Some(rejection))
            .ok()
    }

    pub fn receiver<T: Any>(&self) -> Option<&'a T> {
        self.receiver?.downcast_ref()
    }

    pub fn shared_receiver<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.receiver?.clone().downcast().ok()
    }
}
