//! What a row of the table says.

use std::fmt;

use toolwright::{ErrorKind, RepairKind};

use crate::policy::Policy;
use crate::tools;

pub(crate) struct Case {
    pub(crate) tool: &'static str,
    /// What the model calls it.
    pub(crate) name: &'static str,
    pub(crate) arguments: String,
    pub(crate) form: Form,
    expected: Expected,
    with_hook: Option<Expected>,
    with_middleware: Option<Expected>,
}

/// What a route must be able to express, to carry a case.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// An object, which every route carries.
    Object,
    /// The outcome depends on the JSON type of a parameter. In XML every parameter is text.
    Typed,
    /// The outcome depends on how the JSON is written. A `Value` has lost that, and so has XML.
    Verbatim,
    /// The outcome depends on the white space too. Inside a provider's reply that is the server's
    /// layout and not the model's, so it is dropped.
    Spaced,
    /// The outcome depends on how a number is written. A `Value` has rounded it.
    Digits,
    /// JSON, but no object. XML cannot write that, and MCP refuses it as a faulty request.
    NotAnObject,
    /// Not JSON, or JSON in a string. Only a route that has the arguments in a string of their own
    /// can carry the first, or tell the second from the arguments themselves.
    Text,
}

/// The step at which a call ends.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Stage {
    Prepare,
    Hook,
    Middleware,
    Approver,
    Function,
}

pub(crate) struct Expected {
    pub(crate) stage: Stage,
    pub(crate) kind: Option<ErrorKind>,
    pub(crate) repairs: Vec<(String, RepairKind)>,
    text: Text,
}

enum Text {
    Whole(String),
    /// What follows `Error: Tool 'NAME' `.
    AboutTool(String),
    Faults(&'static [&'static str]),
}

pub(crate) fn case(tool: &'static str, arguments: impl Into<String>, expected: Expected) -> Case {
    Case {
        tool,
        name: tool,
        arguments: arguments.into(),
        form: Form::Object,
        expected,
        with_hook: None,
        with_middleware: None,
    }
}

impl Case {
    pub(crate) fn form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub(crate) fn called(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub(crate) fn with_hook(mut self, expected: Expected) -> Self {
        self.with_hook = Some(expected);
        self
    }

    pub(crate) fn with_middleware(mut self, expected: Expected) -> Self {
        self.with_middleware = Some(expected);
        self
    }

    pub(crate) fn expected(&self, policy: Policy) -> &Expected {
        match (&self.with_hook, &self.with_middleware) {
            (Some(expected), _) if policy.has_hook() => expected,
            (_, Some(expected)) if policy.has_middleware() => expected,
            _ => &self.expected,
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({:.80})", self.name, self.arguments)
    }
}

fn expected(stage: Stage, kind: Option<ErrorKind>, text: Text) -> Expected {
    Expected {
        stage,
        kind,
        repairs: Vec::new(),
        text,
    }
}

pub(crate) fn gives(text: impl Into<String>) -> Expected {
    expected(Stage::Function, None, Text::Whole(text.into()))
}

pub(crate) fn fails(text: impl Into<String>) -> Expected {
    let text = Text::Whole(text.into());
    expected(Stage::Function, Some(ErrorKind::Tool), text)
}

pub(crate) fn invalid(faults: &'static [&'static str]) -> Expected {
    let kind = Some(ErrorKind::InvalidArguments);
    expected(Stage::Prepare, kind, Text::Faults(faults))
}

pub(crate) fn unknown(text: &str) -> Expected {
    let text = Text::Whole(format!("{text}\nAvailable tools: {}", tools::NAMES));
    expected(Stage::Prepare, Some(ErrorKind::UnknownTool), text)
}

pub(crate) fn stopped(stage: Stage, kind: ErrorKind, what: &str) -> Expected {
    expected(stage, Some(kind), Text::AboutTool(what.into()))
}

impl Expected {
    pub(crate) fn repaired(mut self, path: &str, kind: RepairKind) -> Self {
        self.repairs.push((path.into(), kind));
        self
    }

    pub(crate) fn at(self, stage: Stage) -> Self {
        Self { stage, ..self }
    }

    pub(crate) fn text(&self, tool: &str) -> String {
        match &self.text {
            Text::Whole(text) => text.clone(),
            Text::AboutTool(what) => format!("Error: Tool '{tool}' {what}"),
            Text::Faults(faults) => format!(
                "Error: Tool '{tool}' received invalid arguments:\n- {}\nUsage: {tool}({})",
                faults.join("\n- "),
                tools::usage(tool)
            ),
        }
    }
}
