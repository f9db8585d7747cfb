//! An X display with a window manager, so that windows and focus behave as on a desktop.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::{Home, Run, until};

pub struct Display {
    pub name: String,
    server: Child,
    _window_manager: Child,
}

impl Display {
    pub async fn start(home: &Home) -> Self {
        let mut server = Command::new("Xvfb")
            .args([
                "-displayfd",
                "1",
                "-screen",
                "0",
                "1280x900x24",
                "-nolisten",
                "tcp",
                "-noreset",
            ])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("Xvfb is installed");
        let number = BufReader::new(server.stdout.take().unwrap()).lines().next_line().await;
        let name = format!(":{}", number.unwrap().expect("Xvfb starts"));
        let mut openbox = home.command("openbox");
        openbox.env("DISPLAY", &name).stdout(Stdio::null()).stderr(Stdio::null());
        let display =
            Self { name, server, _window_manager: openbox.spawn().expect("openbox is installed") };
        until("the window manager runs", async || {
            display.run("xdotool", &["get_desktop"]).await.code == 0
        })
        .await;
        display
    }

    pub(crate) fn pid(&self) -> u32 {
        self.server.id().expect("Xvfb runs")
    }

    pub async fn run(&self, program: &str, args: &[&str]) -> Run {
        Run::of(Command::new(program).args(args).env("DISPLAY", &self.name).kill_on_drop(true))
            .await
    }

    /// Clicks with the real pointer, at a point on the screen.
    pub async fn click(&self, x: f64, y: f64) {
        let [x, y] = [x, y].map(|value| value.round().to_string());
        self.run("xdotool", &["mousemove", &x, &y, "click", "1"]).await.ok();
    }

    /// Types with the real keyboard, a key every 100 ms.
    pub async fn type_text(&self, text: &str) {
        self.run("xdotool", &["type", "--delay", "100", text]).await.ok();
    }

    /// The title of the window that keystrokes go to.
    pub async fn focused_title(&self) -> String {
        self.run("xdotool", &["getactivewindow", "getwindowname"]).await.stdout
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        // A killed server would leave its socket behind.
        self.server.id().inspect(|pid| crate::signal(*pid, rustix::process::Signal::TERM));
    }
}
