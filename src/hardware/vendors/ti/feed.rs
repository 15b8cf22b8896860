//! The text of TI's tools as a source, for boards that run QNX.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use parking_lot::Mutex;

use crate::hardware::{Driver, Host, Source, Sources, sources};
use crate::model::{Readings, Time};
use crate::ti::feed::{FeedReader, FeedState, FeedValues};

pub static DRIVER: Driver =
    Driver::new("ti_feed", "the text of TI's tools, from --ti.feed or --ti.feed-command", discover)
        .every(Duration::from_millis(250));

struct Feed {
    shared: Arc<Mutex<FeedState>>,
    silent_since: Time,
    timeout: Duration,
    problem: Option<String>,
}

fn discover(host: &Host) -> Sources {
    let settings = &host.settings().ti;
    sources(settings.feed.clone().map(|input| {
        let timeout = settings.feed_timeout;
        let shared =
            Arc::new(Mutex::new(FeedState { values: FeedValues::new(settings.goal.clone(), timeout), trouble: None }));
        let reader = FeedReader::new(Arc::downgrade(&shared), timeout);
        let thread = crate::vital::spawn("ti-feed", move || reader.keep_reading(&input));
        if let Err(error) = thread.context("cannot start a thread") {
            shared.lock().trouble = Some(format!("{error:#}"));
        }
        Feed { shared, silent_since: Time::now(), timeout, problem: None }
    }))
}

impl Source for Feed {
    fn sample(&mut self, now: Time, out: &mut Readings) -> anyhow::Result<()> {
        let mut shared = self.shared.lock();
        shared.values.put(now, out);
        let last_record = shared.values.last_record();
        self.silent_since = last_record.unwrap_or(self.silent_since);
        let silent = now.since(self.silent_since) > self.timeout;
        let problem = match &shared.trouble {
            Some(trouble) if silent || last_record.is_none() => Some(trouble.clone()),
            _ => silent.then(|| format!("the feed has had no line of TI's statistics for {:?}", self.timeout)),
        };
        // The sampler logs only the first of a run of errors, but the cause of a silence often comes after it.
        if let Some((new, _)) = problem.as_ref().zip(self.problem.as_ref()).filter(|(new, old)| new != old) {
            tracing::warn!(collector = DRIVER.name, "{new}");
        }
        self.problem.clone_from(&problem);
        problem.map_or(Ok(()), |problem| Err(anyhow!(problem)))
    }
}
