//! The state of the view, and what keys and the daemon's replies do to it.

use std::time::Duration;

use ostler_core::model::failure::Result;
use ostler_core::model::lease::{Policy, State, short_id};
use ostler_core::model::time::Awake;
use ostler_core::protocol::result::LeaseReport;
use ostler_core::protocol::view::{LeaseView, Leases, Status};
use ostler_core::protocol::{Envelope, Filter, Request, Target, Until};
use ostler_os::clock;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::board::Board;
use super::line::{Line, News, Purpose};
use super::log::Log;
use super::words;
use crate::cli::leases;
use crate::ipc::client;
use crate::state::home::Home;

const PERIOD: Duration = Duration::from_secs(1);
/// However many leases there are, the view takes at most a fifth of the daemon's time.
const REST_FACTOR: u32 = 4;
const LONGEST_PERIOD: Duration = Duration::from_secs(10);
const SILENCE: Duration = Duration::from_secs(5);
const RECENTLY_CLOSED: u32 = 200;
const COLUMN_STEP: u16 = 20;
const LOG_CHARS: usize = 200_000;
const PREVIEW_CHARS: usize = 10_000;

pub enum Mode {
    Leases,
    Filtering,
    /// The lease as it was when the person was asked.
    Confirming(Box<LeaseView>),
    Log(Log),
}

pub struct App<'a> {
    home: &'a Home,
    line: Option<Line>,
    asked_at: Awake,
    next_refresh: Awake,
    /// It is shown together with the leases that follow it.
    next_status: Option<Status>,
    pub status: Option<Status>,
    pub board: Board,
    pub mode: Mode,
    /// The end of the selected lease's output.
    pub preview: Log,
    /// The outcome of the last key.
    pub message: String,
    /// Why what is shown may be old.
    pub trouble: Option<String>,
    /// The first row on the screen, and how many fit.
    pub window: (usize, usize),
    pub is_leaving: bool,
}

impl<'a> App<'a> {
    pub fn new(home: &'a Home) -> Result<Self> {
        Ok(Self {
            home,
            line: Some(Line::open(home, clock::awake() + client::START_PATIENCE)?),
            asked_at: Awake::ZERO,
            next_refresh: Awake::ZERO,
            next_status: None,
            status: None,
            board: Board::default(),
            mode: Mode::Leases,
            preview: Log::default(),
            message: String::new(),
            trouble: None,
            window: (0, 1),
            is_leaving: false,
        })
    }

    /// How long there is nothing to ask or to hear.
    pub fn rest(&self) -> Duration {
        match &self.line {
            Some(line) if line.is_waiting() => Duration::ZERO,
            _ => self.next_refresh.saturating_sub(clock::awake()),
        }
    }

    /// Returns whether there is something new to show.
    pub fn hear_daemon(&mut self, patience: Duration) -> bool {
        self.exchange(patience).unwrap_or_else(|failure| {
            (self.line, self.next_refresh) = (None, clock::awake() + PERIOD);
            (self.trouble, self.message) = (Some(failure.message), String::new());
            true
        })
    }

    fn exchange(&mut self, patience: Duration) -> Result<bool> {
        let now = clock::awake();
        let is_refreshing = self.line.as_ref().is_some_and(|line| line.awaits(Purpose::Leases));
        if !is_refreshing && now >= self.next_refresh {
            self.refresh(now)?;
        }
        self.follow_selection();
        let Some(line) = self.line.as_mut().filter(|line| line.is_waiting()) else { return Ok(false) };
        match line.hear(patience)? {
            Some(News::Reply(purpose, reply)) => self.take_reply(purpose, reply)?,
            Some(News::Warning(warning)) => self.message = format!("Warning: {warning}."),
            None if is_refreshing && now > self.asked_at + SILENCE && self.trouble.is_none() => {
                self.trouble = Some(client::hung().message);
            }
            None => return Ok(false),
        }
        Ok(true)
    }

    fn refresh(&mut self, now: Awake) -> Result<()> {
        if self.line.is_none() {
            self.line = Some(Line::open(self.home, now + PERIOD)?);
        }
        (self.asked_at, self.next_refresh) = (now, now + PERIOD);
        let filter = Filter { with_closed: true, closed_limit: Some(RECENTLY_CLOSED), ..Filter::default() };
        self.send(Purpose::Status, &Request::Status {});
        self.send(Purpose::Leases, &Request::List(filter));
        self.ask_for_log();
        Ok(())
    }

    fn ask_for_log(&mut self) {
        let id = if let Mode::Log(log) = &self.mode { &log.id } else { &self.preview.id };
        if let Some(line) = self.line.as_mut().filter(|_| !id.is_empty()) {
            line.send(Purpose::Log, &Request::Wait { id: id.clone(), until: Until::Now });
        }
    }

    fn follow_selection(&mut self) {
        let id = self.board.selection().map(|lease| lease.id.clone()).unwrap_or_default();
        if id != self.preview.id {
            self.preview = Log { id, ..Log::default() };
            self.ask_for_log();
        }
    }

    fn send(&mut self, purpose: Purpose, request: &Request) {
        match &mut self.line {
            Some(line) => line.send(purpose, request),
            None => self.message = "Nothing was done, since there is no daemon.".to_owned(),
        }
    }

