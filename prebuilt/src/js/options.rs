//! What an operator can set on `sandboxed_js` and `run_code`.

use std::time::Duration;

use crate::OptionsError;
use crate::support::options::options;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
const DAY_MS: u64 = 24 * 60 * 60 * 1000;

options! {
    /// Options of [`sandboxed_js`](super::sandboxed_js).
    #[derive(serde::Serialize)]
    JsOptions {
        /// How long the code may run before the engine is asked to stop. Default: 2000.
        deadline_ms: u64 = 2000,
        /// How much later its process is killed. Default: 3000.
        terminate_margin_ms: u64 = 3000,
        /// The engine's heap, at least 1 MiB. Default: 64 MiB.
        memory_limit_bytes: usize = 64 * MIB,
        /// The engine's stack, from 64 KiB to 16 MiB. Default: 512 KiB.
        max_stack_bytes: usize = 512 * KIB,
        /// The size of the largest script. Default: 50 KiB.
        max_code_bytes: usize = 50 * KIB,
        /// The size of the largest `input`, as JSON. Default: 1 MiB.
        max_input_bytes: usize = MIB,
        /// The size of the largest result, as JSON. Default: 1 MiB.
        max_result_bytes: usize = MIB,
        /// How many calls of `console.log` are kept, each cut to 1024 characters. Default: 100.
        max_log_entries: usize = 100,
        /// Whether results count as untrusted data. Default: false.
        taints: bool = false,
    }
}

impl JsOptions {
    pub(super) fn hard_deadline(&self) -> Duration {
        Duration::from_millis(self.deadline_ms + self.terminate_margin_ms)
    }

    pub(super) fn check(&self) -> Result<(), OptionsError> {
        OptionsError::check_range("deadline_ms", self.deadline_ms, 1..=DAY_MS)?;
        OptionsError::check_range("terminate_margin_ms", self.terminate_margin_ms, 0..=DAY_MS)?;
        let heap = self.memory_limit_bytes as u64;
        OptionsError::check_range("memory_limit_bytes", heap, 1 << 20..=1 << 40)?;
        // The engine takes a larger stack to mean no limit.
        OptionsError::check_range("max_stack_bytes", self.max_stack_bytes, 64 * KIB..=16 * MIB)?;
        OptionsError::check_positive("max_code_bytes", self.max_code_bytes)?;
        OptionsError::check_positive("max_input_bytes", self.max_input_bytes)?;
        OptionsError::check_positive("max_result_bytes", self.max_result_bytes)
    }
}

options! {
    /// Options of [`run_code`](super::run_code()).
    RunCodeOptions {
        /// How long the code itself may compute, without its waits for tools. Default: 10,000.
        deadline_ms: u64 = 10_000,
        /// How long a run may take in all, with its calls and their waits for approval. Default: 600,000.
        timeout_ms: u64 = 600_000,
        /// The most calls and searches in one run. Default: 1,000.
        max_calls: usize = 1000,
        /// The most that run at once. Default: 16.
        max_concurrent_calls: usize = 16,
        /// The engine's heap, at least 1 MiB. Default: 256 MiB.
        memory_limit_bytes: usize = 256 * MIB,
        /// The size of the largest script. Default: 256 KiB.
        max_code_bytes: usize = 256 * KIB,
        /// The size of one call's largest arguments, and of its largest result, as JSON. Default: 16 MiB.
        max_call_bytes: usize = 16 * MIB,
        /// The size of the largest value that the code returns, as JSON. Default: 1 MiB.
        max_result_bytes: usize = MIB,
        /// The most TypeScript in the tool's description. The model finds the rest with `search`. Default: 16 KiB.
        max_declaration_bytes: usize = 16 * KIB,
    }
}

impl RunCodeOptions {
    pub(super) fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }

    /// The options of its engine, if all are in range.
    pub(super) fn engine(&self) -> Result<JsOptions, OptionsError> {
        OptionsError::check_range("timeout_ms", self.timeout_ms, 1..=DAY_MS)?;
        OptionsError::check_positive("max_calls", self.max_calls)?;
        OptionsError::check_positive("max_concurrent_calls", self.max_concurrent_calls)?;
        OptionsError::check_positive("max_call_bytes", self.max_call_bytes)?;
        let engine = JsOptions::default()
            .deadline_ms(self.deadline_ms)
            .memory_limit_bytes(self.memory_limit_bytes)
            .max_code_bytes(self.max_code_bytes)
            .max_input_bytes(self.max_call_bytes)
            .max_result_bytes(self.max_result_bytes);
        engine.check().map(|()| engine)
    }
}
