//! A throwaway home folder, and the `tabwire` binary run inside it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::Value;
use tabwire_sdk::{Client, Options};
use tabwire_socket::registry::{self, Address};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{Raw, TIMEOUT};

/// Everything that one test writes is in here.
pub struct Home {
    folder: TempDir,
    socket_dir: PathBuf,
    session_prefix: String,
}

/// A finished command.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub async fn of(command: &mut Command) -> Self {
        let output =
            tokio::time::timeout(TIMEOUT * 3, command.output()).await.expect("it ends").unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Its output, which it must have ended well with.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }
}

impl Default for Home {
    fn default() -> Self {
        let folder = tempfile::Builder::new().prefix("tw").tempdir_in("/tmp").unwrap();
        Self { socket_dir: folder.path().join("run"), folder, session_prefix: String::new() }
    }
}

impl Home {
    /// A home whose clients reach the host of another home.
    pub(crate) fn with_shared_host(socket_dir: &Path, session_prefix: &str) -> Self {
        Self {
            socket_dir: socket_dir.into(),
            session_prefix: session_prefix.into(),
            ..Self::default()
        }
    }

    /// The binary that Cargo built with the same profile as the running test.
    pub fn binary() -> PathBuf {
        let running = std::env::current_exe().unwrap();
        let mut candidates =
            running.ancestors().skip(1).take(2).map(|folder| folder.join("tabwire"));
        candidates.find(|path| path.is_file()).expect("run `cargo build` first")
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn socket_dir(&self) -> PathBuf {
        self.socket_dir.clone()
    }

    pub fn active(&self) -> Option<Address> {
        registry::active(&self.socket_dir())
    }

    pub fn options(&self) -> Options {
        Options::default().home(self.path("data")).socket_dir(self.socket_dir()).timeout(TIMEOUT)
    }

    /// The id that the host knows this test's session by. A program that the test starts needs it.
    pub fn session_id(&self, session: &str) -> String {
        format!("{}{session}", self.session_prefix)
    }

    pub async fn client(&self, session: &str) -> Client {
        Client::connect(self.options().session_id(self.session_id(session))).await.unwrap()
    }

    /// A plain connection to the active host.
    pub async fn raw(&self, session: &str) -> Raw {
        Raw::connect(&self.active().expect("a host").socket_path, &self.session_id(session)).await
    }

    /// Confines a process to this home.
    pub fn enter<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let browsers = [
            "XDG_CONFIG_HOME",
            "XDG_DATA_HOME",
            "CHROME_CONFIG_HOME",
            "DISPLAY",
            "WAYLAND_DISPLAY",
        ];
        let agents = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "VSCODE_PORTABLE"];
        for name in browsers.into_iter().chain(agents) {
            command.env_remove(name);
        }
        command
            .env_remove("TABWIRE_SESSION")
            .env("HOME", self.folder.path())
            .env("TMPDIR", self.folder.path())
            .env("TABWIRE_HOME", self.path("data"))
            .env("TABWIRE_SOCKET_DIR", self.socket_dir())
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .kill_on_drop(true)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        self.enter(&mut command);
        command
    }

    pub async fn tabwire(&self, args: &[&str]) -> Run {
        Run::of(self.command(Self::binary()).args(args)).await
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }
}
