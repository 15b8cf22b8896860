//! Keys, signals and redrawing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Update;
use super::screen::Screen;

const REFRESH: Duration = Duration::from_secs(1);
const PAUSE_FACTOR: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// How long an update or a signal may wait while no key is pressed.
const TICK: Duration = Duration::from_millis(200);
/// An update is then late enough to say so.
const OLD: Duration = Duration::from_secs(4);

/// Until the user quits. `fetch` has a thread of its own, so that keys work while an exporter hangs.
pub fn run(first: Update, mut fetch: impl FnMut() -> Result<Update> + Send + 'static) -> Result<()> {
    let stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, stopped.clone())?;
    }
    let (sender, updates) = mpsc::channel();
    crate::vital::spawn("top", move || {
        let mut took = Duration::ZERO;
        loop {
            // An exporter with hundreds of programs takes a while to rank them, and has other work.
            std::thread::sleep((took * PAUSE_FACTOR).clamp(REFRESH, LONGEST_PAUSE));
            let began = std::time::Instant::now();
            if sender.send(fetch()).is_err() {
                return;
            }
            took = began.elapsed();
        }
    })?;
    let screen = Screen { update: first, trouble: None, paused: false, chosen: None };
    let outcome = show(&mut ratatui::try_init()?, screen, &updates, &stopped);
    ratatui::restore();
    outcome
}

fn show(
    terminal: &mut DefaultTerminal,
    mut screen: Screen,
    updates: &mpsc::Receiver<Result<Update>>,
    stopped: &AtomicBool,
) -> Result<()> {
    let (mut updated_at, mut failure) = (Instant::now(), None);
    while !stopped.load(Ordering::Relaxed) {
        if let Some(death) = crate::vital::first_death() {
            bail!(death);
        }
        match updates.try_iter().last() {
            Some(Ok(update)) => {
                (updated_at, failure) = (Instant::now(), None);
                if !screen.paused {
                    screen.update = update;
                }
            }
            Some(Err(error)) => failure = Some(format!("{error:#}")),
            None => {}
        }
        let why = failure.as_deref().or((updated_at.elapsed() > OLD).then_some("waiting for an answer"));
        screen.trouble = why.map(|why| format!(" {} s old: {why} ", updated_at.elapsed().as_secs()));
        terminal.draw(|frame| frame.render_widget(&screen, frame.area()))?;
        let Some(Event::Key(key)) = event::poll(TICK)?.then(event::read).transpose()? else { continue };
        match key.code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => break,
            KeyCode::Char('q') | KeyCode::Esc => break,
            KeyCode::Char('p' | ' ') => screen.paused = !screen.paused,
            KeyCode::Up | KeyCode::Char('k') => screen.choose(-1),
            KeyCode::Down | KeyCode::Char('j') => screen.choose(1),
            _ => {}
        }
    }
    Ok(())
}
