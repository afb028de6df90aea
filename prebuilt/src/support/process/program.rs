//! What to start, and what it is given.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use serde::Deserialize;
use toolwright::ToolError;

use crate::OptionsError;
use crate::support::wording::failure;

/// The host's other variables may hold keys, which a model could simply print.
const INHERITED: [&str; 10] = [
    "HOME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "LOGNAME",
    "PATH",
    "TMPDIR",
    "TZ",
    "USER",
    "VIRTUAL_ENV",
];

pub(crate) struct Program<'a> {
    pub(crate) path: PathBuf,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) directory: &'a Path,
    pub(crate) environment: BTreeMap<OsString, OsString>,
    /// For each process. Zero is no limit.
    pub(crate) memory_limit_bytes: u64,
    /// The columns and rows of a terminal to write to, in place of two pipes.
    pub(crate) terminal: Option<(u16, u16)>,
    /// A directory to remove afterwards, even if the host is killed.
    pub(crate) scratch: Option<&'a Path>,
}

/// The variables that an operator adds.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Environment(pub(crate) BTreeMap<String, String>);

impl Environment {
    pub(crate) fn check(&self) -> Result<(), OptionsError> {
        let is_bad = |(name, value): &(&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        match self.0.iter().find(is_bad) {
            Some((name, _)) => Err(OptionsError::new("env", format!("cannot set {name:?}"))),
            None => Ok(()),
        }
    }

    /// The inherited variables, then the tool's `defaults`, then the operator's.
    pub(crate) fn over(&self, defaults: &[(&str, &str)]) -> BTreeMap<OsString, OsString> {
        let mut all = BTreeMap::from([("LANG".into(), "C.UTF-8".into())]);
        all.extend(
            INHERITED
                .iter()
                .filter_map(|n| Some((n.into(), env::var_os(n)?))),
        );
        all.extend(
            defaults
                .iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
        all.extend(
            self.0
                .iter()
                .map(|(name, value)| (name.into(), value.into())),
        );
        all
    }

    /// The program that the operator `chose`, or else the first of `names` on the `PATH`.
    pub(crate) fn find(&self, chose: Option<&Path>, names: &[&str]) -> Result<PathBuf, ToolError> {
        let search_path = self.over(&[]).remove(&OsString::from("PATH"));
        let search_path = search_path.unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
        let locate = |name: &&Path| match name.components().count() {
            1 => (env::split_paths(&search_path).map(|directory| directory.join(name)))
                .find(|path| path.is_absolute() && path.is_file()),
            _ => std::path::absolute(name).ok().filter(|path| path.is_file()),
        };
        let wanted = chose.map_or_else(|| Vec::from_iter(names.iter().map(Path::new)), |c| vec![c]);
        wanted.iter().find_map(locate).ok_or_else(|| {
            failure(
                format!("Cannot find the program {}", wanted[0].display()),
                "The operator has to install it, or name it in this tool's `executable` option.",
            )
        })
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
