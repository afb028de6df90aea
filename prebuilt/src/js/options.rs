//! What an operator can set on `sandboxed_js`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::OptionsError;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
const DAY_MS: u64 = 24 * 60 * 60 * 1000;

/// Options of [`sandboxed_js`](super::sandboxed_js).
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct JsOptions {
    pub(super) deadline_ms: u64,
    pub(super) terminate_margin_ms: u64,
    pub(super) memory_limit_bytes: usize,
    pub(super) max_stack_bytes: usize,
    pub(super) max_code_bytes: usize,
    pub(super) max_input_bytes: usize,
    pub(super) max_result_bytes: usize,
    pub(super) max_log_entries: usize,
    pub(super) taints: bool,
}

impl Default for JsOptions {
    fn default() -> Self {
        Self {
            deadline_ms: 2000,
            terminate_margin_ms: 3000,
            memory_limit_bytes: 64 * MIB,
            max_stack_bytes: 512 * KIB,
            max_code_bytes: 50 * KIB,
            max_input_bytes: MIB,
            max_result_bytes: MIB,
            max_log_entries: 100,
            taints: false,
        }
    }
}

macro_rules! setters {
    ($($(#[$doc:meta])* $option:ident: $type:ty,)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $option(self, $option: $type) -> Self {
            Self { $option, ..self }
        }
    )*};
}

impl JsOptions {
    setters! {
        /// How long the code may run before the engine is asked to stop. Default: 2000.
        deadline_ms: u64,
        /// How much later its process is killed. Default: 3000.
        terminate_margin_ms: u64,
        /// The engine's heap, at least 1 MiB. Default: 64 MiB.
        memory_limit_bytes: usize,
        /// The engine's stack, from 64 KiB to 16 MiB. Default: 512 KiB.
        max_stack_bytes: usize,
        /// The size of the largest script. Default: 50 KiB.
        max_code_bytes: usize,
        /// The size of the largest `input`, as JSON. Default: 1 MiB.
        max_input_bytes: usize,
        /// The size of the largest result, as JSON. Default: 1 MiB.
        max_result_bytes: usize,
        /// How many calls of `console.log` are kept, each cut to 1024 characters. Default: 100.
        max_log_entries: usize,
        /// Whether results count as untrusted data. Default: false.
        taints: bool,
    }

    pub(super) fn hard_deadline(&self) -> Duration {
        Duration::from_millis(self.deadline_ms + self.terminate_margin_ms)
    }

    pub(super) fn check(&self) -> Result<(), OptionsError> {
        let within = |option, value: u64, least: u64, most: u64| {
            let reason = || OptionsError::new(option, format!("must be from {least} to {most}"));
            (least..=most)
                .contains(&value)
                .then_some(())
                .ok_or_else(reason)
        };
        within("deadline_ms", self.deadline_ms, 1, DAY_MS)?;
        within("terminate_margin_ms", self.terminate_margin_ms, 0, DAY_MS)?;
        within(
            "memory_limit_bytes",
            self.memory_limit_bytes as u64,
            1 << 20,
            1 << 40,
        )?;
        // The engine takes a larger stack to mean no limit.
        within(
            "max_stack_bytes",
            self.max_stack_bytes as u64,
            64 << 10,
            16 << 20,
        )?;
        OptionsError::check_positive("max_code_bytes", self.max_code_bytes)?;
        OptionsError::check_positive("max_input_bytes", self.max_input_bytes)?;
        OptionsError::check_positive("max_result_bytes", self.max_result_bytes)
    }
}