    fn take_reply(&mut self, purpose: Purpose, reply: Envelope) -> Result<()> {
        match purpose {
            Purpose::Status => self.next_status = Some(reply.into_answer()?),
            Purpose::Leases => {
                let Leases { leases } = reply.into_answer()?;
                self.status = self.next_status.take();
                self.board.update(leases);
                self.trouble = None;
                let (now, took) = (clock::awake(), clock::awake() - self.asked_at);
                if !self.next_refresh.is_zero() {
                    self.next_refresh = now + (took * REST_FACTOR).clamp(PERIOD, LONGEST_PERIOD);
                }
            }
            Purpose::Log => match (reply.into_answer(), &mut self.mode) {
                (Ok(LeaseReport { lease, .. }), Mode::Log(log)) => log.refresh(self.home, &lease, LOG_CHARS),
                (Ok(LeaseReport { lease, .. }), _) => self.preview.refresh(self.home, &lease, PREVIEW_CHARS),
                (Err(failure), Mode::Log(_)) => (self.mode, self.message) = (Mode::Leases, failure.message),
                (Err(_), _) => {}
            },
            Purpose::Change(done) => {
                let outcome = match reply.into_answer::<LeaseView>() {
                    Ok(LeaseView { id, failure: Some(why), .. }) => {
                        format!("Cannot reclaim lease {}: {why}.", short_id(&id))
                    }
                    Ok(lease) => format!("{done} {}.", words::name(&lease)),
                    Err(failure) => format!("Not done: {failure}."),
                };
                let warning = Some(self.message.as_str()).filter(|said| said.starts_with("Warning"));
                self.message = format!("{outcome} {}", warning.unwrap_or_default());
                self.next_refresh = Awake::ZERO;
            }
        }
        Ok(())
    }

    pub fn press(&mut self, key: KeyEvent) {
        self.message.clear();
        if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            self.is_leaving = key.modifiers == KeyModifiers::CONTROL && key.code == KeyCode::Char('c');
            return;
        }
        let step = step_of(key.code, self.window.1);
        match (&mut self.mode, key.code) {
            (Mode::Confirming(lease), code) => {
                // A lease that was pinned since the question is refused.
                let target = target(lease, lease.policy != Policy::Session);
                if code == KeyCode::Char('y') {
                    self.message = format!("Releasing {}…", words::name(lease));
                    self.send(Purpose::Change("Released"), &Request::Release(target));
                }
                self.mode = Mode::Leases;
            }
            (Mode::Filtering, KeyCode::Char(letter)) => self.board.edit_filter(|text| text.push(letter)),
            (Mode::Filtering, KeyCode::Backspace) => self.board.edit_filter(|text| _ = text.pop()),
            (Mode::Filtering | Mode::Leases, KeyCode::Esc) => {
                self.board.edit_filter(String::clear);
                self.mode = Mode::Leases;
            }
            (Mode::Filtering, _) | (Mode::Log(_), KeyCode::Esc | KeyCode::Char('q')) => {
                self.mode = Mode::Leases
            }
            (Mode::Log(log), KeyCode::Left) => log.column = log.column.saturating_sub(COLUMN_STEP),
            (Mode::Log(log), KeyCode::Right) => log.column = log.column.saturating_add(COLUMN_STEP),
            (Mode::Log(log), _) => log.step(step.unwrap_or(0)),
            (Mode::Leases, KeyCode::Char('q')) => self.is_leaving = true,
            (Mode::Leases, KeyCode::Char('/')) => self.mode = Mode::Filtering,
            (Mode::Leases, code) => match (step, self.board.selection().cloned()) {
                (Some(step), _) => self.board.step(step),
                (None, Some(lease)) => self.act_on(lease, code),
                (None, None) => {}
            },
        }
    }

    fn act_on(&mut self, lease: LeaseView, key: KeyCode) {
        let target = target(&lease, false);
        let (done, request) = match key {
            KeyCode::Enter | KeyCode::Char('l') => {
                self.mode = Mode::Log(Log { title: words::name(&lease), id: lease.id, ..Log::default() });
                return self.ask_for_log();
            }
            _ if lease.state == State::Closed => return,
            KeyCode::Char('x') => return self.mode = Mode::Confirming(Box::new(lease)),
            // Unpinning what an ended session has left would end it, and that has to be asked for.
            KeyCode::Char('p') if lease.policy == Policy::Pinned && !self.is_open(&lease.session) => {
                return self.mode = Mode::Confirming(Box::new(lease));
            }
            KeyCode::Char('p') if lease.policy == Policy::Session => ("Pinned", Request::Pin(target)),
            KeyCode::Char('p') => ("Unpinned", Request::Unpin(target)),
            KeyCode::Char('f') if lease.frozen => ("Thawed", Request::Thaw(target)),
            KeyCode::Char('f') => ("Froze", Request::Freeze(target)),
            _ => return,
        };
        self.send(Purpose::Change(done), &request);
    }

    fn is_open(&self, session: &str) -> bool {
        self.status.iter().flat_map(|status| &status.sessions).any(|open| open.id == session)
    }
}

/// Whoever looks at this view is a person.
fn target(lease: &LeaseView, force: bool) -> Target {
    Target { id: lease.id.clone(), force, by: leases::by("top"), model_session: None }
}

/// How far down a key moves.
fn step_of(key: KeyCode, page: usize) -> Option<isize> {
    match key {
        KeyCode::Down | KeyCode::Char('j') => Some(1),
        KeyCode::Up | KeyCode::Char('k') => Some(-1),
        KeyCode::PageDown => Some(page.cast_signed()),
        KeyCode::PageUp => Some(-page.cast_signed()),
        KeyCode::End | KeyCode::Char('G') => Some(isize::MAX),
        KeyCode::Home | KeyCode::Char('g') => Some(-isize::MAX),
        _ => None,
    }
}
