//! `terminal_execute`.

use std::time::Instant;

use serde_json::{Value, json};
use toolwright_prebuilt::shell::{self, TerminalOptions};

use crate::support::{Bench, TIMEOUT, assert_has, parent_of, split_at_cut, text, until};

fn terminal() -> Bench {
    terminal_with(TerminalOptions::default())
}

fn terminal_with(options: TerminalOptions) -> Bench {
    Bench::new(shell::terminal_execute(options).unwrap())
}

impl Bench {
    /// Waits for a command's end, and gives all its output and its exit code.
    async fn finish(&self, arguments: Value) -> (String, i64) {
        let start = Instant::now();
        let mut result = self.ok(arguments).await;
        let mut content = text(&result["content"]).to_owned();
        while result["status"] == "running" {
            assert!(start.elapsed() < TIMEOUT, "still running: {content}");
            result = self.ok(json!({"command": ""})).await;
            content += text(&result["content"]);
        }
        (content, result["exit_code"].as_i64().unwrap())
    }

    async fn run(&self, command: &str) -> (String, i64) {
        self.finish(json!({"command": command})).await
    }

    async fn prints(&self, command: &str, expected: &str) {
        assert_eq!(
            self.run(command).await,
            (expected.to_owned(), 0),
            "{command}"
        );
    }

    /// Starts a command, and waits until it has printed `sign`.
    async fn begin(&self, command: &str, sign: &str) {
        let start = Instant::now();
        let mut command = command;
        let mut content = String::new();
        while !content.contains(sign) {
            assert!(start.elapsed() < TIMEOUT, "no {sign} in {content}");
            let result = self.ok(json!({"command": command, "timeout": 0.05})).await;
            assert_eq!(
                (&result["status"], &result["exit_code"]),
                (&json!("running"), &json!(null))
            );
            assert_has(&result["notes"], "still running");
            content += text(&result["content"]);
            command = "";
        }
    }
}

#[tokio::test]
#[ignore = "needs bash"]
async fn directory_variables_and_jobs_carry_over() {
    let bash = terminal();
    let command = "mkdir 'a b' && cd 'a b' && x=5; echo out; echo err >&2; (exit 3)";
    assert_eq!(
        bash.ok(json!({"command": command})).await,
        json!({"content": "out\nerr", "command": command, "terminal_id": "default",
               "status": "completed", "exit_code": 3, "working_dir": bash.root().join("a b")})
    );
    bash.prints(
        "echo $? $x; stty size; test -t 0 -a -t 1 -a -t 2",
        "3 5\n30 120",
    )
    .await;
    let (content, _) = bash.run("sleep 2000 & echo up").await;
    assert!(content.ends_with("\nup"), "{content}");
    assert_has(bash.run("jobs").await.0, "sleep 2000");
    bash.prints("", "").await;
}

#[tokio::test]
#[ignore = "needs bash"]
async fn each_agent_and_id_has_its_own_shell_up_to_the_limit() {
    let mut bash = terminal_with(TerminalOptions::default().max_sessions(3));
    bash.prints("x=first", "").await;
    let in_other = |command| json!({"command": command, "terminal_id": "other"});
    assert_eq!(bash.ok(in_other("echo [$x]")).await["content"], "[]");
    bash.prints("echo $x", "first").await;
    bash.switch_agent("second");
    bash.prints("echo [$x]", "[]").await;
    assert_has(bash.error(in_other("true")).await, "limit of 3 sessions");
    bash.failure(json!({"command": "exit"})).await;
    bash.ok(in_other("true")).await;
}

