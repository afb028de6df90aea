//! What to start, and what it is given.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use serde::Deserialize;
use toolwright::ToolError;

use crate::OptionsError;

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
    pub(crate) fn variables(&self, defaults: &[(&str, &str)]) -> BTreeMap<OsString, OsString> {
        let mut all = BTreeMap::from([("LANG".into(), "C.UTF-8".into())]);
        for name in INHERITED {
            all.extend(env::var_os(name).map(|value| (name.into(), value)));
        }
        let own = self.0.iter().map(|(name, value)| (&**name, &**value));
        for (name, value) in defaults.iter().copied().chain(own) {
            all.insert(name.into(), value.into());
        }
        all
    }

    /// The program that the operator has `chosen`, or else the first of `names` on the `PATH`.
    pub(crate) fn find(&self, chosen: Option<&Path>, names: &[&str]) -> Result<PathBuf, ToolError> {
        let search_path = self.variables(&[]).remove(&OsString::from("PATH"));
        let search_path = search_path.unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
        // A relative entry of the `PATH` could name a program that a model has written.
        let directories = env::split_paths(&search_path).filter(|path| path.is_absolute());
        let search_path = env::join_paths(directories).ok();
        let search_path = search_path.filter(|path| !path.is_empty());
        let current = env::current_dir().unwrap_or_default();
        let locate = |name| which::which_in(name, search_path.as_ref(), &current).ok();
        let wanted =
            chosen.map_or_else(|| Vec::from_iter(names.iter().map(Path::new)), |c| vec![c]);
        wanted.iter().find_map(locate).ok_or_else(|| {
            ToolError::new(format!("Cannot find the program {}", wanted[0].display())).with_hint(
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
