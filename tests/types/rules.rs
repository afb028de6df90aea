//! The rules of garde and validator, run as the manual shows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::{Registry, Tool, ToolContext, tool};

use crate::{call, faults};

mod with_garde {
    use garde::Validate;

    use super::*;

    #[derive(Deserialize, Serialize, JsonSchema, Validate)]
    #[serde(rename_all = "camelCase")]
    pub(super) struct Team {
        #[garde(email)]
        lead_email: String,
        #[garde(dive)]
        members: Vec<Member>,
    }

    #[derive(Deserialize, Serialize, JsonSchema, Validate)]
    struct Member {
        #[garde(custom(is_free))]
        handle: String,
        #[garde(range(min = 18))]
        age: u8,
    }

    fn is_free(handle: &str, (): &()) -> garde::Result {
        match handle {
            "root" => Err(garde::Error::new("is taken")),
            _ => Ok(()),
        }
    }

    fn rules<T: Validate<Context = ()>>(value: &T) -> Result<(), Vec<(garde::Path, garde::Error)>> {
        value.validate().map_err(garde::Report::into_inner)
    }

    /// Make a team.
    #[tool(register = false)]
    pub(super) fn checked(#[arg(check = rules::<Team>)] team: Team) -> Team {
        team
    }

    /// Make a team.
    #[tool(register = false)]
    pub(super) fn flattened(#[arg(flatten, check = rules::<Team>)] team: Team) -> Team {
        team
    }

    /// Make a team.
    #[tool(register = false)]
    pub(super) fn unchecked(team: Team) -> Team {
        team
    }
}

mod with_validator {
    use validator::{Validate, ValidationError, ValidationErrors, ValidationErrorsKind};

    use super::*;

    #[derive(Deserialize, Serialize, JsonSchema, Validate)]
    #[serde(rename_all = "camelCase")]
    pub(super) struct Team {
        #[validate(email)]
        lead_email: String,
        #[validate(nested)]
        members: Vec<Member>,
    }

    #[derive(Deserialize, Serialize, JsonSchema, Validate)]
    struct Member {
        #[validate(custom(function = "is_free"))]
        handle: String,
        #[validate(range(min = 18))]
        age: u8,
    }

    fn is_free(handle: &str) -> Result<(), ValidationError> {
        match handle {
            "root" => Err(ValidationError::new("free").with_message("is taken".into())),
            _ => Ok(()),
        }
    }

    fn rules<T: Validate>(value: &T) -> Result<(), Vec<(String, String)>> {
        value.validate().map_err(|errors| problems("", &errors))
    }

    fn problems(parent: &str, errors: &ValidationErrors) -> Vec<(String, String)> {
        let mut found = Vec::new();
        for (field, kind) in errors.errors() {
            let path = format!("{parent}.{field}");
            match kind {
                ValidationErrorsKind::Field(errors) => found.extend(errors.iter().map(|error| {
                    let rule = format!("breaks the rule {}", error.code);
                    (
                        path.clone(),
                        error.message.as_deref().map_or(rule, String::from),
                    )
                })),
                ValidationErrorsKind::Struct(errors) => found.extend(problems(&path, errors)),
                ValidationErrorsKind::List(items) => {
                    for (at, errors) in items {
                        found.extend(problems(&format!("{path}[{at}]"), errors));
                    }
                }
            }
        }
        found
    }

    /// Make a team.
    #[tool(register = false)]
    pub(super) fn checked(#[arg(check = rules::<Team>)] team: Team) -> Team {
        team
    }

    /// Make a team.
    #[tool(register = false)]
    pub(super) fn flattened(#[arg(flatten, check = rules::<Team>)] team: Team) -> Team {
        team
    }

    /// Make a team.
    #[tool(register = false)]
    pub(super) fn unchecked(team: Team) -> Team {
        team
    }
}

fn team(email: &str, handle: &str, age: u8) -> Value {
    let members = json!([{"handle": "ana", "age": 30}, {"handle": handle, "age": age}]);
    json!({"leadEmail": email, "members": members})
}

async fn every_problem_is_in_one_message(tool: Tool, prefix: &str) {
    let sent = |team| match prefix {
        "" => team,
        _ => json!({"team": team}),
    };
    let right = team("ana@example.com", "bo", 18);
    assert_eq!(
        call(&tool, sent(right.clone())).await.text(),
        right.to_string()
    );

    let refused = faults(&call(&tool, sent(team("ana", "root", 17))).await);
    assert_eq!(refused.len(), 3, "{refused:#?}");
    assert!(
        refused[0].starts_with(&format!("{prefix}leadEmail: ")),
        "{refused:#?}"
    );
    assert!(
        refused[0].ends_with(r#"got "ana" (example: "ana@example.com")"#),
        "{refused:#?}"
    );
    assert_eq!(
        refused[1..],
        [
            format!("{prefix}members[1].age: must be at least 18, got 17"),
            format!(r#"{prefix}members[1].handle: is taken, got "root""#),
        ]
    );
}

#[tokio::test]
async fn garde_names_every_problem_in_one_message() {
    every_problem_is_in_one_message(with_garde::checked_tool(), "team.").await;
    every_problem_is_in_one_message(with_garde::flattened_tool(), "").await;
}

#[tokio::test]
async fn validator_names_every_problem_in_one_message() {
    every_problem_is_in_one_message(with_validator::checked_tool(), "team.").await;
    every_problem_is_in_one_message(with_validator::flattened_tool(), "").await;
}

#[tokio::test]
async fn with_no_check_an_email_rule_holds_under_format_checks() {
    for tool in [
        with_garde::unchecked_tool(),
        with_validator::unchecked_tool(),
    ] {
        let mut registry = Registry::new();
        registry.register(tool).unwrap();
        let sent = json!({"team": team("ana", "bo", 18)});
        let ctx = ToolContext::new();
        assert!(!registry.call("unchecked", &sent, &ctx).await.is_error());

        let registry = registry.with_format_checks(true);
        assert_eq!(
            faults(&registry.call("unchecked", &sent, &ctx).await),
            [r#"team.leadEmail: must be an email address, got "ana" (example: "ana@example.com")"#]
        );
    }
}