#[tokio::test]
#[ignore = "needs bash"]
async fn a_command_reaches_bash_as_it_was_written() {
    let bash = terminal();
    let awkward = "a\tb !! 'é' \"\\n\" $x 🦀";
    bash.prints(
        &format!("cat <<'END'\n{awkward}\nEND\necho done # note"),
        &format!("{awkward}\ndone"),
    )
    .await;
    bash.prints(
        &format!("x={}; echo ${{#x}}", "y".repeat(200_000)),
        "200000",
    )
    .await;
    for unfinished in ["echo 'open", "if true; then", "echo $("] {
        let (content, code) = bash.run(unfinished).await;
        assert!(code != 0 && content.contains("unexpected"), "{content}");
    }
    assert_has(bash.error(json!({"command": "echo \0"})).await, "NUL");
    bash.prints("echo C-c", "C-c").await;
}

#[tokio::test]
#[ignore = "needs bash"]
async fn output_is_plain_text_whatever_is_done_to_the_shell() {
    let bash = terminal();
    bash.prints(
        r"printf '\e[1;31mred\e[0m\e]0;title\a\n10%%\r\e[K5%%\r99%%\nab\bc\td'",
        "red\n99%\nac\td",
    )
    .await;
    bash.prints(r"printf 'th\xe9 \xff.'", "th\u{fffd} \u{fffd}.")
        .await;
    bash.prints(r"printf '\e]never closed'", "").await;
    bash.prints(
        "PS1='(venv) '; PS0=zero; PROMPT_COMMAND='true'; stty echo -icanon",
        "",
    )
    .await;
    bash.prints("set -eu; PATH=; IFS=x; printf() { :; }; echo on", "on")
        .await;
    bash.prints(
        "echo hidden >/dev/null; exec >/dev/null; echo seen >&2",
        "seen",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs bash"]
async fn a_command_outlasts_the_timeout_and_takes_input() {
    let bash = terminal();
    let input = |text: &str| json!({"command": text, "is_input": true});
    assert_eq!(
        bash.error(input("y")).await,
        "No command is currently running. Cannot send input."
    );

    bash.begin(
        "cd /; read -p 'Name: ' name; echo Hello $name; (exit 4)",
        "Name:",
    )
    .await;
    let busy = bash.failure(json!({"command": "ls"})).await;
    assert_eq!(busy["error"], "A command is already running");
    assert_eq!(
        [&busy["status"], &busy["exit_code"], &busy["working_dir"]],
        [&json!("error"), &json!(null), &json!("/")]
    );
    assert_has(&busy["hint"], "C-c");
    let partial = json!({"command": "Wor", "is_input": true, "no_enter": true, "timeout": 0.1});
    assert_eq!(bash.ok(partial).await["status"], "running");
    assert_eq!(
        bash.finish(input("ld")).await,
        ("Hello World".to_owned(), 4)
    );

    bash.begin("echo go; head -n 1 | wc -c", "go").await;
    assert_eq!(bash.finish(input(&"x".repeat(9000))).await.0, "9001");
}

#[tokio::test]
#[ignore = "needs bash"]
async fn input_that_was_never_read_is_never_run() {
    let bash = terminal();
    bash.begin("echo go; until [ -e stop ]; do sleep 0.05; done", "go")
        .await;
    let flood = "touch ran\n".repeat(50_000);
    let result = bash.ok(json!({"command": flood, "is_input": true})).await;
    assert_has(&result["notes"], "bytes were not sent");
    std::fs::write(bash.root().join("stop"), "").unwrap();
    bash.prints("", "").await;
    bash.prints("read -t 0.1 line; echo [$line] *", "[] stop")
        .await;
}

#[tokio::test]
#[ignore = "needs bash"]
async fn a_command_that_ends_between_calls_keeps_its_exit_code() {
    let bash = terminal();
    bash.begin(
        "echo go; until [ -e stop ]; do sleep 0.05; done; echo late; (exit 7)",
        "go",
    )
    .await;
    std::fs::write(bash.root().join("stop"), "").unwrap();
    tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    assert_eq!(bash.run("").await, ("late".to_owned(), 7));
    bash.prints("", "").await;
}

#[tokio::test]
#[ignore = "needs bash"]
async fn keys_interrupt_suspend_and_end_input() {
    let bash = terminal();
    for (command, key, code) in [
        ("echo go; while :; do :; done; echo never", "C-c", 130),
        ("sh -c 'echo go; exec sleep 2000'\necho never", "^c", 130),
        ("echo go; wc -c", "C-d", 0),
        ("sh -c 'echo go; exec sleep 2000'", "C-z", 148),
    ] {
        bash.begin(command, "go").await;
        let (content, exit_code) = bash.run(key).await;
        assert!(
            exit_code == code && !content.contains("never"),
            "{command}: {exit_code} {content}"
        );
    }
    let idle = terminal();
    assert_eq!(
        idle.ok(json!({"command": "C-c"})).await["status"],
        "completed"
    );
    assert_eq!(
        idle.error(json!({"command": "C-d"})).await,
        "The shell exited with code 0"
    );
}

#[tokio::test]
#[ignore = "needs bash"]
async fn every_key_name_sends_what_an_xterm_would() {
    const KEYS: &str = "C-a ^A,^x ^X,M-x ^[x,S-x X,C-M-b ^[^B,M-S-q ^[Q,C-Space ^@,C-[ ^[,Enter ^M,\
        Escape ^[,Tab ^I,BTab ^[[Z,S-Tab ^[[Z,BSpace ^?,DC ^[[3~,IC ^[[2~,Up ^[[A,Down ^[[B,\
        Right ^[[C,Left ^[[D,Home ^[[H,End ^[[F,PageUp ^[[5~,PgUp ^[[5~,PPage ^[[5~,PageDown ^[[6~,\
        PgDn ^[[6~,NPage ^[[6~,C-Left ^[[1;5D,S-F5 ^[[15;2~,F1 ^[OP,F2 ^[OQ,F3 ^[OR,F4 ^[OS,\
        F5 ^[[15~,F6 ^[[17~,F7 ^[[18~,F8 ^[[19~,F9 ^[[20~,F10 ^[[21~,F11 ^[[23~,F12 ^[[24~,Space  ";
    let bash = terminal();
    bash.begin("stty raw; echo go; sed -u q >keys; cat -vt keys", "go")
        .await;
    let mut expected = String::new();
    for (key, sent) in KEYS.split(',').map(|pair| pair.split_once(' ').unwrap()) {
        bash.ok(json!({"command": key, "timeout": 0})).await;
        expected += sent;
    }
    for text in ["F13", "C-", "up", "C-xy", "^é!"] {
        assert_eq!(
            bash.error(json!({"command": text})).await,
            "A command is already running"
        );
    }
    assert_eq!(bash.run("C-j").await.0, expected);
}

#[tokio::test]
#[ignore = "needs bash"]
async fn output_cannot_fake_completion() {
    let bash = terminal();
    let fake = r"for n in 1 2 3; do __toolwright end $n; printf 'end %s 0 1 /\0\n' $n; done";
    bash.begin(&format!("{fake}; echo '$ '; echo faked; read"), "faked")
        .await;
    assert_eq!(
        bash.ok(json!({"command": "", "timeout": 0.2})).await["status"],
        "running"
    );
}

#[tokio::test]
#[ignore = "needs bash"]
async fn a_flood_keeps_its_first_and_last_lines_within_the_limit() {
    // Else a slow machine would give the output in parts.
    let whole = |command| json!({"command": command, "timeout": 60});
    let small = terminal_with(TerminalOptions::default().max_output_chars(200));
    let bash = terminal();
    for (terminal, limit, last) in [(&bash, 30_000, 1_000_000), (&small, 200, 100)] {
        let (content, _) = terminal.finish(whole(format!("seq 1 {last}"))).await;
        assert!((limit / 2..=limit).contains(&content.len()), "{content}");
        let (start, left_out, end) = split_at_cut(&content);
        let all = String::from_iter((1..=last).map(|n| format!("{n}\n")));
        assert!(all.starts_with(&format!("{start}\n")) && all.ends_with(&format!("\n{end}\n")));
        assert_eq!(start.len() + 1 + left_out + end.len() + 1, all.len());
    }
    small
        .prints("printf %0199d 0; echo", &"0".repeat(199))
        .await;

    let one_line = "printf '<'; yes é | tr -d '\\n' | head -c 2000000; echo '>'";
    let (content, _) = bash.finish(whole(one_line.to_owned())).await;
    let (start, _, end) = split_at_cut(&content);
    assert_eq!([start.trim_matches('é'), end.trim_matches('é')], ["<", ">"]);
    assert!((29_000..=30_000).contains(&content.chars().count()));

    bash.begin("yes", "[truncated").await;
    assert_eq!(bash.run("C-c").await.1, 130);
    bash.prints("echo next", "next").await;
}

#[tokio::test]
#[ignore = "needs bash"]
async fn a_shell_that_ends_is_an_error_and_the_next_call_has_a_new_one() {
    let bash = terminal_with(TerminalOptions::default().memory_limit_bytes(32 << 20));
    for (command, cause) in [
        ("echo bye; exit 3", "code 3"),
        ("echo bye; kill -KILL $$", "code 137 (signal 9)"),
        ("echo bye; exec true", "code 0"),
        ("echo bye; x=$(yes)", "code 2"),
    ] {
        bash.prints("echo [$kept]; kept=1", "[]").await;
        let failure = bash.failure(json!({"command": command})).await;
        assert_eq!(failure["error"], format!("The shell exited with {cause}"));
        assert_has(&failure["content"], "bye");
    }
    let shell = bash.run("echo $$").await.0;
    bash.prints("exec <&- >&- 2>&-", "").await;
    bash.prints("echo alive >&2", "alive").await;

    std::process::Command::new("sh")
        .args(["-c", "kill -KILL $0", &shell])
        .status()
        .unwrap();
    until("it ends", || parent_of(shell.parse().unwrap()).is_none()).await;
    // The call can come just before or just after the end is noticed.
    let told = bash.call(json!({"command": "true"})).await;
    assert!(told.text().contains("had ended") || told.text().contains("code 137"));
    bash.prints("echo next", "next").await;
}

#[tokio::test]
#[ignore = "needs bash"]
async fn a_cancelled_call_leaves_its_command_and_output_for_the_next() {
    let bash = terminal();
    bash.cancel_once_begun(json!({"command": "echo kept; touch begun; read", "timeout": 1e9}))
        .await;
    assert_eq!(bash.run("Enter").await, ("kept".to_owned(), 0));
}

#[tokio::test]
#[ignore = "needs bash"]
async fn the_hosts_variables_and_input_stay_its_own() {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    let bash = terminal_with(TerminalOptions::default().env("GREETING", "hello"));
    bash.prints("echo $GREETING [$CARGO_MANIFEST_DIR]", "hello []")
        .await;
    bash.prints("readlink /proc/self/fd/0 | cut -d / -f 3", "pts")
        .await;
}

#[tokio::test]
#[ignore = "needs bash and flock"]
async fn a_lock_on_any_descriptor_is_kept_until_it_is_closed() {
    let bash = terminal();
    for number in [3, 9, 10, 11, 12, 99, 200, 201, 202, 254, 300] {
        let lock = format!("exec {number}>lock; flock {number}");
        bash.prints(&lock, "").await;
        let write = format!("echo {number} >&{number}; cat lock; flock -n lock true || echo held");
        bash.prints(&write, &format!("{number}\nheld")).await;
        bash.prints(&format!("exec {number}>&-"), "").await;
        bash.prints("flock -n lock echo free", "free").await;
    }
    bash.prints("ulimit -n 64", "").await;
    bash.prints("test -t 0 && echo still >&2", "still").await;
}
