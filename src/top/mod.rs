//! `top`: a live view of the machine, the projects and their leases, with keys to act on them.

mod app;
mod bars;
mod board;
mod line;
mod log;
mod screen;
mod words;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::Duration;

use ostler_core::model::failure::{Code, Doing, Result};
use ostler_os::signal::Notices;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};

use crate::cli::Context;
use app::App;

/// No portable wait covers both the keyboard and the daemon, so they take turns.
const TURN: Duration = Duration::from_millis(20);
/// A signal is noticed this late at most.
const LONGEST_REST: Duration = Duration::from_millis(500);

pub fn watch(context: &Context) -> Result<ExitCode> {
    if context.output.is_json || !io::stdout().is_terminal() {
        return Err(Code::Usage.because("top needs a terminal; `ostler status` and `ostler list` print once"));
    }
    let mut app = App::new(&context.home)?;
    // Dying at once would leave the terminal raw.
    let requests_to_end = Notices::for_daemon().doing("watch for signals")?;
    let shown = ratatui::try_init().and_then(|mut terminal| show(&mut terminal, &mut app, &requests_to_end));
    let _ = ratatui::try_restore();
    shown.doing("use the terminal").map(|()| ExitCode::SUCCESS)
}

fn show(terminal: &mut DefaultTerminal, app: &mut App, requests_to_end: &Notices) -> io::Result<()> {
    let mut has_changed = true;
    while !app.is_leaving && requests_to_end.take().is_empty() {
        if has_changed {
            terminal.draw(|frame| screen::draw(frame, app))?;
        }
        has_changed = app.hear_daemon(TURN);
        let mut patience = if has_changed { Duration::ZERO } else { app.rest().min(LONGEST_REST) };
        while !app.is_leaving && event::poll(std::mem::take(&mut patience))? {
            if let Event::Key(key) = event::read()?
                && key.is_press()
            {
                app.press(key);
            }
            has_changed = true;
        }
    }
    Ok(())
}
